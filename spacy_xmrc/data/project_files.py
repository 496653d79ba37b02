"""The spaCy project's files, which an installed package also contains."""

from pathlib import Path


def get_resource_directory(directory: str) -> Path:
    """In a checkout, resources are beside the package; setup.py copies them into it."""
    package = Path(__file__).parents[1]
    return package / directory if (package / directory).is_dir() else package.parent / directory


def list_project_files() -> dict[str, Path]:
    """Map each project-relative path to its source file."""
    root = get_resource_directory("configs").parent
    patterns = (
        "project.yml",
        "configs/*.cfg",
        "scripts/**/*.py",
        "assets/sample/*",
        "assets/documents/README.md",
        "assets/documents/*/*.txt",
    )
    paths = (path for pattern in patterns for path in sorted(root.glob(pattern)))
    return {path.relative_to(root).as_posix(): path for path in paths}
