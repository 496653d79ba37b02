import contextlib
import gzip
import json
import shutil
import signal
import subprocess
import sys
import tempfile

import pytest

import spacy_xmrc
from spacy_xmrc.selftraining.pseudo_labelling import PseudoLabeller

from ..conftest import run_xmrc
from ..tiny import generate_squad, read_json, write_json


def test_convert_keeps_the_three_label_states(tmp_path):
    qas = [
        {"id": 1, "question": "Who?", "answers": [{"text": "Bo", "answer_start": 0}]},
        {"id": 2, "question": "When?", "answers": [], "is_impossible": True},
        {"id": 3, "question": "Why?"},
    ]
    data = {"data": [{"paragraphs": [{"context": "Bo won.", "qas": qas}]}]}
    (tmp_path / "in.json.gz").write_bytes(gzip.compress(json.dumps(data).encode()))
    run_xmrc("convert", tmp_path / "in.json.gz", tmp_path / "out.spacy")
    (doc,) = spacy_xmrc.read(tmp_path / "out.spacy")
    assert doc._.answers == [[spacy_xmrc.Answer("Bo", 0, 2)], [], None]
    assert [question.id for question in doc._.questions] == ["1", "2", "3"]
    run_xmrc("convert", tmp_path / "in.json.gz", tmp_path / "out.spacy", "--unlabelled")
    assert next(spacy_xmrc.read(tmp_path / "out.spacy"))._.answers == [None] * 3


def test_predict_writes_texts_or_offsets(trained_model, data_files, tmp_path):
    assert "Using CPU" in run_xmrc(
        "predict", trained_model, data_files["dev"], tmp_path / "p.json", "-g", -1
    )
    run_xmrc(
        "predict",
        trained_model,
        data_files["dev"],
        tmp_path / "p.jsonl",
        "--components.xmrc_qa.top_k",
        2,
    )
    lines = [json.loads(line) for line in (tmp_path / "p.jsonl").read_text().splitlines()]
    assert {line["id"]: line["answers"][0]["text"] for line in lines} == read_json(
        tmp_path / "p.json"
    )
    assert (len(lines), len(lines[0]["answers"])) == (40, 2)
    assert set(lines[0]["answers"][0]) == {"text", "start_char", "end_char", "score"}


def test_always_answer_flag_turns_abstention_off(encoder_path, tmp_path):
    data = generate_squad(20)
    for article in data["data"]:
        article["paragraphs"][0]["qas"][1] |= {"answers": [], "is_impossible": True}
    gold = write_json(tmp_path / "gold.json", data)
    settings = ["--training.max_epochs", 30, "--training.optimizer.learn_rate", 0.003]
    run_xmrc("train", tmp_path, "--train", gold, "--from", encoder_path, *settings)
    abstained = []
    for flags in ([], ["--always-answer"]):
        run_xmrc("evaluate", tmp_path / "model-best", gold, "--output", tmp_path / "m.json", *flags)
        abstained.append(read_json(tmp_path / "m.json")["unanswerable"]["em"])
    assert abstained[0] > 80
    assert abstained[1] == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--train", "missing.json"], "no file missing.json"),
        (["--train", "broken.json"], "broken.json: it is not valid JSON"),
        (["--train", "unlabelled.json"], "nothing to train on"),
        (["--train", "empty.json"], "empty.json holds no"),
        (["--dev", "unlabelled.json"], "nothing to score"),
        (["--from", "./not/a/model"], "Can't load the model './not/a/model'"),
        (["--from", "out"], "is a training run"),
        (["--gpu-id", "99"], "GPU 99 was requested"),
        (["--gpu-id", "yes"], "not a GPU's number"),
        (["--config", "missing.cfg"], "no config missing.cfg"),
        (["--config", "broken.json"], "config or an override is invalid"),
        (["--trian", "x"], "Did you mean --train?"),
        (["stray"], "Unexpected argument: stray"),
        (["--training.max_epoch", "2"], "max_epoch"),
        (["--trainnig.max_epochs", "2"], "trainnig"),
        (["--paths.dev", "x"], "not a setting that spacy xmrc uses"),
        (["--system.sed", "3"], "system.sed"),
        (["--training.max_steps", "-1"], "max_steps must be at least 0"),
        (["--training.dropout", "2"], "dropout must be from 0 to 1"),
        (["--training.optimizer.learn_rate", "abc"], "is invalid"),
        (["--selftrain.select.threshold", "70"], "is a probability"),
        (["--nlp.lang", "zz"], "is invalid"),
        (["--train", ""], "name is empty"),
        (["--from", "out/model-best"], "would overwrite"),
        (["--xmrc.batchsize", "2"], "xmrc.batchsize"),
        (["--selftrain.select.treshold", "0.5"], "treshold"),
        (["--components.xmrc_qa.model.overlap", "500"], "overlap must be below"),
        (["--components.xmrc_qa.model.precision", "fp8"], "fp8"),
    ],
)
def test_mistake_gets_one_message_and_leaves_outputs_intact(
    trained_model, data_files, tmp_path, monkeypatch, options, message
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "broken.json").write_text('{"data": [')
    write_json(tmp_path / "unlabelled.json", generate_squad(2, labelled=False))
    write_json(tmp_path / "empty.json", {"data": []})
    shutil.copytree(trained_model, tmp_path / "out/model-best")
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}
    output = run_xmrc(
        "train", "out", "--train", data_files["dev"], "--from", trained_model, *options, fails=True
    )
    assert message in output
    assert output.count("✘") == 1
    assert "Epoch" not in output
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")} == before


def test_misspelt_option_of_a_plain_command_is_a_message(data_files, tmp_path):
    output = run_xmrc("convert", data_files["dev"], tmp_path / "x.spacy", "--unlabeled", fails=True)
    assert "✘ No such option" in output


def test_output_never_overwrites_an_input_or_a_users_directory(trained_model, data_files, tmp_path):
    assert "also an input" in run_xmrc(
        "predict", trained_model, data_files["dev"], data_files["dev"], fails=True
    )
    (tmp_path / "model-best").mkdir()
    (tmp_path / "model-best/thesis.txt").write_text("mine")
    output = run_xmrc(
        "train", tmp_path, "--train", data_files["dev"], "--from", trained_model, fails=True
    )
    assert "did not write" in output


def test_output_never_goes_into_an_input_directory(trained_model, data_files, tmp_path):
    shard = shutil.copy(data_files["dev"], tmp_path)
    for out in (shard, tmp_path / "new.json"):
        assert "in the input folder" in run_xmrc(
            "predict", trained_model, tmp_path, out, fails=True
        )


@pytest.mark.parametrize("place", ["model-best", "round-0/model"])
def test_selftrain_never_replaces_its_own_start(trained_model, data_files, tmp_path, place):
    start = shutil.copytree(trained_model, tmp_path / place)
    output = run_xmrc(
        "selftrain", tmp_path, "--from", start, "--target", data_files["pool"], fails=True
    )
    assert "would overwrite" in output


def test_terminated_command_leaves_only_what_resumes_it(
    trained_model, data_files, tmp_path, monkeypatch
):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    def terminate(*args):
        with contextlib.suppress(Exception):  # as library code may
            signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(PseudoLabeller, "_label", terminate)
    output = run_xmrc(
        "pseudo-label", trained_model, data_files["pool"], tmp_path / "out.spacy", fails=True
    )
    assert "Stopped by a signal" in output
    assert [path.suffix for path in tmp_path.iterdir()] == [".unfinished"]


def test_commands_start_without_loading_models_or_plots():
    """spaCy imports them for its own commands too."""
    code = "import sys, spacy_xmrc.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "spacy_xmrc.cli" in loaded.split()
    assert {"transformers", "matplotlib"}.isdisjoint(loaded.split())
