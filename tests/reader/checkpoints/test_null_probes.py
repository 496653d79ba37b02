import shutil

import pytest
import torch
import transformers

from spacy_xmrc.reader.checkpoints import null_probes
from spacy_xmrc.reader.checkpoints.checkpoint import load_checkpoint


def save_with_null_logit(source, directory, *, is_highest):
    """Rewrite a BERT checkpoint so that position 0 has the highest or the lowest logits."""
    shutil.copytree(source, directory)
    model = transformers.AutoModelForQuestionAnswering.from_pretrained(source)
    with torch.no_grad():
        model.bert.embeddings.position_embeddings.weight[0, 0] = 1000
        model.qa_outputs.weight.zero_()
        model.qa_outputs.weight[:, 0] = 1 if is_highest else -1
    model.save_pretrained(directory)
    return str(directory)


@pytest.mark.parametrize("name", ["korquad", "checkpoint-500", "bert-squad", "bert-squad2"])
@pytest.mark.parametrize("predicts_null", [False, True])
def test_behaviour_decides_and_the_name_does_not(get_checkpoint, tmp_path, name, predicts_null):
    directory = save_with_null_logit(get_checkpoint(), tmp_path / name, is_highest=predicts_null)
    assert load_checkpoint(directory).metadata.abstention.may_abstain is predicts_null


@pytest.mark.parametrize("abstains_in_korean", [False, True])
def test_monolingual_reader_is_judged_in_its_own_language(monkeypatch, abstains_in_korean):
    def predict_answer(network, tokenizer, question, context):
        if "다리" not in context:
            return None  # to a Korean reader, an English passage looks unrelated
        answers = {"다리는 언제 건설되었는가?": "1887년", "다리는 언제 수리되었는가?": "1952년"}
        return answers.get(question, None if abstains_in_korean else "1887년")

    monkeypatch.setattr(null_probes, "_predict_answer", predict_answer)
    monkeypatch.setattr(null_probes, "_count_tokens", lambda _, text: "다리" not in text)
    assert null_probes.detect_null_training(None, None) is abstains_in_korean


@pytest.mark.hub
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("deepset/roberta-base-squad2", True),
        ("distilbert/distilbert-base-cased-distilled-squad", False),
    ],
)
def test_real_checkpoints_are_classified_by_their_training_data(name, expected):
    assert load_checkpoint(name).metadata.abstention.may_abstain is expected
