import os
import shlex
import shutil
import subprocess
import sys
from functools import partial

import pytest
import spacy
import srsly

import spacy_xmrc

from .conftest import ROOT, run_xmrc
from .tiny import read_json
from .translation.toy import write_foreign_copy


@pytest.fixture
def run_workflow(tmp_path):
    run_xmrc("init", tmp_path)

    def run(workflow, *options, fails=False, program="spacy project", **variables):
        options += tuple(
            f"{a}" for name, value in variables.items() for a in (f"--vars.{name}", value)
        )
        command = [sys.executable, "-m", *program.split(), "run", workflow, ".", *options]
        env = os.environ | {"PATH": os.defpath}  # as with an environment that is not activated
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert (done.returncode != 0) == fails, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture
def run_project(run_workflow, tmp_path, trained_model, data_files):
    # A name as people write them.
    target = shutil.copy(data_files["pool"], tmp_path / "내 질문.json")

    def run(dev, source=data_files["train"], command="selftrain", **variables):
        data = {"source": source, "target": target, "dev": dev}
        return run_workflow(command, model=trained_model, lang="en", rounds=1, **data, **variables)

    return run


def test_commands_need_no_quoting_or_interpolation():
    """On Windows spaCy keeps quotes in an argument, and interpolation changes values anywhere."""
    for command in srsly.read_yaml(ROOT / "project.yml")["commands"]:
        assert "${" not in str(command)
        assert "outputs" not in command  # spaCy would skip it although a variable changed
        for line in command["script"]:
            assert line.startswith("python scripts/step.py ")
            assert shlex.split(line, posix=False) == shlex.split(line) == line.split()
            assert not set(line) & set("|&;<>*$`")


@pytest.fixture
def print_arguments(run_workflow, tmp_path):
    """Add the command `echo` to the project, which writes its arguments to arguments.json."""
    (tmp_path / "echo.py").write_text(
        "import json, sys, pathlib\n"
        "pathlib.Path('arguments.json').write_text(json.dumps(sys.argv[1:]))"
    )
    script = "python scripts/step.py --writes arguments.json python echo.py {version} {dev} {gold}"
    with (tmp_path / "project.yml").open("a") as file:
        file.write(f"  - name: echo\n    script:\n      - {script}\n")
    return partial(run_workflow, "echo", program="weasel")  # the same runner, without torch


@pytest.mark.parametrize(
    "value", ["1.10", "null", r"C:\new\내 질문.json", 'a "b" $HOME $$ {lang} it\'s', ""]
)
def test_variables_reach_the_command_unchanged(print_arguments, tmp_path, value):
    print_arguments(f"--vars.version={value}", lang="th", gold=value)
    assert read_json(tmp_path / "arguments.json") == [value, "assets/sample/dev.th.json", value]


def test_step_reruns_only_if_a_variable_input_or_output_changed(print_arguments, tmp_path):
    def is_skipped(*options, **variables):
        return "Skipping" in print_arguments(*options, gold="gold.txt", **variables)

    (tmp_path / "gold.txt").write_text("1")
    assert [is_skipped(), is_skipped(), is_skipped("--force")] == [False, True, False]
    for file_name in ("gold.txt", "arguments.json"):
        (tmp_path / file_name).write_text("2")
        assert not is_skipped()
    assert not is_skipped(version="2")


@pytest.mark.parametrize(
    ("command", "variables", "message"),
    [
        ("selftrain", {"taget": "questions.csv"}, "Did you mean --vars.target?"),
        ("selftrain", {"target": "qestions.csv"}, "does not exist"),
        ("report", {"target": "qestions.csv"}, "does not exist"),
    ],
)
def test_misspelt_target_is_an_error(run_workflow, tmp_path, command, variables, message):
    assert message in " ".join(run_workflow(command, fails=True, **variables).split())
    assert not any((tmp_path / "corpus").iterdir())


def test_users_files_in_corpus_are_never_deleted_or_overwritten(
    run_workflow, trained_model, data_files, tmp_path
):
    (tmp_path / "corpus/selftrain").mkdir(parents=True)
    paths = [tmp_path / f"corpus/{name}.spacy" for name in ("dev", "source", "target")]
    for path in paths:
        run_xmrc("convert", data_files["dev"], path)
    content = paths[0].read_bytes()
    variables = {"model": trained_model, "lang": "en", "target": "corpus/dev.spacy", "dev": ""}
    run_workflow("convert", **variables)
    converted = tmp_path / "corpus/selftrain/target.spacy"
    converted.unlink()
    run_xmrc("convert", data_files["dev"], converted)
    assert "Move or delete it" in " ".join(run_workflow("convert", fails=True, **variables).split())
    assert [path.read_bytes() for path in (*paths, converted)] == [content] * 4


def test_study_trains_two_readers_and_compares_them_on_variants(
    run_workflow, trained_model, tmp_path
):
    models = {"monolingual": trained_model, "multilingual": trained_model}
    assert "% hard" in run_workflow("unanswerable", **models)
    study = read_json(tmp_path / "metrics/study-parallel.json")
    assert study["groups"].keys() == models.keys()
    assert study["total"]["questions"] > 0


def test_workflow_runs_on_a_users_files_with_and_without_dev_and_source(
    run_project, data_files, tmp_path
):
    assert "Labels kept" in run_project(data_files["dev"])
    assert read_json(tmp_path / "metrics/dev.json")["f1"] > 90
    assert "model-best is" in (tmp_path / "training/selftrain/report.html").read_text("utf-8")
    assert "Skipping: nothing changed" in run_project(data_files["dev"], command="train-source")
    shutil.rmtree(tmp_path / "training/source")
    output = run_project("", source="")
    assert "With no dev set" in output
    assert not (tmp_path / "metrics/dev.json").exists()
    assert "nothing changed for training/labels.spacy" not in output
    assert not (tmp_path / "training/source").exists()  # no copy of an untrained model
    assert output.count("Epoch 1: loss") == 1
    nlp = spacy.load(tmp_path / "training/selftrain/model-best")
    assert spacy_xmrc.ask(nlp, "Who won?", "It rains. Bo won. It is in Oslo.")[0].text == "Bo"


def test_package_keeps_the_exact_version_and_never_replaces_an_edit(
    run_workflow, trained_model, tmp_path
):
    shutil.copytree(trained_model, tmp_path / "training/selftrain/model-best")
    run_workflow("package", version="1.10")
    assert len(list(tmp_path.glob("packages/*/dist/*-1.10-*.whl"))) == 1
    (card,) = tmp_path.glob("packages/*/README.md")
    card.write_text("edited")
    assert "was modified" in run_workflow("package", version="1.10", fails=True)
    assert card.read_text() == "edited"


def test_launcher_runs_the_long_steps_in_several_processes(run_project, data_files, tmp_path):
    options = "--nproc-per-node 2 --standalone --local-addr 127.0.0.1"
    output = run_project(
        data_files["dev"], launcher=f"python -m torch.distributed.run {options}", gpu=-1
    )
    assert output.count("in each of 2 processes") == 4
    assert read_json(tmp_path / "metrics/dev.json")["f1"] > 90


def test_init_can_be_repeated_and_never_overwrites_a_users_file(tmp_path):
    for _ in range(2):
        assert "project run selftrain" in run_xmrc("init", tmp_path)
    (tmp_path / "configs/paper.cfg").write_text("mine")
    (tmp_path / "project.yml").unlink()
    assert "configs/paper.cfg" in run_xmrc("init", tmp_path, fails=True)
    assert (tmp_path / "configs/paper.cfg").read_text() == "mine"
    assert not (tmp_path / "project.yml").exists()


def test_sample_has_its_stated_sizes_and_no_shared_passage():
    sizes = {"source.en": (150, 150), "target.ko": (300, 0), "dev.ko": (150, 150)}
    texts = []
    for name, expected in sizes.items():
        docs = list(spacy_xmrc.read(ROOT / f"assets/sample/{name}.json"))
        answers = [entry for doc in docs for entry in doc._.answers]
        assert (len(answers), sum(map(bool, answers))) == expected
        texts += [doc.text for doc in docs]
    assert len(set(texts)) == len(texts)


def test_paper_workflow_runs_the_pairs_whose_files_are_there(
    run_workflow, trained_model, data_files, tmp_path
):
    for name, role in {
        "squad/train-v1.1": "train",
        "drcd/train": "pool",
        "drcd/dev": "dev",
    }.items():
        (tmp_path / "assets" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(data_files[role], tmp_path / f"assets/{name}.json")
    output = run_workflow("paper", paper_model=trained_model, paper_config="configs/default.cfg")
    rows = {words[0]: words[1:] for words in map(str.split, output.splitlines()) if words}
    assert rows["en-zh"] == ["67.00/82.94", "100.00/100.00", "71.25/86.65", "100.00/100.00"]
    assert rows["en-ko"] == ["53.22/75.63", "61.07/83.99"]


def test_translation_workflow_scores_systems_on_half_of_the_dev_set_and_keeps_them(
    run_workflow, trained_model, data_files, tmp_path
):
    variables = {
        "model": trained_model,
        "lang": "de",
        "dev": write_foreign_copy(data_files["dev"], tmp_path / "de.json"),
        "translator": data_files["dev"],
        "translation_systems": "zero-shot,dual",
    }
    output = run_workflow("translation", **variables)
    table = read_json(tmp_path / "training/translation/table.json")
    assert [row["questions"] for row in table.values()] == [20, 20]
    (row,) = (line for line in output.splitlines() if "68.0/88.1" in line)
    assert f"{table['dual']['f1']:.2f} (" in row
    assert "Epoch 1" in output
    assert "Epoch 1" not in run_workflow("translation-systems", **variables)
