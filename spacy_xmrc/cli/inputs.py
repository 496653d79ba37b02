"""Load and check what a command was given, before its long work starts."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from spacy.language import Language

from ..data.dataset import Dataset, read_dataset
from ..data.files import add_path_to_errors
from ..data.pool import Pool, open_pool
from ..distributed import process_group
from ..errors import InputError
from ..evaluation.metrics import Benchmark
from ..pipeline.api import get_answerer, load
from ..pipeline.discovery import FACTORY_NAME
from ..reader.runtimes.hardware import get_gpu_id
from ..records import Passage, iter_items
from .printing import print_validation_report

_COMPONENT_PREFIX = f"components.{FACTORY_NAME}."


def read_data(path: Path, **options: str | None) -> Dataset:
    """Read a file that must hold questions. The options are `read_dataset`'s."""
    dataset = read_dataset(path, **options)
    _require_questions(path, dataset.passages)
    return dataset


@contextmanager
def read_pool(path: Path, **options: str | None) -> Iterator[Pool]:
    with open_pool(path, **options) as pool:
        _require_questions(path, pool)
        print_validation_report(path, pool.validation_report)
        yield pool


def _require_questions(path: Path, passages: Iterable[Passage]) -> None:
    if not any(iter_items(passages)):
        raise InputError(f"{path} holds no questions.")


def read_questions(path: Path, **options: str | None) -> list[Passage]:
    passages, validation_report = read_data(path, **options)
    print_validation_report(path, validation_report)
    return passages


def read_training_set(path: Path, **options: str | None) -> list[Passage]:
    passages = read_questions(path, **options)
    if not any(item.is_trainable for item in iter_items(passages)):
        raise InputError(f"{path} holds no labelled question, so there is nothing to train on.")
    return passages


def read_benchmark(path: Path, *, scheme: str | None, **options: str | None) -> Benchmark:
    passages = read_questions(path, **options)
    with add_path_to_errors(path):
        return Benchmark(passages, scheme=scheme)


def read_dev_set(path: Path | None, **options: str | None) -> Benchmark | None:
    return read_benchmark(path, **options) if path else None


def load_inference_pipeline(
    model: str,
    device: torch.device,
    *,
    overrides: Mapping[str, Any] | None = None,
    always_answer: bool = False,
    raw: bool = False,
) -> Language:
    overrides = overrides or {}
    for name in overrides:
        if not name.startswith(_COMPONENT_PREFIX):
            raise InputError(f"--{name} has no effect here. Overrides start --{_COMPONENT_PREFIX}")
        if name.startswith((f"{_COMPONENT_PREFIX}scorer", f"{_COMPONENT_PREFIX}questions")):
            raise InputError(f"--{name} has no effect here. Add --help to see the options.")
    config = {name.removeprefix(_COMPONENT_PREFIX): value for name, value in overrides.items()}
    if always_answer:
        config["always_answer"] = True
    nlp = load(model, gpu_id=get_gpu_id(device), config=config)
    reader = get_answerer(nlp).reader
    reader.require_trained()
    if raw:
        from ..translation.readers import BackTranslationReader

        if not isinstance(reader, BackTranslationReader):
            raise InputError("--raw is for back-translation. Give --translator too.")
        reader.is_raw = True
    print_pipeline_device(nlp)
    return nlp


def print_pipeline_device(nlp: Language) -> None:
    process_group.print_device(get_answerer(nlp).reader.encoder.describe_runtime())
