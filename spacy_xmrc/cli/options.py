"""Arguments and options that several commands share."""

from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

import typer
from spacy.cli._util import parse_config_overrides

from ..errors import InputError
from ..evaluation.schemes import SCHEME_NAMES

OVERRIDE_CONTEXT_SETTINGS = {"allow_extra_args": True, "ignore_unknown_options": True}


def create_optional_file_option(help_text: str) -> Any:
    return typer.Option(parser=parse_optional_path, metavar="FILE", help=help_text)


def _parse_gpu_id(value: str) -> int | None:
    if value != "auto" and not value.removeprefix("-").isdecimal():
        raise typer.BadParameter(f"'{value}' is not a GPU's number, -1 or auto.")
    return None if value == "auto" else int(value)


def parse_data_path(value: str) -> Path:
    if not value:  # which Path would take for the current directory
        raise typer.BadParameter("the file's name is empty.")
    return Path(value)


def parse_optional_path(value: str) -> Path | None:
    """An empty value counts as not given, so that a project variable can be left blank."""
    return Path(value) if value else None


Model = Annotated[
    str,
    typer.Argument(help="starter, starter-mbert, a checkpoint or a pipeline", show_default=False),
]
StartModel = Annotated[
    str | None,
    typer.Option("--from", metavar="MODEL", help="The model to start from [default: the config's]"),
]
Data = Annotated[
    Path,
    typer.Argument(parser=parse_data_path, metavar="DATA", help="Passages and their questions"),
]
RunDirectoryArgument = Annotated[
    Path, typer.Argument(help="The directory for model-best", show_default=False)
]
OutputDirectory = Annotated[Path, typer.Argument(help="The directory to write", show_default=False)]
Target = Annotated[
    Path,
    typer.Option(
        parser=parse_data_path, metavar="FILE", help="Questions to learn from, unlabelled"
    ),
]
Targets = Annotated[
    list[str],
    typer.Option(
        "--target", metavar="[LANG=]FILE", help="Questions to learn from; may be repeated"
    ),
]
Devs = Annotated[
    list[str] | None,
    typer.Option("--dev", metavar="[LANG=]FILE", help="Gold answers to score by; may be repeated"),
]
Source = Annotated[Path | None, create_optional_file_option("Labelled data to train on first")]
Dev = Annotated[Path | None, create_optional_file_option("Gold answers that choose model-best")]
ConfigFile = Annotated[
    str | None,
    typer.Option("--config", metavar="FILE", help="A config file, or a name such as paper"),
]
Lang = Annotated[str | None, typer.Option(help="The passages' language code, such as ko")]
QuestionLang = Annotated[
    str | None, typer.Option(help="The questions' language code, if it is not the passages'")
]
Encoding = Annotated[
    str | None, typer.Option(help="The text files' encoding, such as cp1252 [default: Unicode]")
]
Gold = Annotated[
    Path, typer.Argument(parser=parse_data_path, metavar="GOLD", help="Questions with gold answers")
]
DataOutput = Annotated[
    Path, typer.Argument(help="A .spacy, .json or .jsonl file to write", show_default=False)
]
JsonOutput = Annotated[
    Path | None, typer.Option("--output", help="A .json file for the full results")
]
GpuId = Annotated[
    int | None,
    typer.Option(
        "--gpu-id",
        "-g",
        parser=_parse_gpu_id,
        metavar="N",
        help="-1 for the CPU [default: a GPU if any]",
    ),
]
Scheme = Annotated[
    str | None, typer.Option(help=f"{', '.join(SCHEME_NAMES)} [default: auto, by language]")
]
AlwaysAnswer = Annotated[bool, typer.Option("--always-answer", help="Never abstain")]
Translator = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="A translation model, file or registered function"),
]
Raw = Annotated[
    bool, typer.Option("--raw", help="Keep back-translated answers as they are, and not as spans")
]
TRANSLATION_PREFIX = "components.xmrc_qa.model.translation."


def build_translation_overrides(translator: str | None, lang: str | None) -> dict[str, Any]:
    settings = {"translator": translator, "lang": lang} if translator else {}
    return {f"{TRANSLATION_PREFIX}{name}": value for name, value in settings.items() if value}


def read_config_overrides(ctx: typer.Context) -> dict[str, Any]:
    """The dotted options, like `--training.max_epochs 2`. Any other extra argument is a mistake."""
    known = [name for parameter in ctx.command.params for name in parameter.opts]
    expects_value = False
    for arg in ctx.args:
        name = arg.split("=")[0]
        is_option = arg.startswith("--")
        if is_option and "." not in name:
            close = get_close_matches(name, known, n=1)
            raise InputError(
                f"No such option: {name}." + (f" Did you mean {close[0]}?" if close else "")
            )
        if not is_option and not expects_value:
            raise InputError(
                f"Unexpected argument: {arg}. Add --help to see what the command takes."
            )
        expects_value = is_option and "=" not in arg
    return {
        name.replace("translation.", TRANSLATION_PREFIX, 1)
        if name.startswith("translation.")
        else name: value
        for name, value in parse_config_overrides(list(ctx.args)).items()
    }
