"""The epoch loop: tokenise once, then step on batches of windows."""

import math
import random
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import torch
from thinc.api import fix_random_seed

from ..console import create_progress_bar, format_names, msg
from ..distributed import process_group
from ..errors import InputError
from ..pipeline.component import QuestionAnswerer
from ..reader.batching import collate_windows
from ..reader.windows import Window, append_paired_windows
from ..records import Passage
from ..storage.fingerprint import compute_job_fingerprint
from .recipe import Recipe
from .snapshot import restore_snapshot, save_snapshot

if TYPE_CHECKING:
    from ..reader.optimization.step import GradientAccumulator

# Estimates of the steps over which CUDA graphs, and then compiled layers, repay their start-up.
_STEPS_FOR_GRAPHS = 100
_STEPS_FOR_COMPILING = 3000
_MIN_BATCH_SIZE = 8


class _Epoch(NamedTuple):
    """phase: the steps of all epochs on the same data, over which the learning rate decays.

    rate_factor: multiplies the config's learning rate.
    """

    name: str
    windows: Sequence[Window]
    batch_size: int
    steps: range
    phase: range
    rate_factor: float


class Trainer:
    """Trains a reader in place, from the snapshot in `directory` if an equal run has left one.

    A step's windows and dropout depend only on the seed and the step's number, so a resumed run
    ends as an uninterrupted one would.
    gold: a few trusted answers, which get epochs of their own after the passages'.
    source: labelled questions in another language, which `xmrc.source` says how to use.
    is_round: the passages are pseudo-labels, whose batches and rate `[selftrain]` adjusts.
    job_key: anything else that must be unchanged for a snapshot to be resumed.
    """

    def __init__(
        self,
        answerer: QuestionAnswerer,
        passages: Sequence[Passage],
        recipe: Recipe,
        directory: Path,
        gold: Sequence[Passage] = (),
        source: Sequence[Passage] = (),
        is_round: bool = False,
        job_key: str = "",
    ) -> None:
        self._answerer, self._recipe, self._directory = answerer, recipe, directory
        reader = answerer.reader
        data = (passages, gold, source)
        self.fingerprint = compute_job_fingerprint(
            reader.compute_fingerprint(), recipe.key, job_key, *data
        )
        process_group.require_same_fingerprint(self.fingerprint)
        fix_random_seed(recipe.seed)
        self._accumulator = answerer.accumulator
        self._epochs: list[_Epoch] = []
        self._step_count = 0
        sizes = recipe.training["max_epochs"], recipe.loop.batch_size
        if source and recipe.loop.source == "first":
            self._plan_epochs("Source epoch", source, *sizes)
        if passages:
            mixed_in = source if recipe.loop.source == "mixed" else ()
            self._plan_epochs("Epoch", [*mixed_in, *passages], *sizes, is_round=is_round)
        if gold:
            settings = recipe.selftrain
            self._plan_epochs("Gold epoch", gold, settings.gold_epochs, settings.gold_batch_size)
        self._optimizer = recipe.create_optimizer()
        self._peak_rate = self._optimizer.learn_rate
        self._dropouts = recipe.create_dropout_schedule()
        self.first_step = self._resume_from_snapshot()
        self._accelerate()

    def _plan_epochs(
        self,
        name: str,
        passages: Sequence[Passage],
        epoch_count: int,
        batch_size: int,
        *,
        is_round: bool = False,
    ) -> None:
        windows, settings = (
            _build_training_windows(self._accumulator, passages),
            self._recipe.selftrain,
        )
        rate_factor = settings.pace if is_round else 1.0
        if is_round:  # a small pool would otherwise give too few steps
            batch_size = min(batch_size, max(_MIN_BATCH_SIZE, len(windows) // settings.least_steps))
        per_epoch = math.ceil(len(windows) / batch_size)
        step_count = per_epoch * epoch_count
        step_count = min(step_count, self._recipe.training["max_steps"] or step_count)
        phase = range(self._step_count, self._step_count + step_count)
        for number, start in enumerate(range(0, step_count, per_epoch), start=1):
            steps = phase[start : start + per_epoch]
            self._epochs.append(
                _Epoch(f"{name} {number}", windows, batch_size, steps, phase, rate_factor)
            )
        self._step_count += step_count

    def _resume_from_snapshot(self) -> int:
        state = self._accumulator.get_state()
        step = restore_snapshot(self._directory, self.fingerprint, state)
        if step:
            msg.info(f"Resuming after step {step} of {self._step_count}")
        process_group.broadcast_tensors(state.values())  # a new head or adapter too
        for _ in range(step):
            self._optimizer.step_schedules()
            next(self._dropouts)
        return step

    def _accelerate(self) -> None:
        mode, remaining_steps = self._recipe.loop.accelerate, self._step_count - self.first_step
        if mode == "auto" and self._accumulator.encoder.device.type == "cuda":
            if remaining_steps >= _STEPS_FOR_GRAPHS:
                self._accumulator.accelerate(compiled=remaining_steps >= _STEPS_FOR_COMPILING)
        elif mode in ("graphs", "compiled"):
            self._accumulator.accelerate(compiled=mode == "compiled")

    def run(self) -> None:
        for _ in self.run_epochs():
            pass

    def run_epochs(self) -> Iterator[int]:
        """Yields each epoch's number as it ends."""
        self._saved_at = time.monotonic()
        for number, epoch in enumerate(self._epochs, start=1):
            if epoch.steps.stop > self.first_step:
                self._run_epoch(number, epoch)
                yield number

    def _run_epoch(self, number: int, epoch: _Epoch) -> None:
        windows, size = list(epoch.windows), epoch.batch_size
        random.Random(f"{self._recipe.seed} {number}").shuffle(windows)
        steps = range(max(self.first_step, epoch.steps.start), epoch.steps.stop)
        starts = (epoch.steps.index(step) * size for step in steps)
        batches = [windows[start : start + size] for start in starts]
        window_count = sum(map(len, batches))
        loss = torch.zeros((), device=self._accumulator.encoder.device)
        started = time.perf_counter()
        with create_progress_bar(epoch.name, total=window_count, unit="windows") as bar:
            for step, batch in zip(steps, batches, strict=True):
                self._save_if_due(step)
                loss += self._run_step(step, batch, epoch)
                bar.update(len(batch))
        # The epoch's only synchronization with a GPU.
        mean_loss = sum(process_group.gather_values(float(loss))) / window_count
        # A step's loss is computed before its update, so the last update needs its own check.
        if not (math.isfinite(mean_loss) and self._has_finite_outputs(batches[-1][0])):
            raise InputError("Training diverged. Lower training.optimizer.learn_rate.")
        speed = window_count / (time.perf_counter() - started)
        msg.text(
            f"{epoch.name}: loss {mean_loss:.3f}, {window_count} windows, {speed:.1f} a second"
        )

    @torch.inference_mode()
    def _has_finite_outputs(self, window: Window) -> bool:
        encoder = self._accumulator.encoder
        batch = collate_windows(
            append_paired_windows([window]), self._accumulator.reader.tokenizer, encoder.device
        )
        trained = (weight for weight in encoder.network.parameters() if weight.requires_grad)
        logits = encoder.compute_logits(batch)[0, :, : window.token_count]
        return all(values.isfinite().all() for values in (logits, *trained))

    def _run_step(self, step: int, batch: list[Window], epoch: _Epoch) -> torch.Tensor:
        optimizer, rank, phase = self._optimizer, process_group.get_rank(), epoch.phase
        if "learn_rate" not in optimizer.schedules:
            rate_factor = compute_learn_rate_factor(
                phase.index(step), len(phase), self._recipe.loop.warmup
            )
            optimizer.learn_rate = self._peak_rate * rate_factor
        torch.manual_seed(random.Random(f"{self._recipe.seed} {step} {rank}").getrandbits(62))
        # Sharded by length, so that the processes finish together.
        by_length = sorted(batch, key=lambda window: window.token_count)
        local_batch = by_length[rank :: process_group.get_world_size()]
        loss = self._accumulator.accumulate(local_batch, dropout=next(self._dropouts))
        self._accumulator.reduce_gradients(process_group.all_reduce_sum, window_count=len(batch))
        rate = optimizer.learn_rate
        optimizer.learn_rate = rate * epoch.rate_factor
        self._answerer.finish_update(optimizer)
        optimizer.learn_rate = rate  # a schedule that has run out keeps its last value
        optimizer.step_schedules()
        return loss

    def _save_if_due(self, step: int) -> None:
        is_due = time.monotonic() - self._saved_at >= self._recipe.loop.save_seconds
        if is_due and step > self.first_step:
            save_snapshot(self._directory, self.fingerprint, step, self._accumulator.get_state())
            self._saved_at = time.monotonic()


def compute_learn_rate_factor(step: int, step_count: int, warmup: float) -> float:
    """Rises linearly over `warmup` steps, or that fraction of them, then falls towards 0."""
    warmup_steps = int(warmup if warmup >= 1 else warmup * step_count)
    if step < warmup_steps:
        return (step + 1) / warmup_steps
    return (step_count - step) / (step_count - warmup_steps)


def _build_training_windows(
    accumulator: "GradientAccumulator", passages: Sequence[Passage]
) -> list[Window]:
    could_abstain = accumulator.reader.metadata.abstention.may_abstain
    windows: list[Window] = []
    skipped_ids = []
    for item, labelled in accumulator.label_passages(passages):
        windows += labelled
        if not labelled:
            skipped_ids.append(str(item.question.id))
    cause = "its text is blank, or its answer fits in no window or translation"
    if not windows:
        raise InputError(f"No question can be trained on: for each, {cause}.")
    if skipped_ids:
        names = format_names(skipped_ids)
        msg.warn(f"Left out {len(skipped_ids)} questions ({names}): for each, {cause}.")
    if accumulator.reader.metadata.abstention.may_abstain and not could_abstain:
        msg.info("The data has unanswerable questions, so this reader will abstain")
    return windows
