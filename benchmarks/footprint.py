"""Measure start-up, and how time and memory grow with the input. It runs on the CPU."""

import tempfile
from pathlib import Path
from statistics import median
from typing import Annotated

import transformers
import typer
from measure import Usage, measure_process
from wasabi import msg
from workloads import SAMPLE, repeat_passages

from spacy_xmrc.data.dataset import read_dataset
from spacy_xmrc.data.formats.writers import write_passages

PIPE = Path(__file__).with_name("pipe_docs.py")
XMRC = ("-m", "spacy", "xmrc")
# fp32 reads windows in batches, as a GPU does. A label for every question is the worst case.
HOLLOW_SETTINGS = (
    "--components.xmrc_qa.model.precision",
    "fp32",
    *("--selftrain.select.threshold", 0, "--selftrain.answer_above", 0),
    *("--selftrain.guesses", 1, "--selftrain.twins", 0),
)


def save_hollow_reader(tokenizer_name: str, directory: Path) -> None:
    """A real tokenizer over an encoder of no layers: what is left is all the work around it."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(tokenizer_name)
    sizes = {"hidden_size": 8, "num_attention_heads": 1, "num_hidden_layers": 0}
    config = transformers.BertConfig(vocab_size=len(tokenizer), **sizes)
    transformers.BertForQuestionAnswering(config).save_pretrained(directory)
    tokenizer.save_pretrained(directory)


def show(name: str, size: int, usage: Usage, smaller: tuple[int, Usage] | None = None) -> None:
    """The rate is that of the added questions, so it leaves out start-up."""
    rate = f"{(size - smaller[0]) / (usage.seconds - smaller[1].seconds):.0f}" if smaller else ""
    row(name, size, f"{usage.seconds:.1f}", f"{usage.peak_gb:.2f}", rate)


def row(*cells: object) -> None:
    msg.row(cells, widths=(50, 10, 8, 8, 9), aligns=("l", *"rrrr"))


def benchmark(
    data: Annotated[Path, typer.Argument(help="Passages to repeat_passages")] = SAMPLE,
    model: str = "starter",
    tokenizer: str = "google-bert/bert-base-multilingual-cased",
    questions: Annotated[int, typer.Option(help="For the encoder of no layers")] = 300_000,
    characters: Annotated[int, typer.Option(help="Of the long text; 0 skips it")] = 1_000_000,
) -> None:
    passages = read_dataset(data).passages
    row("", "Questions", "Seconds", "Peak GB", "A second")
    row(
        "--help",
        "",
        f"{median(measure_process(*XMRC, '--help').seconds for _ in range(5)):.1f}",
        "",
        "",
    )
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        hollow, sizes = directory / "hollow", (questions // 10, questions)
        save_hollow_reader(tokenizer, hollow)

        def command(verb: str, reader: object, size: int, source: str, *rest: object) -> Usage:
            write_passages(repeat_passages(passages, size), directory / source)
            return measure_process(*XMRC, verb, reader, directory / source, *rest, "--gpu-id", -1)

        def label(size: int, source: str, out: str) -> Usage:
            return command("pseudo-label", hollow, size, source, directory / out, *HOLLOW_SETTINGS)

        works = {
            "nlp.pipe": lambda size: measure_process(
                PIPE, hollow, data, size, "--precision", "fp32"
            ),
            "pseudo-label, JSON to JSON Lines": lambda size: label(size, "in.json", "out.jsonl"),
            "pseudo-label, DocBin to DocBin": lambda size: label(size, "in.spacy", "out.spacy"),
        }
        for work, run in works.items():
            small, large = map(run, sizes)
            show(f"No layers: {work}", sizes[0], small)
            show(f"No layers: {work}", sizes[1], large, (sizes[0], small))
        one, many = (
            command("predict", model, size, "in.json", directory / "out.json") for size in (1, 200)
        )
        show(f"{model}: predict", 1, one)
        show(f"{model}: predict", 200, many, (1, one))
    for n_chars in (1000, characters) if characters else ():
        show(
            f"{model}: nlp.pipe, {n_chars:,} characters",
            1,
            measure_process(PIPE, model, data, 1, "--characters", n_chars),
        )


if __name__ == "__main__":
    typer.run(benchmark)
