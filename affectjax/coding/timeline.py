"""What the timeline draws of one face: where it is absent, its rest, and the codes' lines."""

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float

from affectjax.coding.survey import Survey
from affectjax.labels import segments
from affectjax.labels.codes import value_of
from affectjax.labels.locate import NO_RECORD
from affectjax.report.curves import runs


def in_view(survey: Survey, face_id: int, frames: int) -> Bool[np.ndarray, " frames"]:
    """Ahead of the survey, it is taken to be."""
    present = np.arange(frames) >= survey.latest
    seen = np.array(survey.sightings.get(face_id, []).copy(), int) - 1
    present[seen[seen < frames]] = True
    return present


def absences(present: Bool[np.ndarray, " frames"]) -> list[list[int]]:
    """The first and last frame of each.

    >>> absences(np.array([False, True, False, False]))
    [[1, 1], [3, 4]]
    """
    return [[first + 1, last + 1] for first, last in runs(~present)]


def implied_lines(
    codes: dict[str, dict[int, str]],
    present: Bool[np.ndarray, " frames"],
    timestamps: Float[np.ndarray, " frames"],
) -> dict[str, list[list[int]]]:
    """The frames at both ends of each segment that ``prepare`` would cut. ``?`` counts as x."""
    rows = [
        (au, *one) for au, own in codes.items() for one in own.items() if one[0] <= len(present)
    ]
    if not rows:
        return {}
    track = {"video": "", "face_id": 0, "subject": ""}
    frames = np.flatnonzero(present) + 1
    records = pd.DataFrame({"frame": frames, "timestamp": timestamps[present], **track})
    labels = pd.DataFrame(rows, columns=["output", "frame", "code"])
    places = labels["frame"].to_numpy() - 1
    labels = labels.assign(
        value=labels["code"].map(value_of),
        time=timestamps[places],
        record=np.where(present, np.cumsum(present) - 1, NO_RECORD)[places],
        **track,
    )
    cut = segments.cut_segments(labels, records, fully_coded=False)
    return {
        str(au): frames[own[["valley", "peak"]].to_numpy()].tolist()
        for au, own in cut.groupby("output")
    }


def resting_frame(guesses: pd.DataFrame) -> int | None:
    """The uncovered frame in which the model sees least."""
    movement = guesses.dropna().sum(axis=1)
    return movement.nsmallest(1).index.item() if len(movement) else None
