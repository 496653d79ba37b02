import pytest
import spacy

from spacy_xmrc.reader.optimization.step import GradientAccumulator
from spacy_xmrc.training.recipe import Recipe

from ..conftest import FAST_TRAINING_OPTIONS, run_xmrc
from ..tiny import get_weights_path, read_json


def test_learns_the_task_from_a_bare_encoder(trained_model, data_files, tmp_path):
    run_xmrc("evaluate", trained_model, data_files["dev"], "--output", tmp_path / "metrics.json")
    assert read_json(tmp_path / "metrics.json")["em"] > 90


@pytest.fixture
def rates(monkeypatch):
    seen = []
    step = GradientAccumulator.step
    monkeypatch.setattr(
        GradientAccumulator,
        "step",
        lambda s, given: seen.append(given.learn_rate) or step(s, given),
    )
    return seen


@pytest.mark.parametrize(
    ("options", "shares"),
    [
        (["--training.max_epochs", 2], [1, 0.75, 0.5, 0.25]),
        (["--training.max_epochs", 2, "--xmrc.warmup", 0.5], [0.5, 1, 1, 0.5]),
        (["--training.max_epochs", 9, "--training.max_steps", 3], [1, 2 / 3, 1 / 3]),
    ],
)
def test_rate_decays_over_exactly_the_runs_steps(
    encoder_path, data_files, tmp_path, rates, options, shares
):
    run_xmrc(
        "train",
        tmp_path,
        "--train",
        data_files["dev"],
        "--from",
        encoder_path,
        *FAST_TRAINING_OPTIONS,
        *options,
    )
    assert rates == pytest.approx([0.003 * fraction for fraction in shares])


def test_model_best_is_the_best_epoch_including_the_last(encoder_path, data_files, tmp_path):
    data = ["--train", data_files["train"], "--dev", data_files["dev"]]
    output = run_xmrc(
        "train",
        tmp_path,
        *data,
        "--from",
        encoder_path,
        *FAST_TRAINING_OPTIONS,
        "--training.max_epochs",
        4,
    )
    scores = [float(part.split()[0]) for part in output.split(", F1 ")[1:]]
    saved = spacy.load(tmp_path / "model-best").meta["performance"]["xmrc_f1"]
    assert (len(scores), 100 * saved) == (4, pytest.approx(max(scores), abs=0.01))


def test_same_seed_gives_the_same_weights(encoder_path, data_files, tmp_path):
    def weights(seed):
        data = ["--train", data_files["dev"], "--system.seed", seed]
        run_xmrc("train", tmp_path, *data, "--from", encoder_path, *FAST_TRAINING_OPTIONS)
        return get_weights_path(tmp_path).read_bytes()

    assert weights(1) == weights(1) != weights(2)


def test_paper_config_is_the_papers_recipe():
    recipe = Recipe.load("paper")
    model = recipe.config["components"]["xmrc_qa"]["model"]
    optimizer = recipe.create_optimizer()
    assert model["name"] == "google-bert/bert-base-multilingual-cased"
    assert [model[key] for key in ("window", "stride", "max_question", "max_answer")] == [
        384,
        128,
        64,
        30,
    ]
    assert (model["freeze_embeddings"], model["lora_rank"], model["answerless_share"]) == (
        False,
        0,
        1,
    )
    assert (optimizer.learn_rate, optimizer.L2, recipe.loop.warmup) == (5e-5, 0, 0)
    assert (recipe.selftrain.rounds, recipe.training["max_epochs"], recipe.loop.batch_size) == (
        3,
        3,
        32,
    )
    assert recipe.config["selftrain"]["select"]["threshold"] == 0.7
