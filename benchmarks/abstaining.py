"""The abstention experiments of docs/results.md. A rerun reuses the results that are in OUT."""

import random
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import typer
from commands import ExperimentRunner, Model
from subsets import select_articles, subsample_passages

from spacy_xmrc import load
from spacy_xmrc.abstention.drift import MIN_RETENTION
from spacy_xmrc.cli.printing import (
    RECALL_METRICS,
    format_percent,
    format_with_interval,
    print_table,
)
from spacy_xmrc.data.dataset import read_dataset
from spacy_xmrc.data.formats.predictions import read_predictions
from spacy_xmrc.data.overlap import find_overlap
from spacy_xmrc.evaluation.metrics import Benchmark
from spacy_xmrc.pipeline.api import get_answerer
from spacy_xmrc.records import (
    Passage,
    count_questions,
    filter_questions,
    iter_items,
    split_by_question,
)
from spacy_xmrc.storage.fingerprint import compute_job_fingerprint

app = typer.Typer(help=__doc__, add_completion=False)

Every = Annotated[int, typer.Option(help="Keep every nth question")]
Squad2 = Annotated[Path, typer.Argument(help="SQuAD 2.0 dev")]
Xquad = Annotated[Path, typer.Argument(help="XQuAD's folder")]
NO_HEAD = ("--components.xmrc_qa.model.answerability_head", "false")


def xquad_files(directory: Path) -> dict[str, Path]:
    return {path.name.split(".")[1]: path for path in sorted(directory.glob("xquad.*.json*"))}


def on_unrelated_passages(passages: Sequence[Passage]) -> list[Passage]:
    rng = random.Random(0)
    return [
        rng.choice([other for other in passages if other.title != passage.title])._replace(
            items=tuple(item._replace(answers=(), published=None) for item in passage.items)
        )
        for passage in passages
    ]


def take_evenly(passages: Sequence[Passage], question_count: int) -> list[Passage]:
    return subsample_passages(passages, max(1, count_questions(passages) / question_count))


def print_scores(results: dict[str, dict[str, Any]], columns: dict[str, str]) -> None:
    rows = [
        (
            name,
            m["questions"],
            format_with_interval(m, "f1"),
            *(format_percent(m.get(key)) for key in columns),
        )
        for name, m in results.items()
    ]
    print_table(("", "Questions", "F1", *columns.values()), rows)


@app.command()
def starter(
    out: Path, squad2: Squad2, xquad: Xquad, model: str = "starter", every: Every = 1
) -> None:
    """What the reader attempts and declines by default."""
    bench, rows = ExperimentRunner(out), []
    for lang, path in xquad_files(xquad).items():
        passages = read_dataset(path).passages
        own = bench.evaluate(lang, model, subsample_passages(passages, every))
        strays = subsample_passages(on_unrelated_passages(passages), 4 * every)
        unrelated = bench.evaluate(f"{lang}-unrelated", model, strays)
        figures = (own["questions"], format_percent(own["r_ans"]), format_percent(own["f1"]))
        rows.append((lang, *figures, unrelated["questions"], format_percent(unrelated["r_unans"])))
    print_table(("XQuAD", "Questions", "Attempted", "F1", "Unrelated", "Declined"), rows)
    test = subsample_passages(select_articles(squad2, 1), every)
    print_scores({"SQuAD 2.0, odd articles": bench.evaluate("squad2", model, test)}, RECALL_METRICS)


@app.command()
def declines(
    out: Path,
    squad2: Squad2,
    data: Annotated[
        Path, typer.Argument(help="Answerable questions; its odd select_articles are used")
    ],
    models: list[str],
    questions: int = 100,
) -> None:
    """How often each model declines, as before and after self-training."""
    bench, own = ExperimentRunner(out), select_articles(data, 1)
    unanswerable = filter_questions(select_articles(squad2, 1), lambda item: item.answers == ())
    sets = {"Unrelated": on_unrelated_passages(own), "SQuAD 2.0": unanswerable, "Answerable": own}
    tests = [take_evenly(passages, questions) for passages in sets.values()]
    rows = []
    for model in models:
        names = (compute_job_fingerprint(model, test)[:8] for test in tests)
        paths = (bench.predict(n, model, test) for n, test in zip(names, tests, strict=True))
        texts = [list(read_predictions(path).values()) for path in paths]
        rows.append((model, *(f"{own.count('')} of {len(own)}" for own in texts)))
    print_table(("Declined", *sets), rows)


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def retention(
    ctx: typer.Context,
    out: Path,
    squad2: Squad2,
    data: Annotated[Path, typer.Argument(help="Training data; its answerable questions are used")],
    model: str = "starter",
    questions: Annotated[int, typer.Option(help="The number of questions to train on")] = 150,
    unanswerable: Annotated[int, typer.Option(help="The number of such test questions")] = 100,
    answerable: Annotated[int, typer.Option(help="The number of such test questions")] = 60,
    gpu_id: int = -1,
) -> None:
    """Train on answers alone, and fail unless 90% of the abstentions are kept.

    The test questions are from the odd articles. Other options are passed to `spacy xmrc train`.
    """
    test = select_articles(squad2, 1)
    negatives = take_evenly(filter_questions(test, lambda item: item.answers == ()), unanswerable)
    positives = take_evenly(filter_questions(test, lambda item: item.answers), answerable)
    training_set = filter_questions(read_dataset(data).passages, lambda item: item.answers)
    bench = ExperimentRunner(out)
    options = ("--gpu-id", gpu_id, *ctx.args)
    trained = bench.train("trained", model, take_evenly(training_set, questions), *options)

    before, after = (get_answerer(load(name, gpu_id=gpu_id)) for name in (model, trained))
    passages = split_by_question([*negatives, *positives])
    raw_before, raw_after = (list(answerer.reader.read(passages)) for answerer in (before, after))
    systems = {
        "Before": (before.policy, raw_before),
        "After, with no drift correction": (before.policy, raw_after),
        "After": (after.policy, raw_after),
    }
    negative_count, rows, abstentions = count_questions(negatives), [], {}
    for name, (policy, raw) in systems.items():
        answered = (policy.select_answers(p, [r]) for p, r in zip(passages, raw, strict=True))
        texts = [item.best_text for item in iter_items(answered)]
        abstentions[name] = {index for index in range(negative_count) if not texts[index]}
        scores = Benchmark(positives).score_questions(texts[negative_count:])
        rows.append(
            (
                name,
                f"{len(abstentions[name])} of {negative_count}",
                f"{len(abstentions[name] & abstentions['Before'])} of {len(abstentions['Before'])}",
                f"{sum(score.attempted for score in scores)} of {len(scores)}",
                format_percent(100 * fmean(score.f1 for score in scores)),
            )
        )
    header = ("Unanswerable: abstained", "Of those before", "Answerable: attempted", "F1")
    print_table(("", *header), rows)
    print(f"Training took {bench.seconds:.0f} s")
    if len(abstentions["After"]) < MIN_RETENTION * len(abstentions["Before"]):
        raise typer.Exit(1)


@app.command()
def calibration(
    out: Path, squad2: Squad2, model: str = "deepset/roberta-base-squad2", every: Every = 1
) -> None:
    """Fit on the even articles for a precision of 90%, and test on the odd ones."""
    bench = ExperimentRunner(out)
    dev, test = (subsample_passages(select_articles(squad2, parity), every) for parity in (0, 1))
    fitted = bench.calibrate("fitted", model, dev, "--precision", 0.9)
    results = {
        "As published": bench.evaluate("before", model, test),
        "Calibrated": bench.evaluate("after", fitted, test),
    }
    print_scores(results, RECALL_METRICS | {"precision": "Precision"})
    errors = ("calibration_error", "score_calibration_error")
    rows = [(name, *(f"{m[key]:.3f}" for key in errors)) for name, m in results.items()]
    print_table(("Calibration error", "Answerability", "Scores"), rows)


@app.command()
def transfer(
    out: Path,
    squad2: Squad2,
    translated: Annotated[
        Path, typer.Argument(help="The same select_articles in another language")
    ],
    xquad: Xquad,
    model: str = "starter",
    rounds: int = 1,
    every: Every = 1,
    pool_every: Every = 1,
) -> None:
    """Abstain in another language, with thresholds from English labels alone."""
    bench = ExperimentRunner(out)
    # Of the even articles, a starter has not trained on the passages that XQuAD has.
    even = select_articles(squad2, 0)
    unseen = find_overlap(even, read_dataset(xquad_files(xquad)["en"]).passages).passages
    english = [even[index] for index in unseen]
    test = subsample_passages(select_articles(translated, 1), every)
    pool = [
        p.remove_labels() for p in subsample_passages(select_articles(translated, 0), pool_every)
    ]
    taught = bench.selftrain("rounds", model, pool, "--rounds", rounds)
    systems = {
        "null-score": bench.calibrate("null-score", model, english, *NO_HEAD),
        "head": bench.calibrate("head", model, english),
        "self-trained": bench.calibrate("self-trained", taught, english),
    }
    baseline = bench.predict("null-score", systems["null-score"], test)
    results = {
        name: bench.score(name, test, bench.predict(name, system, test), "--against", baseline)
        for name, system in systems.items()
    }
    print_scores(results, RECALL_METRICS)
    gains = [
        (name, format_with_interval(m["difference"], "f1", "+")) for name, m in results.items()
    ]
    print_table(("", "F1 over the null score"), gains[1:])


@app.command()
def twins(
    out: Path, squad2: Squad2, xquad: Xquad, model: str = "starter", every: Every = 1
) -> None:
    """Train on Vietnamese XQuAD with and without twins. --every thins SQuAD 2.0."""
    bench = ExperimentRunner(out)
    english = select_articles(squad2, 1)
    test_titles = {passage.title for passage in english}
    vietnamese = read_dataset(xquad_files(xquad)["vi"]).passages
    plain = [passage for passage in vietnamese if passage.title not in test_titles]
    unseen = [passage for passage in vietnamese if passage.title in test_titles]
    parallel = bench.perturb("parallel", unseen, "--lang", "vi")
    with_twins = bench.perturb("with-twins", plain, "--lang", "vi")
    systems: dict[str, Model] = {
        "start": model,
        "without-twins": bench.train("without-twins", model, plain),
        "with-twins": bench.train("with-twins", model, with_twins),
    }
    for title, test in (("vi", parallel), ("squad2", subsample_passages(english, every))):
        names = {f"{title}-{name}": system for name, system in systems.items()}
        print_scores(
            {n: bench.evaluate(n, system, test) for n, system in names.items()}, RECALL_METRICS
        )


if __name__ == "__main__":
    app()
