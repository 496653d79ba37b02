"""Metadata is in pyproject.toml. This copies the project's files into the built package."""

from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithProjectFiles(build_py):
    def run(self) -> None:
        super().run()
        for folder in ("configs", "assets/sample", "assets/documents", "scripts"):
            self.copy_tree(folder, str(Path(self.build_lib, "spacy_xmrc", folder)))
        self.copy_file("project.yml", str(Path(self.build_lib, "spacy_xmrc")))


setup(cmdclass={"build_py": BuildWithProjectFiles})
