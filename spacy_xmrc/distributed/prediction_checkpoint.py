"""The predictions of an unfinished labelling, kept so that a rerun resumes."""

import glob
import json
from collections.abc import Iterator
from pathlib import Path

from ..reader.decoding import RawPrediction
from ..records import Answer
from .process_group import run_on_main_process

_KEY_LENGTH = 16

# For some consecutive passages, each one's predictions.
PredictionChunk = list[list[RawPrediction]]


def _build_path(stem: Path, key: str) -> Path:
    return stem.with_name(f"{stem.name}.{key}.unfinished")


class PredictionCheckpoint:
    """A line of JSON per chunk, which starts with the number of passages before it."""

    def __init__(self, stem: Path, fingerprint: str) -> None:
        self._path = _build_path(stem, fingerprint[:_KEY_LENGTH])

    def read_chunks(self) -> Iterator[PredictionChunk]:
        if not self._path.is_file():
            return
        done_count = 0
        with self._path.open("rb") as file:
            for line in file:
                try:
                    start, chunk = json.loads(line)
                except ValueError:  # truncated by a kill or a full disk
                    continue
                if start == done_count:  # else two runs wrote at once
                    done_count += len(chunk)
                    yield [
                        [_deserialize_prediction(*fields) for fields in predictions]
                        for predictions in chunk
                    ]

    @run_on_main_process
    def append_chunk(self, start: int, chunk: PredictionChunk) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._path.open("ab") as file:
            file.write(f"\n{json.dumps([start, chunk])}".encode())


def _deserialize_prediction(answers: list[list], *probabilities: float) -> RawPrediction:
    return RawPrediction(tuple(Answer(*answer) for answer in answers), *probabilities)


@run_on_main_process
def remove_prediction_checkpoints(stem: Path) -> None:
    """Those of earlier inputs too."""
    pattern = _build_path(Path(glob.escape(stem.name)), "[0-9a-f]" * _KEY_LENGTH)
    for path in stem.parent.glob(pattern.name):
        path.unlink(missing_ok=True)
