"""Tables and summaries that several commands print."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..console import format_count, format_names, msg
from ..data.parsing.validation_report import ValidationReport
from ..data.summary import count_label_states
from ..records import Passage, count_questions

RECALL_METRICS = {"f1_ans": "F1 ans.", "r_ans": "Recall ans.", "r_unans": "Recall unans."}
_BY_LANGUAGE = RECALL_METRICS | {"precision": "Precision", "pair_em": "Pairs right"}
_BY_TYPE = RECALL_METRICS | {"pair_em": "Pairs right"}


def print_line(line: str) -> None:
    """Not wrapped, which would break ids at their hyphens."""
    if not msg.no_print:
        print(line)


def print_validation_report(path: Path, validation_report: ValidationReport) -> None:
    if lines := validation_report.format_lines():
        (msg.warn if validation_report.has_losses else msg.info)(f"In {path}:")
        for line in lines:
            print_line(f"  {line}")


def print_output_summary(passages: Sequence[Passage], path: Path) -> None:
    states = ", ".join(
        f"{count} {name}" for name, count in count_label_states(passages).items() if count
    )
    questions = format_count(count_questions(passages), "question")
    msg.good(f"Wrote {questions} on {format_count(len(passages), 'passage')} to {path}", states)


def format_with_interval(metrics: Mapping[str, Any], name: str, sign: str = "") -> str:
    low, high = metrics[f"{name}_interval"]
    return f"{metrics[name]:{sign}.2f} ({low:{sign}.1f} to {high:{sign}.1f})"


def format_percent(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}"


def print_table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Names in the first column, and figures in the rest."""
    aligns = ("l", *"r" * (len(header) - 1))
    msg.table(rows, header=header, aligns=aligns, divider=True, max_col=80)


def print_metrics(metrics: Mapping[str, Any]) -> None:
    groups = {"All": metrics}
    groups |= {
        name.title(): metrics[name] for name in ("answerable", "unanswerable") if name in metrics
    }
    groups |= metrics.get("languages", {})
    rows = [
        (
            name,
            group["questions"],
            format_with_interval(group, "em"),
            format_with_interval(group, "f1"),
        )
        for name, group in groups.items()
    ]
    print_table(("", "Questions", "EM (95% interval)", "F1 (95% interval)"), rows)
    if "r_unans" in metrics or metrics["r_ans"] < 100:
        _print_groups({"All": metrics} | metrics.get("languages", {}), _BY_LANGUAGE)
    if "types" in metrics:
        _print_groups(metrics["types"], _BY_TYPE)
    if "accuracy_by_coverage" in metrics:
        _print_confidence(metrics)
    print_line(metrics["signature"])
    if "best_f1" in metrics:
        for label, name in (("EM", "best_exact"), ("F1", "best_f1")):
            threshold = metrics[f"{name}_thresh"]
            msg.text(f"Best {label} {metrics[name]:.2f}, at no-answer threshold {threshold:g}")
    if metrics["unlabelled"]:
        msg.info(f"Left out {format_count(metrics['unlabelled'], 'question')} with no gold answer")
    print_unmatched_ids(metrics)


def _print_groups(groups: Mapping[str, Mapping[str, Any]], columns: Mapping[str, str]) -> None:
    shown = {key: title for key, title in columns.items() if any(key in g for g in groups.values())}
    rows = [
        (name, group["questions"], *(format_percent(group.get(key)) for key in shown))
        for name, group in groups.items()
    ]
    print_table(("", "Questions", *shown.values()), rows)


def _print_confidence(metrics: Mapping[str, Any]) -> None:
    points = metrics["accuracy_by_coverage"][::-2][::-1]
    rows = [
        (title, *(f"{point[key]:.2f}" for point in points))
        for key, title in (("em", "EM"), ("f1", "F1"), ("least_score", "Least score"))
    ]
    print_table(("Surest answers", *(f"{point['coverage']:.0f}%" for point in points)), rows)
    line = f"Calibration error: {metrics['score_calibration_error']:.3f} for scores"
    if "calibration_error" in metrics:
        line += f", {metrics['calibration_error']:.3f} for answerability"
    print_line(line)


def print_unmatched_ids(metrics: Mapping[str, Any], location: str = "") -> None:
    if missing := metrics["missing"]:
        msg.warn(
            f"{format_count(len(missing), 'missing prediction')}{location}, scored 0",
            format_names(missing),
        )
    if extra := metrics["extra"]:
        msg.warn(
            f"{format_count(len(extra), 'extra prediction')}{location}, ignored",
            format_names(extra),
        )
