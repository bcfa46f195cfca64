"""Plots. They are made without pyplot, so they need no display and leave no global state."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from affectjax.vision.footage import Picture

TRUE, PREDICTED, ACCENT = "#8a94a6", "#1f6feb", "#d1495b"


def panels(rows: int, columns: int, height: float, **options: Any) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(9, height), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
    for one in axes:
        one.spines[["top", "right"]].set_visible(False)
    return figure, axes


def show_crop(axes: Axes, crop: Picture, title: str) -> None:
    """Show a crop in its own coordinates, which run from 0 to 1."""
    axes.imshow(crop, extent=(0, 1, 1, 0))
    axes.set_axis_off()
    axes.set_title(title, fontsize=10, parse_math=False)


def curves(
    predicted: pd.DataFrame, true: pd.DataFrame, keyframes: pd.DataFrame | None = None
) -> Figure:
    """A panel for each column. All three tables are indexed by seconds, and share their columns."""
    figure, axes = panels(len(true.columns), 1, 0.7 + 1.6 * len(true.columns), sharex=True)
    for panel, name in zip(axes, true.columns, strict=True):
        panel.plot(true[name], color=TRUE, linewidth=3, label="true")
        panel.plot(predicted[name], color=PREDICTED, label="predicted")
        if keyframes is not None:
            panel.plot(keyframes[name].dropna(), "o", color=ACCENT, label="keyframe")
        panel.set_ylabel(name, parse_math=False)
    axes[-1].set_xlabel("seconds")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=3)
    return figure


def patch_attention(
    crop: Picture, centres: np.ndarray, sides: np.ndarray, weights: Mapping[str, np.ndarray]
) -> Figure:
    """The patches on a face, shaded and labelled by each AU's attention."""
    figure, axes = panels(1, len(weights), 9 / max(len(weights), 3) + 0.3)
    for panel, (name, shares) in zip(axes, weights.items(), strict=True):
        show_crop(panel, crop, name)
        for centre, side, share in zip(centres, sides, shares, strict=True):
            corner, fill = centre - side / 2, (0.12, 0.44, 0.92, 0.65 * float(share))
            panel.add_patch(Rectangle(corner, side, side, fc=fill, ec=(1, 1, 1, 0.5), lw=0.6))
            label = {"ha": "center", "va": "center", "color": "white", "fontsize": 8}
            panel.text(
                centre[0],
                centre[1],
                f"{share:.0%}",
                bbox={"fc": "#0008", "lw": 0, "pad": 1},
                **label,
            )
    return figure


def label_attention(peak: np.ndarray, valley: np.ndarray) -> Figure:
    """Each segment's attention over its frames, with their mean."""
    figure, axes = panels(1, 2, 2.8, sharey=True)
    steps = np.arange(peak.shape[1]) + 1
    for panel, name, rows in zip(axes, ("valley", "peak"), (valley, peak), strict=True):
        panel.plot(steps, rows.T, color=TRUE, alpha=0.4, linewidth=0.8)
        panel.plot(steps, rows.mean(axis=0), "o-", color=PREDICTED)
        panel.set(
            title=f"for the {name}'s label", xlabel="frame, from valley to peak", xticks=steps
        )
    axes[0].set(ylabel="attention", ylim=(0, 1))
    return figure


def history(lines: Sequence[Mapping[str, Any]], names: Sequence[str]) -> Figure:
    """Logged values against the step: a panel for each name, and a line for each stage."""
    figure, axes = panels(1, len(names), 2.5)
    table = pd.DataFrame(list(lines))
    for panel, name in zip(axes, names, strict=True):
        for stage, rows in table.dropna(subset=name).groupby("stage", sort=False):
            panel.plot(rows["step"], rows[name], ".-" if len(rows) < 20 else "-", label=stage)
        panel.set(title=name.replace("_", " "), xlabel="step")
    if table["stage"].nunique() > 1:
        axes[0].legend()
    return figure
