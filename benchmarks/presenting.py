"""Results as a table and as a plot."""

import math
import statistics
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

Results = Sequence[Mapping[str, Any]]


def table(rows: Results) -> str:
    """A column for each key that any row has."""

    def text(value: Any) -> str:
        return f"{value:.4g}" if isinstance(value, float) else "" if value is None else str(value)

    keys = dict.fromkeys(key for row in rows for key in row)
    keys = [key for key in keys if any(row.get(key) is not None for row in rows)]
    columns = [[key, *(text(row.get(key)) for row in rows)] for key in keys]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
    return "\n".join("  ".join(line).rstrip() for line in zip(*padded, strict=True))


def label(result: Mapping[str, Any]) -> str:
    dtype = result.get("dtype", "float32")
    return result["name"] + f", {dtype}" * (dtype != "float32")


def _row(result: Mapping[str, Any]) -> dict[str, Any]:
    def scaled(key: str, unit: float) -> float | None:
        return result[key] and result[key] / unit

    def percent(key: str) -> str | None:
        return None if result[key] is None else f"{result[key]:.0%}"

    return {
        "name": label(result),
        "ms": scaled("ours_s", 1e-3),
        "spread": percent("spread"),
        "speedup": result["speedup"] and f"{result['speedup']:.2f}",
        "roofline": percent("roofline_share"),
        "GFLOP": scaled("flops", 1e9),
        "MB moved": scaled("bytes", 1e6),
        "peak MB": scaled("peak_bytes", 1e6),
        "plain JAX ms": 1000 * result["sides_s"].get("plain JAX", 0) or None,
        "baseline ms": scaled("baseline_s", 1e-3),
        "baseline": result["baseline"],
    }


def _by_dtype(results: Results) -> dict[str, Results]:
    """The rows that have a place under a roofline."""
    placed = [one for one in results if one.get("flops")]
    return {one["dtype"]: [x for x in placed if x["dtype"] == one["dtype"]] for one in placed}


def _totals(dtype: str, results: Results) -> Iterator[str]:
    first = results[0]
    rates = f"{first['flops_per_s'] / 1e9:,.0f} GFLOP/s and {first['bytes_per_s'] / 1e9:,.0f} GB/s"
    yield f"{first['device']}, in {dtype}: {rates}"
    raced = [one for one in results if one["speedup"] and not one["name"].endswith("yours")]
    attentions = [one for one in raced if one["name"].startswith("attention")]
    if papers := [one for one in attentions if one["name"].endswith("paper, with backward")]:
        mean = statistics.geometric_mean(one["speedup"] for one in papers)
        share = statistics.median(one["roofline_share"] for one in papers)
        yield f"  Attentions at the papers' sizes, with backward: {mean:.2f}x (geometric mean)"
        yield f"  Their median share of the roofline: {share:.0%}"
    if attentions:
        worst = min(attentions, key=lambda one: one["speedup"])
        yield f"  The slowest: {worst['speedup']:.2f}x, for {worst['name']}"


def timings(results: Results) -> str:
    timed = [one for one in results if "error" not in one]
    lines = [table([_row(one) for one in timed])]
    for dtype, placed in _by_dtype(timed).items():
        lines += _totals(dtype, placed)
    lines += [f"{label(one)}: {side} failed" for one in timed for side in one["failed"]]
    lines += [f"{label(one)} FAILED: {one['error']}" for one in results if "error" in one]
    return "\n".join(lines)


def _draw_roofline(panel: Any, dtype: str, results: Results) -> None:
    rate, bandwidth = results[0]["flops_per_s"] / 1e9, results[0]["bytes_per_s"] / 1e9
    intensities = [one["flops"] / one["bytes"] for one in results]
    ridge = rate / bandwidth
    edges = [min(*intensities, ridge) / 2, ridge, max(*intensities, ridge) * 2]
    panel.plot(edges, [edges[0] * bandwidth, rate, rate], color="0.2", label="the measured limit")
    colours: dict[str, str] = {}
    for one, intensity in zip(results, intensities, strict=True):
        kind = one["name"].partition(",")[0] + ", yours" * one["name"].endswith("yours")
        is_new = kind not in colours
        colour = colours.setdefault(kind, f"C{len(colours)}")
        ours, theirs = (one["flops"] / 1e9 / (one[k] or math.nan) for k in ("ours_s", "baseline_s"))
        panel.plot([intensity] * 2, [ours, theirs], color=colour, linewidth=0.6)
        panel.plot(intensity, theirs, "x", color=colour, markersize=4)
        marker = "o" if kind.startswith("attention") else "s"
        panel.plot(intensity, ours, marker, color=colour, label=kind if is_new else None)
    panel.plot([], [], "x", color="0.2", label="PyTorch's best")
    panel.set(xscale="log", yscale="log", xlabel="operations for each byte", ylabel="GFLOP/s")
    panel.set_title(f"{results[0]['device']}, {dtype}")
    panel.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=8, frameon=False)


def plot(results: Results) -> Any:
    """A roofline for each dtype."""
    from matplotlib.figure import Figure  # Only this needs it.

    if not (groups := _by_dtype(results)):
        raise SystemExit("Only kernels and steps have a place on the roofline; nothing was drawn")
    figure = Figure(figsize=(9, 5 * len(groups)), layout="constrained")
    panels = figure.subplots(len(groups), squeeze=False).flat
    for panel, (dtype, placed) in zip(panels, groups.items(), strict=True):
        _draw_roofline(panel, dtype, placed)
    return figure
