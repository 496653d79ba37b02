from pathlib import Path

import pytest

from spacy_xmrc.errors import InputError
from spacy_xmrc.storage.guard import OutputGuard


@pytest.fixture(autouse=True)
def _isolate_records(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


def write_text(text, *paths, command="convert", **options):
    guard = OutputGuard(command, **options)
    guard.check_files(*paths)
    with guard.write_files(*paths) as staged_paths:
        for staged in staged_paths:
            staged.write_text(text)


def write_model(directory, *names, command="train"):
    with OutputGuard(command).write_directory(directory) as staged:
        for name in names:
            (staged / name).write_text(command)


def test_rerun_replaces_its_own_file_after_a_move_and_adds_no_other(tmp_path):
    write_text("first", tmp_path / "before/out.json")
    directory = (tmp_path / "before").rename(tmp_path / "after")
    write_text("second", directory / "out.json")
    assert {path.name: path.read_text() for path in directory.iterdir()} == {"out.json": "second"}


def test_edited_output_is_neither_replaced_nor_removed(tmp_path):
    path = tmp_path / "out.json"
    write_text("first", path)
    path.write_text("edited")
    with pytest.raises(InputError, match="Move or delete it"):
        write_text("second", path)
    OutputGuard("convert").remove_file(path)
    assert path.read_text() == "edited"


def test_own_output_is_removed_unless_it_is_an_input(tmp_path):
    path = tmp_path / "out.json"
    write_text("first", path)
    OutputGuard("convert", inputs=[path]).remove_file(path)
    assert path.exists()
    OutputGuard("convert").remove_file(path)
    assert not path.exists()


def test_unrecorded_file_passes_only_if_the_result_is_identical(tmp_path):
    path = tmp_path / "out.json"
    path.write_text("released")
    write_text("released", path, defer_unrecorded=True)
    with pytest.raises(InputError, match="not recorded"):
        write_text("other", path, defer_unrecorded=True)
    assert path.read_text() == "released"


def test_file_created_during_the_work_is_kept(tmp_path):
    path = tmp_path / "out.json"

    def predict():
        with OutputGuard("predict").write_file(path) as staged:
            staged.write_text("predictions")
            path.write_text("user")

    with pytest.raises(InputError, match="not recorded"):
        predict()
    assert path.read_text() == "user"


def test_failed_rename_restores_every_output(tmp_path, monkeypatch):
    paths = [tmp_path / "train.json", tmp_path / "dev.json"]
    write_text("old", *paths)
    replace = Path.replace

    def fail_on_new_dev(source, target):
        if source.name == "dev.json" and target == paths[1]:
            raise PermissionError
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", fail_on_new_dev)
    with pytest.raises(PermissionError):
        write_text("new", *paths)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old", "old"]


def test_unwritable_state_directory_does_not_lose_the_output(tmp_path, monkeypatch):
    (tmp_path / "state").touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    with pytest.warns(UserWarning, match="XDG_STATE_HOME"):
        write_text("first", tmp_path / "out.json")
    assert (tmp_path / "out.json").read_text() == "first"


@pytest.mark.parametrize("name", ["meta.json", "metrics.json"], ids=["modified", "added"])
def test_user_file_in_a_model_directory_is_never_replaced(tmp_path, name):
    write_model(tmp_path / "model", "meta.json")
    (tmp_path / "model" / name).write_text("user")
    with pytest.raises(InputError, match=name):
        write_model(tmp_path / "model", "meta.json", "metrics.json")
    assert (tmp_path / "model" / name).read_text() == "user"
