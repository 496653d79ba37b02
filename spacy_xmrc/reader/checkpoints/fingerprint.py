"""The text that stands for a reader's metadata in its fingerprint.

Run directories store these fingerprints, so the text is a stored format. The quoted names stay
when a Python name changes, and a new setting is written only when it is not at its default.
"""

from collections.abc import Mapping

from ...abstention.calibration import Calibration
from .metadata import ReaderMetadata, serialize_metadata

_WINDOWING_KEYS = ("window", "overlap", "stride", "max_question", "max_answer")


def format_metadata_for_fingerprint(metadata: ReaderMetadata) -> str:
    stored = serialize_metadata(metadata)["windowing"]
    windowing = {key: stored.pop(key, None) for key in _WINDOWING_KEYS}
    windowing |= {key: value for key, value in stored.items() if value}
    calibrations = ", ".join(
        f"{lang!r}: {_serialize_calibration(calibration)}"
        for lang, calibration in metadata.abstention.calibrations.items()
    )
    fields = {
        "trained": metadata.trained,
        "abstains": metadata.abstention.may_abstain,
        "windowing": _format_record("Windowing", windowing),
        "calibrations": f"{{{calibrations}}}",
        "translation": dict(metadata.translation),
    }
    if metadata.rank_by_logit is not None:
        fields["rank_by_logit"] = metadata.rank_by_logit
    return _format_record("Traits", fields)


def _serialize_calibration(calibration: Calibration) -> str:
    fields = {
        "temperature": calibration.temperature,
        "bias": calibration.bias,
        "threshold": calibration.threshold,
        "score_weights": tuple(calibration.score_weights),
        "least_score": calibration.min_score,
    }
    return _format_record("Calibration", fields)


def _format_record(name: str, fields: Mapping[str, object]) -> str:
    return f"{name}({', '.join(f'{key}={value}' for key, value in fields.items())})"
