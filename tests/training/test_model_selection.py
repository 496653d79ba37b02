"""What becomes `model-best`, and what an unfinished or damaged run may do to it."""

import pytest

from spacy_xmrc.reader.optimization.step import GradientAccumulator

from ..conftest import run_xmrc
from ..tiny import WEIGHTS_PATH, read_json, read_weights, write_json

HARMFUL = ["--training.optimizer.learn_rate", 5.0]


@pytest.mark.parametrize("option", ["--gold", "--source"])
def test_selftrain_keeps_a_start_that_beats_every_round(
    run_selftrain, trained_model, data_files, tmp_path, option
):
    run = tmp_path / "run"
    output = run_selftrain(
        option, data_files["train"], "--dev", data_files["dev"], "--rounds", 1, *HARMFUL
    )
    summary = read_json(run / "rounds.json")
    assert summary["start"]["f1"] > max(result["f1"] or 0 for result in summary["rounds"])
    assert "Saved starting model" in output
    assert read_weights(run / "model-best") == read_weights(trained_model)
    assert "model-best is the starting model" in run_xmrc("report", run)
    assert "Starting model (kept)" in (run / "report.html").read_text(encoding="utf-8")


def test_selftrain_prefers_a_trained_round_of_equal_score(run_selftrain, data_files, tmp_path):
    run_selftrain("--gold", data_files["train"], "--dev", data_files["dev"], "--rounds", 0)
    summary = read_json(tmp_path / "run/rounds.json")
    assert (summary["start"]["f1"], summary["best"]) == (summary["rounds"][0]["f1"], 0)
    assert not (tmp_path / "run/round-start/model").exists()


@pytest.fixture
def train_arguments(trained_model, data_files, tmp_path):
    return ["train", tmp_path / "out", "--from", trained_model, "--train", data_files["pool"]]


def test_train_keeps_a_start_that_beats_every_epoch(
    train_arguments, trained_model, data_files, tmp_path
):
    assert "Starting model: dev" in run_xmrc(*train_arguments, "--dev", data_files["dev"], *HARMFUL)
    assert read_weights(tmp_path / "out/model-best") == read_weights(trained_model)


def test_interrupted_train_keeps_the_finished_model(
    train_arguments, data_files, tmp_path, run_until
):
    run_xmrc(*train_arguments)
    finished = read_weights(tmp_path / "out/model-best")
    options = ["--dev", data_files["dev"], "--training.max_epochs", 3, "--system.seed", 1]
    run_until(GradientAccumulator, "step", 4, *train_arguments, *options)
    assert read_weights(tmp_path / "out/model-best") == finished


def test_train_does_not_resume_under_another_dev_set(train_arguments, data_files, run_until):
    arguments = [*train_arguments, "--training.max_epochs", 2, "--xmrc.save_seconds", 0]
    run_until(GradientAccumulator, "step", 4, *arguments, "--dev", data_files["dev"])
    output = run_xmrc(*arguments, "--dev", data_files["train"])
    assert "Resuming" not in output
    assert "Epoch 1: dev" in output


def test_divergence_on_the_last_step_is_an_error(train_arguments, tmp_path):
    options = ["--training.max_steps", 1, "--training.optimizer.learn_rate", 1e30]
    assert "diverged" in run_xmrc(*train_arguments, *options, fails=True)
    assert not (tmp_path / "out/model-best").exists()


@pytest.mark.parametrize(
    ("command", "option", "other_option"),
    [
        ("train", "--train", "--source"),
        ("train", "--source", "--train"),
        ("selftrain", "--source", "--target"),
        ("selftrain", "--replay", "--target"),
    ],
)
def test_dev_passages_are_never_trained_on(
    trained_model, data_files, tmp_path, monkeypatch, command, option, other_option
):
    dev, train = (read_json(data_files[name])["data"] for name in ("dev", "train"))
    overlapping = write_json(tmp_path / "overlapping.json", {"data": dev + train[:2]})
    texts, label = set(), GradientAccumulator.label_passages

    def record_texts(accumulator, passages):
        texts.update(passage.text for passage in passages)
        return label(accumulator, passages)

    monkeypatch.setattr(GradientAccumulator, "label_passages", record_texts)
    data = [option, overlapping, other_option, data_files["pool"], "--dev", data_files["dev"]]
    options = ["--selftrain.rounds", 1, "--selftrain.noise", "null"]
    assert "Left out 40" in run_xmrc(
        command, tmp_path / "out", "--from", trained_model, *data, *options
    )
    assert train[0]["paragraphs"][0]["context"] in texts
    assert texts.isdisjoint(article["paragraphs"][0]["context"] for article in dev)


def test_truncated_round_is_never_published(run_selftrain, tmp_path):
    run = tmp_path / "run"
    run_selftrain("--rounds", 1)
    published = read_weights(run / "model-best")
    (run / "round-1/model" / WEIGHTS_PATH).write_bytes(published[:100])
    run_selftrain("--rounds", 1)
    (run / "rounds.json").unlink()
    assert "Delete it to train it again" in run_selftrain("--rounds", 1, fails=True)
    assert read_weights(run / "model-best") == published


@pytest.mark.parametrize("change", [["--rounds", 2], ["--rounds", 1, "--system.seed", 1]])
def test_report_is_removed_when_its_run_changes(run_selftrain, tmp_path, change):
    run_selftrain("--rounds", 1)
    run_xmrc("report", tmp_path / "run")
    run_selftrain("--rounds", 1)
    assert len(list(tmp_path.glob("run/report.*"))) == 2
    run_selftrain(*change)
    assert not list(tmp_path.glob("run/report.*"))
