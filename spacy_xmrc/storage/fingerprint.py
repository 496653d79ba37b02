"""A checksum of what a result is made from, so that a rerun never resumes other work."""

import hashlib
import json
from collections.abc import Iterable
from importlib.metadata import version

from ..records import Item, Passage

FingerprintInput = str | Iterable[Passage] | None


def compute_job_fingerprint(*inputs: FingerprintInput) -> str:
    """For unfinished work, which no other version of the package may resume."""
    return hash_inputs(version("spacy-xmrc"), *inputs)


def hash_inputs(salt: str, *inputs: FingerprintInput) -> str:
    """Run directories store this hash, so the serialization below is a stored format."""
    digest = hashlib.sha256(salt.encode())
    for value in inputs:
        digest.update(b"\n")
        for part in [value] if isinstance(value, str) else map(_serialize_passage, value or ()):
            digest.update(json.dumps(part).encode())
    return digest.hexdigest()


def _serialize_passage(passage: Passage) -> list[object]:
    return [passage.text, list(map(_serialize_item, passage.items)), passage.title, passage.lang]


def _serialize_item(item: Item) -> list[object]:
    question = item.question
    return [
        [question.text, question.id, question.lang, *([True] if question.multiple_answers else [])],
        item.answers and [[a.text, a.start_char, a.end_char, a.score] for a in item.answers],
        item.answerability,
        item.published,
        item.kind,
        item.twin_of,
        item.translation_of,
    ]
