"""Tiny checkpoints and data, built on the spot."""

import json
import random
import string

import torch
import transformers
from tokenizers.pre_tokenizers import ByteLevel

import spacy_xmrc
from spacy_xmrc.pipeline.api import get_answerer

WEIGHTS_PATH = "xmrc_qa/reader/model.safetensors"
FAMILIES = ["bert", "distilbert", "electra", "roberta", "xlm-roberta", "deberta-v2"]
NAMES = ["Bo", "Ana", "Mara", "Lan", "Minh", "Kim"]
CITIES = ["Oslo", "Rome", "Lima", "Hanoi", "Seoul", "Cairo"]
FILLERS = ["It is calm.", "It rains.", "It is late."]
WORDS = [*NAMES, *CITIES, "It", "is", "calm", "rains", "late", "won", "lives", "in", "Who", "Where"]
CHARACTERS = [*string.ascii_letters, *string.digits, *string.punctuation, *"é她住在北京。서울이다"]


def _build_wordpiece():
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS, *CHARACTERS]
    tokens += [f"##{char}" for char in CHARACTERS]
    vocab = {token: index for index, token in enumerate(tokens)}
    return transformers.BertTokenizer(vocab=vocab, do_lower_case=False)


def _build_byte_bpe():
    tokens = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *sorted(ByteLevel.alphabet())]
    return transformers.RobertaTokenizer(vocab={p: i for i, p in enumerate(tokens)}, merges=[])


def _build_unigram(tokenizer_class, specials):
    tokens = ["▁", "在北京", *(f"▁{word}" for word in WORDS), *CHARACTERS]
    return tokenizer_class(vocab=[(s, 0.0) for s in specials] + [(p, -1.0) for p in tokens])


def build_tokenizer(family):
    if family == "roberta":
        return _build_byte_bpe()
    if family in ("xlm-roberta", "camembert"):
        specials = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
        return _build_unigram(transformers.XLMRobertaTokenizer, specials)
    if family == "deberta-v2":
        specials = ["[PAD]", "[CLS]", "[SEP]", "[UNK]", "[MASK]"]
        return _build_unigram(transformers.DebertaV2Tokenizer, specials)
    return _build_wordpiece()


def build_checkpoint(family, directory, model_class=transformers.AutoModelForQuestionAnswering):
    tokenizer = build_tokenizer(family)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    sizes["hidden_dim" if family == "distilbert" else "intermediate_size"] = 64
    if family in ("roberta", "xlm-roberta", "camembert"):
        sizes["type_vocab_size"] = 1
    config = transformers.AutoConfig.for_model(
        family,
        vocab_size=len(tokenizer),
        max_position_embeddings=98,
        pad_token_id=tokenizer.pad_token_id,
        initializer_range=0.1,
        **sizes,
    )
    torch.manual_seed(0)
    model_class.from_config(config).save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return str(directory)


def load_tiny(directory, always_answer=True, **model):
    config = {"always_answer": always_answer, "model": {"precision": "fp32", **model}}
    return spacy_xmrc.load(directory, gpu_id=-1, config=config)


def get_reader(nlp):
    return get_answerer(nlp).reader


def stub_encoder(nlp, first, last=None):
    """Replace the encoder by one that points at these tokens, or else at "no answer"."""
    reader = get_reader(nlp)
    vocab = reader._source_tokenizer.get_vocab()
    target_ids = torch.tensor([vocab[first], vocab[last or first]])

    def compute_logits(batch):
        values = 10.0 * (batch.ids[:, None] == target_ids[None, :, None])
        values[:, :, 0] = 5.0
        return values

    reader.encoder.compute_logits = compute_logits
    return nlp


def generate_squad(passage_count, seed=0, labelled=True):
    """Passages on who won and where someone lives: easy enough for a tiny model to learn."""
    rng = random.Random(seed)
    articles = []
    for number in range(passage_count):
        name, city = rng.choice(NAMES), rng.choice(CITIES)
        sentences = [f"{name} won.", f"It is in {city}.", *rng.choices(FILLERS, k=2)]
        rng.shuffle(sentences)
        context = " ".join(sentences) + f" {seed}-{number}"
        qas = []
        for question, text in (("Who won?", name), ("Where is it?", city)):
            qa = {"id": f"{seed}-{number}-{len(qas)}", "question": question}
            if labelled:
                qa["answers"] = [{"text": text, "answer_start": context.index(text)}]
            qas.append(qa)
        articles.append({"title": f"T{number}", "paragraphs": [{"context": context, "qas": qas}]})
    return {"version": "1.1", "data": articles}


def get_weights_path(run):
    return run / "model-best" / WEIGHTS_PATH


def read_weights(pipeline):
    return (pipeline / WEIGHTS_PATH).read_bytes()


def write_json(path, value):
    path.write_text(json.dumps(value, ensure_ascii=False), encoding="utf-8")
    return path


def read_json(path):
    return json.loads(path.read_bytes())
