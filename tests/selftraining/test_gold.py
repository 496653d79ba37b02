"""A few gold answers, the questions suggested for them, and several languages in a run."""

import csv

import pytest

import spacy_xmrc
from spacy_xmrc.data.dataset import read_dataset
from spacy_xmrc.records import iter_items

from ..conftest import FAST_TRAINING_OPTIONS, run_xmrc
from ..tiny import generate_squad, read_json, write_json


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_csv(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def test_gold_answers_change_what_the_rounds_teach(run_selftrain, tmp_path):
    def with_verb(data):
        for paragraph in (article["paragraphs"][0] for article in data["data"]):
            del paragraph["qas"][1]
            paragraph["qas"][0]["answers"][0]["text"] += " won"
        return data

    gold = write_json(tmp_path / "gold.json", with_verb(generate_squad(40, seed=11)))
    assert "Gold alone" in run_selftrain(
        "--rounds", 1, "--gold", gold, *FAST_TRAINING_OPTIONS, "--selftrain.gold_epochs", 25
    )
    labels = iter_items(read_dataset(tmp_path / "run/round-1/labels.spacy").passages)
    winners = [item.best_text for item in labels if item.answers and "Who" in item.question.text]
    assert sum(text.endswith(" won") for text in winners) > 20
    nlp = spacy_xmrc.load(tmp_path / "run/model-best")
    assert spacy_xmrc.ask(nlp, "Who won?", "It rains. Bo won. It is in Oslo.")[0].text == "Bo won"


@pytest.fixture
def pool(tmp_path):
    return write_json(tmp_path / "pool.json", generate_squad(30, seed=1, labelled=False))


def test_suggested_table_comes_back_with_only_what_was_filled_in(
    run_selftrain, trained_model, pool, tmp_path
):
    table = tmp_path / "todo.csv"
    run_xmrc("suggest", trained_model, pool, table, "-n", 10, "--lang", "en")
    rows = read_csv(table)
    assert len({row["context"] for row in rows}) == 10
    assert sum(row["question"] == "Who won?" for row in rows) == 5
    assert "has an answer yet" in run_selftrain("--gold", table, fails=True)
    rows[0]["answer"], rows[1]["unanswerable"] = rows[0]["model_guess"], "yes"
    write_csv(table, rows)
    passages, validation_report = read_dataset(table)
    golds = [item.gold_texts for item in iter_items(passages)]
    assert golds == [(rows[0]["model_guess"],), (), *[None] * 8]
    assert "model_guess" not in str(validation_report.format_lines())
    assert "of 58 labels" in run_selftrain("--rounds", 1, "--gold", table)
    assert "does not replace it" in run_xmrc("suggest", trained_model, pool, table, fails=True)


def test_least_confident_question_is_suggested_and_none_that_has_an_answer(trained_model, tmp_path):
    rows = [
        {"context": "Bo won. It rains. It is in Oslo.", "question": "Who won?"},
        {"context": "It rains. It rains.", "question": "Who won?"},
        {"context": "It is. It is.", "question": "Who won?", "answer": "It is"},
    ]
    run_xmrc(
        "suggest", trained_model, write_json(tmp_path / "pool.json", rows), tmp_path / "todo.csv"
    )
    assert [row["id"] for row in read_csv(tmp_path / "todo.csv")] == ["q2", "q1"]


@pytest.mark.parametrize("start", ["=1+1 ", "-5 ", " @", "'=", "'Tis "])
def test_text_is_no_formula_in_a_spreadsheet_and_reads_back_unchanged(
    trained_model, tmp_path, start
):
    row = {"id": "+1", "context": f"{start}Bo won.", "question": f"{start}Who won?"}
    run_xmrc(
        "suggest", trained_model, write_json(tmp_path / "pool.json", [row]), tmp_path / "todo.csv"
    )
    (cells,) = read_csv(tmp_path / "todo.csv")
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells.values())
    (passage,) = read_dataset(tmp_path / "todo.csv").passages
    question = passage.items[0].question
    assert (question.id, passage.text, question.text) == tuple(row.values())


def test_label_studio_tasks_are_gold_once_annotated(trained_model, pool, tmp_path):
    path = tmp_path / "tasks.json"
    run_xmrc("suggest", trained_model, pool, path, "-n", 2)
    first, second = read_json(path)
    write_json(path, [first | {"id": 1, "annotations": first["predictions"]}, second | {"id": 2}])
    done, left = iter_items(read_dataset(path).passages)
    assert done.gold_texts == (first["predictions"][0]["result"][0]["value"]["text"],)
    assert (done.question.id, left.gold_texts) == (first["data"]["qid"], None)


def test_predictions_are_refused_as_gold(run_selftrain, trained_model, data_files, tmp_path):
    run_xmrc("pseudo-label", trained_model, data_files["pool"], tmp_path / "labels.json")
    assert "are a reader's" in run_selftrain("--gold", tmp_path / "labels.json", fails=True)


def test_several_languages_give_one_reader_scored_per_language(run_selftrain, data_files, tmp_path):
    def unnamed(name, seed):
        paragraphs = (article["paragraphs"][0] for article in generate_squad(10, seed)["data"])
        rows = [{"context": p["context"], **qa, "id": None} for p in paragraphs for qa in p["qas"]]
        return write_json(tmp_path / name, rows)

    options = ["--target", f"de={unnamed('de.json', 3)}", "--rounds", 1]
    options += ["--dev", f"sv={unnamed('sv-dev.json', 4)}", "--dev", f"de={unnamed('a=b.json', 5)}"]
    output = run_selftrain(*options, target=f"sv={unnamed('sv.json', 6)}")
    assert "F1 de F1 sv" in output
    labels = read_dataset(tmp_path / "run/round-1/labels.spacy").passages
    assert [passage.lang for passage in labels] == ["sv"] * 10 + ["de"] * 10
    assert len(read_json(tmp_path / "run/round-1/predictions.json")) == 40
