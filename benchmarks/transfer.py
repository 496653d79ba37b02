"""Self-train with each config on the same questions, and print the gains beside the first's.

A rerun takes up the results that are in OUT.
"""

import json
import random
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy
import typer
from cloze import generate_cloze_questions
from commands import ExperimentRunner
from subsets import select_articles, subsample_passages

from spacy_xmrc.cli.printing import print_table
from spacy_xmrc.data.dataset import read_dataset
from spacy_xmrc.data.overlap import remove_shared_passages
from spacy_xmrc.evaluation.metrics import Benchmark
from spacy_xmrc.evaluation.significance import FloatArray, compute_bootstrap_intervals
from spacy_xmrc.records import (
    Passage,
    count_questions,
    iter_items,
    sample_passages,
    split_by_question,
)
from spacy_xmrc.storage.fingerprint import compute_job_fingerprint

# A pool and a dev set, or one file whose even articles are the pool and whose odd ones the dev set.
FILES = {
    "zh": ("drcd/test", "drcd/dev"),
    "ko": ("korquad/dev",),
    "ja": ("jaquad/train-part", "jaquad/dev-part"),
    "fr": ("piaf/piaf",),
}


class Outcome(NamedTuple):
    """gains: each dev question's F1 over zero-shot, averaged over the seeds."""

    gains: FloatArray
    passages: list[int]
    minutes: float


class Target:
    def __init__(
        self, bench: ExperimentRunner, data: Path, lang: str, sizes: tuple[int, int], tune: bool
    ) -> None:
        paths = [next(data.glob(f"{name}.json*")) for name in FILES[lang]]
        if len(paths) == 1:
            parts = [select_articles(paths[0], parity) for parity in (0, 1)]
        else:
            parts = [read_dataset(path).passages for path in paths]
        unlabelled, dev = ([passage._replace(lang=lang) for passage in part] for part in parts)
        self.pool = sample_passages(unlabelled, sizes[0] or count_questions(unlabelled))
        if tune:
            dev = remove_shared_passages(unlabelled, self.pool)
        # Questions from all over the set narrow the intervals more than whole passages would.
        self.dev = (
            subsample_passages(dev, max(1, count_questions(dev) / sizes[1])) if sizes[1] else dev
        )
        self._bench, self._lang, self._gold = bench, lang, Benchmark(self.dev)

    def f1s(self, model: str | Path) -> FloatArray:
        name = f"{self._lang}-{compute_job_fingerprint(str(model), self.dev)[:8]}"
        path = self._bench.predict(name, model, self.dev, "--always-answer")
        found = json.loads(path.read_bytes())
        texts = (found[item.question.id] for item in iter_items(self._gold.passages))
        return 100 * numpy.array([score.f1 for score in self._gold.score_questions(texts)])

    def few_gold(self, number: int, seed: int) -> list[Passage]:
        return random.Random(seed).sample(split_by_question(self.pool), number)

    def outcome(self, model: str, system: str, seeds: Sequence[int], n_gold: int) -> Outcome:
        """The dev set is never given to a run, so it chooses nothing."""
        bench, f1s, seconds = self._bench, [], []
        config, *overrides = shlex.split(system)
        for seed in seeds:
            options = [*overrides, "--system.seed", seed]
            if n_gold and config not in ("ceiling", "cloze"):
                options += ["--gold", bench.file(self.few_gold(n_gold, seed))]
            fingerprint = compute_job_fingerprint(model, config, str(options), self.pool)
            name = f"{self._lang}-{fingerprint[:8]}"
            if config == "ceiling":
                trained = bench.train(name, model, self.pool, *options)
            elif config == "cloze":
                made = sample_passages(
                    generate_cloze_questions(self.pool), count_questions(self.pool)
                )
                trained = bench.train(name, model, made, *options)
            else:
                pool = [passage.remove_labels() for passage in self.pool]
                trained = bench.selftrain(
                    name, model, pool, "--config", config, "--prune", *options
                )
            seconds.append(bench.seconds)
            f1s.append(self.f1s(trained))
        passages = [n for n, passage in enumerate(self._gold.passages) for _ in passage.items]
        gains = numpy.mean(f1s, axis=0) - self.f1s(model)
        return Outcome(gains, passages, float(numpy.mean(seconds)) / 60)


def with_interval(gains: FloatArray, passages: Sequence[int]) -> str:
    ((low, high),) = compute_bootstrap_intervals(gains[:, None], passages)
    return f"{gains.mean():+.1f} ({low:+.1f} to {high:+.1f})"


def transfer(
    out: Path,
    data: Annotated[Path, typer.Argument(help="The folder of drcd, korquad, jaquad and piaf")],
    system: Annotated[
        list[str] | None,
        typer.Option(
            help="A config and any options. In place of a config, ceiling trains on the pool's "
            "own answers, and cloze on questions made from its passages."
        ),
    ] = None,
    model: Annotated[str, typer.Option("--from")] = "starter-mbert",
    langs: str = "zh,ko,ja",
    seeds: str = "0",
    pool_size: Annotated[int, typer.Option(help="0 for all")] = 1000,
    dev_size: Annotated[int, typer.Option(help="0 for all")] = 1000,
    gold: Annotated[int, typer.Option(help="Give each run this many of the pool's answers")] = 0,
    tune: Annotated[
        bool, typer.Option("--tune", help="Score on the pool file's other passages, not on dev")
    ] = False,
) -> None:
    bench, systems = ExperimentRunner(out), system or ["paper", "default"]
    numbers = [int(seed) for seed in seeds.split(",")]
    rows, means = [], numpy.zeros((len(systems), 2))
    for lang in langs.split(","):
        target = Target(bench, data, lang, (pool_size, dev_size), tune)
        outcomes = [target.outcome(model, name, numbers, gold) for name in systems]
        zero_shot = f"{target.f1s(model).mean():.1f}"
        for number, (gains, passages, minutes) in enumerate(outcomes, start=1):
            lead = with_interval(gains - outcomes[0].gains, passages) if number > 1 else ""
            gain = with_interval(gains, passages)
            rows.append((lang, number, zero_shot, gain, lead, f"{minutes:.1f}"))
        means += [(outcome.gains.mean(), outcome.minutes) for outcome in outcomes]
    means /= len(langs.split(","))
    for number, (mean, minutes) in enumerate(means.tolist(), start=1):
        print(f"System {number}: {systems[number - 1]}")
        lead = f"{mean - means[0, 0]:+.1f}" if number > 1 else ""
        rows.append(("Mean", number, "", f"{mean:+.1f}", lead, f"{minutes:.1f}"))
    print_table(("", "System", "Zero-shot F1", "Gain", "Over system 1", "Minutes"), rows)


if __name__ == "__main__":
    typer.run(transfer)
