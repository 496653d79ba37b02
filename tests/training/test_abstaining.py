import json
import random
import shutil

import pytest
import spacy
import torch
from transformers import AutoModelForQuestionAnswering

import spacy_xmrc
from spacy_xmrc.abstention.calibration import Calibration
from spacy_xmrc.abstention.policy import AbstentionPolicy
from spacy_xmrc.data.dataset import read_dataset
from spacy_xmrc.reader.answerability_head import has_head
from spacy_xmrc.records import iter_items

from ..conftest import FAST_TRAINING_OPTIONS, require_extra, run_xmrc
from ..tiny import (
    CITIES,
    FILLERS,
    NAMES,
    get_reader,
    load_tiny,
    read_json,
    stub_encoder,
    write_json,
)

UNANSWERED, ANSWERED = "It rains. It is in Oslo.", "It rains. Bo won."


def rows(size, seed, labelled=True):
    """Half of the passages do not say who won."""
    rng = random.Random(seed)
    for number in range(size):
        name = rng.choice(NAMES) if number % 2 else ""
        printed = f"{name} won." if name else f"It is in {rng.choice(CITIES)}."
        context = " ".join(rng.sample([printed, *FILLERS], 4)) + f" {seed}-{number}"
        row = {"id": f"{seed}-{number}", "context": context, "question": "Who won?"}
        yield row | ({"answer": name, "is_impossible": not name} if labelled else {})


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    directory = tmp_path_factory.mktemp("abstaining")
    sizes = {"train": 200, "dev": 120, "small": 20}
    return {
        name: write_json(directory / f"{name}.json", list(rows(size, seed)))
        for seed, (name, size) in enumerate(sizes.items())
    }


@pytest.fixture(scope="module")
def abstainer(tmp_path_factory, encoder_path, data):
    out = tmp_path_factory.mktemp("abstainer")
    options = ["--training.max_epochs", 20, "--components.xmrc_qa.model.freeze_embeddings", "false"]
    options += ["--components.xmrc_qa.model.answerability_head", "true"]
    run_xmrc(
        "train",
        out,
        "--train",
        data["train"],
        "--from",
        encoder_path,
        *FAST_TRAINING_OPTIONS,
        *options,
    )
    return out / "model-best"


def read(nlp, text, question="Who won?"):
    doc = nlp.make_doc(text)
    doc._.questions = [question]
    doc = nlp(doc)
    return [answer.text for answer in doc._.answers[0]], doc._.answerability[0]


def test_head_is_trained_and_decides(abstainer):
    nlp = spacy.load(abstainer)
    assert read(nlp, ANSWERED) == (["Bo"], pytest.approx(1, abs=0.1))
    assert read(nlp, UNANSWERED) == ([], pytest.approx(0, abs=0.1))
    encoder = get_reader(nlp).encoder
    assert encoder.network.answerability[-1].weight.abs().sum() > 0
    with torch.no_grad():
        encoder.network.answerability[-1].bias -= 50
    encoder.invalidate_frozen_copy()
    assert read(nlp, ANSWERED)[0] == []


def test_null_score_decides_without_the_head(abstainer):
    nlp = load_tiny(abstainer, always_answer=None, answerability_head=False)
    assert not has_head(get_reader(nlp).encoder.network)
    assert (read(nlp, ANSWERED)[0], read(nlp, UNANSWERED)[0]) == (["Bo"], [])
    assert read(nlp, ANSWERED) != read(load_tiny(abstainer), ANSWERED)


def test_decision_drifts_with_neither_top_k_nor_length(abstainer):
    one, many = (spacy_xmrc.load(abstainer, config={"top_k": k}) for k in (1, 10))
    assert read(one, ANSWERED)[1] == read(many, ANSWERED)[1]
    assert read(one, "It rains. " * 100) == (
        [],
        pytest.approx(read(one, "It rains. " * 2000)[1], abs=1e-3),
    )


def test_saved_reader_stays_an_ordinary_checkpoint_and_needs_its_head(abstainer, tmp_path):
    copy = shutil.copytree(abstainer, tmp_path / "copy")
    _, report = AutoModelForQuestionAnswering.from_pretrained(
        copy / "xmrc_qa/reader", output_loading_info=True
    )
    assert not any(report.values())
    (copy / "xmrc_qa/reader/answerability.safetensors").unlink()
    with pytest.raises(spacy_xmrc.InputError, match=r"answerability\.safetensors"):
        spacy.load(copy)


def test_weights_are_as_readable_as_the_other_files(abstainer):
    assert len({path.stat().st_mode for path in (abstainer / "xmrc_qa/reader").iterdir()}) == 1


def test_export_keeps_the_head_and_the_calibration(abstainer, data, tmp_path):
    require_extra("onnx")
    run_xmrc("calibrate", abstainer, data["dev"], tmp_path / "calibrated")
    options = ["--weights", "fp32", "--data", data["small"]]
    run_xmrc("export", tmp_path / "calibrated", tmp_path / "onnx", *options)
    original, exported = (spacy.load(tmp_path / name) for name in ("calibrated", "onnx"))
    for text in (ANSWERED, UNANSWERED):
        answers, answerability = read(original, text)
        assert read(exported, text) == (answers, pytest.approx(answerability, rel=1e-3))


def test_calibration_follows_the_stated_language_or_else_the_text(get_checkpoint):
    nlp = stub_encoder(load_tiny(get_checkpoint(), always_answer=False), "Bo")
    reader, never = get_reader(nlp), Calibration(threshold=1.0)
    reader.metadata = reader.metadata.replace_abstention(
        AbstentionPolicy(True, {"sv": never, "zh": never})
    )
    assert (
        read(nlp, "Bo won.")[0]
        == read(nlp, "Bo.", spacy_xmrc.Question("Wer?", lang="de"))[0]
        == ["Bo"]
    )
    assert read(nlp, "Bo vann.", spacy_xmrc.Question("Vem?", lang="sv-SE"))[0] == []
    assert read(nlp, "Bo 她住在北京。")[0] == []


def test_calibrate_saves_what_evaluate_then_reports(trained_model, data, tmp_path):
    assert not get_reader(spacy.load(trained_model)).metadata.abstention.may_abstain
    out, path = tmp_path / "calibrated", tmp_path / "metrics.json"
    run_xmrc("evaluate", trained_model, data["dev"], "--output", path)
    before = read_json(path)
    assert "Temperature" in run_xmrc("calibrate", trained_model, data["dev"], out, "--lang", "en")
    assert "Calibration error" in run_xmrc("evaluate", out, data["dev"], "--output", path)
    after = read_json(path)
    assert (before["r_unans"], before["r_ans"]) == (0, 100)
    assert after["f1"] == pytest.approx(before["best_f1"]) == pytest.approx(after["best_f1"])
    assert after["f1"] > before["f1"]
    assert after["calibration_error"] < before["calibration_error"]


def test_named_precision_is_used_even_by_a_pipeline_that_always_answered(
    trained_model, data, tmp_path
):
    load_tiny(trained_model, always_answer=True).to_disk(tmp_path / "start")
    run_xmrc("calibrate", tmp_path / "start", data["dev"], tmp_path / "out", "--precision", 0.9)
    run_xmrc("evaluate", tmp_path / "out", data["dev"], "--output", tmp_path / "m.json")
    assert read_json(tmp_path / "m.json")["precision"] >= 90


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("small", [], "at least 50 labelled questions"),
        ("dev", ["--precision", 90], "a share such as 0.9"),
        ("dev", ["--precision", 0.9, "--recall", 0.9], "not both"),
    ],
)
def test_calibrate_names_a_mistake(abstainer, data, tmp_path, name, options, message):
    assert message in run_xmrc(
        "calibrate", abstainer, data[name], tmp_path / "o", *options, fails=True
    )
    assert not (tmp_path / "o").exists()


def test_train_calibrates_on_its_dev_set_and_more_training_keeps_that(abstainer, data, tmp_path):
    def get_calibration(run):
        reader = get_reader(spacy.load(tmp_path / run / "model-best"))
        return reader.metadata.abstention.calibrations["xx"]

    run_xmrc(
        "train", tmp_path / "a", "--train", data["small"], "--from", abstainer, "--dev", data["dev"]
    )
    fitted = get_calibration("a")
    assert fitted.temperature != 1
    assert fitted.min_score > 0
    answerable = write_json(tmp_path / "answerable.json", list(rows(20, 3))[1::2])
    for run, examples in (("b", answerable), ("c", data["small"])):
        run_xmrc("train", tmp_path / run, "--train", examples, "--from", tmp_path / "a/model-best")
        kept = get_calibration(run)
        assert (kept.min_score, kept.score_weights[:2]) == (
            fitted.min_score,
            fitted.score_weights[:2],
        )


@pytest.mark.parametrize("has_unanswerables", [True, False])
def test_abstentions_and_variants_join_the_labels_on_request(
    abstainer, tmp_path, has_unanswerables
):
    pool = [row | {"question": f"Who won {row['id'][2:]}?"} for row in rows(80, 7, labelled=False)]
    out = tmp_path / "labels.spacy"
    options = ["--selftrain.abstain_below", 0.2, "--selftrain.twins", 0.3] * has_unanswerables
    for name, size in {"window": 96, "max_question": 16, "stride": 32}.items():
        options += [f"--components.xmrc_qa.model.{name}", size]
    run_xmrc("pseudo-label", abstainer, write_json(tmp_path / "pool.json", pool), out, *options)
    items = list(iter_items(read_dataset(out).passages))
    kinds = {item.kind for item in items if item.is_trainable and not item.answers}
    assert (kinds >= {"abstention", "moved"}) if has_unanswerables else not kinds
    assert any(item.answers for item in items)
    assert all(item.gold_texts is None for item in items)


def test_rounds_on_abstentions_keep_abstention(abstainer, data, tmp_path):
    options = [
        "--target",
        data["train"],
        "--dev",
        data["dev"],
        "--rounds",
        1,
        *FAST_TRAINING_OPTIONS,
    ]
    options += ["--selftrain.abstain_below", 0.2]
    assert "confident abstentions" in run_xmrc("selftrain", tmp_path, "--from", abstainer, *options)
    assert read_json(tmp_path / "round-1/metrics.json")["r_unans"] > 95


def test_compare_finds_the_questions_that_fool_a_whole_group(abstainer, tmp_path):
    gold = [row | {"Type": "even" if n % 4 else "fourth"} for n, row in enumerate(rows(8, 5))]
    wrongly_answered = {"a": ["5-0", "5-2", "5-4"], "b": ["5-0", "5-2"]}
    members = []
    for name, ids in wrongly_answered.items():
        predictions = {row["id"]: "Bo" * (row["id"] in ids) for row in gold}
        members.append(f"files={write_json(tmp_path / f'{name}.json', predictions)}")
    outputs = ["--output", tmp_path / "study.json", "--hard", tmp_path / "hard.jsonl"]
    run_xmrc(
        "compare",
        write_json(tmp_path / "gold.json", gold),
        *members,
        f"model={abstainer}",
        *outputs,
    )
    study = read_json(tmp_path / "study.json")
    half = {"questions": 2, "hard": {"files": 50, "model": 0}}
    assert study["types"] == {"even": half, "fourth": half}
    assert study["groups"]["model"][str(abstainer)]["r_unans"] == 100
    assert [(q["id"], q["hard_for"]) for q in study["hard_questions"]] == [
        ("5-0", ["files"]),
        ("5-2", ["files"]),
    ]
    lines = (tmp_path / "hard.jsonl").read_text().splitlines()
    assert [json.loads(line)["type"] for line in lines] == ["fourth", "even"]


@pytest.mark.parametrize(
    ("member", "message"), [("starter", "Expected GROUP=MEMBER"), ("g=absent.json", "absent.json")]
)
def test_compare_names_a_mistake(data, member, message):
    assert message in run_xmrc("compare", data["small"], member, fails=True)
