"""Descriptive statistics of a data set."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from ..records import Item, LabelState, Passage, iter_items
from .overlap import find_duplicates

LABEL_STATES = ("labelled", "unanswerable", "unlabelled", "unplaced", "predicted")


def get_label_state(item: Item) -> str:
    """Return one of LABEL_STATES. `unplaced` is gold text without offsets."""
    if item.state is LabelState.UNLABELLED:
        return "unlabelled"
    if item.state is not LabelState.GOLD:
        return "predicted"
    if item.answers is None:
        return "unplaced" if item.published else "unlabelled"
    return "labelled" if item.answers else "unanswerable"


def count_label_states(passages: Sequence[Passage]) -> dict[str, int]:
    counts = Counter(map(get_label_state, iter_items(passages)))
    return {name: counts[name] for name in LABEL_STATES}


def summarize_dataset(passages: Sequence[Passage]) -> dict[str, Any]:
    items = list(iter_items(passages))
    duplicate_passage_count, duplicate_ids = find_duplicates(passages)
    return {
        "passages": len(passages),
        "questions": len(items),
        **count_label_states(passages),
        "languages": dict(Counter(item.question.lang for item in items if item.question.lang)),
        "lengths": {
            "passage": _summarize_lengths(passage.text for passage in passages),
            "question": _summarize_lengths(item.question.text for item in items),
            "answer": _summarize_lengths(
                answer.text for item in items for answer in item.answers or ()
            ),
        },
        "duplicates": {"passages": duplicate_passage_count, "questions": duplicate_ids},
    }


def _summarize_lengths(texts: Iterable[str]) -> dict[str, int]:
    lengths = sorted(map(len, texts))
    quantiles = {"min": 0, "median": 0.5, "p95": 0.95, "max": 1}
    return {
        name: lengths[round(q * (len(lengths) - 1))] for name, q in quantiles.items() if lengths
    }
