import json

import pytest

import spacy_xmrc

from ..conftest import run_xmrc
from ..data.format_samples import dump_json_lines
from ..tiny import generate_squad, read_json, write_json

GOLD = "id,context,question,answer\n1,In 1990 Bo won.,When?,1990\n2,In 1990 Bo won.,Who?,Bob\n"


@pytest.fixture
def gold(tmp_path):
    (tmp_path / "gold.csv").write_text(GOLD)
    return tmp_path / "gold.csv"


def test_check_counts_and_names_every_finding(gold, tmp_path):
    gold.write_text(GOLD + "3,In 1990 Bo won.,WHO?,\n4,in 1990  Bo won.,Why?,\n")
    output = run_xmrc("check", gold, "--output", tmp_path / "report.json")
    assert "Passages 2 Questions 4 Labelled 1 Unanswerable 0 Unlabelled 2 Unplaced 1" in output
    assert "Lost 1: answer is not in the passage (2)" in output
    report = read_json(tmp_path / "report.json")
    assert report["duplicates"] == {"passages": 1, "questions": ["3"]}
    assert report["lengths"]["answer"]["max"] == 4


def test_check_and_train_report_what_two_files_share(trained_model, tmp_path):
    articles = generate_squad(6)["data"]
    train = write_json(tmp_path / "train.json", {"data": articles[:4]})
    dev = write_json(tmp_path / "dev.json", {"data": articles[3:]})
    assert "Shared passages 1 Shared questions, on the same passage 2" in run_xmrc(
        "check", train, dev
    )
    output = run_xmrc("train", tmp_path, "--train", train, "--dev", dev, "--from", trained_model)
    assert "Left out 2 training questions" in output


def test_split_writes_two_files_that_share_nothing(data_files, tmp_path):
    outputs = tmp_path / "train.jsonl", tmp_path / "dev.spacy"
    assert "Wrote 50 questions" in run_xmrc(
        "split", data_files["train"], *outputs, "--dev-share", 0.25
    )
    assert "Shared passages 0" in run_xmrc("check", *outputs)


@pytest.mark.parametrize("lang", ["ja", "ko", "th", "vi"])
def test_convert_needs_no_segmenter(gold, tmp_path, lang):
    run_xmrc("convert", gold, tmp_path / "out.spacy", "--lang", lang, "--question-lang", "en")
    (doc,) = spacy_xmrc.read(tmp_path / "out.spacy")
    assert [question.lang for question in doc._.questions] == ["en", "en"]
    assert [span.text for span in doc.spans["answers"]] == ["1990"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("official.json", json.dumps({"1": 1990, "2": None})),
        ("nbest.json", json.dumps({"1": [{"text": "1990"}, {"text": "Bo"}], "2": []})),
        (
            "evaluate.json",
            json.dumps([{"id": 1, "prediction_text": "1990"}, {"id": 2, "prediction_text": ""}]),
        ),
        ("wrapped.json", json.dumps({"predictions": {"1": "1990", "2": ""}})),
        (
            "pipeline.jsonl",
            dump_json_lines([{"id": "1", "answer": "1990"}, {"id": "2", "answer": ""}]),
        ),
        (
            "ours.jsonl",
            dump_json_lines(
                [{"id": "1", "answers": [{"text": "1990"}]}, {"id": "2", "answers": []}]
            ),
        ),
        ("beside-gold.csv", "id,answer,predicted,pred_score\n1,x,1990,.9\n2,Bob,,.1\n"),
        (
            "with-passage.jsonl",
            dump_json_lines({"id": n, "context": "Bob", "text": "1990"} for n in (1, 2)),
        ),
        (
            "unsorted.json",
            json.dumps({"1": [{"text": "x", "score": 1}, {"text": "1990", "score": 2}], "2": ""}),
        ),
        ("kaggle.csv", "ID;Prediction;Answer\n1;1990;x\n2;;Bob\n"),
    ],
)
def test_score_takes_other_tools_predictions(gold, tmp_path, name, content):
    (tmp_path / name).write_text(content)
    run_xmrc("score", gold, tmp_path / name, "--output", tmp_path / "m.json")
    metrics = read_json(tmp_path / "m.json")
    assert (metrics["em"], metrics["missing"], metrics["extra"]) == (50, [], [])


def test_score_takes_no_answer_scores_from_records(gold, tmp_path):
    records = [
        {"id": 1, "prediction_text": "1990", "no_answer_probability": 0.1},
        {"id": 2, "prediction_text": "Bob", "no_answer_probability": 0.9},
    ]
    path = write_json(tmp_path / "p.json", records)
    assert "needs the scores" in run_xmrc("score", gold, path, "--na-threshold", 0.5, fails=True)
    output = run_xmrc("score", gold, path, "--na-probs", path, "--na-threshold", 0.5)
    assert "All 2 50.00" in output
    assert "Best F1 100.00, at no-answer threshold 0.9" in output


def test_score_uses_unaligned_gold_as_published_even_after_convert(gold, tmp_path):
    run_xmrc("convert", gold, tmp_path / "gold.spacy")
    predictions = write_json(tmp_path / "p.json", {"2": "Bob", "9": "x"})
    output = run_xmrc("score", tmp_path / "gold.spacy", predictions, "--scheme", "squad1")
    assert "All 2 50.00" in output
    assert "scheme:squad1|" in output
    assert "1 missing prediction," in output
    assert "1 extra prediction," in output


def test_score_agrees_with_evaluate_and_compares_two_systems(
    trained_model, get_checkpoint, data_files, tmp_path
):
    run_xmrc("predict", trained_model, data_files["dev"], tmp_path / "good.jsonl")
    run_xmrc("predict", get_checkpoint(), data_files["dev"], tmp_path / "bad.json")
    run_xmrc("evaluate", trained_model, data_files["dev"], "--output", tmp_path / "evaluated.json")
    against = ["--against", tmp_path / "bad.json", "--output", tmp_path / "scored.json"]
    assert "Lead over it" in run_xmrc("score", data_files["dev"], tmp_path / "good.jsonl", *against)
    scored = read_json(tmp_path / "scored.json")
    other, lead = scored.pop("against"), scored.pop("difference")
    assert scored.items() < read_json(tmp_path / "evaluated.json").items()
    assert lead["f1"] == pytest.approx(scored["f1"] - other["f1"])
    assert lead["f1_p_value"] < 0.01 < lead["f1_interval"][0]


def test_pseudo_labels_leave_as_json_and_stay_marked(trained_model, data_files, tmp_path):
    run_xmrc("pseudo-label", trained_model, data_files["pool"], tmp_path / "labels.json")
    assert "do not count as gold" in run_xmrc(
        "evaluate", trained_model, tmp_path / "labels.json", fails=True
    )
