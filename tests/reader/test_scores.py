import pytest
import spacy
import torch
import transformers

from spacy_xmrc import Question, ask
from spacy_xmrc.abstention.policy import AbstentionPolicy
from spacy_xmrc.pipeline.api import get_answerer
from spacy_xmrc.records import Item, Passage

from ..tiny import FAMILIES, get_reader, load_tiny, stub_encoder

LONG = ("Mara lives in Oslo. " + "It is calm. " * 100) * 3


def read(nlp, *texts, top_k=1):
    passages = [Passage(text, (Item(Question("Who won?")),)) for text in texts]
    return list(get_reader(nlp).read(passages, top_k=top_k))


def set_may_abstain(nlp, may_abstain):
    reader = get_reader(nlp)
    reader.metadata = reader.metadata.replace_abstention(AbstentionPolicy(may_abstain))


@pytest.mark.parametrize("family", FAMILIES)
def test_matches_a_plain_search_over_the_checkpoints_own_output(get_checkpoint, family):
    text = "Bo won in Oslo. It rains."
    tokenizer = transformers.AutoTokenizer.from_pretrained(get_checkpoint(family))
    model = transformers.AutoModelForQuestionAnswering.from_pretrained(get_checkpoint(family))
    inputs = tokenizer("Who won?", text, return_tensors="pt")
    with torch.no_grad():
        output = model(**inputs)
    starts, ends = output.start_logits[0], output.end_logits[0]
    offsets = inputs[0].offsets
    passage = [i for i, part in enumerate(inputs.sequence_ids()) if part == 1]
    visible = [i for i in passage if text[slice(*offsets[i])].strip()]
    logit, i, j = max((starts[i] + ends[j], i, j) for i in visible for j in visible if i <= j)
    normaliser = starts[[0, *passage]].logsumexp(0) + ends[[0, *passage]].logsumexp(0)

    (prediction,) = read(load_tiny(get_checkpoint(family)), text)
    assert prediction.answers[0].text == text[offsets[i][0] : offsets[j][1]].strip()
    actual = (prediction.answers[0].score, *prediction[1:])
    expected = (
        (logit - normaliser).exp(),
        (logit - starts[0] - ends[0]).sigmoid(),
        starts.softmax(0)[i],
        ends.softmax(0)[j],
    )
    assert actual == pytest.approx([float(value) for value in expected], rel=1e-4)


def test_repeated_answers_are_separate_and_each_scores_as_if_alone(get_checkpoint):
    nlp = stub_encoder(load_tiny(get_checkpoint()), "Oslo")
    (alone,) = ask(nlp, "Where?", "Mara lives in Oslo.")
    answers = ask(nlp, "Where?", LONG, top_k=3)
    assert [(a.text, a.start_char) for a in answers] == [("Oslo", 14 + 1220 * n) for n in range(3)]
    assert [a.score for a in answers] == pytest.approx([alone.score] * 3, abs=0.01)


def test_top_k_changes_neither_the_best_answer_nor_answerability(get_checkpoint):
    nlp = load_tiny(get_checkpoint())
    (one,), (ten,) = read(nlp, LONG), read(nlp, LONG, top_k=10)
    assert len(ten.answers) == 10
    assert one == ten._replace(answers=ten.answers[:1])


def test_number_of_windows_does_not_move_the_decision(get_checkpoint):
    nlp = stub_encoder(load_tiny(get_checkpoint(), always_answer=False), "Bo")
    for tail, expected in (("", []), ("Bo won.", ["Bo"])):
        short, long = read(nlp, "It rains. " + tail, "It rains. " * 500 + tail)
        assert short.answerability == pytest.approx(long.answerability)
        assert [a.text for a in ask(nlp, "Who won?", "It rains. " * 500 + tail)] == expected


def test_always_answer_turns_abstention_off(get_checkpoint):
    nlp = stub_encoder(load_tiny(get_checkpoint(), always_answer=None), "Bo")
    set_may_abstain(nlp, True)
    assert ask(nlp, "Who won?", "It rains.") == []
    get_answerer(nlp).always_answer = True
    assert len(ask(nlp, "Who won?", "It rains.")) == 1


@pytest.mark.parametrize("may_abstain", [True, False])
def test_copy_of_a_pipeline_ranks_windows_like_the_original(get_checkpoint, tmp_path, may_abstain):
    nlp = load_tiny(get_checkpoint(), always_answer=may_abstain)
    set_may_abstain(nlp, may_abstain)
    nlp.to_disk(tmp_path / "pipeline")
    copy = spacy.blank("xx")
    model = {"name": str(tmp_path / "pipeline"), "precision": "fp32"}
    copy.add_pipe("xmrc_qa", config={"model": model})
    assert get_reader(copy).metadata.abstention.may_abstain is not may_abstain
    get_reader(copy).save(tmp_path / "checkpoint")
    expected = read(nlp, LONG, top_k=10)
    assert read(copy, LONG, top_k=10) == expected
    assert read(load_tiny(tmp_path / "checkpoint"), LONG, top_k=10) == expected
    set_may_abstain(nlp, not may_abstain)
    assert read(nlp, LONG, top_k=10) != expected


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
@pytest.mark.parametrize("family", FAMILIES)
def test_result_is_independent_of_the_batch(get_checkpoint, family, precision):
    nlp = load_tiny(get_checkpoint(family), precision=precision)
    text = "Bo won in Oslo. It rains. It is calm."
    (alone,), (beside, *_) = read(nlp, text), read(nlp, text, text + " Bo.", LONG)
    assert alone.answers[0][:3] == beside.answers[0][:3]
    assert alone.answers[0].score == pytest.approx(beside.answers[0].score, rel=1e-4)
    assert alone.answerability == pytest.approx(beside.answerability, abs=1e-4)
