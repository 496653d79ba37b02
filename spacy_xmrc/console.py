"""What commands print while they work."""

import sys
from collections.abc import Sequence

from tqdm import tqdm
from wasabi import Printer

msg = Printer()


def create_progress_bar(description: str, *, total: int, unit: str) -> tqdm:
    # A log file gets an update now and then, not ten a second.
    interval = 0.2 if sys.stderr.isatty() else 30
    options = {"mininterval": interval, "leave": False, "disable": msg.no_print}
    return tqdm(desc=description, total=total, unit=f" {unit}", **options)


def format_names(names: Sequence[str], most: int = 5) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return "; ".join(names[:most]) + rest


def format_count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
