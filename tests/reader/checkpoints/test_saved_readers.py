import shutil

import pytest

from spacy_xmrc import InputError
from spacy_xmrc.reader.answerability_head import add_head
from spacy_xmrc.reader.checkpoints.checkpoint import load_checkpoint, save_checkpoint
from spacy_xmrc.reader.checkpoints.metadata import (
    deserialize_metadata,
    serialize_metadata,
    write_reader_file,
)

from ...tiny import FAMILIES, read_json

FORMAT_1_METADATA = {
    "trained": True,
    "abstains": True,
    "windowing": {"window": 64, "stride": 16, "max_question": 8, "max_answer": 5},
    "calibrations": {
        "ko": {
            "temperature": 1.5,
            "bias": -0.25,
            "threshold": 0.3,
            "score_weights": [1.0, 0.5, -0.5],
            "least_score": 0.1,
        }
    },
    "translation": {"method": "word_align"},
}


@pytest.mark.parametrize("family", FAMILIES)
def test_reader_with_any_file_missing_is_refused(get_checkpoint, tmp_path, family):
    loaded = load_checkpoint(get_checkpoint(family))
    add_head(loaded.network)
    save_checkpoint(loaded, tmp_path / "complete")
    file_names = [path.name for path in (tmp_path / "complete").iterdir()]
    assert "tokenizer_config.json" in file_names
    for file_name in file_names:
        damaged = shutil.copytree(tmp_path / "complete", tmp_path / f"without-{file_name}")
        (damaged / file_name).unlink()
        with pytest.raises(InputError):
            load_checkpoint(str(damaged))


def test_third_party_checkpoint_needs_a_tokenizer_config_only_if_it_matters(
    get_checkpoint, tmp_path
):
    for family in ("bert", "roberta"):
        shutil.copytree(get_checkpoint(family), tmp_path / family)
        (tmp_path / family / "tokenizer_config.json").unlink()
    assert load_checkpoint(str(tmp_path / "roberta")).metadata.trained
    with pytest.raises(InputError, match=r"tokenizer_config\.json is missing"):
        load_checkpoint(str(tmp_path / "bert"))  # cased, but the default is to lowercase


def test_format_1_keys_round_trip_as_format_1(tmp_path):
    write_reader_file(tmp_path, serialize_metadata(deserialize_metadata(FORMAT_1_METADATA)))
    assert read_json(tmp_path / "reader.json") == {"format": 1, **FORMAT_1_METADATA}


@pytest.mark.parametrize(
    "addition",
    [{"new_key": 1}, {"windowing": {"new_key": 1}}, {"calibrations": {"xx": {"new_key": 1}}}],
)
def test_key_unknown_to_format_1_is_written_as_format_2(tmp_path, addition):
    write_reader_file(tmp_path, FORMAT_1_METADATA | addition)
    assert read_json(tmp_path / "reader.json")["format"] == 2
