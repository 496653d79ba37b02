"""Run directories store fingerprints, so these values from version 0.1.0 must never change."""

from spacy_xmrc.abstention.calibration import Calibration
from spacy_xmrc.abstention.policy import AbstentionPolicy
from spacy_xmrc.reader.checkpoints.fingerprint import format_metadata_for_fingerprint
from spacy_xmrc.reader.checkpoints.metadata import ReaderMetadata
from spacy_xmrc.reader.settings import Windowing
from spacy_xmrc.records import Answer, Item, Passage, Question
from spacy_xmrc.storage.fingerprint import hash_inputs


def test_reader_metadata_serializes_as_released():
    calibrations = {"xx": Calibration(2.0, 0.5, 0.25, (1.0, 0.5, 0.0), 0.125)}
    policy = AbstentionPolicy(False, calibrations)
    metadata = ReaderMetadata(True, policy, Windowing(window=64, overlap=0), {"lang": "de"})
    assert format_metadata_for_fingerprint(metadata) == (
        "Traits(trained=True, abstains=False, windowing=Windowing(window=64, overlap=0, "
        "stride=None, max_question=None, max_answer=None), calibrations={'xx': Calibration("
        "temperature=2.0, bias=0.5, threshold=0.25, score_weights=(1.0, 0.5, 0.0), "
        "least_score=0.125)}, translation={'lang': 'de'})"
    )


def test_passages_hash_as_released():
    answers = (Answer("Bo", 0, 2, 0.5),)
    items = (
        Item(Question("Who?", "1", "en"), answers, 0.75, ("Bo",), "kind", "2", "3"),
        Item(Question("Why?"), ()),
        Item(Question("When?")),
    )
    assert hash_inputs("0.1.0", "x", [Passage("Bo won.", items, "Title", "de")], None) == (
        "d1ee1d6233db2c60615029af4a4ac8d39d734a6dd0f094821ddd3173f422d3ea"
    )
