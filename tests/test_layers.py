import ast
import re
import subprocess
import sys

import pytest

from .conftest import ROOT

PACKAGE = ROOT / "spacy_xmrc"
SECTION = (ROOT / "docs/architecture.md").read_text(encoding="utf-8").split("\n## ")[1]
BANNED = dict(re.findall(r"^\| `(\w+)` \|.*\|(.*)\|$", SECTION, flags=re.MULTILINE))
LAYERS = list(BANNED)


def iter_imported_names(path):
    package = path.relative_to(ROOT).parts[:-1]
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else ()
            module = node.module.split(".") if node.module else []
            yield [*base, *module, node.names[0].name]


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_up_the_documented_layers(layer):
    for path in [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")]:
        for name in iter_imported_names(path):
            assert f"`{name[0]}`" not in BANNED[layer], path
            if name[0] == "spacy_xmrc":
                assert LAYERS.index(name[1]) <= LAYERS.index(layer), path


def test_every_module_has_a_layer():
    top_level = {path.relative_to(PACKAGE).parts[0] for path in PACKAGE.rglob("*.py")}
    assert {name.removesuffix(".py") for name in top_level} == {*LAYERS, "__init__"}


def test_only_commands_import_translation():
    for path in PACKAGE.rglob("*.py"):
        if path.relative_to(PACKAGE).parts[0] not in ("translation", "cli"):
            imported = [name[:2] for name in iter_imported_names(path)]
            assert ["spacy_xmrc", "translation"] not in imported, path


def test_package_works_without_translation(get_checkpoint, data_files, tmp_path):
    code = """
import importlib, pkgutil, sys
sys.modules["spacy_xmrc.translation"] = None  # any import of it now fails
import spacy_xmrc
for module in pkgutil.walk_packages(spacy_xmrc.__path__, "spacy_xmrc."):
    if module.name != "spacy_xmrc.translation":
        importlib.import_module(module.name)
from spacy.cli import app
app(["xmrc", "train", *sys.argv[1:], "--training.max_epochs", "1"], standalone_mode=False)
print(spacy_xmrc.ask(spacy_xmrc.load(sys.argv[1] + "/model-best"), "Who won?", "Bo won."))
"""
    options = [tmp_path / "run", "--from", get_checkpoint(), "--train", data_files["dev"]]
    result = subprocess.run([sys.executable, "-c", code, *options], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "[Answer(" in result.stdout
