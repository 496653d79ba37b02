"""The steps of the `starter` and `starter-large` workflows, other than `spacy xmrc train`."""

from pathlib import Path
from typing import Annotated

import typer
from starters.calibration import calibrate_adapter
from starters.corpus import write_corpus
from starters.export import write_adapter
from starters.labelling import write_soft_labels
from starters.sources import Sources

from spacy_xmrc.cli.errors import ErrorHandlingGroup
from spacy_xmrc.cli.options import GpuId, parse_optional_path
from spacy_xmrc.console import msg
from spacy_xmrc.storage.guard import OutputGuard

app = typer.Typer(cls=ErrorHandlingGroup, no_args_is_help=True, rich_markup_mode=None)

AssetsDirectory = Annotated[
    Path, typer.Option("--assets", help="The directory of the downloads and of documents/")
]
ConvertedDirectory = Annotated[
    Path | None,
    typer.Option(
        "--sources",
        parser=parse_optional_path,
        metavar="DIRECTORY",
        help="SQuAD files to read instead of the downloads, named as in starters/sources.py",
    ),
]


@app.command("data")
def write_data(
    output_directory: Path,
    assets_directory: AssetsDirectory = Path("assets"),
    converted_directory: ConvertedDirectory = None,
    seed: int = 0,
) -> None:
    """Write the training files of both readers."""
    write_corpus(Sources(assets_directory, converted_directory), output_directory, seed)


@app.command("label")
def label_data(teacher: str, input_path: Path, output_path: Path, gpu_id: GpuId = None) -> None:
    """Label questions with a reader's distribution over answers."""
    write_soft_labels(teacher, input_path, output_path, gpu_id)


@app.command("export")
def export_adapter(
    pipeline_directory: Path,
    encoder: str,
    output_directory: Path,
    assets_directory: AssetsDirectory = Path("assets"),
    converted_directory: ConvertedDirectory = None,
    gpu_id: GpuId = None,
) -> None:
    """Write a pipeline that was trained from ENCODER as a calibrated adapter."""
    guard = OutputGuard("starter export", models=[pipeline_directory, encoder])
    guard.check_directory(output_directory)
    with guard.write_directory(output_directory) as staged_directory:
        write_adapter(pipeline_directory, encoder, staged_directory)
        calibrate_adapter(staged_directory, Sources(assets_directory, converted_directory), gpu_id)
    msg.good(f"Wrote {output_directory}")


@app.command("calibrate")
def recalibrate_adapter(
    adapter_directory: Path,
    assets_directory: AssetsDirectory = Path("assets"),
    converted_directory: ConvertedDirectory = None,
    gpu_id: GpuId = None,
) -> None:
    """Replace the calibration in an adapter's reader.json."""
    calibrate_adapter(adapter_directory, Sources(assets_directory, converted_directory), gpu_id)
    msg.good(f"Calibrated {adapter_directory}")


if __name__ == "__main__":
    app()
