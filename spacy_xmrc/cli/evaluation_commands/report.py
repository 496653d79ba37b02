from pathlib import Path
from typing import Annotated

import typer

from ...console import msg
from ..options import create_optional_file_option


def report(
    run: Annotated[Path, typer.Argument(help="The OUT of selftrain or sweep", show_default=False)],
    pipeline: Annotated[
        str | None,
        typer.Option(help="A trained spaCy pipeline for answer types [default: any installed]"),
    ] = None,
    cues: Annotated[Path | None, create_optional_file_option("More question cues, as TOML")] = None,
) -> None:
    """Write RUN/report.html, which says whether the run helped and where, and RUN/report.json.

    \b
    Example:
      python -m spacy xmrc report training/ko
    """
    from ...reporting.page import write_report  # matplotlib would slow the start of every command

    page, verdict = write_report(run, pipeline=pipeline, cues=cues)
    msg.text(verdict)
    msg.good(f"Wrote {page}")
