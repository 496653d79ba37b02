"""The manual's links, generated pages and commands. The commands use tiny models.

test_hub_examples.py runs the Python examples, whose assertions need real models.
"""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from docs.generate_reference import PAGE_RENDERERS, format_settings
from spacy_xmrc.reader.checkpoints import checkpoint

from .conftest import ROOT, run_spacy, run_xmrc
from .manual import PAGES, extract_code_blocks, iter_code_blocks, read_page
from .tiny import read_json
from .translation import toy

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
DATA_PAGES = ["docs/how-to/prepare-data.md", "docs/how-to/evaluate.md"]
HUB_READER = re.compile(r"(deepset|distilbert)/[\w-]+")


def replace_hub_models(example):
    return HUB_READER.sub("starter", example).replace("google/flan-t5-base", toy.TOY_TRANSLATOR)


def iter_commands(page):
    """The commands that can run in this process. test_project.py covers the workflows."""
    for block in extract_code_blocks(page, "sh"):
        for line in block.replace("\\\n", "").splitlines():
            match shlex.split(replace_hub_models(line), comments=True):
                case ["echo", content, ">", name]:
                    yield "write", name, content
                case ["python", "-m", "spacy", *words] if words[0] != "project":
                    yield tuple(words)


def run_commands(page):
    for _, file_name, content in iter_code_blocks(page):
        if file_name:
            Path(file_name).write_text(content, encoding="utf-8")
    for command in iter_commands(page):
        if command[0] == "write":
            Path(command[1]).write_text(command[2])
        else:
            run_spacy(*command)


@pytest.fixture
def project(tmp_path, monkeypatch, trained_model, data_files):
    for name in checkpoint.STARTERS:
        shutil.copytree(trained_model / "xmrc_qa/reader", tmp_path / "starters" / name)
    monkeypatch.setattr(checkpoint, "_STARTER_DIRECTORY", tmp_path / "starters")
    monkeypatch.chdir(tmp_path)
    run_xmrc("init", ".")
    shutil.copytree(trained_model, "training/selftrain/model-best")
    tables = {"pool": ["questions", "sv", "th"], "train": ["dev", "english"]}
    tables["dev"] = ["sv-dev", "th-dev"]
    for role, names in tables.items():
        passages = [
            p for article in read_json(data_files[role])["data"] for p in article["paragraphs"]
        ]
        rows = [
            f"{p['context']},{q['question']},{q['answers'][0]['text']}"
            for p in passages
            for q in p["qas"]
        ]
        for name in names:
            Path(f"{name}.csv").write_text("\n".join(["context,question,answer", *rows]))


def test_data_and_scoring_examples_run_on_the_table_that_is_shown(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for page in DATA_PAGES:
        run_commands(page)
    assert read_json(Path("check.json"))["shared"]["passages"] == 0
    assert read_json(Path("metrics.json"))["against"]["missing"] == ["q3"]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(iter_commands(page)) and page not in DATA_PAGES]
)
def test_commands_run(project, page):
    run_commands(page)  # each has to end with status 0


@pytest.mark.parametrize("path", PAGE_RENDERERS, ids=lambda path: path.name)
def test_generated_reference_is_up_to_date(path):
    assert path.read_text("utf-8") == PAGE_RENDERERS[path](), f"{path} is stale. Run `make docs`."


def test_setting_without_description_is_an_error():
    with pytest.raises(ValueError, match="new_setting"):
        format_settings({"top_k": "Text."}, {"Default": {"top_k": "1", "new_setting": "0"}})


def test_readme_links_to_every_page():
    readme = read_page("README.md")
    assert [page for page in PAGES if f"]({page})" not in readme] == ["README.md"]


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", read_page(page)):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), flags=re.MULTILINE)
            anchors = {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}
            assert anchor in anchors
