"""Time `spacy xmrc convert` and measure its memory, at one size and at a tenth of it."""

import csv
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer
from measure import measure_process
from wasabi import msg
from workloads import SAMPLE, repeat_passages

from spacy_xmrc.data.dataset import read_dataset
from spacy_xmrc.data.formats.writers import write_passages
from spacy_xmrc.records import Passage


def write_flat(passages: Iterator[Passage], path: Path) -> None:
    """A row per question, as CSV or as one JSON array."""
    rows = (
        {"id": i.question.id, "context": p.text, "question": i.question.text}
        | {"answer": i.best_text, "answer_start": i.answers[0].start_char if i.answers else None}
        for p in passages
        for i in p.items
    )
    with path.open("w", encoding="utf-8", newline="") as file:
        first = next(rows)
        if path.suffix == ".csv":
            writer = csv.DictWriter(file, first)
            writer.writeheader()
            writer.writerow(first)
            writer.writerows(rows)
        else:
            file.write(f"[{json.dumps(first, ensure_ascii=False)}")
            file.writelines(f",{json.dumps(row, ensure_ascii=False)}" for row in rows)
            file.write("]")


def benchmark(
    data: Annotated[Path, typer.Argument(help="Passages to repeat_passages")] = SAMPLE,
    questions: int = 1_000_000,
    formats: Annotated[
        str, typer.Option(help="Any of squad.json,jsonl,csv,flat.json")
    ] = "squad.json",
    to: Annotated[str, typer.Option(help="spacy, json or jsonl")] = "spacy",
) -> None:
    passages = read_dataset(data).passages
    widths = (12, 10, 8, 8, 8)
    msg.row(("Format", "Questions", "MB", "Seconds", "Peak GB"), widths=widths)
    for suffix in formats.split(","):
        for size in (questions // 10, questions):
            with tempfile.TemporaryDirectory() as directory:
                source = Path(directory, f"in.{suffix}")
                write = write_flat if suffix in ("csv", "flat.json") else write_passages
                write(repeat_passages(passages, size), source)
                out = Path(directory, f"out.{to}")
                seconds, peak = measure_process("-m", "spacy", "xmrc", "convert", source, out)
                row = (
                    suffix,
                    size,
                    source.stat().st_size // 10**6,
                    f"{seconds:.1f}",
                    f"{peak:.2f}",
                )
                msg.row(row, widths=widths)


if __name__ == "__main__":
    typer.run(benchmark)
