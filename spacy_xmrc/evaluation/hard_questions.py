"""Hard questions: unanswerable ones that every member of a group of readers attempts."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from .metrics import Benchmark
from .scores import UNTYPED

# For each group, each member's predictions by question id.
Groups = Mapping[str, Mapping[str, Mapping[str, str]]]
Record = dict[str, Any]


def find_hard_questions(gold: Benchmark, groups: Groups) -> list[Record]:
    """List each unanswerable question with the groups that it is hard for, and all predictions."""
    members = {name: texts for group in groups.values() for name, texts in group.items()}
    attempted_ids = {name: _find_attempted_ids(gold, texts) for name, texts in members.items()}
    return [
        {
            "id": item.question.id,
            "type": item.kind or UNTYPED,
            "hard_for": [
                name
                for name, group in groups.items()
                if all(item.question.id in attempted_ids[member] for member in group)
            ],
            "question": item.question.text,
            "context": passage.text,
            "predictions": {
                name: texts.get(str(item.question.id)) for name, texts in members.items()
            },
        }
        for passage in gold.passages
        for item in passage.items
        if item.gold_texts == ()
    ]


def _find_attempted_ids(gold: Benchmark, predictions: Mapping[str, str]) -> set[str]:
    scores = gold.score_questions(map(predictions.get, gold.question_ids))
    return {score.id for score in scores if score.attempted}


def _compute_rates(records: list[Record], groups: Groups) -> Record:
    counts = {name: sum(name in record["hard_for"] for record in records) for name in groups}
    hard = {name: 100 * count / len(records) for name, count in counts.items()}
    return {"questions": len(records), "hard": hard}


def compute_hard_rates(records: list[Record], groups: Groups) -> dict[str, Record]:
    """By type, most frequent first: the percentage of `records` that is hard for each group."""
    return {
        kind: _compute_rates([record for record in records if record["type"] == kind], groups)
        for kind, _ in Counter(record["type"] for record in records).most_common()
    }


def analyze_hard_questions(gold: Benchmark, groups: Groups) -> Record:
    """Return the contents of the `compare` command's output file."""
    records = find_hard_questions(gold, groups)
    return {
        "groups": {
            name: {member: gold.compute_metrics(texts) for member, texts in group.items()}
            for name, group in groups.items()
        },
        "types": dict(sorted(compute_hard_rates(records, groups).items())),
        "total": _compute_rates(records, groups) if records else None,
        "hard_questions": [record for record in records if record["hard_for"]],
    }
