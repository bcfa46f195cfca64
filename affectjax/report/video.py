"""One video's results, as a page of curves that shows the face under the pointer."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from affectjax import action_units, storage
from affectjax.records.schema import encode_crop
from affectjax.report import curves, page, stills
from affectjax.vision.footage import Footage

_MOST_FACES, _MOST_ROWS = 20, 200
_MOST_STILLS, _STILL_BYTES, _STILL_SIDE = 2500, 6_000_000, 128
_POSE = {"pose_Rx": "Nose down", "pose_Ry": "Nose to the left", "pose_Rz": "Tilt clockwise"}
_POSE_RANGE = -30, 30
_NOTICE = (
    "Measured by {}. These are a model's estimates of facial movement, not a reading of anyone's "
    "feelings. This page holds pictures of the people in the video."
)

Scales = Mapping[str, tuple[float, float]]
"""The lowest and highest value to draw, for each output."""


def _evenly(count: int, most: int) -> np.ndarray:
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int))


def _stills(footage: Footage, faces: pd.DataFrame, peaks: np.ndarray) -> dict[Any, str]:
    """By row, in base 64: the peaks, and as many of the others as the page has room for."""
    others = faces.sort_values(["face_id", "frame"]).index.drop(peaks)
    others = others[_evenly(len(others), _MOST_STILLS)]
    pictures = stills.faces_in(footage, faces.loc[[*peaks, *others]], _STILL_SIDE)
    jpegs = {row: encode_crop(picture, 75) for row, picture in pictures.items()}
    room = _STILL_BYTES - 2 * sum(len(jpegs[row]) for row in peaks)  # A peak is shown twice.
    share = max(room, 0) / max(sum(len(jpegs[row]) for row in others), 1)
    kept = [*peaks, *others[_evenly(len(others), int(share * len(others)))]]
    return {row: base64.b64encode(jpegs[row]).decode() for row in kept}


def _chart(face: pd.DataFrame, column: str, scale: tuple[float, float]) -> dict[str, Any]:
    """``face`` has a row for every frame of the video, so that its absence breaks the line."""
    values, places, name = (
        face[column].to_numpy(float),
        face["x"].to_numpy(),
        column.removesuffix("_r"),
    )
    low, high = np.nanmin([scale[0], *values]), np.nanmax([scale[1], *values])
    in_view = face["row"].notna().to_numpy()
    present = face.get(f"{name}_c", pd.Series(0, face.index)).to_numpy(float) == 1
    return {
        "name": name,
        "about": _POSE.get(name) or action_units.describe(name).name,
        "scale": f"{low:.2g} to {high:.2g}" if name not in _POSE else f"{low:.0f}° to {high:.0f}°",
        "line": curves.line(places, values, low, high),
        "episodes": curves.bands(places, present),
        "covered": curves.bands(places, in_view & np.isnan(values)),
    }


def _covered(face: pd.DataFrame, outputs: list[str]) -> pd.DataFrame:
    """Each stretch in which the face is in view, but some output is not measured."""
    hidden = face[outputs].isna() & face[["row"]].notna().to_numpy()
    spans = curves.runs(hidden.any(axis=1).to_numpy())
    spans = sorted(sorted(spans, key=lambda span: span[0] - span[1])[:_MOST_ROWS])
    rows = [
        (
            *face.index[[first, last]],
            face["timestamp"].iloc[first],
            " ".join(hidden.columns[hidden[first : last + 1].any()].str.removesuffix("_r")),
        )
        for first, last in spans
    ]
    return pd.DataFrame(rows, columns=["from frame", "to frame", "from second", "not measured"])


def _named(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """With each action unit's name, and headings in words."""
    names = table[column].astype(str).str.removesuffix("_r")
    full = [f"{name} {action_units.describe(name).name}".strip() for name in names]
    table = table.assign(**{column: full}).drop(columns="face_id").dropna(axis=1, how="all")
    return table.rename(columns=lambda name: name.replace("_", " "))


def _face(face: pd.DataFrame, scales: Scales, pictures: Mapping[Any, str]) -> dict[str, Any]:
    face = face.assign(**{name: np.degrees(face[name]) for name in _POSE})
    drawn = {**scales, **dict.fromkeys(_POSE, _POSE_RANGE)}
    shown = face[face["row"].isin(pictures)]
    charts = [_chart(face, column, scale) for column, scale in drawn.items()]
    for chart, column in zip(charts, scales, strict=False):
        if shown[column].count():
            chart["peak"] = pictures[shown.nlargest(1, column)["row"].item()]
    return {
        "in_view": face["row"].count(),
        "stills": len(shown),
        "charts": charts,
        "absent": curves.bands(face["x"].to_numpy(), face["row"].isna().to_numpy()),
        "covered": _covered(face, list(scales)),
        "data": storage.to_json({
            "frames": shown.index.tolist(),
            "times": shown["timestamp"].round(2).tolist(),
            "shares": (shown["x"] / curves.WIDTH).round(6).tolist(),
            "values": shown[list(drawn)].round(2).to_numpy(float).tolist(),
            "pictures": [pictures[row] for row in shown["row"]],
        }),
    }  # fmt: skip


def report(
    footage: Footage,
    table: pd.DataFrame,
    summary: pd.DataFrame,
    episodes: pd.DataFrame,
    scales: Scales,
    models: Sequence[str],
    more: Sequence[page.Section],
) -> bytes:
    """``table`` is that of ``predict``, with landmarks. ``more`` sections follow the faces'."""
    times = table.drop_duplicates("frame").set_index("frame")["timestamp"]
    clock, unit = (times, "seconds") if times.notna().all() else (times.index.to_series(), "frames")
    counts, faces = table["face_id"].value_counts(), []
    shown = table[table["face_id"].isin(counts.index[:_MOST_FACES])]
    # Every face gets a picture, by the peak of its confidence if by no other.
    peaks = shown[[*scales, "confidence"]].fillna(-np.inf).groupby(shown["face_id"]).idxmax()
    pictures = _stills(footage, shown, np.unique(peaks))
    for face_id, rows in shown.groupby("face_id"):
        face = rows.assign(row=rows.index).set_index("frame").reindex(clock.index)
        face = face.assign(x=curves.places_of(clock.to_numpy(float)))
        own = episodes[episodes["face_id"] == face_id]
        described = summary[summary["face_id"] == face_id].dropna(subset="output")
        described = described.drop(
            columns=["video", "seconds", "share_tracked", "warning", "error"]
        )
        faces.append({
            "id": face_id,
            **_face(face, scales, pictures),
            "summary": _named(described, "output"),
            "episode_count": len(own),
            "episodes": _named(own.nlargest(_MOST_ROWS, "intensity").sort_index(), "au"),
        })  # fmt: skip
    name = storage.printable(footage.path.name)
    warnings = summary["warning"].dropna().unique()
    return page.render(
        name,
        _NOTICE.format(", ".join(models)),
        more,
        "video.html",
        faces=faces,
        all_faces=len(counts),
        frames=len(clock),
        most_rows=_MOST_ROWS,
        axis=[f"{tick:g}" for tick in np.linspace(clock.min(), clock.max(), 5).round(1)],
        unit=unit,
        size=(curves.WIDTH, curves.HEIGHT),
        warnings=[one.replace(storage.printable(str(footage.path)), name) for one in warnings],
    )
