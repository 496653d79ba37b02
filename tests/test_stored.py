"""What each released format stored. Add an archive for a new format, and never remake one."""

import shutil
from pathlib import Path

import pytest

import spacy_xmrc
from spacy_xmrc.extensions import DOC_FORMAT
from spacy_xmrc.reader.checkpoints.metadata import READER_FORMAT
from spacy_xmrc.selftraining.run_directory import RUN_FORMAT

from .conftest import run_xmrc
from .tiny import read_json
from .translation import toy  # noqa: F401 (registers the translator that format 2 names)

ARCHIVES = sorted(Path(__file__).with_name("stored").glob("format-*.zip"))


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.stem)
def stored(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path)
    return tmp_path


def test_every_format_has_an_archive():
    newest = max(DOC_FORMAT, READER_FORMAT, RUN_FORMAT)
    assert [path.stem for path in ARCHIVES] == [f"format-{n + 1}" for n in range(newest)]


def test_docbin_keeps_its_questions_and_answers(stored):
    docs = list(spacy_xmrc.read(stored / "dev.spacy"))
    golds = {
        question.id: answers[0].text
        for doc in docs
        for question, answers in zip(doc._.questions, doc._.answers, strict=True)
    }
    assert golds == read_json(stored / "run/round-0/predictions.json")  # which were all right


@pytest.mark.parametrize(
    ("model", "data", "expected"),
    [
        ("run/model-best", "dev.spacy", "run/round-0/predictions.json"),
        ("dual", "de.json", "dual.json"),
    ],
)
def test_pipeline_answers_as_it_did(stored, model, data, expected):
    run_xmrc("predict", stored / model, stored / data, stored / "now.json")
    assert read_json(stored / "now.json") == read_json(stored / expected)


def test_run_gives_its_report(stored):
    run_xmrc("report", stored / "run")
    first, second = read_json(stored / "run/report.json")["rounds"]
    assert (first["f1"], second["labels"]["kept"]) == (100, 20)
