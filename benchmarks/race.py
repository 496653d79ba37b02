"""Run contenders in turn, each in a process of its own, and print how they compare."""

import json
import os
import subprocess
import sys
import time
import venv
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from wasabi import msg

HERE = Path(__file__).parent
PEERS = {
    "pipeline": ["transformers==4.57.6"],
    "haystack": [
        "haystack-ai==3.4.1",
        "transformers-haystack==2.0.0",
        "transformers==5.27.1",
        "accelerate==1.16.0",
        "sentencepiece==0.2.3",
    ],
    "trainer": ["transformers==5.27.1", "accelerate==1.16.0"],
}


class Contender(NamedTuple):
    """peer: its environment in `PEERS`, or `None` for our own."""

    name: str
    script: str
    peer: str | None = None
    settings: Mapping[str, Any] = {}


@dataclass
class Result:
    start_seconds: float
    runs: list[dict[str, float]] = field(default_factory=list)

    @property
    def rates(self) -> list[float]:
        return [run["count"] / run["seconds"] for run in self.runs]


@dataclass(frozen=True)
class Track:
    """What all contenders share. `environ` is added to that of each."""

    envs: Path
    scratch: Path
    device: str
    repeats: int
    environ: Mapping[str, str]

    def python(self, peer: str | None) -> str:
        """A peer is installed on first use, with the same release of torch as ours."""
        if peer is None:
            return sys.executable
        directory = self.envs / peer
        python = str(directory / ("Scripts" if os.name == "nt" else "bin") / "python")
        wanted = [f"torch=={version('torch').split('+')[0]}", *PEERS[peer]]
        stamp = directory / "installed.txt"
        if not stamp.is_file() or stamp.read_text().split() != wanted:
            msg.text(f"Installing {' '.join(wanted)} in {directory}")
            venv.create(directory, with_pip=True, symlinks=os.name != "nt")
            subprocess.run([python, "-m", "pip", "install", "--quiet", *wanted], check=True)
            stamp.write_text("\n".join(wanted))
        return python

    def race(self, title: str, contenders: Sequence[Contender], job: Mapping[str, Any]) -> None:
        """Taking turns spreads any change in the machine's speed over all of them."""
        job_file = self.scratch / "job.json"
        job_file.write_text(json.dumps({"device": self.device, **job}), encoding="utf-8")
        with ExitStack() as stack:
            workers = {c.name: stack.enter_context(_Worker(self, c, job_file)) for c in contenders}
            for _ in range(self.repeats):
                for worker in workers.values():
                    worker.run()
        _print(title, contenders, {name: worker.result for name, worker in workers.items()})


class _Worker(subprocess.Popen):
    def __init__(self, track: Track, contender: Contender, job_file: Path) -> None:
        command = [track.python(contender.peer), str(HERE / "contenders" / contender.script)]
        command += [str(job_file), json.dumps(dict(contender.settings))]
        self._name, self._log = contender.name, track.scratch / "log.txt"
        private = {"HAYSTACK_TELEMETRY_ENABLED": "False", "HF_HUB_DISABLE_TELEMETRY": "1"}
        started = time.perf_counter()
        with self._log.open("a") as log:
            pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            environ = {**os.environ, **private, **track.environ}
            super().__init__(command, **pipes, stderr=log, env=environ, bufsize=0)
        self._reply()
        self.result = Result(time.perf_counter() - started)

    def run(self) -> None:
        assert self.stdin is not None
        self.stdin.write(b"\n")
        self.result.runs.append(self._reply())

    def _reply(self) -> dict[str, float]:
        assert self.stdout is not None
        if not (line := self.stdout.readline()):
            raise SystemExit(f"{self._log.read_text()[-3000:]}\n{self._name} failed")
        return json.loads(line)


def _print(title: str, contenders: Sequence[Contender], results: Mapping[str, Result]) -> None:
    """A ratio is the median over the turns, each against the same turn of the other."""
    fastest = max((c.name for c in contenders if c.peer), key=lambda n: median(results[n].rates))
    baselines = [contenders[0].name, fastest]
    rows = []
    for name, result in results.items():
        pairs = (zip(result.rates, results[other].rates, strict=True) for other in baselines)
        ratios = [f"{median(ours / theirs for ours, theirs in turns):.2f}x" for turns in pairs]
        shares = [1 - r["encoder_seconds"] / r["seconds"] for r in result.runs if len(r) > 2]
        spread = f"{min(result.rates):.2f} to {max(result.rates):.2f}"
        outside = f"{median(shares):.1%}" if shares else ""
        rate, start = f"{median(result.rates):.2f}", f"{result.start_seconds:.1f}"
        rows.append((name, rate, spread, *ratios, outside, start))
    msg.divider(title)
    header = ("", "A second", "Range", "Of first", "Of fastest peer", "Outside encoder", "Start, s")
    msg.table(rows, header=header, aligns=("l", *"rrrrrr"), divider=True, max_col=50)
    sys.stdout.flush()
