"""Write the workflows' files in corpus/.

`spacy xmrc convert` would also replace a file that the user converted to the same path.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

import typer

from spacy_xmrc import InputError
from spacy_xmrc.cli.inputs import read_questions
from spacy_xmrc.cli.printing import print_output_summary
from spacy_xmrc.console import msg
from spacy_xmrc.data.formats.writers import write_passages
from spacy_xmrc.data.split import split_by_article
from spacy_xmrc.records import Passage
from spacy_xmrc.storage.guard import OutputGuard

app = typer.Typer(add_completion=False)


@app.command()
def convert_target(target: Path, output: Path, lang: str) -> None:
    """Convert TARGET, dropping any answers."""
    passages = [passage.remove_labels() for passage in read_questions(target, lang=lang)]
    save_datasets({output: passages}, [target])


@app.command()
def convert_or_split(
    train_output: Path,
    dev_output: Path,
    lang: str,
    train: Annotated[str, typer.Option()],
    dev: Annotated[str, typer.Option()],
    dev_share: Annotated[float, typer.Option()],
) -> None:
    """Convert --train and --dev. If one is empty, split the other by article."""
    inputs = [Path(name) for name in (train, dev) if name]
    if not inputs:
        raise InputError("The variables for the training set and the dev set are both empty.")
    datasets: Sequence[Sequence[Passage]] = [read_questions(path, lang=lang) for path in inputs]
    if len(datasets) == 1:
        datasets = split_by_article(datasets[0], dev_fraction=dev_share, seed=0, use_titles=True)
    save_datasets(dict(zip((train_output, dev_output), datasets, strict=True)), inputs)


def save_datasets(datasets: Mapping[Path, Sequence[Passage]], inputs: Sequence[Path]) -> None:
    with OutputGuard("project", inputs=inputs).write_files(*datasets) as staged_paths:
        for passages, staged_path in zip(datasets.values(), staged_paths, strict=True):
            write_passages(passages, staged_path)
    for path, passages in datasets.items():
        print_output_summary(passages, path)


if __name__ == "__main__":
    try:
        app()
    except InputError as error:
        msg.fail(str(error), exits=1)
