"""`python -m spacy xmrc`."""

import typer
from spacy.cli import app as spacy_app

from .data_commands.check import check
from .data_commands.convert import convert
from .data_commands.perturb import perturb
from .data_commands.split import split
from .data_commands.translate import translate
from .errors import ErrorHandlingGroup
from .evaluation_commands.compare import compare
from .evaluation_commands.evaluate import evaluate
from .evaluation_commands.report import report
from .evaluation_commands.score import score
from .inference_commands.export import export
from .inference_commands.predict import predict
from .options import OVERRIDE_CONTEXT_SETTINGS
from .training_commands.calibrate import calibrate
from .training_commands.distil import distil
from .training_commands.init import init
from .training_commands.pseudo_label import pseudo_label
from .training_commands.selftrain import selftrain
from .training_commands.suggest import suggest
from .training_commands.sweep import sweep
from .training_commands.train import train

app = typer.Typer(
    name="xmrc",
    help="Extractive question answering in any language.",
    cls=ErrorHandlingGroup,
    no_args_is_help=True,
    rich_markup_mode=None,
)
for plain_command in (init, check, convert, split, perturb, score, compare, report):
    app.command()(plain_command)
for command in (
    train,
    pseudo_label,
    selftrain,
    suggest,
    sweep,
    predict,
    evaluate,
    translate,
    calibrate,
    distil,
    export,
):
    app.command(context_settings=OVERRIDE_CONTEXT_SETTINGS)(command)
spacy_app.add_typer(app)
