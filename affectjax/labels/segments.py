"""Cut each action unit's labels into segments in which the intensity only rises or stays level."""

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int

from affectjax.labels.locate import NO_RECORD, TRACK

LONGEST_JOIN = 10.0
"""Seconds. Coded frames further apart may have an uncoded peak or valley between them."""

LONGEST_LOSS = 1.0
"""Seconds without the face that a segment may span."""


def turning_points(values: Float[np.ndarray, " frames"]) -> Bool[np.ndarray, " frames"]:
    """The keyframes of dense labels: the ends, and both ends of each peak and valley.

    >>> turning_points(np.array([0.0, 0, 1, 1, 2, 2, 2, 1])).nonzero()[0].tolist()
    [0, 1, 4, 6, 7]
    """
    (changes,) = np.diff(values).nonzero()
    rises = np.diff(values)[changes] > 0
    turns = np.ones(len(changes) + 1, bool)  # For each level stretch.
    turns[1:-1] = rises[1:] != rises[:-1]
    keyframes = np.zeros(len(values), bool)
    keyframes[np.r_[0, changes + 1][turns]] = True
    keyframes[np.r_[changes, len(values) - 1][turns]] = True
    return keyframes


def in_dense_run(frames: Int[np.ndarray, " labels"]) -> Bool[np.ndarray, " labels"]:
    """Which of these sorted frames lie in a run of at least three consecutive ones."""
    follows = np.diff(frames, prepend=-1) == 1
    runs = np.cumsum(~follows)
    return np.bincount(runs)[runs] >= 3


def stretches(records: pd.DataFrame, longest_loss: float | None) -> Int[np.ndarray, " records"]:
    """Number the stretches in which one face is followed with no loss over ``longest_loss`` s.

    Without timestamps, or with None, every loss counts as a long one.
    """
    new_track = (records[TRACK] != records[TRACK].shift()).any(axis=1)
    unbroken = records["frame"].diff() == 1
    if longest_loss is not None:
        unbroken |= records["timestamp"].diff() <= longest_loss
    return np.cumsum((new_track | ~unbroken).to_numpy())


def _cut(labels: pd.DataFrame, stretch: np.ndarray, fully_coded: bool) -> pd.DataFrame:
    """The segments of one AU on one track, whose ``labels`` are in frame order."""
    frames, times, values, records = (
        labels[column].to_numpy() for column in ("frame", "time", "value", "record")
    )
    usable = ~np.isnan(values) & (records != NO_RECORD)
    is_key = usable.copy()
    continues = (np.diff(frames) == 1) & usable[1:] & usable[:-1]
    for run in np.split(np.arange(len(frames)), np.flatnonzero(~continues) + 1):
        if len(run) > 2:
            is_key[run] = turning_points(values[run])

    (keys,) = is_key.nonzero()
    start, end = keys[:-1], keys[1:]
    blocked = np.cumsum(~usable)
    dense = frames[end] - frames[start] == end - start
    joined = (
        (blocked[start] == blocked[end])
        & ~labels["ends_event"].to_numpy()[start]
        & (stretch[records[start]] == stretch[records[end]])
        & (fully_coded | dense | (times[end] - times[start] <= LONGEST_JOIN + 1e-6))
    )
    alone = np.setdiff1d(keys, np.r_[start[joined], end[joined]])
    start, end = np.r_[start[joined], alone], np.r_[end[joined], alone]
    falling = values[end] < values[start]
    valley, peak = records[np.where(falling, end, start)], records[np.where(falling, start, end)]
    first = labels.iloc[0]
    return pd.DataFrame(
        {"subject": first["subject"], "output": first["output"], "valley": valley, "peak": peak}
    )


def cut_segments(labels: pd.DataFrame, records: pd.DataFrame, fully_coded: bool) -> pd.DataFrame:
    """Segments as ``subject, output, valley, peak``; the ends are numbers of records.

    A falling segment has its peak first in time. A keyframe that joins no other is a segment of
    one frame. No segment spans an ``x``, a coded frame with no face, or a long loss of the face.
    """
    stretch = stretches(records, LONGEST_LOSS)
    labels = labels if "ends_event" in labels else labels.assign(ends_event=False)
    series = labels.sort_values("frame").groupby([*TRACK, "output"])
    return pd.concat([_cut(one, stretch, fully_coded) for _, one in series], ignore_index=True)


def untimed_gaps(labels: pd.DataFrame) -> pd.DataFrame:
    """The labels that cannot be joined to the one before without knowing the time between."""
    untimed = labels[labels["time"].isna()].sort_values("frame")
    return untimed[untimed.groupby([*TRACK, "output"])["frame"].diff() > 1]


def summarise(segments: pd.DataFrame, fully_coded: bool) -> list[str]:
    single = segments["valley"] == segments["peak"]
    counts = (~single).groupby(segments["output"]).sum()
    lines = ["Segments: " + ", ".join(f"{au} {count:,}" for au, count in counts.items())]
    if single.any():
        far = f"next to no other within {LONGEST_JOIN:g} s (see --fully-coded), or "
        lines.append(
            f"Keyframes that train as single frames: {single.sum():,}. They are "
            f"{'' if fully_coded else far}cut off by an x or a lost face, or alone in their video."
        )
    return lines
