"""The output rule, as a property of every registered command."""

import re
import shutil
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

import pytest
from typer.main import get_command

from spacy_xmrc.cli import app
from spacy_xmrc.storage.manifest import write_manifest
from spacy_xmrc.storage.provenance import (
    get_file_commands,
    record_directory_command,
    record_file_command,
)
from spacy_xmrc.training.recipe import resolve_config_path

from ..conftest import run_xmrc
from ..tiny import generate_squad, read_json, write_json
from ..translation import toy


class Usage(NamedTuple):
    """arguments: `{name}` is an input. outputs: a path with no suffix is a directory."""

    arguments: str
    outputs: tuple[str, ...]


# With this file name, an output collides with a file of a model that is copied to its directory.
FIRST, SECOND = "out/meta.json", "second/meta.json"
BEST = "out/model-best"
RUN_OPTIONS = "--from {model} --target {data} --dev {dev} --source {source} --config {config}"
USAGES = {
    "init": Usage("out", ("out/project.yml",)),
    "check": Usage(f"{{data}} {{dev}} --output {FIRST}", (FIRST,)),
    "convert": Usage(f"{{data}} {FIRST}", (FIRST,)),
    "split": Usage(f"{{data}} {FIRST} {SECOND}", (FIRST, SECOND)),
    "perturb": Usage(f"{{data}} {FIRST} --lang en", (FIRST,)),
    "score": Usage(
        f"{{dev}} {{predictions}} --against {{other_predictions}} --output {FIRST}", (FIRST,)
    ),
    "compare": Usage(
        f"{{dev}} a={{predictions}} a={{model}} --output {FIRST} --hard {SECOND}", (FIRST, SECOND)
    ),
    "train": Usage(
        "out --from {model} --train {data} --dev {dev} --source {source} --config {config}", (BEST,)
    ),
    "pseudo-label": Usage(f"{{model}} {{data}} {FIRST} --config {{config}}", (FIRST,)),
    "selftrain": Usage(
        f"out {RUN_OPTIONS} --gold {{gold}} --rounds 0", (BEST, "out/round-0", "out/rounds.json")
    ),
    "report": Usage("out --cues {cues}", ("out/report.json", "out/report.html")),
    "suggest": Usage(f"{{model}} {{unlabelled}} {FIRST}", (FIRST,)),
    "sweep": Usage(
        f"out {RUN_OPTIONS} --thresholds 0.5 --rounds 1",
        ("out/start/model-best", "out/threshold-0.5/model-best", "out/sweep.json"),
    ),
    "predict": Usage(f"{{model}} {{data}} {FIRST}", (FIRST,)),
    "evaluate": Usage(f"{{model}} {{dev}} --output {FIRST}", (FIRST,)),
    "translate": Usage(f"{{data}} {FIRST} --translator {toy.TOY_TRANSLATOR} --lang de", (FIRST,)),
    "calibrate": Usage(f"{{model}} {{calibration}} {BEST}", (BEST,)),
    "distil": Usage("{model} out --target {data} --dev {dev} --student {student}", (BEST,)),
    "export": Usage(f"{{model}} {BEST} --format transformers --data {{dev}}", (BEST,)),
}
OUTPUTS = [(command, output) for command, usage in USAGES.items() for output in usage.outputs]
INPUT_COLLISIONS = [
    (command, output, name)
    for command, output in OUTPUTS
    for name in re.findall(r"{(\w+)}", USAGES[command].arguments)
]
REFUSAL = "|".join(
    (
        "an input",
        "Move or delete",
        "did not write",
        "is a (directory|file)",
        "would be overwritten",
    )
)


@pytest.fixture(scope="module")
def inputs(trained_model, tmp_path_factory):
    directory = tmp_path_factory.mktemp("inputs")
    sizes = {"data": 3, "dev": 3, "source": 2, "gold": 2, "calibration": 30}
    paths = {
        name: write_json(directory / f"{name}.json", generate_squad(size, seed))
        for seed, (name, size) in enumerate(sizes.items())
    }
    paths["unlabelled"] = write_json(
        directory / "unlabelled.json", generate_squad(3, labelled=False)
    )
    for name in ("predictions", "other_predictions"):
        paths[name] = write_json(directory / f"{name}.json", {"1-0-0": name})
    paths["cues"] = directory / "cues.toml"
    paths["cues"].write_text('[sv]\nWho = "vem"\n')
    return paths | {
        "model": trained_model,
        "student": trained_model,
        "config": resolve_config_path(None),
    }


def run_command(command, directory, inputs, fails=False):
    arguments = [word.format(**inputs) for word in USAGES[command].arguments.split()]
    with chdir(directory):
        return run_xmrc(command, *arguments, fails=fails)


@pytest.fixture(scope="module")
def results(inputs, tmp_path_factory):
    """The working directory of a successful run of each command."""
    directories = {command: tmp_path_factory.mktemp(command) for command in USAGES}
    for command, directory in directories.items():
        if command == "report":
            shutil.copytree(directories["selftrain"], directory, dirs_exist_ok=True)
        run_command(command, directory, inputs)
    return directories


def create_workspace(command, directory, results):
    if command == "report":
        shutil.copytree(results["selftrain"], directory, dirs_exist_ok=True)
    directory.mkdir(exist_ok=True)
    return directory


def copy_path(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    return (shutil.copytree if source.is_dir() else shutil.copyfile)(source, target)


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def assert_refused(command, directory, inputs, expected=REFUSAL):
    before = read_files(directory)
    output = run_command(command, directory, inputs, fails=True)
    assert re.search(expected, output), output
    assert read_files(directory) == before


def test_every_registered_command_is_covered():
    assert USAGES.keys() == get_command(app).commands.keys()


@pytest.mark.parametrize(("command", "output", "name"), INPUT_COLLISIONS)
def test_output_never_replaces_an_input(inputs, results, tmp_path, command, output, name):
    """The input is recorded as this command's own output, so only being an input protects it."""
    path = create_workspace(command, tmp_path, results) / output
    expected = "an input"
    if inputs[name].is_dir():
        collision = copy_path(inputs[name], path.parent if path.name == "meta.json" else path)
        record_directory_command(collision, command)
        expected = REFUSAL if path.suffix else expected
    elif path.suffix:
        collision = copy_path(inputs[name], path)
        record_file_command(collision, command)
    else:
        collision = copy_path(inputs[name], path / inputs[name].name)
        record_directory_command(path, command)
        write_manifest(path)
    assert_refused(command, tmp_path, inputs | {name: collision}, expected)


@pytest.mark.parametrize(("command", "output"), OUTPUTS)
def test_output_never_replaces_a_result_of_another_command(
    inputs, results, tmp_path, command, output
):
    is_file = bool(Path(output).suffix)
    for other, usage in USAGES.items():
        source = results[other] / usage.outputs[0]
        if other != command and source.is_file() == is_file:
            directory = create_workspace(command, tmp_path / other, results)
            copy_path(source, directory / output)
            for writer in get_file_commands(source) if is_file else ():
                record_file_command(directory / output, writer)
            assert_refused(command, directory, inputs)


@pytest.mark.parametrize(("command", "output"), OUTPUTS)
def test_output_never_replaces_a_user_file(inputs, results, tmp_path, command, output):
    path = create_workspace(command, tmp_path, results) / output
    copy_path(inputs["calibration"], path if path.suffix else path / "config.cfg")
    assert_refused(command, tmp_path, inputs)


@pytest.mark.parametrize("command", USAGES)
def test_rerun_succeeds_in_a_copy_of_the_directory(inputs, results, tmp_path, command):
    shutil.copytree(results[command], tmp_path, dirs_exist_ok=True)
    data = read_json(inputs["data"])
    changed_data = write_json(tmp_path / "changed.json", data | {"data": data["data"][:2]})
    run_command(command, tmp_path, inputs | {"data": changed_data})
    assert all((tmp_path / output).exists() for output in USAGES[command].outputs)


@pytest.mark.parametrize(("first", "second"), [("selftrain", "sweep"), ("sweep", "selftrain")])
def test_run_keeps_the_report_of_another_command(inputs, results, tmp_path, first, second):
    shutil.copytree(results[first], tmp_path, dirs_exist_ok=True)
    run_command("report", tmp_path, inputs)
    before = read_files(tmp_path)
    run_command(second, tmp_path, inputs)
    assert before.items() <= read_files(tmp_path).items()
