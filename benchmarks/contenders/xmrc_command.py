"""A whole `spacy xmrc` command, from the start of Python to its output file."""

import subprocess
import sys

from worker import Job, Work, pairs, serve


def prepare(job: Job) -> Work:
    command = [sys.executable, "-m", "spacy", "xmrc", job["command"], job["model"], job["data"]]
    command += [job["out"], "--gpu-id", "-1" if job["device"] == "cpu" else "0"]

    def work() -> dict[str, float]:
        subprocess.run(command, check=True, stdin=subprocess.DEVNULL, stdout=sys.stderr)
        return {"count": len(pairs(job))}

    return work


if __name__ == "__main__":
    serve(prepare)
