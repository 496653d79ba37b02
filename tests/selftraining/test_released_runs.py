"""The run directory that version 0.1.0 wrote, in tests/stored/format-1.zip."""

import shutil
from contextlib import chdir

import pytest

from spacy_xmrc.data.formats.writers import write_passages
from spacy_xmrc.reader.optimization.step import GradientAccumulator
from spacy_xmrc.records import filter_questions
from spacy_xmrc.selftraining.run_directory import read_saved_passages

from ..conftest import ROOT, run_xmrc
from ..tiny import WEIGHTS_PATH, get_reader, load_tiny, read_json, read_weights, write_json


@pytest.fixture
def released(tmp_path):
    """The archive lacks the run's inputs, which are rebuilt here from its outputs."""
    shutil.unpack_archive(ROOT / "tests/stored/format-1.zip", tmp_path)
    start = shutil.copytree(tmp_path / "run/model-best", tmp_path / "start")
    metadata = start / "xmrc_qa/reader/reader.json"
    write_json(metadata, read_json(metadata) | {"calibrations": {}})
    labels = read_saved_passages(tmp_path / "run/round-1/labels.spacy")
    pool = [
        passage.remove_labels()
        for passage in filter_questions(labels, lambda item: not item.twin_of)
    ]
    write_passages(pool, tmp_path / "pool.spacy")
    with chdir(tmp_path):
        yield tmp_path


def resume_run(*options, model="start", rounds=1, fails=False):
    data = ["--target", "pool.spacy", "--dev", "dev.spacy", "--rounds", rounds]
    return run_xmrc("selftrain", "run", "--from", model, *data, *options, fails=fails)


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_released_run_resumes_without_training(released, monkeypatch):
    monkeypatch.delattr(GradientAccumulator, "step")
    model = read_files(released / "run/model-best")
    assert resume_run().count("Kept from an earlier run") == 2
    assert read_files(released / "run/model-best") == model


def test_released_run_resumes_if_its_start_is_now_detected_to_abstain(released):
    metadata = released / "start/xmrc_qa/reader/reader.json"
    write_json(metadata, read_json(metadata) | {"abstains": True})
    assert resume_run().count("Kept from an earlier run") == 2


def test_released_run_can_be_extended_and_resumed_again(released):
    assert resume_run(rounds=2).count("Kept from an earlier run") == 2
    assert resume_run(rounds=2).count("Kept from an earlier run") == 3


@pytest.mark.parametrize("change", [["--system.seed", 1], ["--selftrain.noise", "null"]])
def test_released_rounds_are_not_replaced_under_other_settings(released, change):
    before = read_files(released / "run")
    assert "new output directory" in resume_run(*change, fails=True)
    assert read_files(released / "run") == before


def test_released_run_resumes_only_from_the_starter_that_it_began_with(
    released, get_checkpoint, monkeypatch
):
    config = released / "run/model-best/config.cfg"
    config.write_text(config.read_text().replace('"start/model-best"', '"starter"'))
    shutil.copytree(released / "start/xmrc_qa/reader", released / "original-starter")
    get_reader(load_tiny(get_checkpoint())).save(released / "starter")
    monkeypatch.setattr("spacy_xmrc.reader.checkpoints.checkpoint._STARTER_DIRECTORY", released)
    for _ in range(2):  # a run that has been resumed is protected too
        before = read_files(released / "run")
        assert "Nothing was changed" in resume_run(model="starter", fails=True)
        assert read_files(released / "run") == before
        assert resume_run(model="original-starter").count("Kept from an earlier run") == 2


def test_truncated_released_round_is_never_published(released):
    model = shutil.copytree(released / "run/model-best", released / "run/round-0/model")
    published = read_weights(model)
    (model / WEIGHTS_PATH).write_bytes(published[:100])
    (released / "run/rounds.json").unlink()
    assert "is damaged" in resume_run(fails=True)
    assert read_weights(released / "run/model-best") == published


def test_released_models_are_not_replaced_by_other_commands(released):
    before = read_files(released)
    for arguments in (
        ["train", "run", "--from", "start", "--train", "dev.spacy"],
        ["calibrate", "start", "dev.spacy", "run/model-best"],
        ["calibrate", "start", "dev.spacy", "dual"],
        ["export", "start", "dual"],
    ):
        assert "does not replace it" in run_xmrc(*arguments, fails=True)
    assert read_files(released) == before
