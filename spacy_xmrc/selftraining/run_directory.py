"""The files of a self-training run."""

import json
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language

from ..data.files import add_path_to_errors
from ..data.formats.docbin import read_docbin, write_docbin
from ..distributed.prediction_checkpoint import remove_prediction_checkpoints
from ..distributed.process_group import broadcast_from_main_process, run_on_main_process
from ..distributed.run_lock import acquire_run_lock
from ..errors import InputError, summarize_error
from ..records import Passage
from ..storage.atomic import remove_temporary_files, replace_directory, write_json
from ..storage.guard import OutputGuard
from ..storage.manifest import (
    MANIFEST_FILE,
    compute_checksum,
    find_modified_files,
    is_complete,
    is_intact,
    read_manifest,
    remove_listed_files,
)
from ..storage.provenance import get_recorded_commands
from ..training.output_layout import BEST_MODEL_DIRECTORY, ROUND_FILE, list_round_directories
from ..training.snapshot import SNAPSHOT_FILE
from .round_result import START_ROUND, RoundResult, deserialize_round, serialize_round

RUN_FORMAT = 1
PREDICTIONS_FILE, METRICS_FILE, PROBE_FILE = "predictions.json", "metrics.json", "probe.json"
LABELS_FILE, DEV_FILE, BEST_SPANS_FILE = "labels.spacy", "dev.spacy", "guesses.json"
SUMMARY_FILE, SWEEP_FILE = "rounds.json", "sweep.json"
REPORT_FILES = ("report.html", "report.json")
_FILES = (LABELS_FILE, DEV_FILE, BEST_SPANS_FILE, PREDICTIONS_FILE, METRICS_FILE, PROBE_FILE)
# A model counts as saved only while it has this file, which is the first to be deleted.
_MODEL_MARKER = "config.cfg"


def get_round_directory(run: Path, number: int) -> Path:
    return run / ("round-start" if number == START_ROUND else f"round-{number}")


def check_format(stored: Mapping[str, Any], run: Path) -> None:
    if stored.get("format", RUN_FORMAT) > RUN_FORMAT:
        raise InputError(f"{run} was written by a newer spacy-xmrc. Upgrade it.")


def read_saved_passages(path: Path) -> list[Passage]:
    with add_path_to_errors(path):
        return list(read_docbin(path))


def find_reported_file(run: Path) -> Path:
    """The summary that a report on `run` describes, which may not exist."""
    is_sweep = (run / SWEEP_FILE).is_file() and not (run / SUMMARY_FILE).is_file()
    return run / (SWEEP_FILE if is_sweep else SUMMARY_FILE)


def remove_report(summary: Path) -> None:
    """Delete the report on this summary, which is about to change."""
    if find_reported_file(summary.parent) == summary:
        for name in REPORT_FILES:
            OutputGuard("report").remove_file(summary.with_name(name))


class RunDirectory:
    """Each file or model appears whole or not at all, in a round directory that is stamped first.

    Only the main process accesses the files. Member 0 is the reader, and the others its partners.

    check_released: raises `InputError` unless a fingerprint of version 0.1.0 is this job's.
    """

    def __init__(
        self,
        path: Path,
        fingerprint: str,
        round_numbers: Sequence[int],
        guard: OutputGuard,
        check_released: Callable[[str], None],
    ) -> None:
        self.path = path
        self.checkpoint_stem = path / "labels"
        self._round_numbers, self._guard = round_numbers, guard
        self._verified_models: set[Path] = set()
        self._check_outputs()
        self._stamp = self._select_stamp(fingerprint, check_released)
        self._check_outdated_rounds()

    @broadcast_from_main_process
    def _check_outputs(self) -> None:
        self._guard.check_directory(self.path / BEST_MODEL_DIRECTORY)
        self._guard.check_no_input_in(self.path / SUMMARY_FILE)
        self._read_stamped(self.path / SUMMARY_FILE)
        existing = list_round_directories(self.path)
        for directory in [*existing, *map(self._get_round_path, self._round_numbers)]:
            self._guard.check_no_input_in(directory)
            if directory not in existing:
                self._guard.check_directory(directory)

    @broadcast_from_main_process
    def _select_stamp(
        self, fingerprint: str, check_released: Callable[[str], None]
    ) -> dict[str, Any]:
        """Finished rounds of another version are resumed or refused, and never replaced."""
        own_version = version("spacy-xmrc")
        paths = (directory / ROUND_FILE for directory in list_round_directories(self.path))
        stored = next((s for s in map(self._read_stamped, paths) if "round" in s), None)
        if stored and "version" not in stored:
            if stored.get("resumed_as") != fingerprint:
                check_released(stored["fingerprint"])
            released = {"format": RUN_FORMAT, "fingerprint": stored["fingerprint"]}
            return released | {"resumed_as": fingerprint}
        if stored and stored["version"] != own_version and stored["fingerprint"] != fingerprint:
            raise InputError(
                f"{self.path} holds finished rounds from spacy-xmrc {stored['version']}, whose "
                "model, data or settings differ from this command's. Choose a new output directory."
            )
        return {"format": RUN_FORMAT, "version": own_version, "fingerprint": fingerprint}

    @broadcast_from_main_process
    def _check_outdated_rounds(self) -> None:
        """This run deletes the rounds of other inputs or settings, unless they were modified."""
        for directory in list_round_directories(self.path):
            if self._read_current(directory / ROUND_FILE):
                continue
            if modified := _find_foreign_files(directory):
                raise InputError(
                    f"{modified[0]} is not as selftrain wrote it, so this run does not replace "
                    "it. Move or delete it, or choose another output."
                )

    def _get_round_path(self, number: int) -> Path:
        return get_round_directory(self.path, number)

    def _read_stamped(self, path: Path) -> dict[str, Any]:
        if not path.exists():
            return {}
        try:
            stored = json.loads(path.read_bytes())
        except ValueError:
            stored = None
        # A voided stamp holds only the format.
        if not isinstance(stored, dict) or not ("fingerprint" in stored or [*stored] == ["format"]):
            culprit = path if path.name == SUMMARY_FILE else path.parent
            raise InputError(
                f"{path} is damaged, or selftrain did not write it. Move or delete {culprit}."
            )
        check_format(stored, self.path)
        return stored

    def _read_current(self, path: Path) -> dict[str, Any]:
        """A stamped file's content, or nothing if other inputs or settings made it."""
        stored = self._read_stamped(path)
        return stored if stored.get("fingerprint") == self._stamp["fingerprint"] else {}

    @contextmanager
    def acquire_lock(self, member_count: int) -> Iterator[None]:
        names = [self._get_round_path(number).name for number in self._round_numbers]
        with acquire_run_lock(self.path, BEST_MODEL_DIRECTORY, SNAPSHOT_FILE, SUMMARY_FILE, *names):
            self._recover_rounds(member_count)
            yield

    @run_on_main_process
    def _recover_rounds(self, member_count: int) -> None:
        for directory in list_round_directories(self.path):
            models = map(_get_model_name, range(member_count))
            for name in (ROUND_FILE, MANIFEST_FILE, *_FILES, *models):
                remove_temporary_files(directory / name)
            # The stored config that identified a released run may now be replaced.
            stored = self._read_current(directory / ROUND_FILE)
            if stored and "resumed_as" in self._stamp.keys() - stored.keys():
                write_json(directory / ROUND_FILE, stored | self._stamp)

    @broadcast_from_main_process
    def read_result(self, number: int) -> RoundResult | None:
        """The round, if an earlier run finished it with the same inputs and settings."""
        path = self._get_round_path(number) / ROUND_FILE
        stored = self._read_current(path)
        return deserialize_round(stored["round"]) if stored.get("round") else None

    @run_on_main_process
    def begin_round(self, number: int) -> None:
        """Stamp the round's directory, and clear it of another run's files."""
        directory = self._get_round_path(number)
        if self._read_current(directory / ROUND_FILE):
            return
        # The summary of an earlier run does not describe the rounds that now replace its own.
        if not self._read_current(self.path / SUMMARY_FILE):
            self._remove_summary()
        if (directory / ROUND_FILE).exists():
            _clear_round(directory)
            write_json(directory / ROUND_FILE, self._stamp)
        else:
            with replace_directory(directory) as new:
                write_json(new / ROUND_FILE, self._stamp)

    def finish_round(self, result: RoundResult) -> None:
        stamped = self._stamp | {"round": serialize_round(result)}
        self.write_json(result.number, ROUND_FILE, stamped)
        self._remove_unfinished()

    @broadcast_from_main_process
    def read_labels(self, number: int) -> Sequence[Passage] | None:
        path = self._get_round_path(number) / LABELS_FILE
        return read_saved_passages(path) if path.is_file() else None

    @run_on_main_process
    def save_passages(self, number: int, name: str, passages: Sequence[Passage]) -> None:
        write_docbin(passages, self._get_round_path(number) / name)
        _record_checksum(self._get_round_path(number) / name)

    @broadcast_from_main_process
    def read_json(self, number: int, name: str) -> Any:
        return json.loads((self._get_round_path(number) / name).read_bytes())

    @run_on_main_process
    def write_json(self, number: int, name: str, value: Any) -> None:
        write_json(self._get_round_path(number) / name, value)
        _record_checksum(self._get_round_path(number) / name)

    def get_model_path(self, number: int, member: int = 0) -> Path:
        return self._get_round_path(number) / _get_model_name(member)

    @broadcast_from_main_process
    def has_model(self, number: int, member: int = 0) -> bool:
        """Raises `InputError` if the model is saved but damaged."""
        path = self.get_model_path(number, member)
        if not (path / _MODEL_MARKER).is_file():
            return False
        if path not in self._verified_models and (damage := _find_damage(path)):
            raise InputError(f"{path} is damaged: {damage}. Delete it to train it again.")
        self._verified_models.add(path)
        return True

    @run_on_main_process
    def save_model(self, number: int, member: int, nlp: Language) -> None:
        path = self.get_model_path(number, member)
        with replace_directory(path) as staged:
            nlp.to_disk(staged)
        self._verified_models.add(path)

    @run_on_main_process
    def remove_model(self, number: int, member: int = 0) -> None:
        _remove_model(self.get_model_path(number, member))

    @broadcast_from_main_process
    def is_published(self, number: int) -> bool:
        """Whether `model-best` is already this round's reader."""
        return self._is_published(number)

    def _is_published(self, number: int) -> bool:
        summary = self._read_current(self.path / SUMMARY_FILE)
        return summary.get("best") == number and is_complete(self.path / BEST_MODEL_DIRECTORY)

    @run_on_main_process
    def publish(
        self, results: Sequence[RoundResult], best: RoundResult, about: Mapping[str, Any]
    ) -> None:
        rounds = [serialize_round(result) for result in results if result.number != START_ROUND]
        summary = {"about": about, "best": best.number, "rounds": rounds}
        if results[0].number == START_ROUND:
            summary["start"] = serialize_round(results[0])
        if not self._is_published(best.number):
            with self._guard.write_directory(self.path / BEST_MODEL_DIRECTORY) as staged:
                shutil.copytree(self.get_model_path(best.number), staged, dirs_exist_ok=True)
                self._remove_summary()
        elif not summary.items() <= self._read_current(self.path / SUMMARY_FILE).items():
            remove_report(self.path / SUMMARY_FILE)
        write_json(self.path / SUMMARY_FILE, self._stamp | summary)
        self._remove_unfinished()
        for directory in list_round_directories(self.path):
            if not self._read_current(directory / ROUND_FILE):
                _clear_round(directory)
                remove_listed_files(directory)

    def _remove_summary(self) -> None:
        remove_report(self.path / SUMMARY_FILE)
        (self.path / SUMMARY_FILE).unlink(missing_ok=True)

    @run_on_main_process
    def _remove_unfinished(self) -> None:
        (self.path / SNAPSHOT_FILE).unlink(missing_ok=True)
        remove_prediction_checkpoints(self.checkpoint_stem)


def _get_model_name(member: int) -> str:
    return f"partner-{member}" if member else "model"


def _find_damage(model: Path) -> str:
    if any(read_manifest(model).values()):
        return "" if is_intact(model) else "a file is missing or differs from its checksum"
    try:  # version 0.1.0 stored no checksums
        spacy.load(model)
    except Exception as error:  # spaCy, msgpack and safetensors share no base class
        return summarize_error(error)
    return ""


def _record_checksum(path: Path) -> None:
    if path.name in _FILES:
        checksums = read_manifest(path.parent)
        checksums |= {ROUND_FILE: None, path.name: compute_checksum(path)}  # the stamp changes
        write_json(path.with_name(MANIFEST_FILE), dict(sorted(checksums.items())))


def _list_models(directory: Path) -> list[Path]:
    return [directory / _get_model_name(0), *directory.glob("partner-[0-9]*")]


def _find_foreign_files(directory: Path) -> list[Path]:
    """The files that `_clear_round` would delete, but that were edited or are another command's."""
    checksums = read_manifest(directory)
    paths = [directory / name for name in find_modified_files(directory) if name in _FILES]
    paths += [
        model / name for model in _list_models(directory) for name in find_modified_files(model)
    ]
    unrecorded = (directory / name for name in _FILES if name not in checksums)
    return paths + [path for path in unrecorded if path.is_file() and get_recorded_commands(path)]


def _clear_round(directory: Path) -> None:
    """The stamp is voided first, so that no run resumes from a partly deleted round."""
    write_json(directory / ROUND_FILE, {"format": RUN_FORMAT})
    for name in _FILES:
        (directory / name).unlink(missing_ok=True)
    for model in _list_models(directory):
        _remove_model(model)
    write_json(directory / MANIFEST_FILE, [ROUND_FILE])


def _remove_model(directory: Path) -> None:
    if _MODEL_MARKER in read_manifest(directory):
        (directory / _MODEL_MARKER).unlink(missing_ok=True)
    if directory.is_dir():
        remove_listed_files(directory)
