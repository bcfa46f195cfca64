"""Results as a table and as a plot."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from affectjax.report.figures import panels

Results = Sequence[Mapping[str, Any]]


def _milliseconds(results: Results) -> pd.DataFrame:
    names = [one["name"] + ", bfloat16" * (one["dtype"] == "bfloat16") for one in results]
    return 1000 * pd.DataFrame([one["sides_s"] for one in results], names)


def table(results: Results) -> str:
    times = _milliseconds(results).add_suffix(" ms")
    times["speedup"] = np.array([one["speedup"] for one in results], float)
    lines = [times.to_string(float_format="{:.4g}".format, na_rep="")]
    for label, mark in (
        ("with backward", "backward"),
        ("and at the paper's size", "paper, with backward"),
    ):
        if len(gains := times["speedup"][times.index.str.endswith(mark)].dropna()):
            mean, least = np.exp(np.log(gains).mean()), gains.min()
            lines.append(f"float32 {label}: geometric mean {mean:.2f}, least {least:.2f}")
    return "\n".join(lines)


def plot(results: Results) -> Figure:
    times = _milliseconds(results)
    figure, (panel,) = panels(1, 1, 1.2 + 0.19 * len(times))
    for side, marker in zip(times, "o|x+^", strict=False):
        panel.plot(times[side].to_numpy(), range(len(times)), marker, label=side)
    panel.set_yticks(range(len(times)), times.index, fontsize=8)
    panel.set(
        xscale="log", xlabel=f"milliseconds, on {results[0]['device']}", ylim=(len(times), -1)
    )
    panel.grid(axis="y", color="0.93")
    figure.legend(loc="outside upper right", ncols=5)
    return figure
