"""Read the data of a self-training run, where each language may have its own files."""

import re
from collections.abc import Sequence
from pathlib import Path

from ..data.parsing.language_assignment import assign_languages
from ..data.parsing.question_ids import merge_files_with_unique_ids
from ..data.parsing.validation_report import ValidationReport
from ..errors import InputError
from ..evaluation.metrics import Benchmark
from ..records import Passage, iter_items
from ..selftraining.run_data import RunData
from ..text.languages import UNKNOWN_LANGUAGE, detect_passage_languages
from .inputs import read_questions, read_training_set

_LANGUAGE_AND_FILE = re.compile(r"([a-z]{2,3}(?:[-_]\w+)?)=(.+)", flags=re.IGNORECASE)


def read_run_data(
    targets: Sequence[str],
    source: Path | None,
    devs: Sequence[str] | None,
    *,
    scheme: str | None,
    lang: str | None,
    encoding: str | None,
) -> RunData:
    if not (pool := _read_files(targets, lang, encoding)):
        raise InputError("The name of the --target file is empty.")
    labelled = read_training_set(source, encoding=encoding) if source else []
    dev = None
    if passages := _read_files(devs, lang, encoding):
        try:
            dev = Benchmark(passages, scheme=scheme)
        except InputError as error:
            raise InputError(f"{', '.join(devs or ())}: {error}") from error
    return RunData(pool, labelled, dev=dev)


def read_gold(
    files: Sequence[str] | None, *, lang: str | None, encoding: str | None
) -> list[Passage]:
    passages = _read_files(files, lang, encoding)
    items = list(iter_items(passages))
    if any(item.is_predicted for item in items):
        raise InputError("The --gold answers are a reader's. Have them checked, or use --labels.")
    if passages and not any(item.is_trainable for item in items):
        raise InputError("No --gold question has an answer yet. Fill some in, and save the file.")
    return passages


def _read_files(
    values: Sequence[str] | None, lang: str | None, encoding: str | None
) -> list[Passage]:
    """An empty value counts as not given, so that a project variable can be left blank."""
    languages_and_paths = [_parse_language_and_path(value, lang) for value in values or () if value]
    files = [
        read_questions(path, lang=file_lang, encoding=encoding)
        for file_lang, path in languages_and_paths
    ]
    if len(files) == 1:
        return files[0]
    # Mixed, Chinese and Japanese passages could no longer be told apart.
    stated = [
        _assign_detected_languages(f, path)
        for f, (_, path) in zip(files, languages_and_paths, strict=True)
    ]
    return merge_files_with_unique_ids(stated, ValidationReport())


def _parse_language_and_path(value: str, lang: str | None) -> tuple[str | None, Path]:
    match = None if Path(value).exists() else _LANGUAGE_AND_FILE.fullmatch(value)
    return (match[1], Path(match[2])) if match else (lang, Path(value))


def _assign_detected_languages(passages: Sequence[Passage], path: Path) -> list[Passage]:
    return [
        passage
        if passage.lang or detected_lang == UNKNOWN_LANGUAGE
        else assign_languages([passage], path, lang=detected_lang, question_lang=None)[0]
        for passage, detected_lang in zip(passages, detect_passage_languages(passages), strict=True)
    ]


def list_paths(*options: Sequence[str] | None) -> list[Path]:
    """The files of these `[LANG=]FILE` options."""
    values = (value for option in options for value in option or () if value)
    return [_parse_language_and_path(value, None)[1] for value in values]
