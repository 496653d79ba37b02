"""Write a command's output files through its `OutputGuard`."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from ..console import msg
from ..data.formats.writers import write_passages
from ..pipeline.discovery import FACTORY_NAME
from ..records import Passage
from ..storage.atomic import write_json
from ..storage.guard import OutputGuard
from ..training.recipe import Recipe


def create_recipe_guard(
    command: str,
    recipe: Recipe,
    *,
    inputs: Iterable[str | Path | None],
    models: Iterable[str] = (),
) -> OutputGuard:
    """A guard that also protects every model and translator that `recipe` names."""
    partners = [] if recipe.selftrain.partners == "auto" else recipe.selftrain.partners
    translation = recipe.config.interpolate()["components"][FACTORY_NAME]["model"]["translation"]
    all_models = [*models, recipe.model, *partners, *translation.values()]
    return OutputGuard(command, inputs=inputs, models=all_models)


def save_passages(
    passages: Iterable[Passage],
    path: Path,
    guard: OutputGuard,
    write: Callable[[Any, Path], None] = write_passages,
) -> None:
    with guard.write_file(path) as staged:
        write(passages, staged)


def save_results(results: Mapping[str, Any], path: Path | None, guard: OutputGuard) -> None:
    if path is not None:
        with guard.write_file(path) as staged:
            write_json(staged, results)
        msg.good(f"Wrote {path}")
