"""The time and memory of a whole process."""

import os
import subprocess
import sys
import time
from typing import NamedTuple


class Usage(NamedTuple):
    seconds: float
    peak_gb: float


def measure_process(*arguments: object) -> Usage:
    """Run Python with these arguments. The time includes its start-up."""
    # By way of a small process, since a child's peak starts at its parent's size.
    command = [sys.executable, __file__, *map(str, arguments)]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    return Usage(*map(float, output.split()))


if __name__ == "__main__":
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *sys.argv[1:]], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    unit = 1 if sys.platform == "darwin" else 1024
    print(time.perf_counter() - started, usage.ru_maxrss * unit / 1e9)
    sys.exit(bool(status))
