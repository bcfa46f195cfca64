"""Run copies of a command at once, each on its own share of the cores."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from affectjax.progress import log


def share_of(cores: Sequence[int], job: int, jobs: int) -> Sequence[int]:
    """Neighbours, which are the likeliest to have a cache in common.

    >>> [share_of([0, 1, 2, 4, 5], job, 2) for job in range(2)]
    [[0, 1], [2, 4, 5]]
    >>> [share_of([0, 1], job, 3) for job in range(3)]
    [[0], [0], [1]]
    """
    start, stop = (len(cores) * edge // jobs for edge in (job, job + 1))
    return cores[start : max(stop, start + 1)]


def _start(arguments: Sequence[str], job: int, jobs: int) -> "subprocess.Popen[str]":
    if hasattr(os, "sched_setaffinity"):  # It binds only this thread, and what that starts.
        os.sched_setaffinity(0, share_of(sorted(os.sched_getaffinity(os.getpid())), job, jobs))
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "affectjax", *arguments],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        errors="replace",
    )


def _relay(process: "subprocess.Popen[str]", job: int) -> int:
    with process:
        for line in process.stderr or ():
            log.info(f"Job {job + 1}: {line.rstrip()}")
    return process.returncode


def run(arguments: Sequence[str], jobs: int) -> int:
    """Wait for ``jobs`` of ``affectjax *arguments``. Returns the first failure's status, or 0."""
    with ThreadPoolExecutor(jobs) as pool:
        processes = list(pool.map(lambda job: _start(arguments, job, jobs), range(jobs)))
        # Each then saves a checkpoint. Ctrl-C reaches them by itself.
        previous = signal.signal(signal.SIGTERM, lambda *_: [one.terminate() for one in processes])
        try:
            failures = [status for status in pool.map(_relay, processes, range(jobs)) if status]
        finally:
            signal.signal(signal.SIGTERM, previous)
    # As a shell has it, for one that a signal ended.
    return next((128 - status if status < 0 else status for status in failures), 0)
