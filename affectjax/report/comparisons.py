"""The plots of ``compare``."""

import textwrap
from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from affectjax.report.figures import TRUE, panels

_LINES = "-", "--", ":"  # For when the ten colours run out.


def scores(table: pd.DataFrame, metric: str) -> Figure:
    """Each score, and its gain over the first loss, with intervals."""
    losses, budgets = list(table["loss"].unique()), table.groupby("budget", sort=False)
    names = [textwrap.fill(loss.replace(",", ", "), 32) for loss in losses]
    lines = max(len(budgets), *(len(name.splitlines()) for name in names))
    figure, axes = panels(1, 2, 1.2 + 0.2 * (lines + 1) * len(losses), sharey=True)
    for panel, name in zip(axes, (metric, "gain"), strict=True):
        for number, (budget, rows) in enumerate(budgets):
            y = rows["loss"].map(losses.index) + 0.6 * ((number + 0.5) / len(budgets) - 0.5)
            panel.hlines(y, rows[f"{name}_low"], rows[f"{name}_high"], color=f"C{number}")
            panel.plot(rows[name], y, "o", label=f"budget {budget}")
    axes[0].set_yticks(range(len(losses)), names, parse_math=False)
    axes[0].set(ylim=(len(losses) - 0.5, -0.5), xlabel=f"{metric}, 95% interval")
    axes[1].axvline(0, color=TRUE, linewidth=1)
    axes[1].set_xlabel("paired gain over the first loss")
    if len(budgets) > 1:
        figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=4)
    return figure


def learning_curves(curves: Mapping[tuple[float, str], pd.DataFrame], metric: str) -> Figure:
    """A panel for each budget. Each loss's table has a row for a step, and a column for a seed."""
    budgets, losses = (list(dict.fromkeys(part)) for part in zip(*curves, strict=True))
    figure, axes = panels(1, len(budgets), 3.2 + 0.2 * len(losses), sharey=True)
    for (budget, loss), seeds in curves.items():
        panel, style = axes[budgets.index(budget)], _style(losses.index(loss))
        panel.plot(seeds.mean(axis=1), marker=".", **style)
        lowest, highest = seeds.min(axis=1), seeds.max(axis=1)
        panel.fill_between(seeds.index, lowest, highest, color=style["color"], alpha=0.15, lw=0)
        panel.set(title=f"budget {budget:g}", xlabel="step")
    axes[0].set_ylabel(f"validation {metric}; range of seeds")
    return _with_legend(figure, losses)


def budgets(table: pd.DataFrame, metric: str) -> Figure:
    """Each loss's score against the share of the segments that are coded."""
    losses = list(table["loss"].unique())
    figure, (panel,) = panels(1, 1, 3.2 + 0.2 * len(losses))
    for number, loss in enumerate(losses):
        rows, style = table[table["loss"] == loss].sort_values("budget"), _style(number)
        panel.plot(rows["budget"], rows[metric], marker="o", **style)
        bounds = rows[f"{metric}_low"], rows[f"{metric}_high"]
        panel.fill_between(rows["budget"], *bounds, color=style["color"], alpha=0.12, lw=0)
    panel.set(xscale="log", xlabel="share of the segments coded", ylabel=f"{metric}, 95% interval")
    panel.set_xticks(shares := table["budget"].unique(), [f"{share:g}" for share in shares])
    panel.minorticks_off()
    return _with_legend(figure, losses)


def _style(number: int) -> dict[str, Any]:
    return {"color": f"C{number % 10}", "linestyle": _LINES[number // 10 % len(_LINES)]}


def _with_legend(figure: Figure, losses: list[str]) -> Figure:
    legend = figure.legend(figure.axes[0].lines, losses, loc="outside lower center", frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure
