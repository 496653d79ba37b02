import shutil

import pytest
import spacy
from spacy.tokens import Doc

from spacy_xmrc.data.dataset import read_dataset
from spacy_xmrc.records import iter_items
from spacy_xmrc.reporting.answer_types import classify_span

from ..conftest import run_xmrc
from ..tiny import read_json


def run_report(directory, *options):
    run_xmrc("report", directory, *options)
    return read_json(directory / "report.json"), (directory / "report.html").read_text("utf-8")


def test_figures_agree_with_the_score_command(run, tmp_path):
    figures = read_json(run / "report.json")
    final, first = (run / f"round-{n}/predictions.json" for n in (figures["final"], 0))
    run_xmrc(
        "score", run.parent / "dev.json", final, "--against", first, "--output", tmp_path / "m.json"
    )
    expected = read_json(tmp_path / "m.json")
    gain = figures["rounds"][figures["final"]]["gain"]
    assert gain["f1_interval"] == expected["difference"]["f1_interval"]
    assert figures["advice"]["outcome"] == "helped"
    assert f"{gain['f1']:+.1f}" in figures["advice"]["verdict"]
    for name in ("question_types", "answer_types"):
        rows = figures[name]["types"]
        total = sum(row["questions"] * row.get("gain", 0) for row in rows)
        assert total / expected["questions"] == pytest.approx(gain["f1"])
        assert sum(row["labels"] for row in rows) == figures["rounds"][1]["labels"]["kept"] == 200
    assert figures["hard_questions"] == [
        {"type": "<i>moved</i>", "questions": 1, "hard": {"first": 100, "final": 100, "every": 100}}
    ]


def test_changed_labels_are_counted_between_rounds(run):
    first, second = (
        [
            item.best_text
            for item in iter_items(read_dataset(run / f"round-{n}/labels.spacy").passages)
        ]
        for n in (1, 2)
    )
    labels = read_json(run / "report.json")["rounds"][2]["labels"]
    assert labels["changed"] == sum(a != b for a, b in zip(first, second, strict=True))
    assert sum(labels["scores"]) == labels["kept"]


@pytest.mark.parametrize(
    ("options", "verdict"),
    [
        ([], "With no dev set"),
        (["--rounds", 0], "With no dev set"),
        (["--dev", "DEV", "--rounds", 0], "No round was trained"),
        (["--dev", "DEV", "--selftrain.select.threshold", 1.0], "No round was trained"),
        (["--dev", "DEV", "--training.optimizer.learn_rate", 0.5], "The rounds did harm"),
    ],
)
def test_any_finished_run_has_a_report(trained_model, data_files, tmp_path, options, verdict):
    options = [data_files["dev"] if option == "DEV" else option for option in options]
    run_xmrc(
        "selftrain",
        tmp_path,
        "--from",
        trained_model,
        "--target",
        data_files["pool"],
        "--rounds",
        1,
        *options,
    )
    figures, page = run_report(tmp_path)
    assert figures["advice"]["verdict"].startswith(verdict)
    assert ("Diagnostics that need no" in page) == (not options)
    assert str(trained_model.parent) not in page


def test_sweep_is_reported_with_its_best_run(trained_model, data_files, tmp_path):
    data = (
        "--from",
        trained_model,
        "--target",
        data_files["pool"],
        "--dev",
        data_files["dev"],
        "--rounds",
        1,
    )
    run_xmrc("sweep", tmp_path, *data, "--config", "default", "--thresholds", "0,1")
    figures, page = run_report(tmp_path)
    assert [(row["threshold"], row["labels"]) for row in figures["sweep"]] == [(0, 60), (1, 0)]
    assert 'id="plot-sweep"' in page


def test_users_cues_extend_ours_and_stay_text(run, tmp_path):
    directory = shutil.copytree(run, tmp_path / "run")
    cues = tmp_path / "cues.toml"
    cues.write_text('[en]\n"<b>$x^$" = "where is, "\n[ar]\nWho = ["من"]', encoding="utf-8-sig")
    figures, page = run_report(directory, "--cues", cues)
    sizes = {row["type"]: row["questions"] for row in figures["question_types"]["types"]}
    assert sizes == {"en: Who": 22, "en: <b>$x^$": 20, "ar: Who": 1}
    assert "<b>" not in page
    for content, message in (("[en", "is not TOML"), ('Who = "vem"', "under a language")):
        cues.write_text(content)
        assert message in run_xmrc("report", directory, "--cues", cues, fails=True)


def test_answers_are_typed_by_a_pipeline_and_its_absence_is_stated(run, tmp_path):
    directory = shutil.copytree(run, tmp_path / "run")
    assert "No trained spaCy pipeline is installed for ar," in run_report(directory)[1]
    nlp = spacy.blank("en")
    patterns = [{"label": "GPE", "pattern": "Oslo"}, {"label": "PERSON", "pattern": "Bo"}]
    nlp.add_pipe("entity_ruler").add_patterns(patterns)
    nlp.to_disk(tmp_path / "tagger")
    figures, page = run_report(directory, "--pipeline", tmp_path / "tagger")
    assert {"en: Person", "en: Location"} < {
        row["type"] for row in figures["answer_types"]["types"]
    }
    assert "No trained spaCy" not in page


@pytest.mark.parametrize(
    ("lang", "words", "expected"),
    [
        ("en", "in/ADP/0/O 1990/NUM/0/B-DATE", "Date"),
        ("fr", "en/ADP/1/O 1990/NUM/1/O", "Date"),
        ("en", "five/NUM/1/O cats/NOUN/1/O", "Other Numeric"),
        ("fr", "Renault/PROPN/0/B-ORG", "Other Proper Noun"),
        ("en", "it/PRON/1/O rained/VERB/1/O", "Clause"),
        ("fr", "il/PRON/1/O pleut/VERB/1/O", "Verb Phrase"),
        ("en", "a/DET/1/O bridge/NOUN/1/O", "Common Noun Phrase"),
        ("zh", "三/NUM/0/B-CARDINAL 个/NOUN/0/O", "Numeric"),
        ("zh", "三峡/PROPN/0/B-LOC", "Entity"),
        ("zh", "下雨/VERB/0/O", "Description"),
    ],
)
def test_answer_types(lang, words, expected):
    texts, tags, heads, ents = map(list, zip(*(w.split("/") for w in words.split()), strict=True))
    heads = list(map(int, heads))
    deps = [
        "ROOT" if head == i else "nsubj" if tags[i] == "PRON" else "dep"
        for i, head in enumerate(heads)
    ]
    morphs = ["VerbForm=Fin" if tag == "VERB" else "" for tag in tags]
    vocab = spacy.blank(lang).vocab
    doc = Doc(vocab, texts, pos=tags, heads=heads, deps=deps, ents=ents, morphs=morphs)
    assert classify_span(doc[:], lang) == expected


def test_directory_without_a_finished_run_is_rejected(run, tmp_path):
    assert "is not a run" in run_xmrc("report", tmp_path, fails=True)
    directory = shutil.copytree(run, tmp_path / "run")
    (directory / "round-1/guesses.json").write_text("{")
    assert "guesses.json: it is damaged" in run_xmrc("report", directory, fails=True)
    (directory / "rounds.json").unlink()
    assert "has not finished" in run_xmrc("report", directory, fails=True)
