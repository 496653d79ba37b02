"""Run each system of Cui et al. (2019) on the same data, and print one table."""

import json
from pathlib import Path
from typing import Annotated, NamedTuple

import typer
from launching import build_xmrc_command
from stamp import run_if_changed

from spacy_xmrc import InputError
from spacy_xmrc.cli.inputs import read_benchmark
from spacy_xmrc.cli.printing import format_with_interval, print_line, print_table
from spacy_xmrc.console import msg
from spacy_xmrc.storage.atomic import write_json
from spacy_xmrc.storage.guard import OutputGuard
from spacy_xmrc.translation.translators.file_lookup import contains_text_pairs


class System(NamedTuple):
    """published: EM/F1 on CMRC 2018 dev and DRCD dev. config: none if it does not train."""

    title: str
    published: tuple[str, str] = ("", "")
    config: str = ""
    method: str = ""


SYSTEMS = {
    "zero-shot": System("Zero-shot", ("56.5/77.5", "66.7/81.0")),
    "raw": System("Back-translation", ("16.8/42.1", "28.9/52.0"), method="sentence_match"),
    "simple-match": System("+ SimpleMatch", ("26.7/56.9", "36.9/60.6"), method="simple_match"),
    "sentence-match": System("+ sentence match", method="sentence_match"),
    "word-align": System("+ word alignment", method="word_align"),
    "aligner": System("+ Aligner", ("46.1/66.4", "60.1/70.5"), "aligner", "aligner"),
    "verifier": System("+ Verifier", ("64.7/84.7", "83.5/90.1"), "verifier", "verifier"),
    "target-only": System("Target only", ("64.1/84.4", "83.2/89.9"), "target-only"),
    "then": System("Source, then target", ("66.6/87.3", "85.2/91.4"), "source-then-target"),
    "mixed": System("Both mixed", ("66.8/87.5", "85.3/91.6"), "mixed"),
    "dual": System("Dual BERT", ("68.0/88.1", "86.0/92.1"), "dual", "dual"),
}
_TRANSLATE_ANSWERS = ("raw", "simple-match", "sentence-match")


def translation(
    ctx: typer.Context,
    train: Path,
    test: Path,
    out: Path,
    translator: Annotated[str, typer.Option()],
    lang: Annotated[str, typer.Option()],
    source: Annotated[Path, typer.Option(help="Labelled English questions, to mix in")],
    model: Annotated[str, typer.Option("--from", help="A trained reader")] = "starter",
    encoder: Annotated[str, typer.Option(help="Its bare encoder")] = "FacebookAI/xlm-roberta-base",
    rest: Annotated[str, typer.Option(help="A model for what a file of translations lacks")] = "",
    systems: Annotated[str, typer.Option(help="With commas between")] = "all",
    launcher: str = "python",
    gpu_id: str = "auto",
) -> None:
    """Other options go to each training. A rerun keeps what was made from the same inputs."""
    names = list(SYSTEMS) if systems == "all" else systems.split(",")
    if unknown := [name for name in names if name not in SYSTEMS]:
        msg.fail(f"There is no system {unknown[0]}. Choose from {', '.join(SYSTEMS)}.", exits=1)
    guard = OutputGuard("project", inputs=[train, test, source, translator])
    try:
        guard.check_files(out / "table.json")
        benchmark = read_benchmark(test, lang=lang, scheme=None)
        if Path(translator).is_file() and not (rest or contains_text_pairs(Path(translator), None)):
            msg.info("Parallel data translates no answer, so back-translation needs --rest.")
            names = [name for name in names if name not in _TRANSLATE_ANSWERS] or ["word-align"]
    except InputError as error:
        msg.fail(str(error), exits=1)

    def run_once(output: Path, *arguments: object) -> None:
        command = build_xmrc_command(launcher, *arguments, "--lang", lang, "--gpu-id", gpu_id)
        run_if_changed(command, [output])

    predictions = {}
    for name in names:
        system, reader = SYSTEMS[name], encoder if name == "target-only" else model
        msg.divider(system.title)
        options: list[object] = []
        if system.method:
            options = ["--translator", translator, "--translation.method", system.method]
            options += ["--translation.rest", rest] if rest else []
        if system.config:
            # The reader has learned English already, so only mixing needs it again.
            data = ["--train", train, *(["--source", source] if name == "mixed" else [])]
            start = ["--from", reader, "--config", system.config]
            run_once(
                out / name / "model-best", "train", out / name, *start, *data, *options, *ctx.args
            )
            reader, options = str(out / name / "model-best"), []
        path = out / f"{name}.json"
        flags = ["--always-answer", *(["--raw"] if name == "raw" else [])]
        run_once(path, "predict", reader, test, path, *options, *flags)
        predictions[name] = json.loads(path.read_bytes())

    rows, results = [], {}
    for name, own in predictions.items():
        metrics = benchmark.compute_metrics(own)
        change = benchmark.compare_predictions(own, predictions[names[0]])
        lead = format_with_interval(change, "f1", "+") if name != names[0] else ""
        figures = f"{metrics['em']:.2f}", format_with_interval(metrics, "f1"), lead
        rows.append((SYSTEMS[name].title, *figures, *SYSTEMS[name].published))
        results[name] = metrics | {"against_first": change}
    header = ("", "EM", "F1 (95% interval)", "Over the first row", "Paper, CMRC", "Paper, DRCD")
    print_table(header, rows)
    print_line(benchmark.signature)
    with guard.write_file(out / "table.json") as staged_path:
        write_json(staged_path, results)


if __name__ == "__main__":
    app = typer.Typer(add_completion=False)
    app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(
        translation
    )
    app()
