"""One video's results, as a page of curves."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from affectjax import storage
from affectjax.report import figures, page, stills
from affectjax.vision.footage import Footage

_MOST_FACES = 20
_GREY = "Grey is out of view, or covered."
_NOTICE = (
    "Measured by {}. These are a model's estimates of facial movement, not a reading of anyone's "
    "feelings. This page holds pictures of the people in the video."
)

Scales = Mapping[str, tuple[float, float]]
"""The lowest and highest value to draw, for each output."""


def report(
    footage: Footage,
    table: pd.DataFrame,
    scales: Scales,
    models: Sequence[str],
    more: Sequence[page.Section],
) -> bytes:
    """``table`` is that of ``predict``, with landmarks. ``more`` sections follow the faces'."""
    clock = table.drop_duplicates("frame").set_index("frame")["timestamp"]
    clock = clock.rename("seconds") if clock.notna().all() else clock.index.to_series()
    counts, sections = table["face_id"].value_counts(), []
    shown = table[table["face_id"].isin(counts.index[:_MOST_FACES])]
    # An output that is hidden throughout has no peak, and shows the face's first frame.
    peaks = shown[list(scales)].fillna(-np.inf).groupby(shown["face_id"]).idxmax()
    thumbnails = stills.faces_in(footage, table.loc[np.unique(peaks)], size=128)
    for face_id in peaks.index.tolist() if scales else ():
        # A frame without this face becomes NaN, which breaks the line.
        values = table[table["face_id"] == face_id].set_index("frame").reindex(clock.index)
        pictures = {name: thumbnails[peaks[name][face_id]] for name in scales}
        figure = figures.face_curves(values.set_index(clock), scales, pictures)
        text = f"In view in {counts[face_id]:,} of {len(clock):,} frames. {_GREY}"
        sections.append(page.Section(f"Face {face_id}", text, figure))
    if counts.empty:
        sections.append(page.Section("No face", f"None was found in {len(clock):,} frames."))
    elif len(counts) > _MOST_FACES:
        text = f"These are the {_MOST_FACES} longest in view, of {len(counts)}. The CSV has all."
        sections.append(page.Section("More faces", text))
    return page.render(
        storage.printable(footage.path.name), _NOTICE.format(", ".join(models)), [*sections, *more]
    )
