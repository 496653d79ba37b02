"""Run `spacy xmrc` commands for an experiment, and skip those that an earlier run finished."""

import json
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from spacy_xmrc.data.dataset import read_dataset
from spacy_xmrc.data.formats.writers import write_passages
from spacy_xmrc.records import Passage
from spacy_xmrc.storage.fingerprint import compute_job_fingerprint

Model = str | Path
Data = Sequence[Passage]


class ExperimentRunner:
    """A model counts by its name, so use a new folder once one has changed."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.seconds = 0.0  # of the latest command, whenever it ran

    def file(self, passages: Data) -> Path:
        path = self.directory / "data" / f"{compute_job_fingerprint(passages)[:12]}.json"
        write_passages(passages, path)
        return path

    def run(self, *arguments: object) -> None:
        words = list(map(str, arguments))
        record = self.directory / "done" / compute_job_fingerprint(*words)[:12]
        if not record.is_file():
            print("spacy xmrc", *words, flush=True)
            started = time.perf_counter()
            subprocess.run([sys.executable, "-m", "spacy", "xmrc", *words], check=True)
            record.parent.mkdir(parents=True, exist_ok=True)
            record.write_text(str(time.perf_counter() - started))
        self.seconds = float(record.read_text())

    def _metrics(self, name: str, *arguments: object) -> dict[str, Any]:
        path = self.directory / f"{name}.metrics.json"
        self.run(*arguments, "--output", path)
        return json.loads(path.read_bytes())

    def evaluate(self, name: str, model: Model, gold: Data, *options: object) -> dict[str, Any]:
        return self._metrics(name, "evaluate", model, self.file(gold), *options)

    def score(self, name: str, gold: Data, predictions: Path, *options: object) -> dict[str, Any]:
        return self._metrics(name, "score", self.file(gold), predictions, *options)

    def predict(self, name: str, model: Model, data: Data, *options: object) -> Path:
        out = self.directory / f"{name}.predictions.json"
        self.run("predict", model, self.file(data), out, *options)
        return out

    def perturb(self, name: str, data: Data, *options: object) -> list[Passage]:
        out = self.directory / f"{name}.json"
        self.run("perturb", self.file(data), out, *options)
        return read_dataset(out).passages

    def calibrate(self, name: str, model: Model, dev: Data, *options: object) -> Path:
        self.run("calibrate", model, self.file(dev), self.directory / name, *options)
        return self.directory / name

    def train(self, name: str, model: Model, data: Data, *options: object) -> Path:
        self.run(
            "train", self.directory / name, "--from", model, "--train", self.file(data), *options
        )
        return self.directory / name / "model-best"

    def selftrain(self, name: str, model: Model, pool: Data, *options: object) -> Path:
        out = self.directory / name
        self.run("selftrain", out, "--from", model, "--target", self.file(pool), *options)
        return out / "model-best"
