"""``python -m benchmarks.scaling``: every command's time and memory, on inputs ten times apart.

Each runs once, in a process of its own, after a round that fills the compilation cache. It
needs Linux, for the peak memory.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import numpy as np
import pandas as pd

from affectjax.records import Dataset
from affectjax.tasks.face_crops import FaceReader
from benchmarks.footage import write_study

_COMMANDS = [
    "prepare au labels.csv --out data",
    "train au data --out run --set steps={steps}",
    "evaluate run data --split val",
    "predict 0.mp4 --out plain",
    "predict 0.mp4 --out pictures --report --overlay",
    "suggest 0.mp4 --out suggested.csv",
    "export run --out model.jax",
    "crossval au data --out folds --folds 2 --set steps=10",
    "compare au data --out losses --loss combined,all_interpolation=2 --seeds 1 --set steps=10",
]


# The command line, with a clock around its one call to the Python function.
_TIMED = """
import affectjax, affectjax.cli, pathlib, sys, time
def timed(**arguments):
    function = affectjax.__getattr__(sys.argv[1])
    began, result = time.perf_counter(), function(**arguments)
    pathlib.Path("seconds").write_text(str(time.perf_counter() - began))
    return result
setattr(affectjax, sys.argv[1], timed)
affectjax.cli.main()
"""


def _measure(folder: Path, command: str) -> dict[str, float]:
    began, line = time.perf_counter(), [sys.executable, "-c", _TIMED, *command.split()]
    _, status, usage = os.wait4(
        subprocess.Popen(line, cwd=folder, stdout=subprocess.DEVNULL).pid, 0
    )
    if status:
        raise click.ClickException(f"{command} failed")
    return {
        "command s": time.perf_counter() - began,
        "function s": float((folder / "seconds").read_text()),
        "peak MB": usage.ru_maxrss / 1024,
    }


def _records_a_second(data: Dataset) -> float:
    """What one core of the loader reads, checks and decodes."""
    read, rng = FaceReader(data, kept_bytes=0), np.random.default_rng(0)
    read(np.arange(1))
    began = time.perf_counter()
    for numbers in np.array_split(rng.permutation(len(data)), 30):
        read(numbers)
    return len(data) / (time.perf_counter() - began)


@click.command()
@click.option("--frames", default=2000, show_default=True, help="In the smaller input.")
def main(frames: int) -> None:
    rows = {}
    with tempfile.TemporaryDirectory() as scratch:
        for size, count, steps in (
            ("warm", 200, 20),
            ("1x", frames, 20),
            ("10x", 10 * frames, 200),
        ):
            (folder := Path(scratch, size)).mkdir()
            write_study(folder, count)
            for command in _COMMANDS:
                rows[command, size] = _measure(folder, command.format(steps=steps))
        rate = _records_a_second(Dataset(Path(scratch, "10x", "data")))
    table = pd.DataFrame(rows).T.drop("warm", level=1).sort_index(level=0, sort_remaining=False)
    click.echo(
        f"{table.round(1).to_string()}\nThe loader: {rate:,.0f} records a second on one core"
    )


main()
