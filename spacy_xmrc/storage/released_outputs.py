"""Version 0.1.0 recorded no commands. These functions infer them where the files allow it."""

import json
from pathlib import Path
from typing import Any

from .manifest import read_manifest


def infer_file_commands(path: Path) -> set[str]:
    if path.name in ("report.json", "report.html"):
        figures = _read_json_object(path.with_name("report.json"))
        is_released = {"format", "advice"} <= figures.keys() and "start" not in figures
        is_report = path.suffix == ".json" or b"<title>Self-training report" in path.read_bytes()
        return {"report"} if is_released and is_report else set()
    if path.name == "sweep.json" and (thresholds := _read_json_object(path)):
        has_runs = all((path.parent / f"threshold-{value}").is_dir() for value in thresholds)
        return {"sweep"} if has_runs else set()
    return set()


def infer_directory_commands(directory: Path) -> set[str]:
    names = read_manifest(directory)
    if any(names.values()):  # 0.1.0 stored no checksums
        return set()
    if directory.name != "model-best":
        is_export = "reader.json" in names or any(name.endswith("/model.onnx") for name in names)
        return {"export"} if is_export else set()
    if "metrics.json" not in names and (directory.parent / "round-0" / "round.json").is_file():
        return {"selftrain", "sweep"}
    card = _read_json_object(directory / "meta.json").get("xmrc", {})
    # Both `train` and `distil` can end on pseudo-labels.
    return {"train" for data in card.get("data", [])[-1:] if data["kind"] != "pseudo-labels"}


def _read_json_object(path: Path) -> dict[str, Any]:
    try:
        value = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}
