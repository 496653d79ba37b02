"""With no dev set, a round that harms the reader is not the one kept."""

import pytest

from spacy_xmrc.selftraining import diagnostics, round_models
from spacy_xmrc.training.loop import Trainer

from ..tiny import generate_squad, read_json, read_weights, write_json

HEALTHY = {"length": 10, "attempted": 0.9, "like_start": 1.0, "like_partners": 0.7}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"length": 8, "like_start": 0.7, "like_partners": 0.8}, ""),
        ({"length": 4}, "its answers went from 10.0 to 4.0 characters"),
        ({"length": 21}, "its answers went from 10.0 to 21.0 characters"),
        ({"attempted": 0.4}, "it attempts 40% of questions, from 90%"),
        ({"like_start": 0.4}, "its answers overlap with the first reader's by only 40%"),
        ({"like_partners": 0.6}, "its agreement with the other encoders fell from 70% to 60%"),
    ],
)
def test_each_collapse_is_named(change, cause):
    assert diagnostics.detect_collapse(HEALTHY | change, HEALTHY) == cause


def test_ruined_round_ends_the_run_and_the_start_stands(run_selftrain, trained_model, tmp_path):
    assert "Round 1 ends the run, since it" in run_selftrain("--training.optimizer.learn_rate", 5.0)
    summary = read_json(tmp_path / "run/rounds.json")
    assert (summary["best"], len(summary["rounds"])) == (0, 2)
    assert read_weights(tmp_path / "run/model-best") == read_weights(trained_model)


def test_run_of_no_rounds_can_be_extended_under_guard(run_selftrain, data_files, tmp_path):
    run_selftrain("--rounds", 0, "--source", data_files["train"])
    output = run_selftrain("--rounds", 1, "--source", data_files["train"])
    assert ("Like start" in output, output.count("Epoch 1: loss")) == (True, 1)


def test_round_that_forgets_the_source_is_passed_over(run_selftrain, tmp_path, monkeypatch):
    scores, checked, trained = iter([90, 89.5, 88]), set(), set()

    def source_f1(answerer, held_out):
        checked.update(passage.text for passage in held_out.passages)
        return next(scores)

    def training(answerer, examples, *args, **options):
        trained.update(item.question.id for passage in examples for item in passage.items)
        return Trainer(answerer, examples, *args, **options)

    monkeypatch.setattr(diagnostics, "compute_source_f1", source_f1)
    monkeypatch.setattr(round_models, "Trainer", training)
    source = write_json(tmp_path / "source.json", generate_squad(500, seed=9))
    assert "lost 2.0 F1 on the source" in run_selftrain("--rounds", 2, "--replay", source)
    assert read_json(tmp_path / "run/rounds.json")["best"] == 1
    replayed = {name.rsplit("-", 1)[0] for name in trained if name.startswith("9-")}
    assert len(checked) == 50
    assert replayed
    assert replayed.isdisjoint(text.split()[-1] for text in checked)


def test_source_f1_is_measured(run_selftrain, tmp_path):
    source = write_json(tmp_path / "source.json", generate_squad(500, seed=9))
    run_selftrain("--rounds", 1, "--replay", source, "--training.optimizer.learn_rate", 5.0)
    first, degraded = read_json(tmp_path / "run/rounds.json")["rounds"]
    assert degraded["signs"]["source_f1"] < 60 < 90 < first["signs"]["source_f1"]
