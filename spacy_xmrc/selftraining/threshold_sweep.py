"""Self-train once for each confidence threshold, from the same first reader."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import torch

from ..console import msg
from ..distributed import process_group
from ..errors import InputError
from ..storage.atomic import write_json
from ..storage.guard import OutputGuard
from ..training.output_layout import BEST_MODEL_DIRECTORY
from ..training.recipe import Recipe
from .round_result import RoundResult, serialize_round
from .rounds import SelfTrainer
from .run_data import RunData
from .run_directory import SWEEP_FILE, remove_report

_THRESHOLD_SETTING = "selftrain.select.threshold"
_START_DIRECTORY = "start"


def get_threshold_directory(out: Path, threshold: float) -> Path:
    return out / f"threshold-{threshold:g}"


class ThresholdSweep:
    """The constructor checks every recipe; `run` does the long work.

    has_source: the runs start from one reader, which is first trained on `RunData.source`.
    """

    def __init__(
        self,
        out: Path,
        thresholds: Iterable[float],
        config: str | Path | None,
        overrides: Mapping[str, Any],
        *,
        model: str | None = None,
        has_source: bool = False,
    ) -> None:
        self._out, self._has_source = out, has_source
        self.start_recipe = Recipe.load(config, {**overrides, "selftrain.rounds": 0}, model=model)
        if "threshold" not in self.start_recipe.config.get("selftrain", {}).get("select", {}):
            raise InputError(f"The config {config} selects its labels with no threshold.")
        start = str(out / _START_DIRECTORY / BEST_MODEL_DIRECTORY) if has_source else model
        self._recipes = {
            value: Recipe.load(config, {**overrides, _THRESHOLD_SETTING: value}, model=start)
            for value in thresholds
        }

    def run(
        self, data: RunData, device: torch.device, guard: OutputGuard
    ) -> dict[float, list[RoundResult]]:
        """Return each threshold's rounds, which are also written to `sweep.json`."""
        if data.dev is None:
            raise InputError("A sweep compares dev scores, so the --dev file must be named.")
        self._check_outputs(guard)
        if self._has_source:
            SelfTrainer(self._out / _START_DIRECTORY, data, self.start_recipe, device, guard).run()
        data = data._replace(trains_source=False)
        results = {}
        for threshold, recipe in self._recipes.items():
            msg.divider(f"Threshold {threshold:g}")
            directory = get_threshold_directory(self._out, threshold)
            trainer = SelfTrainer(directory, data, recipe, device, guard)
            process_group.print_device(trainer.device_name)
            results[threshold], _ = trainer.run(prune=True)
        self._write_results(results, guard)
        return results

    @process_group.broadcast_from_main_process
    def _check_outputs(self, guard: OutputGuard) -> None:
        """All the runs are checked before the first one starts."""
        guard.check_files(self._out / SWEEP_FILE)
        runs = [get_threshold_directory(self._out, threshold) for threshold in self._recipes]
        for run in (self._out / _START_DIRECTORY, *runs):
            guard.check_no_input_in(run)
            guard.check_directory(run / BEST_MODEL_DIRECTORY)

    @process_group.run_on_main_process
    def _write_results(
        self, results: Mapping[float, list[RoundResult]], guard: OutputGuard
    ) -> None:
        with guard.write_file(self._out / SWEEP_FILE) as staged:
            stored = {f"{t:g}": list(map(serialize_round, rounds)) for t, rounds in results.items()}
            write_json(staged, stored)
            remove_report(self._out / SWEEP_FILE)


def get_last_scored_round(rounds: list[RoundResult]) -> tuple[RoundResult, float]:
    """The last round that was scored, which is what the paper reports, and its gain in F1."""
    last = [result for result in rounds if result.f1 is not None][-1]
    return last, (last.f1 or 0.0) - (rounds[0].f1 or 0.0)
