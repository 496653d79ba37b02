from pathlib import Path
from typing import Annotated

import typer

from ...data.files import add_path_to_errors
from ...data.formats.predictions import read_no_answer_scores, read_predictions
from ...storage.guard import OutputGuard
from ..inputs import read_benchmark
from ..options import Encoding, Gold, JsonOutput, Lang, Scheme
from ..outputs import save_results
from ..printing import format_with_interval, print_metrics, print_table, print_unmatched_ids


def score(
    gold: Gold,
    predictions: Annotated[Path, typer.Argument(help="Answers by id, from any tool")],
    scheme: Scheme = None,
    lang: Lang = None,
    against: Annotated[
        Path | None, typer.Option(help="Another system's predictions, for a paired test")
    ] = None,
    na_probs: Annotated[
        Path | None, typer.Option(help="No-answer scores by id, as SQuAD 2.0's script takes them")
    ] = None,
    na_threshold: Annotated[
        float | None, typer.Option(help="Abstain above this no-answer score [default: 1.0]")
    ] = None,
    output: JsonOutput = None,
    encoding: Encoding = None,
) -> None:
    """Score a predictions file, with no model.

    \b
    Example:
      python -m spacy xmrc score dev.json predictions.json --against baseline.json
    """
    inputs = (gold, predictions, against, na_probs)
    guard = OutputGuard("score", inputs=inputs, defer_unrecorded=True)
    guard.check_files(output, suffixes=(".json",))
    if against and na_probs:
        raise typer.BadParameter("--against compares answers as they are, so leave out --na-probs.")
    if na_threshold is not None and not na_probs:
        raise typer.BadParameter("--na-threshold needs the scores that --na-probs gives.")
    threshold = 1.0 if na_threshold is None else na_threshold
    benchmark = read_benchmark(gold, scheme=scheme, lang=lang, encoding=encoding)
    system_answers = read_predictions(predictions, encoding=encoding)
    no_answer = read_no_answer_scores(na_probs) if na_probs else None
    with add_path_to_errors(predictions):
        metrics = benchmark.compute_metrics(
            system_answers, no_answer=no_answer, threshold=threshold
        )
    if against:
        baseline_answers = read_predictions(against, encoding=encoding)
        with add_path_to_errors(against):
            metrics["against"] = benchmark.compute_metrics(baseline_answers)
        metrics["difference"] = benchmark.compare_predictions(system_answers, baseline_answers)
    print_metrics(metrics)
    if against:
        other, difference = metrics["against"], metrics["difference"]
        scores = {
            "em": (other["em"], difference["em_p_value"]),
            "f1": (other["f1"], difference["f1_p_value"]),
        }
        rows = [
            (
                name.upper(),
                f"{other_score:.2f}",
                format_with_interval(difference, name, "+"),
                f"{p_value:.3f}",
            )
            for name, (other_score, p_value) in scores.items()
        ]
        header = ("", against.name, "Lead over it (95% interval)", "p")
        print_table(header, rows)
        print_unmatched_ids(other, f" in {against.name}")
    save_results(metrics, output, guard)
