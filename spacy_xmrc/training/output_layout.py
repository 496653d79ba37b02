"""The paths in an output directory that both training and self-training use."""

from pathlib import Path

BEST_MODEL_DIRECTORY = "model-best"
ROUND_FILE = "round.json"


def list_round_directories(run: Path) -> list[Path]:
    return sorted(path.parent for path in run.glob(f"round-*/{ROUND_FILE}"))
