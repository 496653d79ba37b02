"""A rerun with other settings replaces the earlier rounds, but no file that it did not write."""

import pytest

from ..conftest import run_xmrc


@pytest.mark.parametrize("name", ["labels.spacy", "model/meta.json", "metrics.json"])
def test_rerun_keeps_an_edited_file_and_another_commands_result(
    trained_model, data_files, tmp_path, name
):
    command = ["selftrain", tmp_path, "--from", trained_model, "--target", data_files["pool"]]
    run_xmrc(*command, "--rounds", 1)
    path = tmp_path / "round-1" / name
    if name == "metrics.json":
        run_xmrc("evaluate", trained_model, data_files["dev"], "--output", path)
    else:
        path.write_bytes(path.read_bytes() + b" ")
    content = path.read_bytes()
    rerun = [*command, "--rounds", 1, "--system.seed", 1]
    assert "is not as selftrain wrote it" in run_xmrc(*rerun, fails=True)
    assert path.read_bytes() == content
    path.unlink()
    run_xmrc(*rerun)
