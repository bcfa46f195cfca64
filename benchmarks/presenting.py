"""Results as a table and as a plot."""

import statistics
from collections.abc import Mapping, Sequence
from typing import Any

Results = Sequence[Mapping[str, Any]]


def table(rows: Results) -> str:
    """A column for each key that any row has."""

    def text(value: Any) -> str:
        return f"{value:.4g}" if isinstance(value, float) else "" if value is None else str(value)

    keys = dict.fromkeys(key for row in rows for key in row)
    columns = [[key, *(text(row.get(key)) for row in rows)] for key in keys]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
    return "\n".join("  ".join(line).rstrip() for line in zip(*padded, strict=True))


def _label(result: Mapping[str, Any]) -> str:
    return result["name"] + ", bfloat16" * (result["dtype"] == "bfloat16")


def timings(results: Results) -> str:
    rows = [
        {"name": _label(one), "speedup": one["speedup"]}
        | {f"{side} ms": 1000 * seconds for side, seconds in one["sides_s"].items()}
        for one in results
    ]
    lines = [table(rows)]
    for label, mark in (
        ("with backward", "backward"),
        ("and at the paper's size", "paper, with backward"),
    ):
        if gains := [x["speedup"] for x in rows if x["name"].endswith(mark) and x["speedup"]]:
            mean, least = statistics.geometric_mean(gains), min(gains)
            lines.append(f"float32 {label}: geometric mean {mean:.2f}, least {least:.2f}")
    return "\n".join(lines)


def plot(results: Results) -> Any:
    from affectjax.report.figures import panels  # Only this needs Matplotlib.

    figure, (panel,) = panels(1, 1, 1.2 + 0.19 * len(results))
    sides = dict.fromkeys(side for one in results for side in one["sides_s"])
    for side, marker in zip(sides, "o|x+^", strict=False):
        times = [1000 * one["sides_s"].get(side, float("nan")) for one in results]
        panel.plot(times, range(len(results)), marker, label=side)
    panel.set_yticks(range(len(results)), map(_label, results), fontsize=8)
    panel.set(
        xscale="log", xlabel=f"milliseconds, on {results[0]['device']}", ylim=(len(results), -1)
    )
    panel.grid(axis="y", color="0.93")
    figure.legend(loc="outside upper right", ncols=5)
    return figure
