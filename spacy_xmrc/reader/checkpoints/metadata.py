"""A reader's settings other than its weights, and their serialization in `reader.json`."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ...abstention.policy import AbstentionPolicy
from ...errors import InputError
from ..settings import DECODER_VERSION, Windowing

# The newest format that this code reads.
READER_FORMAT = 2
READER_FILE = "reader.json"

# Stored key to `Windowing` attribute. Renaming an attribute must not change its stored key.
_WINDOWING_ATTRIBUTES = {
    "window": "window",
    "overlap": "overlap",
    "stride": "stride",
    "max_question": "max_question",
    "max_answer": "max_answer",
    "layout_tokens": "layout_tokens",
}
# The keys that version 0.1.0 reads, by section. Never extend these sets.
_FORMAT_1_KEYS = {
    "top": {"trained", "abstains", "windowing", "calibrations", "translation", "head", "onnx"},
    "windowing": {"window", "overlap", "stride", "max_question", "max_answer"},
    "calibration": {"temperature", "bias", "threshold", "score_weights", "least_score"},
    "onnx": {"weights", "max_window"},
}


class ReaderMetadata(NamedTuple):
    """translation: the settings of the translating reader that wraps this one, if any.

    rank_by_logit: set only if a user's setting replaced `may_abstain`, which otherwise decides it.
    """

    trained: bool = True
    abstention: AbstentionPolicy = AbstentionPolicy()
    windowing: Windowing = Windowing()
    translation: Mapping[str, Any] = {}
    decoder_version: int = DECODER_VERSION
    rank_by_logit: bool | None = None

    @property
    def ranks_by_logit(self) -> bool:
        """Whether spans in different windows are ranked by logit instead of by probability."""
        if self.rank_by_logit is not None:
            return self.rank_by_logit
        return self.decoder_version == 1 or not self.abstention.may_abstain

    def replace_abstention(self, policy: AbstentionPolicy) -> "ReaderMetadata":
        return self._replace(abstention=policy)

    def override_abstention(self, policy: AbstentionPolicy) -> "ReaderMetadata":
        """Apply a pipeline's settings. The weights do not change, so the ranking must not."""
        overridden = self._replace(abstention=policy, rank_by_logit=None)
        if overridden.ranks_by_logit == self.ranks_by_logit:
            return overridden
        return overridden._replace(rank_by_logit=self.ranks_by_logit)

    def mark_trained(self) -> "ReaderMetadata":
        return self._replace(trained=True, rank_by_logit=None)


def serialize_metadata(metadata: ReaderMetadata) -> dict[str, Any]:
    windowing = {
        key: value
        for key, attribute in _WINDOWING_ATTRIBUTES.items()
        if (value := getattr(metadata.windowing, attribute)) is not None
    }
    return {
        "trained": metadata.trained,
        "windowing": windowing,
        **metadata.abstention.to_dict(),
        "translation": dict(metadata.translation),
        **({"decoder_version": metadata.decoder_version} if metadata.decoder_version > 1 else {}),
        **({} if metadata.rank_by_logit is None else {"rank_by_logit": metadata.rank_by_logit}),
    }


def deserialize_metadata(stored: Mapping[str, Any]) -> ReaderMetadata:
    windowing = {_WINDOWING_ATTRIBUTES[key]: value for key, value in stored["windowing"].items()}
    return ReaderMetadata(
        trained=stored["trained"],
        abstention=AbstentionPolicy.from_dict(stored),
        windowing=Windowing(**windowing),
        translation=stored.get("translation", {}),
        decoder_version=stored.get("decoder_version", 1),
        rank_by_logit=stored.get("rank_by_logit"),
    )


def write_reader_file(directory: Path, stored: Mapping[str, Any]) -> None:
    """Write the oldest format that holds `stored`, so that older versions load what they can."""
    sections = [
        ("top", stored),
        ("windowing", stored["windowing"]),
        ("onnx", stored.get("onnx", {})),
        *(("calibration", calibration) for calibration in stored["calibrations"].values()),
    ]
    fits_format_1 = all(section.keys() <= _FORMAT_1_KEYS[name] for name, section in sections)
    text = json.dumps({"format": 1 if fits_format_1 else 2, **stored}, indent=2)
    (directory / READER_FILE).write_text(text + "\n", encoding="utf-8")


def read_reader_file(directory: Path) -> dict[str, Any]:
    stored = json.loads((directory / READER_FILE).read_bytes())
    if stored["format"] > READER_FORMAT:
        raise InputError(f"{directory} was saved by a newer spacy-xmrc. Upgrade it to load this.")
    return stored
