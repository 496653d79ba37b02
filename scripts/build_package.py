"""Run `spacy package` under the output rule. Its own --force deletes the whole directory."""

import sys
from pathlib import Path

from launching import run_command
from spacy.util import get_model_meta

from spacy_xmrc import InputError
from spacy_xmrc.console import msg
from spacy_xmrc.storage.guard import OutputGuard


def build_package(model: Path, packages_directory: Path, name: str, version: str) -> None:
    lang = get_model_meta(model)["lang"]
    directory = packages_directory / f"{lang}_{name.removeprefix(f'{lang}_')}-{version}"
    guard = OutputGuard("package", models=[model])
    guard.check_directory(directory)
    with guard.write_directory(directory) as staged:
        options = ["--name", name, "--version", version, "--build", "wheel"]
        run_command(["python", "-m", "spacy", "package", str(model), str(staged), *options])
        (built,) = staged.iterdir()
        for path in list(built.iterdir()):
            path.rename(staged / path.name)
        built.rmdir()
    msg.good(f"The wheel is in {directory / 'dist'}")


if __name__ == "__main__":
    model, packages_directory, name, version = sys.argv[1:]
    try:
        build_package(Path(model), Path(packages_directory), name, version)
    except InputError as error:
        msg.fail(str(error), exits=1)
