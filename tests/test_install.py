import os
import shutil
import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from .conftest import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
# Like a pyenv shim, it fails where .python-version names a version that is not installed.
FAKE_PYTHON = """#!/bin/sh
{precondition}
exec {python} -c "
import sys
if sys.argv[1] == '-c':
    sys.version_info, sys.executable = {version}, '{directory}/python-{minor}'
    exec(sys.argv[2])
" "$@"
"""


def parse_requirements(lines, python_version):
    requirements = [Requirement(line) for line in lines if not line.startswith("#")]
    return [
        requirement
        for requirement in requirements
        if not requirement.marker or requirement.marker.evaluate({"python_version": python_version})
    ]


def read_pinned_versions(python_version):
    lines = (ROOT / "requirements.txt").read_text("utf-8").splitlines()
    return {
        canonicalize_name(requirement.name): next(iter(requirement.specifier)).version
        for requirement in parse_requirements(lines, python_version)
    }


@pytest.mark.parametrize("python_version", ["3.14", "3.15"])
def test_every_dependency_is_pinned_within_its_range(python_version):
    pinned_versions = read_pinned_versions(python_version)
    for requirement in parse_requirements(PROJECT["dependencies"], python_version):
        assert pinned_versions[canonicalize_name(requirement.name)] in requirement.specifier


@pytest.mark.parametrize(("extra", "package"), [("onnx", "onnxruntime"), ("vi", "underthesea")])
def test_extra_with_no_build_names_the_python_version_it_requires(extra, package):
    (requirement,) = parse_requirements(PROJECT["optional-dependencies"][extra], "3.15")
    assert f"{extra}.extra.requires.python.3.14" in str(requirement)
    assert package in read_pinned_versions("3.14").keys() - read_pinned_versions("3.15").keys()


@pytest.mark.skipif(os.name == "nt" or not shutil.which("make"), reason="requires make and sh")
@pytest.mark.parametrize(
    ("minor_versions", "precondition", "expected"),
    [
        ({"python3": 15, "python3.14": 14}, "", "with Python 3.14"),
        ({"python3": 15}, "", "will skip"),
        ({"python3": 15}, "[ -f .python-version ] && exit 1", "will skip"),
        ({"python3": 11}, "", "Python 3.14 or later is required"),
    ],
)
def test_make_selects_an_interpreter(tmp_path, minor_versions, precondition, expected):
    for name in ("Makefile", ".python-version", "requirements.txt", "pyproject.toml", "setup.py"):
        shutil.copy(ROOT / name, tmp_path)
    for name, minor in minor_versions.items():
        values = {"python": sys.executable, "version": (3, minor), "minor": minor}
        for file_name, own_precondition in ((name, precondition), (f"python-{minor}", "")):
            script = FAKE_PYTHON.format(directory=tmp_path, precondition=own_precondition, **values)
            (tmp_path / file_name).write_text(script)
            (tmp_path / file_name).chmod(0o755)
    # It stops at pip, since the fake interpreter creates no virtual environment.
    result = subprocess.run(
        [shutil.which("make"), "install"],
        cwd=tmp_path,
        env={"PATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert expected in result.stdout + result.stderr
