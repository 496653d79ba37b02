"""Label Studio and Prodigy exports."""

from typing import Any

from ..parsing.fields import (
    convert_to_list,
    extract_record_fields,
    normalize_field_name,
    parse_records,
)
from ..parsing.gold_answers import parse_gold_answers
from ..parsing.rows import Row, add_location_to_errors, read_row, read_source_passage

_NO_ANSWER_CHOICES = {"unanswerable", "noanswer", "notanswerable", "impossible", "isimpossible"}
_DECISIONS = ("accept", "reject", "ignore")


def parse_label_studio_task(task: dict[str, Any], location: str) -> Row:
    """Only `annotations` are gold; a task's `predictions` are a model's."""
    data = task["data"]
    fields = {"id": task.get("id")} | extract_record_fields(data)
    with add_location_to_errors(location, fields["id"]):
        row = read_row(location, read_source_passage(fields, data), fields, data)
        annotations = parse_records(task.get("annotations", task.get("completions")), "annotations")
        completed = [
            annotation for annotation in annotations if not annotation.get("was_cancelled")
        ]
        if not completed:
            return row._replace(rejected=bool(annotations))
        results = [result for a in completed for result in parse_records(a.get("result"), "result")]
        values = parse_records([result.get("value", {}) for result in results], "value")
        span_values = [value for value in values if "start" in value]
        # Other text fields may contain comments.
        text_values = [
            value
            for result, value in zip(results, values, strict=True)
            if "text" in value and "answer" in str(result.get("from_name")).lower()
        ]
        if span_values or text_values or not (results or row.gold_answers):
            return row._replace(gold_answers=parse_gold_answers(span_values or text_values))
        choices = (choice for value in values for choice in convert_to_list(value.get("choices")))
        if any(normalize_field_name(str(choice)) in _NO_ANSWER_CHOICES for choice in choices):
            return row._replace(gold_answers=None, impossible=True)
        return row._replace(unused=tuple(str(result.get("from_name")) for result in results))


def is_prodigy_task(record: dict[str, Any]) -> bool:
    if "_task_hash" in record:
        return True
    return "spans" in record and (
        record.get("answer") in _DECISIONS or "answers" not in extract_record_fields(record)
    )


def parse_prodigy_task(task: dict[str, Any], location: str) -> Row:
    """`answer` is the annotator's decision on the task, not an answer to the question."""
    decision = task.get("answer") if task.get("answer") in _DECISIONS else None
    record = {name: value for name, value in task.items() if name != "answer" or not decision}
    meta = task["meta"] if isinstance(task.get("meta"), dict) else {}
    fields = extract_record_fields(meta) | extract_record_fields(record)
    with add_location_to_errors(location, fields.get("id")):
        source = read_source_passage(fields, record)
        row = read_row(location, source, fields, record)._replace(unused=())
        if decision in ("reject", "ignore"):
            return row._replace(gold_answers=None, rejected=True)
        spans = list(parse_records(task.get("spans"), "spans"))
        gold_answers = (
            parse_gold_answers(spans)
            or parse_gold_answers(task.get("user_input"))
            or row.gold_answers
        )
    # An accepted span task without spans means that the question is unanswerable.
    is_span_task = "spans" in task or str(task.get("_view_id")).endswith("_manual")
    return row._replace(gold_answers=gold_answers or ([] if decision and is_span_task else None))
