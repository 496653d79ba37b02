"""Runs that are killed outright, run out of disk, or meet another run."""

import json
import multiprocessing
import os
import random
import signal
import sys

import pytest
from filelock import FileLock

from spacy_xmrc.reader.model import Reader
from spacy_xmrc.reader.optimization.step import GradientAccumulator
from spacy_xmrc.storage.atomic import LOCK_FILE, remove_temporary_files, replace_directory

from ..conftest import FAST_TRAINING_OPTIONS, run_xmrc
from ..tiny import generate_squad, read_weights, write_json

resource = pytest.importorskip("resource")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork")

CHANGES = {"os.rename", "os.remove", "os.rmdir", "os.mkdir", "shutil.copyfile"}


def run_in_child(work):
    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    process.join(120)
    process.kill()
    return process.exitcode


def watch(directory, on_event):
    """Before each change to a file in the directory, each pass of reading, and each step."""

    def audit(name, args):
        is_change = name in CHANGES or (name == "open" and args[2] & (os.O_WRONLY | os.O_RDWR))
        if is_change and str(directory) in str(args):
            on_event(name)

    def watched(method):
        return lambda *args: (on_event(method.__name__), method(*args))[1]

    sys.addaudithook(audit)
    GradientAccumulator.step, Reader._start_passes = (
        watched(GradientAccumulator.step),
        watched(Reader._start_passes),
    )


def kill_at(directory, event_count, only=None):
    left = iter(range(event_count))

    def count(name):
        if only in (None, name) and next(left, None) is None:
            os.kill(os.getpid(), signal.SIGKILL)

    watch(directory, count)


def read_contents(directory):
    return {
        path.relative_to(directory): path.is_dir() or path.read_bytes()
        for path in directory.rglob("*")
    }


@pytest.fixture(scope="module")
def command(trained_model, data_files, tmp_path_factory):
    """It has every part that saves something: gold answers, a partner, signs and pruning."""
    gold = write_json(tmp_path_factory.mktemp("gold") / "gold.json", generate_squad(4, seed=8))
    options = [
        "--from",
        trained_model,
        "--target",
        data_files["pool"],
        "--gold",
        gold,
        "--rounds",
        3,
        *FAST_TRAINING_OPTIONS,
    ]
    options += [
        "--selftrain.partners",
        json.dumps([str(trained_model)]),
        "--selftrain.gold_epochs",
        1,
    ]
    options += ["--training.optimizer.learn_rate", 0.0003, "--xmrc.save_seconds", 0, "--prune"]
    return lambda out: ["selftrain", out, *options]


@pytest.fixture(scope="module")
def uninterrupted_run(command, tmp_path_factory):
    """The finished directory, and the events on the way to it."""
    directory = tmp_path_factory.mktemp("unbroken")

    def run():
        events = []
        watch(directory / "run", events.append)
        run_xmrc(*command(directory / "run"))
        write_json(directory / "events.json", events)

    assert run_in_child(run) == 0
    return directory / "run", json.loads((directory / "events.json").read_bytes())


@pytest.mark.parametrize("seed", range(20))
def test_killed_run_ends_as_an_uninterrupted_one(
    command, uninterrupted_run, trained_model, tmp_path, seed
):
    whole, events = uninterrupted_run
    # One point from each twentieth of the run.
    point = random.Random(seed).randrange(seed * len(events) // 20, (seed + 1) * len(events) // 20)
    out = tmp_path / "run"
    assert run_in_child(lambda: (kill_at(out, point), run_xmrc(*command(out)))) == -signal.SIGKILL
    assert run_in_child(lambda: run_xmrc(*command(out))) == 0
    assert read_contents(out) == read_contents(whole), f"killed before {events[point]}"
    assert read_weights(out / "model-best") != read_weights(trained_model)


@pytest.mark.parametrize("most_bytes", [1000, 50_000, 200_000])
def test_run_on_a_full_disk_reports_it_and_resumes(
    command, uninterrupted_run, tmp_path, most_bytes
):
    def run_with_size_limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
        assert "File too large" in run_xmrc(*command(tmp_path), fails=True)

    assert run_in_child(run_with_size_limit) == 0
    assert run_in_child(lambda: run_xmrc(*command(tmp_path))) == 0
    assert read_contents(tmp_path) == read_contents(uninterrupted_run[0])


def test_kill_between_the_two_renames_loses_no_file(tmp_path):
    def replace(text):
        with replace_directory(tmp_path / "best") as directory:
            (directory / "ours").write_text(text)

    replace("old")
    (tmp_path / "best/notes").write_text("mine")
    assert (
        run_in_child(lambda: (kill_at(tmp_path, 1, "os.rename"), replace("new"))) == -signal.SIGKILL
    )
    assert not (tmp_path / "best").exists()
    remove_temporary_files(tmp_path / "best")
    assert [path.name for path in tmp_path.iterdir()] == ["best"]
    assert [(tmp_path / "best" / name).read_text() for name in ("ours", "notes")] == ["new", "mine"]


def test_second_run_on_a_directory_is_refused(command, trained_model, data_files, tmp_path):
    with FileLock(tmp_path / LOCK_FILE):
        for words in (
            command(tmp_path),
            ["train", tmp_path, "--from", trained_model, "--train", data_files["train"]],
        ):
            assert "Another run is at work" in run_xmrc(*words, fails=True)
    assert [path.name for path in tmp_path.iterdir()] == [LOCK_FILE]


def test_pruned_round_is_trained_again_if_it_is_needed(run_selftrain, tmp_path):
    run_selftrain("--rounds", 3, "--prune")
    assert [path.parent.name for path in sorted(tmp_path.glob("run/*/model"))] == [
        "round-0",
        "round-3",
    ]
    assert "trained again" in run_selftrain("--rounds", 2)
    run_selftrain("--rounds", 2, out=tmp_path / "plain")
    assert read_weights(tmp_path / "run/model-best") == read_weights(tmp_path / "plain/model-best")
