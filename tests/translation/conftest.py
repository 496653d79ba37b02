import pytest

from . import toy


@pytest.fixture(scope="session")
def foreign_files(data_files, tmp_path_factory):
    directory = tmp_path_factory.mktemp("foreign")
    return {
        name: toy.write_foreign_copy(path, directory / path.name)
        for name, path in data_files.items()
    }


@pytest.fixture(autouse=True)
def _clear_translator_calls():
    toy.calls.clear()
