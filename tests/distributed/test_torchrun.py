import time

import psutil
import pytest
import torch
from safetensors.torch import load_file

import spacy_xmrc
from spacy_xmrc.training.snapshot import SNAPSHOT_FILE

from ..conftest import run_xmrc
from ..tiny import generate_squad, get_weights_path, read_json, write_json
from .jobs import create_two_hosts, start_on_one_host, wait_for_job

EXACT = ["--training.dropout", 0, "--components.xmrc_qa.model.precision", "fp32"]
# Adam turns the rounding of a gradient near 0 into a whole step, unless eps is larger than it.
EXACT += ["--training.optimizer.learn_rate", 0.001, "--training.optimizer.eps", 1e-4]


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    """Five parts, and a last batch of two windows."""
    return write_json(tmp_path_factory.mktemp("pool") / "pool.json", generate_squad(145, seed=7))


def assert_same_weights(run, other, start):
    actual, expected = (load_file(get_weights_path(directory)) for directory in (run, other))
    torch.testing.assert_close(actual, expected, atol=1e-5, rtol=0)
    before = load_file(start)
    assert max((actual[name] - before[name]).abs().max() for name in before) > 1e-3


def read_labels(path):
    return [[a and a[0][:3] for a in doc._.answers] for doc in spacy_xmrc.read(path)]


def kill_worker_after_snapshot(job, run):
    deadline = time.monotonic() + 120
    while not (run / SNAPSHOT_FILE).exists() and time.monotonic() < deadline and job.poll() is None:
        time.sleep(0.02)
    workers = [p for p in psutil.Process(job.pid).children() if p.environ().get("RANK") == "1"]
    workers[0].kill()


def test_two_processes_label_as_one_does(trained_model, pool, tmp_path):
    run_xmrc("pseudo-label", trained_model, pool, tmp_path / "one.jsonl", *EXACT)
    output = wait_for_job(
        start_on_one_host("pseudo-label", trained_model, pool, tmp_path / "two.jsonl", *EXACT)
    )
    assert (output.count("2 processes"), output.count("Kept")) == (1, 1)
    assert (tmp_path / "one.jsonl").read_bytes() == (tmp_path / "two.jsonl").read_bytes()


def test_killed_process_ends_training_and_a_rerun_gives_the_serial_weights(
    trained_model, pool, tmp_path
):
    # 290 windows in batches of 17 leave one, and so a process with nothing to read.
    options = ["--train", pool, "--from", trained_model, *EXACT, "--xmrc.batch_size", 17]
    options += ["--training.max_epochs", 3, "--xmrc.save_seconds", 0]
    run_xmrc("train", tmp_path / "one", *options)
    job = start_on_one_host("train", tmp_path / "two", *options)
    kill_worker_after_snapshot(job, tmp_path / "two")
    assert "Run the same command again to resume" in wait_for_job(job, fails=True)
    assert "Resuming after step" in wait_for_job(
        start_on_one_host("train", tmp_path / "two", *options)
    )
    assert_same_weights(tmp_path / "two", tmp_path / "one", get_weights_path(trained_model.parent))


def test_two_hosts_with_no_shared_disk_selftrain_as_one_process_does(
    trained_model, pool, data_files, tmp_path
):
    options = [
        "--from",
        trained_model,
        "--target",
        pool,
        "--source",
        data_files["pool"],
        "--rounds",
        2,
    ]
    options += [*EXACT, "--training.max_epochs", 6, "--xmrc.save_seconds", 0]
    run_xmrc("selftrain", tmp_path / "one", *options)
    directories = [tmp_path / "first", tmp_path / "second"]
    for directory in directories:
        directory.mkdir()
    run = directories[0] / "run"
    with create_two_hosts(directories) as on_both:
        first, second = on_both("selftrain", "run", *options)
        while not list(run.glob("labels.*.unfinished")) and first.poll() is None:
            time.sleep(0.02)  # until round 1 has begun
        kill_worker_after_snapshot(second, run)
        assert "Another process of the job died" in wait_for_job(first, fails=True)
        wait_for_job(second, fails=True)
        outputs = [wait_for_job(host) for host in on_both("selftrain", "run", *options)]
    assert ["Resuming after step" in output for output in outputs] == [True, False]
    assert not list(directories[1].iterdir())
    assert read_json(run / "rounds.json") == read_json(tmp_path / "one/rounds.json")
    for name in ("round-1/labels.spacy", "round-2/labels.spacy"):
        assert read_labels(run / name) == read_labels(tmp_path / "one" / name)
    assert_same_weights(run, tmp_path / "one", get_weights_path(trained_model.parent))


def test_hosts_with_different_data_are_refused(trained_model, tmp_path):
    directories = [tmp_path / "first", tmp_path / "second"]
    for seed, directory in enumerate(directories):
        directory.mkdir()
        write_json(directory / "pool.json", generate_squad(3, seed))
    with create_two_hosts(directories) as on_both:
        for host in on_both("pseudo-label", trained_model, "pool.json", "out.spacy"):
            assert "differ in their data" in wait_for_job(host, fails=True)
    assert not (directories[0] / "out.spacy").exists()
