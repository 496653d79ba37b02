"""Accuracy and abstention of readers, each against the one before. Predictions are cached."""

import json
import math
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from pathlib import Path
from typing import Annotated

import numpy
import typer
from reader_sets import PADDED_LANGUAGES, XQUAD_LANGUAGES, load_test_sets

import spacy_xmrc
from spacy_xmrc.abstention.policy import AbstentionPolicy
from spacy_xmrc.cli.printing import print_table
from spacy_xmrc.evaluation.metrics import Benchmark
from spacy_xmrc.evaluation.significance import compute_bootstrap_intervals
from spacy_xmrc.pipeline.api import get_answerer
from spacy_xmrc.reader.decoding import RawPrediction
from spacy_xmrc.reader.model import Reader
from spacy_xmrc.records import Answer, Item, Passage, iter_items

# Per question: its passage's index, for resampling, and a value from 0 to 1.
type Values = list[tuple[int, float]]

_MAX_EXTRA_CHARS = 15
_MIN_COVERAGE = 0.7


def read_cached(reader: Reader, passages: Sequence[Passage], path: Path) -> list[RawPrediction]:
    if not path.is_file():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(list(reader.read(passages))))
    rows = json.loads(path.read_bytes())
    return [RawPrediction(tuple(map(Answer._make, answers)), *rest) for answers, *rest in rows]


def is_right(text: str, gold: Item) -> bool:
    """A marked value with at most 15 more characters, or at least 70% of one."""
    return any(
        (value in text and len(text) <= len(value) + _MAX_EXTRA_CHARS)
        or (text in value and len(text) >= _MIN_COVERAGE * len(value))
        for value in gold.gold_texts or ()
    )


def score_set(
    passages: Sequence[Passage], readings: Sequence[RawPrediction], policy: AbstentionPolicy
) -> dict[str, Values]:
    remaining = iter(readings)
    answered = (policy.select_answers(p, [next(remaining) for _ in p.items]) for p in passages)
    predictions = list(iter_items(answered))
    best_texts = [reading.answers[0].text if reading.answers else "" for reading in readings]
    benchmark = Benchmark(passages)
    scores = benchmark.score_questions(best_texts)
    metrics: dict[str, Values] = {}
    for gold, predicted, score in zip(iter_items(passages), predictions, scores, strict=True):
        values: dict[str, float] = {"declined": not predicted.answers}
        if score.answerable:
            values = {
                "f1": score.f1,
                "default f1": score.f1 * bool(predicted.answers),
                "attempted": bool(predicted.answers),
                "right": is_right(predicted.best_text, gold),
                "exact": predicted.best_text in (gold.gold_texts or ()),
            }
        if gold.question.multiple_answers:
            matches = sum(is_right(answer.text, gold) for answer in predicted.answers or ())
            item_count = len(predicted.answers or ()) + len(gold.answers or ())
            values["item f1"] = 2 * min(matches, len(gold.answers or ())) / item_count
        for metric, value in values.items():
            metrics.setdefault(metric, []).append((score.passage, value))
    return metrics


def subtract_values(first: Values, second: Values) -> Values:
    return [(index, a - b) for (index, a), (_, b) in zip(first, second, strict=True)]


def list_rows(scores: dict[str, dict[str, Values]]) -> Iterator[tuple[str, list[Values]]]:
    """Each row's independent sets. The translations of an XQuAD passage are resampled as one."""
    for languages in (("zh", "ja", "fr"), ("ko", "he", "am")):
        yield from ((f"{lang} F1", [scores[lang]["f1"]]) for lang in languages)
        yield "Their mean", [scores[lang]["f1"] for lang in languages]
    xquad = {lang: scores[f"xquad-{lang}"] for lang in XQUAD_LANGUAGES}
    yield from ((f"XQuAD {lang} F1", [metrics["f1"]]) for lang, metrics in xquad.items())
    for metric in ("f1", "attempted"):
        yield f"XQuAD, {metric}", [list(chain(*(metrics[metric] for metrics in xquad.values())))]
    for metric in ("right", "exact", "item f1", "declined"):
        yield f"Documents, {metric}", [scores["documents"][metric]]
    for name in ("he", "squad2"):
        yield from ((f"{name}, {m}", [scores[name][m]]) for m in ("attempted", "declined"))
    for metric in ("f1", "default f1"):
        changes = (
            subtract_values(scores[f"padded-{lang}"][metric], xquad[lang][metric])
            for lang in PADDED_LANGUAGES
        )
        yield f"Padding, change in {metric}", [list(chain(*changes))]


def format_mean(sets: Sequence[Values]) -> str:
    """The mean of the sets' means, in per cent. Their 95% margins add in quadrature."""
    means, margins = [], []
    for values in sets:
        indices, numbers = zip(*values, strict=True)
        column = 100 * numpy.array(numbers, dtype=float)[:, None]
        ((low, high),) = compute_bootstrap_intervals(column, indices)
        means.append(column.mean())
        margins.append((high - low) / 2)
    return f"{numpy.mean(means):.1f} ± {math.hypot(*margins) / len(sets):.1f}"


def compare_readers(
    output_directory: Path,
    data_directory: Annotated[Path, typer.Argument(help="The public data sets, as .json.gz")],
    models: list[str],
) -> None:
    sets = load_test_sets(data_directory)
    columns = []
    for model in models:
        answerer = get_answerer(spacy_xmrc.load(model))
        scores = {}
        for name, passages in sets.items():
            path = output_directory / Path(model).name / f"{name}.json"
            readings = read_cached(answerer.reader, passages, path)
            scores[name] = score_set(passages, readings, answerer.policy)
        columns.append(list(list_rows(scores)))
    rows = []
    for cells in zip(*columns, strict=True):
        titles, values = zip(*cells, strict=True)
        leads = [list(map(subtract_values, new, old)) for old, new in pairwise(values)]
        rows.append((titles[0], sum(map(len, values[0])), *map(format_mean, [*values, *leads])))
    print_table(("", "Questions", *models, *(f"Lead of {model}" for model in models[1:])), rows)


if __name__ == "__main__":
    typer.run(compare_readers)
