"""The rows of the example browser. Lists, not objects, since there can be 100,000."""

from collections.abc import Iterator
from typing import Any

from ..evaluation.scores import QuestionScore
from ..records import Item, iter_items
from .run_files import FinishedRun, ScoredRound
from .type_analysis import QuestionInContext, TypeClassifier, flatten_passages

# Start, end and score. An abstention has no start or end, and a missing label is `None`.
_SerializedSpan = list | None


def build_examples(run: FinishedRun, classifier: TypeClassifier) -> dict[str, Any]:
    """A row is a passage's number, id, question, type, outcome, gold answers, and two spans."""
    passages: dict[tuple[str, str], int] = {}
    sets = []

    def add_set(
        name: str,
        rounds: tuple[int, int],
        questions: list[QuestionInContext],
        details: Iterator[list],
    ) -> None:
        rows = []
        kinds = classifier.classify_questions(questions)
        for (text, lang, item), kind, detail in zip(questions, kinds, details, strict=True):
            passage_index = passages.setdefault((text, lang), len(passages))
            rows.append([passage_index, item.question.id, item.question.text, kind, *detail])
        sets.append({"name": name, "readers": list(map(run.get_round_name, rounds)), "rows": rows})

    if run.dev:
        questions = flatten_passages(run.dev.passages)
        first, final = run.scored[0], run.scored[run.final]
        details = (
            [
                _classify_outcome(before, after),
                _serialize_gold_answers(entry.item),
                _serialize_prediction(first, before.id),
                _serialize_prediction(final, after.id),
            ]
            for entry, before, after in zip(questions, first.scores, final.scores, strict=True)
        )
        add_set("Dev questions", (0, run.final), questions, details)
    if run.labels:
        last = run.best if run.best > 0 else max(run.labels)
        questions = flatten_passages(run.labels[last])
        earlier = {item.question.id: item for item in iter_items(run.labels[1])}
        details = (_build_label_row(earlier.get(item.question.id), item) for *_, item in questions)
        add_set("Pseudo-labels", (1, last), questions, details)
    return {"passages": list(passages), "sets": sets}


def _classify_outcome(before: QuestionScore, after: QuestionScore) -> str:
    if before.em != after.em:
        return "Fixed" if after.em else "Broken"
    if before.f1 != after.f1:
        return "Closer" if after.f1 > before.f1 else "Further off"
    return "Still right" if after.em else "Still wrong"


def _serialize_gold_answers(item: Item) -> list:
    """Spans, or texts for those that have no offsets."""
    spans = dict.fromkeys((answer.start_char, answer.end_char) for answer in item.answers or ())
    return list(spans or item.gold_texts or ())


def _serialize_prediction(scored: ScoredRound, question_id: str) -> _SerializedSpan:
    start, end, score = scored.best_spans.get(question_id, (None, None, 0.0))
    return [start, end, round(score, 3)] if scored.predictions.get(question_id) else [None, None, 0]


def _serialize_label(item: Item | None) -> _SerializedSpan:
    if item is None or not item.is_trainable:
        return None
    if not item.answers:
        return [None, None, round(1 - (item.answerability or 0.0), 3)]
    return [*item.answers[0][1:3], round(item.answers[0].score, 3)]


def _build_label_row(first: Item | None, last: Item) -> list:
    before, after = _serialize_label(first), _serialize_label(last)
    if first and before and after:
        outcome = "Kept" if first.best_text == last.best_text else "Changed"
    else:
        outcome = "New" if after else "Dropped" if before else "Not labelled"
    return [outcome, None, before, after]
