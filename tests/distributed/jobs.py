"""Start `torchrun` jobs, on this machine or on two hosts made of network namespaces."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

TORCHRUN = [sys.executable, "-m", "torch.distributed.run"]
ADDRESSES = ("10.77.0.1", "10.77.0.2")


def start_job(command, cwd=None, **environ):
    return subprocess.Popen(
        [str(word) for word in command],
        cwd=cwd,
        env=os.environ | {"OMP_NUM_THREADS": "1", "PYTHONUNBUFFERED": "1", **environ},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def wait_for_job(process, fails=False):
    try:
        output, _ = process.communicate(timeout=150)
    finally:
        process.terminate()
    assert (process.returncode != 0) == fails, output
    return " ".join(output.split())


def start_on_one_host(*args):
    options = ["--nproc-per-node", 2, "--standalone", "--local-addr", "127.0.0.1"]
    return start_job([*TORCHRUN, *options, "-m", "spacy", "xmrc", *args, "--gpu-id", -1])


@contextmanager
def create_two_hosts(directories):
    """Yields a function that starts a command on both hosts, each in a directory of its own."""
    names = [f"xmrc-{os.getpid()}-{rank}" for rank in range(2)]

    def run_ip(command, check=True):
        return subprocess.run(["ip", *command.split()], check=check, capture_output=True)

    def start_on_both_hosts(*args):
        options = ["--nnodes", 2, "--master-addr", ADDRESSES[0], "--master-port", 29500]
        command = ["-m", "spacy", "xmrc", *args, "--gpu-id", -1]
        return [
            start_job(
                ["ip", "netns", "exec", name, *TORCHRUN, *options, "--node-rank", rank, *command],
                cwd=directories[rank],
                GLOO_SOCKET_IFNAME="wire",
            )
            for rank, name in enumerate(names)
        ]

    if not shutil.which("ip") or run_ip(f"netns add {names[0]}", check=False).returncode:
        pytest.skip("network namespaces need Linux, iproute2 and root")
    try:
        run_ip(f"netns add {names[1]}")
        run_ip(f"link add wire netns {names[0]} type veth peer name wire netns {names[1]}")
        for name, address in zip(names, ADDRESSES, strict=True):
            run_ip(f"-n {name} address add {address}/24 dev wire")
            run_ip(f"-n {name} link set wire up")
            run_ip(f"-n {name} link set lo up")
        yield start_on_both_hosts
    finally:
        for name in names:
            run_ip(f"netns delete {name}", check=False)
