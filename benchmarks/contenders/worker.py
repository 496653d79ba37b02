"""What every contender's process does: load, warm up, then time its work whenever it is told to.

Peers run this in their own environments, so it needs only the standard library.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Job = dict[str, Any]
# Does the work once, and gives its "count" of questions or windows, and any other figures.
Work = Callable[[], dict[str, float]]


def serve(prepare: Callable[[Job], Work]) -> None:
    """`prepare` is not timed. It is called again for each run if the job asks for a fresh start."""
    results, sys.stdout = sys.stdout, sys.stderr
    job = json.loads(Path(sys.argv[1]).read_bytes()) | json.loads(sys.argv[2])
    work = prepare(job)
    print("{}", file=results, flush=True)
    for number, _ in enumerate(sys.stdin):
        if number and job.get("fresh"):
            work = prepare(job)
        started = time.perf_counter()
        figures = work()
        figures["seconds"] = time.perf_counter() - started
        print(json.dumps(figures), file=results, flush=True)


def pairs(job: Job) -> list[tuple[str, str]]:
    """Each question with its passage. A slow contender may be given only the first few."""
    every = [(question, text) for text, questions in job["passages"] for question in questions]
    return every[: job.get("at_most")]
