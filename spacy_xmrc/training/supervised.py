"""Train a reader on labelled questions."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from spacy.language import Language

from ..console import msg
from ..distributed.process_group import broadcast_from_main_process, run_on_main_process
from ..distributed.run_lock import acquire_run_lock
from ..errors import InputError
from ..evaluation.metrics import Benchmark
from ..pipeline.api import get_answerer
from ..pipeline.model_card import record_training
from ..records import Passage
from ..storage.atomic import replace_directory, write_json
from ..storage.fingerprint import compute_job_fingerprint
from ..storage.guard import OutputGuard
from ..storage.manifest import is_intact, remove_listed_files
from .abstention_drift import DriftCorrector
from .holdout import remove_dev_passages
from .loop import Trainer
from .output_layout import BEST_MODEL_DIRECTORY, list_round_directories
from .recipe import Recipe
from .scoring import calibrate_and_score
from .snapshot import SNAPSHOT_FILE

CANDIDATE_DIRECTORY = "unfinished-model-best"
_METRICS_FILE = "metrics.json"


@broadcast_from_main_process
def check_output_directory(out: Path, guard: OutputGuard) -> None:
    for name in (BEST_MODEL_DIRECTORY, CANDIDATE_DIRECTORY):
        guard.check_no_input_in(out / name)
    guard.check_directory(out / BEST_MODEL_DIRECTORY)
    if list_round_directories(out):
        raise InputError(f"{out} holds a selftrain run. Choose another output directory.")


def train_reader(
    nlp: Language,
    passages: Sequence[Passage],
    recipe: Recipe,
    out: Path,
    dev: Benchmark | None,
    source: Sequence[Passage] = (),
    *,
    guard: OutputGuard,
    drift: DriftCorrector | None = None,
) -> None:
    """Write `out/model-best` once training has finished.

    It is the last epoch or, with `dev`, the best of the epochs and the starting model, calibrated.
    """
    check_output_directory(out, guard)
    reader = get_answerer(nlp).reader
    reader.require_torch()
    passages = remove_dev_passages(passages, dev, "training")
    uses_source = source and recipe.loop.source != "ignored"
    source = remove_dev_passages(source, dev, "source") if uses_source else ()
    with acquire_run_lock(out, BEST_MODEL_DIRECTORY, CANDIDATE_DIRECTORY, SNAPSHOT_FILE):
        selection, key = None, ""
        if dev is not None:
            scoring = (dev.signature, dev.passages)
            key = compute_job_fingerprint(
                reader.compute_fingerprint(), recipe.key, passages, source, *scoring
            )
            selection = _ModelSelection(out / CANDIDATE_DIRECTORY, dev, key)
            selection.score_start(nlp)
        # Before `Trainer`, which may restore a snapshot.
        drift = drift or DriftCorrector(get_answerer(nlp), passages)
        trainer = Trainer(get_answerer(nlp), passages, recipe, out, source=source, job_key=key)
        record_training(nlp, source, passages)
        if selection is None:
            trainer.run()
            drift.correct()
        else:
            for epoch in trainer.run_epochs():
                drift.correct()
                selection.score_epoch(nlp, epoch)
        _publish_model(nlp, selection, out, guard)


@run_on_main_process
def _publish_model(
    nlp: Language, selection: "_ModelSelection | None", out: Path, guard: OutputGuard
) -> None:
    with guard.write_directory(out / BEST_MODEL_DIRECTORY) as staged:
        if selection is None:
            nlp.to_disk(staged)
        else:
            selection.copy_best(staged)
    (out / SNAPSHOT_FILE).unlink(missing_ok=True)
    if (out / CANDIDATE_DIRECTORY).is_dir():
        remove_listed_files(out / CANDIDATE_DIRECTORY)


class _ModelSelection:
    """Keeps the best candidate so far in `directory`, where a rerun with the same `key` finds it.

    The starting model is epoch 0.
    """

    def __init__(self, directory: Path, dev: Benchmark, key: str) -> None:
        self._directory, self._dev, self._key = directory, dev, key
        self._best = self._read_stored_metrics()

    @broadcast_from_main_process
    def _read_stored_metrics(self) -> dict[str, Any] | None:
        if not is_intact(self._directory):
            return None
        stored = json.loads((self._directory / _METRICS_FILE).read_bytes())
        return stored if stored["fingerprint"] == self._key else None

    def score_start(self, nlp: Language) -> None:
        reader = get_answerer(nlp).reader
        if self._best is None and reader.metadata.trained:
            uncalibrated = reader.metadata
            self.score_epoch(nlp, 0)
            reader.metadata = uncalibrated  # so that a resumed run trains from the same state

    def score_epoch(self, nlp: Language, epoch: int) -> None:
        metrics = calibrate_and_score(nlp, self._dev).metrics
        name = f"Epoch {epoch}" if epoch else "Starting model"
        msg.text(f"{name}: dev EM {metrics['em']:.2f}, F1 {metrics['f1']:.2f}")
        best = self._best
        # An epoch has to beat the earlier epochs, but only to equal the starting model.
        if best is None or (metrics["f1"], epoch > 0) > (best["f1"], best["epoch"] > 0):
            self._best = metrics | {"epoch": epoch, "fingerprint": self._key}
            self._save_candidate(nlp)

    @run_on_main_process
    def _save_candidate(self, nlp: Language) -> None:
        with replace_directory(self._directory) as staged:
            nlp.to_disk(staged)
            write_json(staged / _METRICS_FILE, self._best)

    def copy_best(self, destination: Path) -> None:
        if self._best is not None and not self._best["epoch"]:
            msg.warn("Every epoch scored below the starting model, so model-best is that model")
        shutil.copytree(self._directory, destination, dirs_exist_ok=True)
