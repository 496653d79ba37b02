"""The result of a self-training round, and its stored form."""

from collections.abc import Mapping
from typing import Any, NamedTuple

# The round number of the `--from` model, scored before round 0 trains it on gold or source data.
START_ROUND = -1


class RoundResult(NamedTuple):
    """Round 0 is the reader that the others start from.

    languages: the dev F1 of each, if there are several.
    problem: why its reader cannot be `model-best`, or why it has none.
    """

    number: int
    label_count: int | None = None
    em: float | None = None
    f1: float | None = None
    languages: Mapping[str, float] = {}
    diagnostics: Mapping[str, float] = {}
    problem: str = ""
    ends_run: bool = False


def serialize_round(result: RoundResult) -> dict[str, Any]:
    return {
        "number": result.number,
        "labels": result.label_count,
        "em": result.em,
        "f1": result.f1,
        "languages": result.languages,
        "signs": result.diagnostics,
        "problem": result.problem,
        "ends_run": result.ends_run,
    }


def deserialize_round(stored: Mapping[str, Any]) -> RoundResult:
    return RoundResult(
        number=stored["number"],
        label_count=stored["labels"],
        em=stored["em"],
        f1=stored["f1"],
        languages=stored["languages"],
        diagnostics=stored["signs"],
        problem=stored["problem"],
        ends_run=stored["ends_run"],
    )


def get_round_name(number: int, *, has_gold: bool) -> str:
    if number == START_ROUND:
        return "Starting model"
    return f"Round {number}" if number else "Gold alone" if has_gold else "Zero-shot"
