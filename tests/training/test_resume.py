import pytest

from spacy_xmrc.reader.model import Reader
from spacy_xmrc.reader.optimization.step import GradientAccumulator
from spacy_xmrc.storage.atomic import LOCK_FILE
from spacy_xmrc.training.snapshot import SNAPSHOT_FILE
from spacy_xmrc.training.supervised import CANDIDATE_DIRECTORY

from ..conftest import FAST_TRAINING_OPTIONS, run_xmrc
from ..tiny import generate_squad, get_weights_path, read_weights, write_json


@pytest.fixture
def train(encoder_path, data_files):
    options = [
        *FAST_TRAINING_OPTIONS,
        "--training.max_epochs",
        3,
        "--xmrc.save_seconds",
        0,
        "--xmrc.warmup",
        0.3,
    ]
    return lambda out: [
        "train",
        out,
        "--train",
        data_files["pool"],
        "--from",
        encoder_path,
        *options,
    ]


@pytest.mark.parametrize("n_steps", [2, 3, 6])
@pytest.mark.parametrize("lora_rank", [0, 2])
def test_killed_training_resumes_to_the_same_weights(
    train, run_until, tmp_path, n_steps, lora_rank
):
    lora = ["--components.xmrc_qa.model.lora_rank", lora_rank]
    run_xmrc(*train(tmp_path / "whole"), *lora)
    run_until(GradientAccumulator, "step", n_steps, *train(tmp_path / "broken"), *lora)
    assert f"Resuming after step {n_steps - 1} of 6" in run_xmrc(*train(tmp_path / "broken"), *lora)
    uninterrupted, interrupted = (
        get_weights_path(tmp_path / name).read_bytes() for name in ("whole", "broken")
    )
    assert uninterrupted == interrupted
    assert {path.name for path in (tmp_path / "broken").iterdir()} - {LOCK_FILE} == {"model-best"}


def test_resumed_training_keeps_a_better_earlier_epoch(
    trained_model, data_files, run_until, tmp_path
):
    def command(out):
        data = ["--train", data_files["train"], "--dev", data_files["dev"], "--from", trained_model]
        return ["train", out, *data, "--training.max_epochs", 2, "--xmrc.save_seconds", 0]

    run_until(GradientAccumulator, "step", 10, *command(tmp_path))
    first_epoch = read_weights(tmp_path / CANDIDATE_DIRECTORY)
    output = run_xmrc(*command(tmp_path))
    assert ("Epoch 1" in output, "Epoch 2: dev" in output) == (False, True)
    assert get_weights_path(tmp_path).read_bytes() == first_epoch


@pytest.mark.parametrize("change", [["--system.seed", 5], ["--xmrc.batch_size", 16]])
def test_training_with_other_settings_starts_afresh(train, run_until, tmp_path, change):
    run_until(GradientAccumulator, "step", 3, *train(tmp_path))
    assert "Resuming" not in run_xmrc(*train(tmp_path), *change)


def test_damaged_snapshot_is_named(train, run_until, tmp_path):
    run_until(GradientAccumulator, "step", 3, *train(tmp_path))
    (tmp_path / SNAPSHOT_FILE).write_bytes(b"x")
    assert "Delete it" in run_xmrc(*train(tmp_path), fails=True)


@pytest.fixture
def label(trained_model, tmp_path):
    pool = write_json(tmp_path / "pool.json", generate_squad(200))
    fp32 = ["--components.xmrc_qa.model.precision", "fp32"]
    return lambda out: ["pseudo-label", trained_model, pool, tmp_path / out, *fp32]


def test_killed_labelling_resumes_past_a_torn_line(label, run_until, tmp_path):
    run_xmrc(*label("whole.jsonl"))
    run_until(Reader, "_start_passes", 8, *label("b[1].jsonl"))
    (prediction_checkpoint,) = tmp_path.glob("*.unfinished")
    prediction_checkpoint.write_bytes(prediction_checkpoint.read_bytes()[:-20])
    run_until(Reader, "_start_passes", 6, *label("b[1].jsonl"))
    assert "Resuming after 128 passages" in run_xmrc(*label("b[1].jsonl"))
    assert (tmp_path / "whole.jsonl").read_bytes() == (tmp_path / "b[1].jsonl").read_bytes()
    assert not prediction_checkpoint.exists()


def test_labelling_of_another_pool_starts_afresh(label, run_until, tmp_path):
    run_until(Reader, "_start_passes", 8, *label("out.jsonl"))
    write_json(tmp_path / "pool.json", generate_squad(200, seed=1))
    assert "Resuming" not in run_xmrc(*label("out.jsonl"))
    assert not list(tmp_path.glob("*.unfinished"))


@pytest.mark.parametrize("n_steps", [2, 4])
def test_selftrain_resumes_within_a_round(trained_model, data_files, run_until, tmp_path, n_steps):
    def command(name):
        options = ["--rounds", 2, "--xmrc.save_seconds", 0, "--selftrain.least_steps", 1]
        return [
            "selftrain",
            tmp_path / name,
            "--from",
            trained_model,
            "--target",
            data_files["pool"],
            *options,
        ]

    run_xmrc(*command("whole"))
    run_until(GradientAccumulator, "step", n_steps, *command("broken"))
    output = run_xmrc(*command("broken"))
    assert "as an earlier run left them" in output
    assert "Resuming after step 1 of 2" in output
    uninterrupted, interrupted = (
        get_weights_path(tmp_path / name).read_bytes() for name in ("whole", "broken")
    )
    assert uninterrupted == interrupted
    assert not list((tmp_path / "broken").glob("*unfinished*"))
