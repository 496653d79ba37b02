"""Time spacy-xmrc beside its peers, on a GPU if there is one. docs/performance.md has results."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import torch
import typer
from race import HERE, Contender, Track
from wasabi import msg
from workloads import SAMPLE, build_long_text, build_short_texts, sample_evenly

from spacy_xmrc.data.dataset import read_dataset
from spacy_xmrc.data.formats.writers import write_passages
from spacy_xmrc.pipeline.api import get_answerer
from spacy_xmrc.reader.batching import collate_windows
from spacy_xmrc.reader.optimization.loss import collate_targets
from spacy_xmrc.reader.runtimes.hardware import describe_device, select_device, uses_bf16
from spacy_xmrc.records import Passage, count_questions
from spacy_xmrc.training.recipe import Recipe

OURS = "xmrc_answering.py"
# As Trainer trains them: every weight, and every window.
TRAINING = {
    "components.xmrc_qa.model.freeze_embeddings": False,
    "components.xmrc_qa.model.answerless_share": 1.0,
}


def cpu_answerers(track: Track, model: str, *, bf16: bool) -> list[Contender]:
    exported = track.scratch / "onnx"
    export = [sys.executable, "-m", "spacy", "xmrc", "export", model, str(exported), "-g", "-1"]
    subprocess.run(export, check=True)
    onnx = {"model": str(exported)}
    cast = Contender("pipeline, cast to bf16", "qa_pipeline.py", "pipeline", {"dtype": "bfloat16"})
    return [
        Contender("pipeline", "qa_pipeline.py", "pipeline"),
        *[cast] * bf16,
        Contender("Haystack", "haystack_reader.py", "haystack"),
        Contender("nlp.pipe", OURS),
        Contender("ask", OURS, settings={"ask": True}),
        Contender("nlp.pipe, exported", OURS, settings=onnx),
        Contender("ask, exported", OURS, settings=onnx | {"ask": True}),
    ]


def gpu_answerers(track: Track) -> list[Contender]:
    few = {"at_most": 500}
    stock = {"dtype": "float32", "padded": True, "batch_size": 32, "at_most": 5000}
    best = {"dtype": "bfloat16", "padded": False, "batch_size": 128}
    command = {"command": "pseudo-label", "out": str(track.scratch / "labels.spacy")}
    return [
        Contender("encoder alone, run_qa's defaults", "bare_encoder.py", "trainer", stock),
        Contender("encoder alone, bf16, sorted", "bare_encoder.py", "trainer", best),
        Contender("pipeline", "qa_pipeline.py", "pipeline", few),
        Contender("Haystack", "haystack_reader.py", "haystack", few),
        Contender("nlp.pipe", OURS),
        Contender("ask", OURS, settings=few | {"ask": True}),
        Contender("pseudo-label, with start-up", "xmrc_command.py", settings=command),
    ]


def race_answering(
    track: Track, title: str, contenders: list[Contender], model: str, passages: Sequence[Passage]
) -> None:
    data = track.scratch / "questions.jsonl"
    write_passages(passages, data)
    texts = [(p.text, [item.question.text for item in p.items]) for p in passages]
    title = f"{title}: {count_questions(passages)} questions"
    track.race(title, contenders, {"model": model, "passages": texts, "data": str(data)})


def trainers(track: Track, *, bf16: bool) -> list[Contender]:
    def trainer(name: str, *, padded: bool, **arguments: Any) -> Contender:
        settings = {"padded": padded, "arguments": arguments}
        return Contender(f"Trainer, {name}", "hf_trainer.py", "trainer", settings)

    tuned = {"per_device_train_batch_size": 32, "bf16": bf16}
    grouped = {"train_sampling_strategy": "group_by_length"}
    if track.device == "cpu":
        small = {"per_device_train_batch_size": 8, "gradient_accumulation_steps": 4}
        others = [trainer("tuned", padded=False, **tuned | grouped | small)]
    else:
        compiled = {"overrides": TRAINING | {"xmrc.accelerate": "compiled"}}
        others = [
            trainer("bf16, unpadded", padded=False, **tuned),
            trainer("bf16, grouped", padded=False, **tuned | grouped),
            trainer("bf16, compiled", padded=True, torch_compile=True, **tuned),
            Contender("xmrc train, compiled", "xmrc_training.py", settings=compiled),
        ]
    ours = Contender("xmrc train", "xmrc_training.py")
    return [trainer("run_qa's defaults", padded=True), *others, ours]


def training_windows(model: str, passages: Sequence[Passage]) -> list[dict[str, Any]]:
    """The windows that we train on, as Trainer takes them."""
    cpu = torch.device("cpu")
    accumulator = get_answerer(
        Recipe.load(None, TRAINING, model=model).create_pipeline(cpu)
    ).accumulator
    features = []
    for window in (
        window for _, windows in accumulator.label_passages(passages) for window in windows
    ):
        batch = collate_windows([window], accumulator.reader.tokenizer, cpu)
        start, end = collate_targets([window], cpu).positions[0, :, 0].tolist()
        inputs = {"input_ids": batch.ids[0].tolist()}
        if accumulator.encoder.uses_token_types:
            inputs["token_type_ids"] = batch.token_types[0].tolist()
        features.append(inputs | {"start_positions": start, "end_positions": end})
    return features


def race_training(track: Track, model: str, passages: Sequence[Passage], *, bf16: bool) -> None:
    data = track.scratch / "train.jsonl"
    write_passages(passages, data)
    windows = training_windows(model, passages)
    length = sum(len(window["input_ids"]) for window in windows) // len(windows)
    job: dict[str, Any] = {
        "model": model,
        "windows": windows,
        "data": str(data),
        "overrides": TRAINING,
    }
    job |= {"scratch": str(track.scratch / "run"), "fresh": True}
    title = f"Training: {len(windows)} windows of {length} pieces"
    track.race(title, trainers(track, bf16=bf16), job)


def avx2_environ(scratch: Path) -> dict[str, str]:
    library = str(scratch / "avx2_only.so")
    subprocess.run(["cc", "-shared", "-fPIC", HERE / "avx2_only.c", "-o", library], check=True)
    return {"LD_PRELOAD": library}


def benchmark(
    data: Annotated[Path, typer.Argument(help="Passages with gold answers")] = SAMPLE,
    races: Annotated[str, typer.Option(help="Some of them")] = "passages,short,long,training",
    reader: Annotated[str, typer.Option(help="To answer with")] = "deepset/roberta-base-squad2",
    encoder: Annotated[
        str, typer.Option(help="To train")
    ] = "google-bert/bert-base-multilingual-cased",
    questions: Annotated[
        int | None, typer.Option(help="[default: 60 on a CPU; 100,000 on a GPU, a fifth to train]")
    ] = None,
    repeats: int = 3,
    cpu: Annotated[bool, typer.Option("--cpu", help="Even if there is a GPU")] = False,
    avx2: Annotated[bool, typer.Option("--avx2", help="On a CPU that is held to AVX2")] = False,
    envs: Annotated[Path, typer.Option(help="Where to install the peers")] = HERE / ".envs",
) -> None:
    wanted = races.split(",")
    if unknown := set(wanted) - {"passages", "short", "long", "training"}:
        raise typer.BadParameter(f"there is no race called {unknown.pop()}.")
    device = select_device(-1 if cpu or avx2 else None)
    on_cpu, bf16 = device.type == "cpu", uses_bf16(device, "auto") and not avx2
    size = questions or (60 if on_cpu else 100_000)
    everything = read_dataset(data).passages
    passages = sample_evenly(everything, size)
    msg.info(f"{describe_device(device)}{', held to AVX2' * avx2}; torch {torch.__version__}")
    with tempfile.TemporaryDirectory() as directory:
        scratch = Path(directory)
        # Trainer would spread over every GPU, and the comparison is on one.
        first_gpu = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
        environ = avx2_environ(scratch) if avx2 else {"CUDA_VISIBLE_DEVICES": first_gpu}
        track = Track(envs, scratch, str(device), repeats, environ)
        answering = {
            "passages": ("Passages", passages),
            "short": ("Short texts", build_short_texts(passages)),
            "long": ("One long text", [build_long_text(everything, 20_000, 2 if on_cpu else 50)]),
        }
        if chosen := [answering[name] for name in wanted if name in answering]:
            contenders = cpu_answerers(track, reader, bf16=bf16) if on_cpu else gpu_answerers(track)
            for title, texts in chosen:
                race_answering(track, title, contenders, reader, texts)
        if "training" in wanted:
            training = passages if on_cpu else sample_evenly(everything, size // 5)
            race_training(track, encoder, training, bf16=bf16)


if __name__ == "__main__":
    typer.run(benchmark)
