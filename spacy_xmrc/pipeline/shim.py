"""The thinc shim that loads, steps and serializes a reader."""

import tempfile
import threading
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from io import BytesIO
from multiprocessing.context import get_spawning_popen
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from spacy.util import registry
from thinc.api import Optimizer, Shim, get_torch_default_device

from ..reader.settings import Precision, Tuning, Windowing
from ..records import Passage
from .discovery import load_named_checkpoint
from .shared_weights import share_reader
from .weight_averages import swap_weights, update_averages

if TYPE_CHECKING:
    from ..reader.checkpoints.checkpoint import Checkpoint
    from ..reader.model import Reader
    from ..reader.optimization.step import GradientAccumulator


def get_translation_plugin() -> Any:
    """Only a pipeline with translation settings may call this."""
    return registry.get("misc", "spacy-xmrc.TranslationPlugin.v1")()


class ReaderShim(Shim):
    """Loads the reader on first use, and saves it as plain files.

    The reader's modules are imported late for the same reason: spaCy imports this one on
    every start, and transformers' models take seconds to import.
    """

    def __init__(
        self,
        name: str,
        windowing: Windowing,
        tuning: Tuning,
        precision: Precision,
        translation: Mapping[str, Any],
    ):
        super().__init__(model=None)
        self.name = name
        self.windowing = windowing
        self.tuning = tuning
        self.precision = precision
        self.translation = translation
        self.pipeline_lang: str | None = None
        self.device = get_torch_default_device()
        self._lock = threading.Lock()
        self._reader: Reader | None = None
        self._accumulator: GradientAccumulator | None = None
        self._restored = False

    @property
    def reader(self) -> "Reader":
        with self._lock:
            if self._reader is None:
                return self.set_checkpoint(load_named_checkpoint(self.name))
            return self._reader

    @property
    def accumulator(self) -> "GradientAccumulator":
        from ..reader.optimization.step import GradientAccumulator

        if self._accumulator is None:
            self._accumulator = GradientAccumulator(self.reader, self.tuning)
        return self._accumulator

    @property
    def has_own_weights(self) -> bool:
        """Whether the weights were restored or trained, so that `name` could not replace them."""
        return self._restored or self._accumulator is not None

    def set_checkpoint(self, checkpoint: "Checkpoint") -> "Reader":
        from ..reader.model import Reader

        if self.tuning.answerability_head is False:
            checkpoint = checkpoint.remove_head()
        options: dict[str, Any] = {
            "windowing": self.windowing,
            "device": self.device,
            "precision": self.precision,
        }
        if self.translation or checkpoint.metadata.translation:
            reader = get_translation_plugin().build_reader(
                checkpoint,
                self.translation,
                load=lambda name: load_named_checkpoint(name or self.name),
                prefers_saved=self._restored,
                pipeline_lang=self.pipeline_lang,
                **options,
            )
        else:
            reader = Reader(checkpoint, **options)
        self._reader, self._accumulator = reader, None
        return reader

    def copy_encoder(self, encoder: Any, tokenizer: Any) -> None:
        """Copy a transformers encoder that is already in memory, under a new span head."""
        from ..reader.checkpoints.checkpoint import load_checkpoint

        with _create_temporary_directory() as directory:
            encoder.save_pretrained(directory)
            tokenizer.save_pretrained(directory)
            self.set_checkpoint(load_checkpoint(directory))

    def __call__(self, inputs: Sequence[Passage], is_train: bool) -> tuple[Any, Callable]:
        if is_train:
            raise ValueError("The reader computes its own loss. Train it with nlp.update.")
        return list(self.reader.read(inputs)), lambda gradient: []

    def finish_update(self, optimizer: Optimizer) -> None:
        """Step torch's AdamW with thinc's settings; thinc's own step clips each tensor alone."""
        from ..reader.optimization.step import StepSettings

        if self._accumulator is not None:
            betas = (optimizer.b1, optimizer.b2)
            self._accumulator.step(
                StepSettings(
                    optimizer.learn_rate, betas, optimizer.eps, optimizer.L2, optimizer.grad_clip
                )
            )
            if optimizer.averages is not None:
                update_averages(self._accumulator.encoder, self.id, optimizer)

    @contextmanager
    def use_params(self, params: Mapping[tuple[int, str], Any]) -> Iterator[None]:
        if self._accumulator is None:
            yield
        else:
            with swap_weights(self._accumulator.encoder, self.id, params):
                yield

    def to_device(self, device_type: str, device_id: int) -> None:
        self.move_to(
            torch.device("cuda", device_id) if device_type == "gpu" else torch.device("cpu")
        )

    def move_to(self, device: torch.device) -> None:
        self.device = device
        if self._reader is not None:
            self._reader.move_to(device)

    def to_disk(self, path: str | Path) -> None:
        self.reader.save(Path(path))

    def from_disk(self, path: str | Path) -> "ReaderShim":
        from ..reader.checkpoints.checkpoint import load_saved_checkpoint

        self._restored = True
        self.set_checkpoint(load_saved_checkpoint(Path(path)))
        return self

    def to_bytes(self) -> bytes:
        buffer = BytesIO()
        with _create_temporary_directory() as directory, zipfile.ZipFile(buffer, "w") as archive:
            self.to_disk(directory)
            for path in sorted(filter(Path.is_file, Path(directory).rglob("*"))):
                name = path.relative_to(directory).as_posix()
                archive.writestr(zipfile.ZipInfo(name), path.read_bytes())
        return buffer.getvalue()

    def from_bytes(self, data: bytes) -> "ReaderShim":
        with _create_temporary_directory() as directory, zipfile.ZipFile(BytesIO(data)) as archive:
            archive.extractall(directory)
            return self.from_disk(directory)

    def __reduce__(self) -> tuple[Any, ...]:
        settings = (self.name, self.windowing, self.tuning, self.precision, self.translation)
        weights: Path | bytes | None
        if child := get_spawning_popen():  # as `nlp.pipe(n_process=2)` starts its workers
            weights = share_reader(self.reader, child)
        else:
            weights = None if self._reader is None else self.to_bytes()
        return ReaderShim, settings, (self.pipeline_lang, weights)

    def __setstate__(self, state: tuple[str | None, Path | bytes | None] | bytes) -> None:
        if isinstance(state, bytes):  # pickled by version 0.1
            state = (None, state)
        self.pipeline_lang, weights = state
        if isinstance(weights, Path):
            torch.set_num_threads(1)  # as in a forked child, so that workers do not compete
            self.from_disk(weights)
        elif weights is not None:
            self.from_bytes(weights)


def _create_temporary_directory() -> tempfile.TemporaryDirectory[str]:
    # Windows cannot delete a file while loaded weights are mapped from it.
    return tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
