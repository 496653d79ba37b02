import pytest
import torch
from safetensors.torch import load_file, save_file

from spacy_xmrc.abstention.calibration import sigmoid
from spacy_xmrc.pipeline.api import get_answerer
from spacy_xmrc.reader.answerability_head import has_head
from spacy_xmrc.reader.batching import collate_windows

from ..tiny import get_reader, load_tiny
from .conftest import generate_passages

PASSAGES = generate_passages(3, 0) + generate_passages(3, 1, answerable=False)


def read_answerabilities(nlp):
    return [prediction.answerability for prediction in get_reader(nlp).read(PASSAGES)]


def test_new_head_is_added_on_request_and_changes_no_answerability(abstaining_model):
    nlp = load_tiny(abstaining_model, answerability_head=True)
    expected = read_answerabilities(nlp)
    assert not has_head(get_reader(nlp).encoder.network)
    assert has_head(get_answerer(nlp).accumulator.encoder.network)
    assert read_answerabilities(nlp) == pytest.approx(expected, rel=1e-4)


def test_released_head_keeps_its_formula_through_loading_and_saving(abstaining_model, tmp_path):
    nlp = load_tiny(abstaining_model, answerability_head=True)
    encoder = get_answerer(nlp).accumulator.encoder
    nlp.to_disk(tmp_path / "released")
    path = tmp_path / "released/xmrc_qa/reader/answerability.safetensors"
    state = {name: tensor.clone() for name, tensor in load_file(path).items()}
    save_file(state | {"2.weight": state["2.weight"][:1], "2.bias": torch.tensor([0.5])}, path)
    expected = []
    for windows in get_reader(nlp).build_windows(PASSAGES):
        batch = collate_windows(windows, get_reader(nlp).tokenizer, encoder.device)
        logits = encoder.compute_logits(batch)[0, :2]
        log_odds = (logits[:, batch.passage_mask[0]].logsumexp(-1) - logits[:, 0]).mean()
        expected.append(sigmoid(float(log_odds) + 2 * 0.5))
    load_tiny(tmp_path / "released").to_disk(tmp_path / "resaved")
    resaved = load_tiny(tmp_path / "resaved")
    assert read_answerabilities(resaved) == pytest.approx(expected, rel=1e-4)
