"""Skip a command whose arguments, input files, code and outputs are unchanged since it last ran.

spaCy's `deps` cannot do this: the code may be installed anywhere and grows bytecode as it runs,
a model is often a name and no path, and some inputs are optional.
"""

import hashlib
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from launching import run_command

import spacy_xmrc
from spacy_xmrc.data.project_files import get_resource_directory

_STAMP_DIRECTORY = Path("training/.stamps")
_PACKAGE_PATTERNS = ("*.py", "*.toml", "*.json", "*.safetensors")


def run_if_changed(command: Sequence[str], outputs: Sequence[Path], *, force: bool = False) -> bool:
    """Returns whether it ran. Every argument that names an existing path counts as an input."""
    stamp_path = _STAMP_DIRECTORY / _hash_text(json.dumps(list(map(str, outputs))))
    input_checksum = _hash_text(json.dumps(command)) + _hash_files(_list_inputs(command, outputs))
    if not force and stamp_path.is_file() and all(map(Path.exists, outputs)):
        stamp = stamp_path.read_text(encoding="utf-8")
        if stamp.startswith(input_checksum) and stamp.endswith(_hash_files(outputs)):
            return False
    run_command(command)
    _STAMP_DIRECTORY.mkdir(parents=True, exist_ok=True)
    stamp_path.write_text(input_checksum + _hash_files(outputs), encoding="utf-8")
    return True


def _list_inputs(command: Sequence[str], outputs: Sequence[Path]) -> list[Path]:
    package = Path(spacy_xmrc.__file__).parent
    code = sorted(path for pattern in _PACKAGE_PATTERNS for path in package.rglob(pattern))
    code += sorted(Path(__file__).parent.rglob("*.py"))
    # An argument can be LANG=FILE, or the directory that receives an output.
    names = dict.fromkeys(part for word in command for part in (word, word.partition("=")[2]))
    paths = [Path(name) for name in names if name]
    inputs = [path for path in paths if not any(output.is_relative_to(path) for output in outputs)]
    return [*code, get_resource_directory("configs"), *inputs]


def _hash_files(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for root in paths:
        for path in filter(Path.is_file, [root, *sorted(root.rglob("*"))]):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _hash_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
