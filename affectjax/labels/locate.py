"""Tie each label to a decoded frame and a tracked face."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from affectjax.labels.table import ANY_FACE, Labels, complain_of_conflicts

NO_FACE = NO_RECORD = -1
TRACK = ["video", "face_id"]
USABLE = "record >= 0 and value.notna()"
"""A query for the labels that have both a value and a face."""

# Times are usually written to the millisecond, so 0.033 means the frame that starts at 0.0333.
_ROUNDING = 6e-4

Complain = Callable[[int, str], None]


def frames_at(times: np.ndarray, timestamps: np.ndarray) -> np.ndarray:
    """The frame on screen at each time, counted from 1; one past the last once the video is over.

    >>> frames_at(np.array([0.0, 0.099, 0.1, 0.3, 0.31]), np.array([0.0, 0.1, 0.2])).tolist()
    [1, 1, 2, 3, 4]
    """
    end = timestamps[-1] + (np.median(np.diff(timestamps)) if len(timestamps) > 1 else 0)
    return np.searchsorted(timestamps, times + _ROUNDING, side="right") + (times > end + _ROUNDING)


def complain_of_untimed(labels: pd.DataFrame, complain: Complain) -> None:
    """Once for each folder of images among ``labels``, which need the times that it lacks."""
    for row, name in labels.drop_duplicates("name")[["row", "name"]].to_numpy():
        complain(row, f"{name} has no frame rate; give --fps, or an fps column")


def _find_frames(
    labels: pd.DataFrame, timestamps: np.ndarray, given: Labels, complain: Complain
) -> pd.DataFrame:
    name, count = labels["name"].iloc[0], len(timestamps)
    frames, times = labels["frame"].to_numpy(float, copy=True), labels["time"].to_numpy()
    timed = np.isnan(frames)
    if timed.any() and np.isnan(timestamps[0]):
        complain_of_untimed(labels, complain)
        return labels[:0]
    frames[timed] = frames_at(times[timed], timestamps)

    past_the_end = f"is past the end of {name}, which has {count} frames"
    late = labels.loc[frames > count + given.overhang, ["row", "frame", "time"]]
    for row, frame, time in late.drop_duplicates("row").to_numpy():
        moment = f"time {time:g} s" if np.isnan(frame) else f"frame {frame:.0f}"
        complain(int(row), f"{moment} {past_the_end}")
    if "last_frame" in labels:
        for row, last in labels.loc[labels["last_frame"] > count, ["row", "last_frame"]].to_numpy():
            complain(int(row), f"offset {last:.0f} {past_the_end}")
    if given.covers_videos:
        ends = labels.groupby("row")["frame"].max()
        for row, last in zip(ends.index, ends, strict=True):
            if last < count - given.overhang:
                complain(row, f"the labels end at frame {last:.0f}, but {name} has {count} frames")

    labels = labels.assign(frame=frames.astype(int))[frames <= count]
    shown_at = pd.Series(timestamps[labels["frame"] - 1], labels.index)
    return labels.assign(time=labels["time"].fillna(shown_at))


def _find_faces(labels: pd.DataFrame, ids: list[int], complain: Complain) -> pd.DataFrame:
    for row, name, face_id in labels[["row", "name", "face_id"]].drop_duplicates("face_id").values:
        if face_id == ANY_FACE and len(ids) > 1:
            complain(row, f"{name} has {len(ids)} faces; give a face_id column, or --one-face")
            labels = labels[labels["face_id"] != ANY_FACE]
        elif face_id != ANY_FACE and face_id not in ids:
            complain(row, f"{name} has no face_id {face_id}; its ids are {ids}")
    return labels.assign(face_id=labels["face_id"].replace(ANY_FACE, 0).astype(int))


def locate(given: Labels, faces: pd.DataFrame, complain: Complain) -> pd.DataFrame:
    """Give every label, whose ``video`` is known, its ``frame``, ``time`` and ``face_id``.

    ``faces`` has a row for each face in each frame of each video, and one for a faceless frame.
    """
    by_video, parts = faces.groupby("video"), []
    for video, labels in given.rows.groupby("video", sort=False):
        seen = by_video.get_group(video)
        timestamps = seen.drop_duplicates("frame")["timestamp"].to_numpy()
        timed = _find_frames(labels, timestamps, given, complain)
        parts.append(_find_faces(timed, sorted(set(seen["face_id"]) - {NO_FACE}), complain))
    located = pd.concat(parts).sort_values("row", kind="stable")
    # Videos are known by content, so this also finds a copy filed under another subject.
    template = (
        "{this.name} shows subject {this.subject}, "
        "but the same face is subject {first.subject} in row {first.row} ({first.name})"
    )
    complain_of_conflicts(located, TRACK, "subject", complain, template)
    return located.reset_index(drop=True)
