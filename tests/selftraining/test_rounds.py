import spacy

import spacy_xmrc
from spacy_xmrc.reader.decoding import RawPrediction
from spacy_xmrc.selftraining import rounds as rounds_module
from spacy_xmrc.selftraining.selection import create_confidence_selector

from ..conftest import run_xmrc
from ..tiny import WEIGHTS_PATH, generate_squad, get_reader, read_json, read_weights, write_json

AS_TRAIN_DOES = ["--selftrain.noise", "null", "--selftrain.least_steps", 1]
AS_TRAIN_DOES += ["--selftrain.pace", 1]


def test_both_ends_must_reach_the_threshold():
    readings = [
        RawPrediction(start_prob=s, end_prob=e) for s, e in [(0.7, 0.7), (0.99, 0.69), (0.4, 0.4)]
    ]
    assert create_confidence_selector(0.7)(readings, 1).keep == [
        True,
        False,
        False,
    ]


def test_each_round_trains_a_fresh_first_reader_on_the_last_ones_labels(
    run_selftrain, data_files, tmp_path
):
    options = ["--training.optimizer.learn_rate", 0.001]
    output = run_selftrain("--rounds", 2, "--dev", data_files["dev"], *options, *AS_TRAIN_DOES)
    run = tmp_path / "run"
    assert "Labels kept Dev EM Dev F1" in output
    assert "against round 0" in output
    run_xmrc("pseudo-label", run / "round-1/model", data_files["pool"], tmp_path / "labels.spacy")
    assert (tmp_path / "labels.spacy").read_bytes() == (run / "round-2/labels.spacy").read_bytes()
    data = ["--train", tmp_path / "labels.spacy", *options]
    run_xmrc("train", tmp_path, "--from", run / "round-0/model", *data)
    assert read_weights(tmp_path / "model-best") == read_weights(run / "round-2/model")


def test_pools_gold_answers_change_nothing(run_selftrain, tmp_path):
    for labelled in (True, False):
        pool = write_json(tmp_path / "pool.json", generate_squad(10, seed=5, labelled=labelled))
        run_selftrain("--rounds", 1, target=pool, out=tmp_path / str(labelled))
    for name in ("round-1/labels.spacy", f"model-best/{WEIGHTS_PATH}"):
        assert (tmp_path / "True" / name).read_bytes() == (tmp_path / "False" / name).read_bytes()


def test_low_confidence_questions_stay_unlabelled_and_labels_are_not_gold(
    trained_model, get_checkpoint, data_files, tmp_path
):
    labels = tmp_path / "labels.spacy"
    assert "Kept 0 of 60" in run_xmrc(
        "pseudo-label",
        get_checkpoint(),
        data_files["pool"],
        labels,
        "--selftrain.select.threshold",
        0.7,
    )
    assert {entry for doc in spacy_xmrc.read(labels) for entry in doc._.answers} == {None}
    run_xmrc("pseudo-label", trained_model, data_files["pool"], labels)
    assert "do not count as gold" in run_xmrc("evaluate", trained_model, labels, fails=True)


def test_round_with_no_label_says_why_and_keeps_the_previous_model(
    run_selftrain, trained_model, tmp_path
):
    output = run_selftrain("--selftrain.select.threshold", 1.0)
    assert "kept no label" in output
    assert "at least 1.0" in output
    assert read_weights(tmp_path / "run/model-best") == read_weights(trained_model)
    assert [r["labels"] for r in read_json(tmp_path / "run/rounds.json")["rounds"]] == [None, 0]


def test_harmful_round_is_not_model_best(run_selftrain, trained_model, data_files, tmp_path):
    run_selftrain("--rounds", 1, "--dev", data_files["dev"], "--training.optimizer.learn_rate", 5.0)
    summary = read_json(tmp_path / "run/rounds.json")
    assert summary["rounds"][1]["f1"] < summary["rounds"][0]["f1"]
    assert (summary["best"], read_weights(tmp_path / "run/model-best")) == (
        0,
        read_weights(trained_model),
    )


def test_best_round_wins_though_it_is_not_the_last(
    run_selftrain, data_files, tmp_path, monkeypatch
):
    scores = iter([50, 70, 60])
    monkeypatch.setattr(
        rounds_module, "calibrate_and_score", lambda *_: ({}, {"em": 0, "f1": next(scores)}, {})
    )
    run_selftrain(
        "--rounds", 2, "--dev", data_files["dev"], "--training.optimizer.learn_rate", 0.001
    )
    assert read_weights(tmp_path / "run/model-best") == read_weights(tmp_path / "run/round-1/model")


def test_source_data_trains_the_first_reader(run_selftrain, encoder_path, data_files, tmp_path):
    assert "no trained question answering head" in run_selftrain(model=encoder_path, fails=True)
    run_selftrain("--source", data_files["train"], "--rounds", 0, model=encoder_path)
    nlp = spacy.load(tmp_path / "run/model-best")
    assert get_reader(nlp).metadata.trained
    assert nlp.config["components"]["xmrc_qa"]["model"]["name"] == encoder_path


def test_dev_passages_stay_out_of_the_pool(run_selftrain, data_files, tmp_path):
    mixed = {
        "data": read_json(data_files["pool"])["data"] + read_json(data_files["dev"])["data"][:3]
    }
    pool = write_json(tmp_path / "mixed.json", mixed)
    assert "Left out 6" in run_selftrain("--rounds", 1, "--dev", data_files["dev"], target=pool)
    assert len(list(spacy_xmrc.read(tmp_path / "run/round-1/labels.spacy"))) == 30
    assert "also in the dev set" in run_selftrain("--dev", data_files["pool"], fails=True)


def test_labels_for_another_pool_are_refused(run_selftrain, trained_model, data_files, tmp_path):
    run_xmrc("pseudo-label", trained_model, data_files["dev"], tmp_path / "labels.spacy")
    assert "other passages" in run_selftrain("--labels", tmp_path / "labels.spacy", fails=True)


def test_gold_answers_cannot_come_in_as_labels(run_selftrain, data_files):
    assert "hold gold answers" in run_selftrain("--labels", data_files["pool"], fails=True)


def test_dry_run_checks_and_writes_nothing(run_selftrain, data_files, tmp_path):
    assert "in order" in run_selftrain("--dry-run", "--dev", data_files["dev"])
    assert "Unknown scheme" in run_selftrain(
        "--dry-run", "--dev", data_files["dev"], "--scheme", "x", fails=True
    )
    assert not list(tmp_path.iterdir())


def test_failed_rerun_keeps_model_best_and_drops_the_old_summary(run_selftrain, tmp_path):
    run_selftrain("--rounds", 1)
    before = read_weights(tmp_path / "run/model-best")
    wild = ["--training.optimizer.learn_rate", 1e30, "--training.max_epochs", 3]
    assert "diverged" in run_selftrain(*wild, fails=True)
    assert read_weights(tmp_path / "run/model-best") == before
    assert not (tmp_path / "run/rounds.json").exists()


def test_rerun_keeps_finished_rounds_and_ends_like_an_uninterrupted_run(run_selftrain, tmp_path):
    run_selftrain("--rounds", 1)
    assert run_selftrain("--rounds", 2).count("Kept from an earlier run") == 2
    run_selftrain("--rounds", 1)
    assert run_selftrain("--rounds", 2).count("Kept from an earlier run") == 3
    run_selftrain("--rounds", 2, out=tmp_path / "unbroken")
    assert read_weights(tmp_path / "run/model-best") == read_weights(
        tmp_path / "unbroken/model-best"
    )


def test_changed_inputs_replace_our_files_and_keep_the_users(run_selftrain, data_files, tmp_path):
    run = tmp_path / "run"
    run_selftrain("--rounds", 2)
    notes = [run / name / "notes.txt" for name in (".", "round-1", "round-2", "model-best")]
    for note in notes:
        note.write_text("mine")
    assert "Kept from" not in run_selftrain("--rounds", 1, target=data_files["dev"])
    assert [note.read_text() for note in notes] == ["mine"] * 4
    assert not (run / "round-2/model").exists()
    assert "Kept from" not in run_selftrain(
        "--rounds", 1, "--system.seed", 1, target=data_files["dev"]
    )
