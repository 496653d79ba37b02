"""The tutorial as written, with real models. It takes minutes, so only `make test-hub` runs it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from .conftest import ROOT
from .hub_models import require_models
from .manual import TUTORIAL, iter_code_blocks

pytestmark = pytest.mark.hub


def build_shell_script(page):
    parts = []
    for language, file_name, code in iter_code_blocks(page):
        command = {"csv": f"cat > {file_name}", "python": "python -"}.get(language)
        parts.append(f"{command} <<'EOF'\n{code}EOF\n" if command else code)
    return "".join(parts)


def test_tutorial_produces_an_installable_reader(tmp_path):
    require_models("starter", "starter-mbert")
    site_directory = tmp_path / "site"
    environment = os.environ | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        # The wheel is installed outside the virtual environment.
        "PIP_TARGET": str(site_directory),
        "PIP_NO_DEPS": "1",
        "PYTHONPATH": os.pathsep.join([str(ROOT), str(site_directory)]),
    }
    script = build_shell_script(TUTORIAL)
    subprocess.run(["bash", "-euc", script], cwd=tmp_path, env=environment, check=True)
    assert (tmp_path / "my-reader/training/selftrain/report.html").is_file()
    assert (site_directory / "xx_xmrc").is_dir()
