import os
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import Annotated

import typer

from ...console import format_names, msg
from ...data.project_files import list_project_files
from ...errors import InputError
from ..printing import print_line


def init(
    folder: Annotated[Path, typer.Argument(help="A directory for the project", show_default=False)],
) -> None:
    """Start a spaCy project with the workflows, the configs and a sample.

    \b
    Example:
      python -m spacy xmrc init my-project
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a directory.")
    files = list_project_files()
    present = [name for name in files if (folder / name).exists()]
    if changed := [n for n in present if (folder / n).read_bytes() != files[n].read_bytes()]:
        raise InputError(
            f"{folder} has its own {format_names(changed)}, which would be overwritten. "
            "Name a new directory."
        )
    for name in files.keys() - present:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(files[name], folder / name)
    msg.good(f"Started a project in {folder}. To try it on the Korean sample:")
    join_command = subprocess.list2cmdline if os.name == "nt" else shlex.join
    print_line(f"  {join_command(['cd', str(folder)])}\n  python -m spacy project run selftrain")
