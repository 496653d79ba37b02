from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from ...console import format_count, msg
from ...data.dataset import DATA_SUFFIXES
from ...data.files import add_path_to_errors, get_format_suffix
from ...data.formats.predictions import get_texts_by_id, read_predictions
from ...data.formats.writers import OUTPUT_SUFFIXES
from ...distributed.sharded_prediction import predict_passages
from ...errors import InputError
from ...evaluation.hard_questions import analyze_hard_questions
from ...pipeline.api import get_answerer
from ...reader.runtimes.hardware import select_device
from ...records import filter_questions
from ...storage.guard import OutputGuard
from ..inputs import load_inference_pipeline, read_benchmark
from ..options import Encoding, Gold, GpuId, JsonOutput, Lang, Scheme
from ..outputs import save_passages, save_results
from ..printing import RECALL_METRICS, format_percent, print_table, print_unmatched_ids

_METRIC_TITLES = {"em": "EM", "f1": "F1"} | RECALL_METRICS


def compare(
    gold: Gold,
    members: Annotated[
        list[str],
        typer.Argument(
            metavar="GROUP=MEMBER...",
            help="A member is a model or a predictions file. Repeat a group's name to add to it.",
        ),
    ],
    output: JsonOutput = None,
    hard: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A data file for the hard questions")
    ] = None,
    scheme: Scheme = None,
    lang: Lang = None,
    encoding: Encoding = None,
    gpu_id: GpuId = None,
) -> None:
    """Find the unanswerable questions that every reader of a group answers, by type.

    \b
    Example:
      python -m spacy xmrc compare dev.json old=old.json new=training/model-best
    """
    groups = _parse_groups(members)
    names = list(dict.fromkeys(name for group in groups.values() for name in group))
    files = [
        name
        for name in names
        if Path(name).is_file() or get_format_suffix(Path(name)) in DATA_SUFFIXES
    ]
    guard = OutputGuard("compare", inputs=(gold, *files), models=names)
    guard.check_files(output, suffixes=(".json",))
    guard.check_files(output, hard, suffixes=OUTPUT_SUFFIXES)
    device = select_device(gpu_id)
    benchmark = read_benchmark(gold, scheme=scheme, lang=lang, encoding=encoding)
    predictions_by_member = {
        name: read_predictions(Path(name), encoding=encoding) for name in files
    }
    for name, predictions in predictions_by_member.items():
        with add_path_to_errors(Path(name)):
            print_unmatched_ids(benchmark.compute_metrics(predictions), f" in {name}")
    for name in (name for name in names if name not in files):
        answerer = get_answerer(load_inference_pipeline(name, device))
        if not answerer.may_abstain:
            msg.warn(f"{name} always answers, so every unanswerable question fools it")
        predictions_by_member[name] = get_texts_by_id(
            predict_passages(answerer, benchmark.passages)
        )
    results = analyze_hard_questions(
        benchmark, {g: {n: predictions_by_member[n] for n in group} for g, group in groups.items()}
    )
    _print_comparison(results)
    save_results(results, output, guard)
    if hard:
        ids = {record["id"] for record in results["hard_questions"]}
        passages = filter_questions(benchmark.passages, lambda item: item.question.id in ids)
        save_passages(passages, hard, guard)
        msg.good(f"Wrote {format_count(len(ids), 'hard question')} to {hard}")


def _parse_groups(members: Sequence[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for member in members:
        group, _, name = member.partition("=")
        if not group or not name:
            raise InputError(f"Expected GROUP=MEMBER, such as multilingual=starter, not {member}.")
        groups.setdefault(group, []).append(name)
    return groups


def _print_comparison(results: Mapping[str, Any]) -> None:
    groups = results["groups"]
    rows = [
        (f"{group}: {member}", *(format_percent(metrics.get(name)) for name in _METRIC_TITLES))
        for group, members in groups.items()
        for member, metrics in members.items()
    ]
    print_table(("", *_METRIC_TITLES.values()), rows)
    if results["total"] is None:
        msg.warn("No question is unanswerable, so none is hard", "spacy xmrc perturb makes some.")
        return
    rows = [
        (name, rates["questions"], *map(format_percent, rates["hard"].values()))
        for name, rates in [*results["types"].items(), ("Total", results["total"])]
    ]
    print_table(("Type", "Unanswerable", *(f"% hard, {group}" for group in groups)), rows)
