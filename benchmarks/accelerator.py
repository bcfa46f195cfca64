"""For whoever has a card for ten minutes: parity, and then the most important timings first."""

import dataclasses
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import jax

from benchmarks import running, timing
from benchmarks.running import Row
from benchmarks.settings import Settings

_FIRST = "cflf_step", "attention", "stan_step", "gat_step", "cflf_forward", "au_step"


def plan(settings: Settings, dtypes: list[str]) -> list[tuple[str, Settings]]:
    """The papers' sizes in each dtype in turn, and then the rest of the attentions' sweep."""
    papers = dataclasses.replace(settings, sizes=["paper", "12 AUs"], passes=["with backward"])
    first = [(name, dataclasses.replace(papers, dtype=one)) for one in dtypes for name in _FIRST]
    sweep = dataclasses.replace(settings, sizes=["4x batch", "2x length", "width/4"])
    return [*first, ("attention", dataclasses.replace(sweep, dtype=dtypes[0]))]


def check_parity() -> None:
    """Small models in full float32, where a wrong result cannot pass for rounding."""
    for name in _FIRST:
        for comparison in running.comparisons(name, Settings(quick=True, passes=["with backward"])):
            sides = timing.warm_up(comparison, "float32")
            if not set(comparison.baselines) & set(sides):
                print(f"{comparison.name}: no PyTorch to compare with here", file=sys.stderr)
            else:
                print(f"{comparison.name}: agrees with PyTorch", file=sys.stderr)


def rows(
    settings: Settings, dtypes: list[str], minutes: float, trace: Path | None
) -> Iterator[Row]:
    """No row is begun after ``minutes``. One that fails costs none of the others."""
    deadline = time.monotonic() + 60 * minutes
    if jax.default_backend() == "cpu":
        print("JAX finds no accelerator, so these are a CPU's times", file=sys.stderr)
    check_parity()
    for name, chosen in plan(settings, dtypes):
        try:
            pending = running.rows(name, chosen, trace)
            while time.monotonic() < deadline:
                yield next(pending)
            print(f"Out of time at {name}, {chosen.dtype}; --minutes gives more", file=sys.stderr)
            return
        except StopIteration:
            continue
        except (AssertionError, RuntimeError) as error:
            yield {"name": name, "dtype": chosen.dtype, "error": str(error)[:1000]}
