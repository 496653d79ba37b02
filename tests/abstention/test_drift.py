import numpy
import pytest
import spacy
import torch
from spacy.cli.train import train

from spacy_xmrc.abstention.calibration import Calibration
from spacy_xmrc.abstention.drift import ProbeMargins, compute_correction
from spacy_xmrc.abstention.policy import AbstentionPolicy
from spacy_xmrc.pipeline.api import get_answerer
from spacy_xmrc.pipeline.component import QuestionAnswerer
from spacy_xmrc.records import iter_items
from spacy_xmrc.training.abstention_drift import DriftCorrector

from ..conftest import FAST_TRAINING_OPTIONS, ROOT, run_xmrc
from ..tiny import get_reader, load_tiny
from .conftest import generate_passages, write_data

RNG = numpy.random.default_rng(0)
BEFORE = ProbeMargins(RNG.normal(3, 2, 200), RNG.normal(-1, 2, 200))


@pytest.mark.parametrize(
    ("positive_shift", "negative_shift", "expected"),
    [(0, 0, 0), (4, 4, -4), (-4, -4, 4), (5, 2, -2), (2, -2, 0), (-1.5, -1, 1), (-1, -3, 1)],
)
def test_offset_restores_abstentions_first_and_keeps_an_improvement(
    positive_shift, negative_shift, expected
):
    after = ProbeMargins(BEFORE.positive + positive_shift, BEFORE.negative + negative_shift)
    assert compute_correction(BEFORE, after) == (pytest.approx(expected, abs=0.3), True)


def test_offset_does_not_depend_on_the_scale_of_the_margins():
    after = ProbeMargins(*(margins / 10 for margins in BEFORE))
    assert compute_correction(BEFORE, after) == (0, True)


def test_noisy_margins_keep_nine_in_ten_abstentions():
    noise = numpy.random.default_rng(1).normal(0, 1.2, 200)
    after = ProbeMargins(BEFORE.positive + 2, BEFORE.negative + noise)
    offset, _ = compute_correction(BEFORE, after)
    assert (after.negative[BEFORE.negative < 0] + offset < 0).mean() >= 0.9


def test_reader_that_lost_the_distinction_keeps_its_answers():
    after = ProbeMargins(BEFORE.positive, BEFORE.positive[::-1])
    offset, is_complete = compute_correction(BEFORE, after)
    assert not is_complete
    assert (after.positive + offset >= 0).sum() >= 0.9 * (BEFORE.positive >= 0).sum()


def shift_null_logits(reader, offset):
    compute_logits = reader.encoder.compute_logits

    def compute_shifted_logits(batch):
        return compute_logits(batch) + offset * (torch.arange(batch.ids.shape[1]) == 0)

    reader.encoder.compute_logits = compute_shifted_logits


@pytest.mark.parametrize("null_offset", [-6, 6])
@pytest.mark.parametrize("decides_on_score", [True, False])
def test_shifted_reader_decides_as_before(abstaining_model, decides_on_score, null_offset):
    answerer = get_answerer(load_tiny(abstaining_model, always_answer=None))
    reader = answerer.reader
    calibration = Calibration(2.0, -1.0, 0.3, (0.1, 0.9, 0.0), 0.4 * decides_on_score)
    reader.metadata = reader.metadata.replace_abstention(
        AbstentionPolicy(True, {"xx": calibration})
    )
    passages = generate_passages(30, 1) + generate_passages(30, 2, answerable=False)

    def list_decisions():
        return [bool(item.answers) for item in iter_items(answerer.answer_passages(passages))]

    expected = list_decisions()
    corrector = DriftCorrector(answerer, generate_passages(60, 0))
    shift_null_logits(reader, null_offset)
    assert list_decisions() != expected
    corrector.correct()
    corrected = answerer.policy
    corrector.correct()
    assert answerer.policy == corrected
    assert numpy.mean(numpy.equal(list_decisions(), expected)) >= 0.95
    assert corrected.calibrations["xx"].min_score == calibration.min_score


@pytest.mark.parametrize("command", ["train", "selftrain"])
@pytest.mark.parametrize("always_answer", [True, False])
def test_commands_correct_only_a_reader_that_may_abstain(
    abstaining_model, tmp_path, monkeypatch, command, always_answer
):
    monkeypatch.setattr(DriftCorrector, "_compute_offset", lambda *_: -0.25)
    data = write_data(tmp_path / "data.json", generate_passages(30, 0))
    options = ["--train", data] if command == "train" else ["--target", data, "--rounds", 1]
    options += [
        "--components.xmrc_qa.always_answer",
        str(always_answer).lower(),
        *FAST_TRAINING_OPTIONS,
    ]
    run_xmrc(command, tmp_path / "run", "--from", abstaining_model, *options)
    trained = tmp_path / "run" / ("model-best" if command == "train" else "round-1/model")
    start, result = (
        get_reader(load_tiny(p)).metadata.abstention for p in (abstaining_model, trained)
    )
    expected = start if always_answer else start.shift_margins(-0.25)
    assert result.calibrations == expected.calibrations


@pytest.mark.parametrize("eval_frequency", [1, 200])
@pytest.mark.parametrize("max_epochs", [1, -1])
def test_spacy_train_corrects_drift_before_it_scores_and_saves(
    abstaining_model, tmp_path, monkeypatch, eval_frequency, max_epochs
):
    """Each of the three updates is replaced by a drift towards answering."""
    monkeypatch.setattr(
        QuestionAnswerer, "finish_update", lambda self, _: shift_null_logits(self.reader, -6)
    )
    dev_passages = generate_passages(30, 1) + generate_passages(30, 2, answerable=False)

    def compute_accuracy(path, null_offset):
        answerer = get_answerer(spacy.load(path, config={"components": {"xmrc_qa": settings}}))
        shift_null_logits(answerer.reader, null_offset)
        predicted = iter_items(answerer.answer_passages(dev_passages))
        pairs = zip(predicted, iter_items(dev_passages), strict=True)
        return numpy.mean([item.best_text == gold.best_text for item, gold in pairs])

    settings = {"model": {"precision": "fp32"}}
    overrides = {
        "paths.train": str(write_data(tmp_path / "train.json", generate_passages(60, 0))),
        "paths.dev": str(write_data(tmp_path / "dev.json", dev_passages)),
        "components.xmrc_qa.model.name": str(abstaining_model),
        "components.xmrc_qa.model.precision": "fp32",
        "xmrc.batch_size": 8,
        "training.max_steps": 2,
        "training.max_epochs": max_epochs,
        "training.eval_frequency": eval_frequency,
    }
    train(ROOT / "configs/default.cfg", tmp_path, overrides=overrides)
    assert compute_accuracy(abstaining_model, 0) > 0.9
    assert compute_accuracy(abstaining_model, -18) < 0.7
    assert compute_accuracy(tmp_path / "model-last", -18) > 0.9
    for name in ("model-best", "model-last"):
        assert spacy.load(tmp_path / name).meta["performance"]["xmrc_em"] > 0.9
