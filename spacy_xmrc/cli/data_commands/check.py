from pathlib import Path
from typing import Annotated, Any

import typer

from ...console import format_names, msg
from ...data.dataset import Dataset
from ...data.overlap import find_overlap
from ...data.summary import LABEL_STATES, summarize_dataset
from ...storage.guard import OutputGuard
from ..inputs import read_data
from ..options import Data, Encoding, JsonOutput
from ..outputs import save_results
from ..printing import print_validation_report


def check(
    data: Data,
    other: Annotated[Path | None, typer.Argument(help="A second file to compare with")] = None,
    output: JsonOutput = None,
    encoding: Encoding = None,
) -> None:
    """Count what a data file holds and what had to be repaired, and what two files share.

    \b
    Example:
      python -m spacy xmrc check train.json dev.json
    """
    guard = OutputGuard("check", inputs=(data, other), defer_unrecorded=True)
    guard.check_files(output, suffixes=(".json",))
    first = read_data(data, encoding=encoding)
    second = read_data(other, encoding=encoding) if other else None
    results = _describe_dataset(data, first)
    if other and second:
        results["other"] = _describe_dataset(other, second)
        results["shared"] = _compare_datasets(first, second)
    save_results(results, output, guard)


def _describe_dataset(path: Path, dataset: Dataset) -> dict[str, Any]:
    summary = summarize_dataset(dataset.passages)
    duplicates = summary["duplicates"]
    states = [name for index, name in enumerate(LABEL_STATES) if index < 3 or summary[name]]
    counts = [(name.title(), summary[name]) for name in ("passages", "questions", *states)]
    counts += [(f"Questions in {lang}", count) for lang, count in summary["languages"].items()]
    counts.append(("Duplicate passages", duplicates["passages"]))
    counts.append(("Duplicate questions", len(duplicates["questions"])))
    msg.divider(path.name)
    msg.table(counts, aligns=("l", "r"))
    lengths = [(name.title(), *row.values()) for name, row in summary["lengths"].items() if row]
    header = ("Characters", "Min", "Median", "95%", "Max")
    msg.table(lengths, header=header, aligns=("l", "r", "r", "r", "r"), divider=True)
    if duplicates["questions"]:
        msg.info("Asked before of the same passage", format_names(duplicates["questions"]))
    print_validation_report(path, dataset.validation_report)
    if not dataset.validation_report:
        msg.good("No repairs and no losses")
    return summary | {"findings": dataset.validation_report.to_json()}


def _compare_datasets(first: Dataset, second: Dataset) -> dict[str, Any]:
    overlap = find_overlap(first.passages, second.passages)
    msg.divider("In both files")
    rows = [
        ("Shared passages", len(overlap.passages)),
        ("Shared questions, on the same passage", len(overlap.questions)),
        ("Shared question wordings, on any passage", len(overlap.wordings)),
    ]
    msg.table(rows, aligns=("l", "r"))
    if overlap.on_passages:
        msg.warn("The first file's questions on shared passages", format_names(overlap.on_passages))
    return overlap._asdict() | {"passages": len(overlap.passages)}
