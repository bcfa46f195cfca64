"""Tie each label to a decoded frame and a tracked face."""

from collections.abc import Mapping

import pandas as pd

from affectjax.labels.moments import Complain, find_frames
from affectjax.labels.table import ANY_FACE, Labels, complain_of_conflicts
from affectjax.vision.timeline import Timeline

NO_FACE = NO_RECORD = -1
TRACK = ["video", "face_id"]
USABLE = "record >= 0 and value.notna()"
"""A query for the labels that have both a value and a face."""


def clocks(faces: pd.DataFrame) -> dict[str, pd.Series]:
    """Each video's timestamps, by frame number."""
    frames = faces.drop_duplicates(["video", "frame"]).set_index("frame")
    return {str(video): own for video, own in frames.groupby("video")["timestamp"]}


def _find_faces(labels: pd.DataFrame, ids: list[int], complain: Complain) -> pd.DataFrame:
    for row, name, face_id in labels[["row", "name", "face_id"]].drop_duplicates("face_id").values:
        if face_id == ANY_FACE and len(ids) > 1:
            complain(row, f"{name} has {len(ids)} faces; give a face_id column, or --one-face")
            labels = labels[labels["face_id"] != ANY_FACE]
        elif face_id != ANY_FACE and face_id not in ids:
            complain(row, f"{name} has no face_id {face_id}; its ids are {ids}")
    return labels.assign(face_id=labels["face_id"].replace(ANY_FACE, 0).astype(int))


def locate(
    given: Labels, faces: pd.DataFrame, timelines: Mapping[str, Timeline], complain: Complain
) -> pd.DataFrame:
    """Give every label, whose ``video`` is known, its ``frame``, ``time`` and ``face_id``.

    ``faces`` has a row for each face in each frame of each video, and one for a faceless frame.
    """
    ids, clock_of, parts = faces.groupby("video")["face_id"].unique(), clocks(faces), []
    for video, labels in given.rows.groupby("video", sort=False):
        timed = find_frames(labels, clock_of[str(video)], timelines[str(video)], given, complain)
        parts.append(_find_faces(timed, sorted(set(ids[video].tolist()) - {NO_FACE}), complain))
    located = pd.concat(parts).sort_values("row", kind="stable")
    # Videos are known by content, so this also finds a copy filed under another subject.
    template = (
        "{this.name} shows subject {this.subject}, "
        "but the same face is subject {first.subject} in row {first.row} ({first.name})"
    )
    complain_of_conflicts(located, TRACK, "subject", complain, template)
    return located.reset_index(drop=True)
