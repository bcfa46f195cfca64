"""Plots. They are made without pyplot, so they need no display and leave no global state."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from affectjax.vision.pictures import Picture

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


def spatial_attention(faces: Mapping[str, tuple[Picture, np.ndarray]], view: float) -> Figure:
    """Attention maps over the middle ``view`` of their crops, on one colour scale."""
    figure, axes = panels(1, len(faces), 3.1)
    maps = np.stack([attention for _, attention in faces.values()])
    low, high = 0.5 - view / 2, 0.5 + view / 2
    style = {"alpha": 0.55, "cmap": "viridis", "vmin": maps.min(), "vmax": maps.max()}
    for panel, (title, (crop, attention)) in zip(axes, faces.items(), strict=True):
        show_crop(panel, crop, title)
        panel.imshow(attention, extent=(low, high, high, low), **style)
    figure.colorbar(axes[-1].images[-1], ax=axes, shrink=0.8, label="attention")
    return figure


def temporal_attention(labels: pd.Series, weights: np.ndarray) -> Figure:
    """The weights in each frame's window, below the labels, which are indexed by seconds."""
    figure, (above, below) = panels(2, 1, 3.8, sharex=True)
    above.plot(labels, color=TRUE, linewidth=3)
    above.set_ylabel(str(labels.name), parse_math=False)
    offsets = np.arange(weights.shape[1]) - weights.shape[1] // 2
    whole = weights[weights.all(axis=1)]  # The cut-off windows at the ends would set the scale.
    limits = {"vmin": whole.min(), "vmax": whole.max()} if len(whole) else {}
    mesh = below.pcolormesh(labels.index, offsets, np.ma.masked_equal(weights.T, 0), **limits)
    below.set(xlabel="seconds", ylabel="frames from the centre")
    figure.colorbar(mesh, ax=below, label="weight")
    return figure


def magnification(clips: Mapping[float, np.ndarray], apex: int, column: int) -> Figure:
    """A row for each alpha: the apex frame, its change since the onset, and a slice over time."""
    figure, axes = panels(len(clips), 3, 3 * len(clips))
    grey = {"cmap": "gray", "vmin": 0, "vmax": 255}
    for row, (alpha, clip) in enumerate(clips.items()):
        still, change, over_time = axes[3 * row : 3 * row + 3]
        still.imshow(clip[apex], **grey)
        still.axvline(column, color=ACCENT, linewidth=0.6)
        change.imshow(clip[apex] - clip[0], cmap="RdBu", vmin=-80, vmax=80)
        over_time.imshow(clip[:, clip.shape[1] // 2 :, column].T, aspect="auto", **grey)
        for panel, title in zip(
            (still, change, over_time), ("apex", "change", "time"), strict=True
        ):
            panel.set_axis_off()
            panel.set_title(f"alpha {alpha:g}: {title}", fontsize=10)
    return figure


def frame_selection(strengths: np.ndarray, chosen: np.ndarray) -> Figure:
    figure, (panel,) = panels(1, 1, 2.5)
    panel.plot(np.arange(len(strengths)) + 1, strengths, ".-", color=TRUE)
    panel.plot(chosen + 1, strengths[chosen], "o", color=ACCENT, label="in the graph")
    panel.set(xlabel="frame", ylabel="mean flow, pixels")
    panel.xaxis.get_major_locator().set_params(integer=True)  # pyright: ignore[reportCallIssue]
    panel.legend()
    return figure


def edge_attention(
    frame: np.ndarray, nodes: np.ndarray, edges: np.ndarray, attention: pd.DataFrame
) -> Figure:
    """The graph on a grey frame; then a panel for each column of (from, to)-indexed attention."""
    figure, axes = panels(1, 1 + len(attention.columns), 3.3)
    for panel, title in zip(axes, ["the graph", *(f"{c} stream" for c in attention)], strict=True):
        panel.imshow(frame, cmap="gray", extent=(0, len(frame), len(frame), 0), alpha=0.8)
        panel.plot(nodes[:, 0], nodes[:, 1], ".", color="white", markersize=3)
        panel.set(xlim=(40, len(frame) - 40), ylim=(len(frame) - 40, 20))
        panel.set_axis_off()
        panel.set_title(title, fontsize=10)
    axes[0].add_collection(LineCollection(list(nodes[edges]), colors=PREDICTED, linewidths=1))
    ends = nodes[attention.index.to_frame().to_numpy()]
    halves = list(np.stack([ends.mean(axis=1), ends[:, 1]], axis=1))
    for panel, stream in zip(axes[1:], attention, strict=True):
        lines = LineCollection(
            halves, cmap="plasma", linewidths=2, array=attention[stream].to_numpy()
        )
        figure.colorbar(panel.add_collection(lines), ax=panel, shrink=0.7)
    return figure


def history(lines: Sequence[Mapping[str, Any]], names: Sequence[str]) -> Figure:
    """Logged values against the step: a panel for each name, and a line for each stage."""
    height = -(-len(names) // 4)
    figure, axes = panels(height, -(-len(names) // height), 2.5 * height)
    for spare in axes[len(names) :]:
        spare.remove()
    table = pd.DataFrame(list(lines))
    for panel, name in zip(axes, names, strict=False):
        for stage, rows in table.dropna(subset=name).groupby("stage", sort=False):
            panel.plot(rows["step"], rows[name], ".-" if len(rows) < 20 else "-", label=stage)
        panel.set_title(name.replace("_", " "), fontsize=10, parse_math=False)
        panel.set_xlabel("step")
    if table["stage"].nunique() > 1:
        axes[0].legend()
    return figure


def shares(table: pd.DataFrame) -> Figure:
    """A table of values from 0 to 1, shaded."""
    figure, (panel,) = panels(1, 1, 1.3 + 0.4 * len(table))
    panel.imshow(table, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), share in np.ndenumerate(table.to_numpy()):
        colour = "white" if share > 0.6 else "black"
        panel.text(column, row, f"{share:.0%}", ha="center", va="center", color=colour, fontsize=8)
    panel.set_xticks(range(table.shape[1]), [textwrap.fill(name, 11) for name in table.columns])
    panel.set_yticks(range(len(table)), table.index, parse_math=False)
    return figure
