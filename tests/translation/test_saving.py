"""What a pipeline with a file translator stores, and what it does without the file."""

import shutil

import pytest
import spacy

from spacy_xmrc import InputError, ask

from ..conftest import ROOT, run_spacy, run_xmrc
from ..tiny import read_json, write_json
from . import toy
from .test_readers import TEXT, load_translating_pipeline

SECRET = "Zebulon"


def write_translations(directory, kind):
    english = f"It is calm. Kim won. It is in Oslo. {SECRET}"
    if kind == "pairs":
        pairs = [(english, TEXT), ("Who won?", "Wer gewann?"), ("Kim", "Kimli")]
        rows = [{"source": source, "target": target} for source, target in pairs]
    else:
        rows = [{"id": "7", "context": english, "question": "Who won?", "answer": SECRET}]
    return write_json(directory / "translations-of-mine.json", rows)


def read_all_files(directory):
    return b"".join(path.read_bytes() for path in directory.rglob("*") if path.is_file())


@pytest.mark.parametrize("kind", ["pairs", "parallel"])
def test_package_and_bytes_hold_no_text_of_the_file_or_the_cache(trained_model, tmp_path, kind):
    nlp = load_translating_pipeline(
        trained_model, translator=str(write_translations(tmp_path, kind)), rest=toy.TOY_TRANSLATOR
    )
    ask(nlp, "Wer gewann?", f"{SECRET} gewann.")
    nlp.to_disk(tmp_path / "saved")
    (tmp_path / "package").mkdir()
    run_spacy("package", tmp_path / "saved", tmp_path / "package", "--build", "none")
    content = read_all_files(tmp_path / "package")
    assert b"translations-of-mine" in content
    assert SECRET.encode() not in content + nlp.to_bytes()


def test_saved_pipeline_finds_the_file_from_another_directory(trained_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    load_translating_pipeline(
        trained_model, translator=write_translations(tmp_path, "pairs").name
    ).to_disk("saved")
    monkeypatch.chdir(tmp_path / "saved")
    assert ask(spacy.load(tmp_path / "saved"), "Wer gewann?", TEXT)[0].text == "Kimli"


def test_missing_file_is_an_error_unless_another_translator_covers_it(trained_model, tmp_path):
    path = write_translations(tmp_path, "pairs")
    load_translating_pipeline(trained_model, translator=str(path)).to_disk(tmp_path / "alone")
    load_translating_pipeline(trained_model, translator=str(path), rest=toy.TOY_TRANSLATOR).to_disk(
        tmp_path / "covered"
    )
    path.unlink()
    nlp = spacy.load(tmp_path / "alone")
    with pytest.raises(InputError, match=r"translations-of-mine\.json is missing"):
        ask(nlp, "Wer gewann?", TEXT)
    with pytest.warns(UserWarning, match="rest translates every text"):
        assert ask(spacy.load(tmp_path / "covered"), "Wer gewann?", TEXT)[0].text == "Kimli"


def test_released_pipeline_keeps_the_only_copy_of_its_translations(tmp_path):
    shutil.unpack_archive(ROOT / "tests/stored/format-1.zip", tmp_path)
    spacy.load(tmp_path / "dual").to_disk(tmp_path / "dual")
    run_xmrc("predict", tmp_path / "dual", tmp_path / "de.json", tmp_path / "now.json")
    assert read_json(tmp_path / "now.json") == read_json(tmp_path / "dual.json")
