"""Tie each label to a decoded frame and a tracked face."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from affectjax.labels.table import ANY_FACE, complain_of_conflicts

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


def _locate_in_video(labels: pd.DataFrame, faces: pd.DataFrame, complain: Complain) -> pd.DataFrame:
    name, timestamps = (
        labels["name"].iloc[0],
        faces.drop_duplicates("frame")["timestamp"].to_numpy(),
    )
    frames, times = labels["frame"].to_numpy(copy=True), labels["time"].to_numpy()
    timed = np.isnan(frames)
    if timed.any() and np.isnan(timestamps[0]):
        complain(labels["row"].min(), f"{name} has no frame rate; give --fps, or an fps column")
        return labels[:0]
    frames[timed] = frames_at(times[timed], timestamps)
    past_the_end = f"is past the end of {name}, which has {len(timestamps)} frames"
    late = frames > len(timestamps)
    for row, frame, time in labels.loc[late, ["row", "frame", "time"]].to_numpy():
        moment = f"time {time:g} s" if np.isnan(frame) else f"frame {frame:.0f}"
        complain(int(row), f"{moment} {past_the_end}")
    labels = labels.assign(frame=frames.astype(int))[~late]
    if "last_frame" in labels:
        for row, last in labels.query(f"last_frame > {len(timestamps)}")[
            ["row", "last_frame"]
        ].values:
            complain(int(row), f"offset {last:.0f} {past_the_end}")

    ids = sorted(set(faces["face_id"]) - {NO_FACE})
    unnamed = labels["face_id"] == ANY_FACE
    for row, face_id in labels.loc[~unnamed, ["row", "face_id"]].drop_duplicates("face_id").values:
        if face_id not in ids:
            complain(row, f"{name} has no face_id {face_id}; its ids are {ids}")
    if len(ids) > 1 and unnamed.any():
        complain(
            labels["row"][unnamed].min(), f"{name} has {len(ids)} faces; give a face_id column"
        )
        labels = labels[~unnamed]
    return labels.assign(
        face_id=labels["face_id"].replace(ANY_FACE, 0).astype(int),
        time=labels["time"].fillna(pd.Series(timestamps[labels["frame"] - 1], labels.index)),
    )


def locate(labels: pd.DataFrame, faces: pd.DataFrame, complain: Complain) -> pd.DataFrame:
    """Give every label its ``frame``, ``time`` and ``face_id``.

    ``faces`` has a row for each face in each frame of each ``video``, and one for a faceless frame.
    """
    by_video = faces.groupby("video")
    located = pd.concat(
        _locate_in_video(group, by_video.get_group(video), complain)
        for video, group in labels.groupby("video", sort=False)
    )
    # Videos are known by content, so this also finds a copy filed under another subject.
    template = (
        "{this.name} shows subject {this.subject}, "
        "but the same face is subject {first.subject} in row {first.row} ({first.name})"
    )
    complain_of_conflicts(located, TRACK, "subject", complain, template)
    return located.reset_index(drop=True)
