"""Load a finished run from its directory."""

import json
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from ..data.files import add_path_to_errors
from ..errors import InputError
from ..evaluation.metric_types import Metrics
from ..evaluation.metrics import Benchmark
from ..evaluation.scores import QuestionScore
from ..records import Passage, filter_questions
from ..selftraining import run_directory as files
from ..selftraining.round_result import START_ROUND, RoundResult, deserialize_round, get_round_name
from ..selftraining.threshold_sweep import get_last_scored_round, get_threshold_directory


class ScoredRound(NamedTuple):
    """A round's files on the dev set, and each question's score."""

    metrics: Metrics
    predictions: dict[str, str]
    best_spans: dict[str, list]
    scores: list[QuestionScore]


def _read_json(path: Path) -> Any:
    with add_path_to_errors(path):
        try:
            return json.loads(path.read_bytes())
        except ValueError as error:
            raise InputError("it is damaged. Run selftrain again to rewrite it.") from error


class FinishedRun:
    """Of a sweep, the run whose threshold did best."""

    def __init__(self, directory: Path) -> None:
        self.sweep: dict[float, list[RoundResult]] = {}
        self.threshold = None
        if files.find_reported_file(directory).name == files.SWEEP_FILE:
            stored = _read_json(directory / files.SWEEP_FILE)
            self.sweep = {
                float(t): [*map(deserialize_round, rounds)] for t, rounds in stored.items()
            }
            self.threshold = max(self.sweep, key=lambda t: get_last_scored_round(self.sweep[t])[1])
            directory = get_threshold_directory(directory, self.threshold)
        if not (directory / files.SUMMARY_FILE).is_file():
            has_started = files.get_round_directory(directory, 0).is_dir()
            raise InputError(
                f"The run in {directory} has not finished. Run its command again to resume it."
                if has_started
                else f"{directory} is not a run. "
                "Give the OUT directory of spacy xmrc selftrain or sweep."
            )
        summary = _read_json(directory / files.SUMMARY_FILE)
        files.check_format(summary, directory)
        self._directory = directory
        self.about: Mapping[str, Any] = summary["about"]
        self.rounds = [deserialize_round(result) for result in summary["rounds"]]
        self.start = deserialize_round(summary["start"]) if "start" in summary else None
        self.best: int = summary["best"]

    def get_round_name(self, number: int) -> str:
        return get_round_name(number, has_gold=bool(self.about["gold_questions"]))

    def _get_path(self, number: int, name: str) -> Path:
        return files.get_round_directory(self._directory, number) / name

    @cached_property
    def dev(self) -> Benchmark | None:
        if self.rounds[0].f1 is None:
            return None
        passages = files.read_saved_passages(self._get_path(0, files.DEV_FILE))
        return Benchmark(passages, scheme=self.about["scheme"])

    @cached_property
    def scored(self) -> dict[int, ScoredRound]:
        rounds = {}
        for number in (r.number for r in (self.start, *self.rounds) if r and r.f1 is not None):
            assert self.dev is not None
            names = (files.METRICS_FILE, files.PREDICTIONS_FILE, files.BEST_SPANS_FILE)
            metrics, texts, best_spans = (
                _read_json(self._get_path(number, name)) for name in names
            )
            scores = self.dev.score_questions(map(texts.get, self.dev.question_ids))
            rounds[number] = ScoredRound(metrics, texts, best_spans, scores)
        return rounds

    @property
    def final(self) -> int:
        """The round to compare with the first: the best or, if no round beat that, the last."""
        return max(self.scored, default=0) if self.best in (START_ROUND, 0) else self.best

    @cached_property
    def labels(self) -> dict[int, list[Passage]]:
        """Each round's pool, without unanswerable variants."""
        paths = {r.number: self._get_path(r.number, files.LABELS_FILE) for r in self.rounds[1:]}
        return {
            number: filter_questions(files.read_saved_passages(path), lambda item: not item.twin_of)
            for number, path in paths.items()
        }
