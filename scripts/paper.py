"""Run each source-target pair of Huang, Huang and Lee (2021) whose files are there."""

import json
from itertools import permutations
from pathlib import Path
from typing import Annotated

import typer
from launching import build_xmrc_command, run_command

from spacy_xmrc.cli.printing import print_table
from spacy_xmrc.console import msg

# Each language's training set and dev set, and the scheme of the paper's code.
DATA = {
    "en": ("squad/train-v1.1.json", "squad/dev-v1.1.json", "squad1"),
    "fr": ("fquad/train.json", "fquad/valid.json", "fquad"),
    "zh": ("drcd/train.json", "drcd/dev.json", "bag"),
    "ko": ("korquad/train.json", "korquad/dev.json", "bag"),
}
# EM/F1, zero-shot and self-trained.
PUBLISHED = {
    "en-fr": ("53.39/72.78", "57.59/75.75"),
    "en-zh": ("67.00/82.94", "71.25/86.65"),
    "en-ko": ("53.22/75.63", "61.07/83.99"),
    "fr-en": ("68.56/79.84", "72.41/82.67"),
    "fr-zh": ("49.74/72.90", "65.38/81.33"),
    "fr-ko": ("55.68/73.62", "58.76/82.17"),
    "zh-en": ("56.33/69.22", "66.26/77.49"),
    "zh-fr": ("35.10/54.83", "42.57/63.52"),
    "zh-ko": ("56.62/79.77", "61.71/85.70"),
    "ko-en": ("61.69/71.74", "67.01/76.80"),
    "ko-fr": ("39.46/56.24", "42.35/59.02"),
    "ko-zh": ("76.14/84.11", "77.89/85.77"),
}


def paper(
    assets: Path,
    out: Path,
    model: Annotated[str, typer.Option("--from")] = "google-bert/bert-base-multilingual-cased",
    config: str = "paper",
    launcher: str = "python",
    gpu_id: str = "auto",
) -> None:
    def selftrain(directory: Path, *options: object) -> None:
        settings = ("--config", config, "--gpu-id", gpu_id, "--prune")
        run_command(build_xmrc_command(launcher, "selftrain", directory, *options, *settings))

    rows, trained = [], set()
    for source, target in permutations(DATA, 2):
        pair, labelled = f"{source}-{target}", assets / DATA[source][0]
        pool, dev, scheme = assets / DATA[target][0], assets / DATA[target][1], DATA[target][2]
        ours = ["", ""]
        if all(path.is_file() for path in (labelled, pool, dev)):
            if source not in trained:
                data = ("--source", labelled, "--target", labelled)
                selftrain(out / source, "--from", model, *data, "--rounds", 0)
                trained.add(source)
            data = ("--replay", labelled, "--target", pool)
            scoring = ("--dev", dev, "--lang", target, "--scheme", scheme)
            selftrain(out / pair, "--from", out / source / "model-best", *data, *scoring)
            rounds = json.loads((out / pair / "rounds.json").read_bytes())["rounds"]
            scores = [f"{r['em']:.2f}/{r['f1']:.2f}" for r in rounds if r["f1"] is not None]
            ours = [scores[0], scores[-1]]  # the paper reports the last round, not the best
        rows.append((pair, PUBLISHED[pair][0], ours[0], PUBLISHED[pair][1], ours[1]))
    print_table(("EM/F1", "Zero-shot, paper", "Ours", "Self-trained, paper", "Ours"), rows)
    missing = [
        name for *names, _ in DATA.values() for name in names if not (assets / name).is_file()
    ]
    if missing:
        advice = "spacy project assets --extra fetches all but FQuAD."
        text = f"Not in {assets}: {', '.join(missing)}. {advice}"
        if not trained:
            msg.fail(text, exits=1)
        msg.info(text)


if __name__ == "__main__":
    typer.run(paper)
