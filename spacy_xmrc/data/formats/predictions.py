"""Read and write prediction files, including those of other tools."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from ...console import format_names
from ...errors import InputError
from ...records import Passage, iter_items
from ...storage.atomic import replace_file, write_json
from ..dataset import read_dataset
from ..files import add_path_to_errors, get_format_suffix, open_text
from ..parsing.fields import (
    convert_to_list,
    extract_record_fields,
    normalize_field_name,
    parse_id,
    parse_number,
    parse_text,
    resolve_field_names,
)
from .json_stream import stream_json_values
from .tables import TABLE_SUFFIXES, read_table_records

_PREDICTION_NAME = re.compile(r"pred.*|(model|generated)(answer|text|output)|output|response")
_NOT_TEXT_NAME = re.compile("score|prob|conf|start|end|index|id$")
_NO_ANSWER_KEY = "no_answer_probability"


def get_texts_by_id(passages: Iterable[Passage]) -> dict[str, str]:
    """Return the official scorers' input: the best answer's text, or "" for an abstention."""
    answered = (item for item in iter_items(passages) if item.answers is not None)
    return {str(item.question.id): item.best_text for item in answered}


def write_predictions(passages: Iterable[Passage], path: Path) -> None:
    """`{id: text}`, or for a .jsonl path a line per question with offsets and scores."""
    if path.suffix.lower() != ".jsonl":
        write_json(path, get_texts_by_id(passages))
        return
    with replace_file(path) as staged, staged.open("w", encoding="utf-8") as file:
        for item in iter_items(passages):
            line = {
                "id": item.question.id,
                "question": item.question.text,
                "answers": [answer._asdict() for answer in item.answers or ()],
                "answerability": item.answerability,
            }
            file.write(json.dumps(line, ensure_ascii=False) + "\n")


def read_predictions(path: Path, *, encoding: str | None = None) -> dict[str, str]:
    """The best text for each id, from a mapping, a list of records, a table or a DocBin."""
    if get_format_suffix(path) == ".spacy":
        return get_texts_by_id(read_dataset(path).passages)
    predictions: dict[str, str] = {}
    with add_path_to_errors(path):
        for raw_id, value in _read_pairs(path, encoding):
            name = parse_id(raw_id)
            if name is None:
                raise InputError("a prediction has no id.")
            text = _get_best_text(value, name)
            if predictions.setdefault(name, text) != text:
                raise InputError(f"it has two different predictions for {name!r}.")
    return predictions


def read_no_answer_scores(path: Path) -> dict[str, float]:
    """`{id: number}`, or records that hold one. The order is kept, since it breaks ties."""
    scores = {}
    with add_path_to_errors(path):
        for name, value in _read_pairs(path, None):
            raw_score = value.get(_NO_ANSWER_KEY) if isinstance(value, dict) else value
            if (score := parse_number(raw_score, f"no-answer score of {name!r}")) is not None:
                scores[str(parse_id(name))] = score
    return scores


def _find_text_keys(names: Iterable[str]) -> list[str]:
    """Return the candidate keys for the prediction. If one exists, "answer" is the gold answer."""
    normalized = {name: normalize_field_name(name) for name in names}
    predicted = [
        name
        for name, key in normalized.items()
        if _PREDICTION_NAME.fullmatch(key) and not _NOT_TEXT_NAME.search(key)
    ]
    answer = resolve_field_names(tuple(normalized)).get("answers")
    return predicted or ([answer] if answer else [n for n in normalized if normalized[n] == "text"])


def _is_record(names: Collection[str]) -> bool:
    return len(names) < 100 and "id" in resolve_field_names(tuple(names))


def _is_header(names: Collection[str]) -> bool:
    return _is_record(names) and bool(_find_text_keys(names))


def _read_pairs(path: Path, encoding: str | None) -> Iterator[tuple[Any, Any]]:
    if get_format_suffix(path) in TABLE_SUFFIXES:
        rows = read_table_records(
            path, encoding, is_header=_is_header, expected_columns="id and prediction"
        )
        for _, row in rows:
            yield extract_record_fields(row).get("id"), row
        return
    with open_text(path, encoding) as file:
        for _, entry in stream_json_values(file):
            is_nested = isinstance(entry, dict) and "predictions" in entry and not _is_record(entry)
            for inner in convert_to_list(entry["predictions"]) if is_nested else [entry]:
                yield from _parse_entry(inner)


def _parse_entry(entry: Any) -> Iterable[tuple[Any, Any]]:
    if not isinstance(entry, dict) or isinstance(entry.get("paragraphs"), list):
        raise InputError("expected {id: text}, or records with an id and a prediction.")
    if entry.get("data") == []:  # the envelope of records that came before
        return []
    return [(extract_record_fields(entry)["id"], entry)] if _is_record(entry) else entry.items()


def _get_best_text(value: Any, name: str) -> str:
    """Unwrap an n-best list, a record or a dict of lists, down to its best text."""
    while isinstance(value, list | dict):
        if isinstance(value, list):
            value = max(value, key=_get_rank_key, default=None)
            continue
        keys = _find_text_keys(value)
        if len(keys) != 1:
            raise InputError(
                f"the record for {name!r} needs exactly one 'prediction', 'answer' or 'text', "
                f"and has {format_names([repr(key) for key in keys or value], 10)}."
            )
        value = value[keys[0]]
    return parse_text(value, f"prediction for {name!r}") or ""


def _get_rank_key(candidate: Any) -> float:
    """Candidates with no score tie, and the first of them wins."""
    fields = candidate if isinstance(candidate, dict) else {}
    return parse_number(fields.get("probability", fields.get("score")), "score") or 0.0
