"""Write annotation tasks, with each prediction in a field that is never read as gold."""

import csv
import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from ...records import Passage
from ...storage.atomic import replace_file, write_json
from ..parsing.fields import normalize_field_name

TASK_SUFFIXES = (".csv", ".json")
_PREDICTION_COLUMN = "model_guess"
# A spreadsheet takes a cell that starts like this for a formula, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*\s*[=+\-@]")


def write_annotation_tasks(passages: Sequence[Passage], path: Path) -> None:
    """Each passage must have one item, whose answer is the prediction."""
    if path.suffix.lower() == ".json":
        write_json(path, list(map(_build_label_studio_task, passages)))
        return
    rows = list(map(_build_table_row, passages))
    # Without a byte-order mark, Excel reads the file in the system's old code page.
    with replace_file(path) as staged, staged.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def _build_table_row(passage: Passage) -> dict[str, str]:
    (item,) = passage.items
    cells = {
        "id": item.question.id or "",
        "lang": passage.lang or "",
        "context": passage.text,
        "question": item.question.text,
        _PREDICTION_COLUMN: item.best_text,
        "answer": "",
        "unanswerable": "",
    }
    return {name: f"'{cell}" if _FORMULA.match(cell) else cell for name, cell in cells.items()}


@lru_cache(maxsize=16)
def find_prediction_column(names: tuple[str, ...]) -> str | None:
    expected = normalize_field_name(_PREDICTION_COLUMN)
    return next((name for name in names if normalize_field_name(name) == expected), None)


def unescape_cell(cell: str | None) -> str | None:
    return cell[1:] if cell and cell[0] == "'" and _FORMULA.match(cell) else cell


def _build_label_studio_task(passage: Passage) -> dict[str, Any]:
    """Use the field names of Label Studio's Question Answering template."""
    (item,) = passage.items
    (prediction,) = item.answers or ()
    span = {"start": prediction.start_char, "end": prediction.end_char, "text": prediction.text}
    control = {"from_name": "answer", "to_name": "text", "type": "labels"}
    data = {"qid": item.question.id, "text": passage.text, "question": item.question.text}
    return {
        "data": data | ({"lang": passage.lang} if passage.lang else {}),
        "predictions": [
            {
                "score": prediction.score,
                "result": [control | {"value": span | {"labels": ["Answer"]}}],
            }
        ],
    }
