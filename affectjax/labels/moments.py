"""Tie each label of one video to a frame, or say why it could land on a wrong one."""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd

from affectjax.labels.table import Labels
from affectjax.vision.timeline import Damage, Timeline

Complain = Callable[[int, str], None]

# Times are usually written to the millisecond, so 0.033 means the frame that starts at 0.0333.
_ROUNDING = 6e-4
# Sound often starts a moment before the picture, and a player shows the first frame meanwhile.
_LEAD_IN = 0.25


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


def find_frames(
    labels: pd.DataFrame, clock: pd.Series, timeline: Timeline, given: Labels, complain: Complain
) -> pd.DataFrame:
    """The sound labels, each with its ``frame``, and its ``time`` from the first frame.

    ``clock`` has the timestamps by frame number.
    """
    name, count = labels["name"].iloc[0], int(clock.index[-1])
    footage, timed = given.footage[name], labels["frame"].isna()
    if timed.any() and math.isnan(clock.iloc[0]):
        complain_of_untimed(labels, complain)
        return labels[:0]
    times = labels["time"] - (0 if given.times_from_first_frame else timeline.start)
    if footage.fps:  # This counts the images that are missing, too.
        shown = np.floor((times + _ROUNDING) * footage.fps) + 1
        shown = np.where(times <= count / footage.fps + _ROUNDING, np.minimum(shown, count), shown)
    else:
        shown = frames_at(times.to_numpy(), clock.to_numpy()).clip(min=1)
    frames = labels["frame"].mask(timed, shown)
    end_column = "last_frame" if "last_frame" in labels else "frame"
    last = labels[end_column].fillna(frames)
    sound, observed = pd.Series(True, labels.index), labels["value"].notna()

    def refuse(wrong: pd.Series, problem: str, column: str = "frame") -> None:
        refused = labels.loc[wrong & sound, ["row", column, "time"]].drop_duplicates("row")
        for row, frame, time in refused.to_numpy():
            what = "frame" if column == "frame" else "offset"
            moment = f"time {time:g} s" if np.isnan(frame) else f"{what} {frame:.0f}"
            complain(int(row), f"{moment} {problem}")
        sound[wrong] = False

    early = f"is before the first picture of {name}, which a player shows at {timeline.start:g} s"
    refuse(observed & (times < -_LEAD_IN), early)
    for damage in timeline.damage:
        inside = (times + _ROUNDING >= damage.start) & (times + _ROUNDING < damage.end)
        shifted = (~timed & (last > damage.frame)) | inside
        refuse(observed & shifted, _damaged(name, damage, timeline.start), end_column)
    past_the_end = f"is past the end of {name}, which has {count} frames"
    refuse(frames > count + given.overhang, past_the_end)
    if "last_frame" in labels:
        refuse(last > count, past_the_end, end_column)
    for column, numbers in {"frame": frames, end_column: last}.items():
        missing = observed & (numbers <= count) & ~numbers.isin(clock.index)
        refuse(missing, f"has no image in {name}, whose numbers have a gap there", column)
    if given.covers_videos:
        for row, end in labels.groupby("row")["frame"].max().items():
            if end < count - given.overhang:
                problem = f"the labels end at frame {end:.0f}, but {name} has {count} frames"
                complain(int(str(row)), problem)

    shown_at = np.interp(frames, clock.index, clock)
    found = labels.assign(frame=frames.astype(int), time=times.mask(~timed, shown_at))
    return found[sound & (frames <= count)]


def _damaged(name: str, damage: Damage, start: float) -> str:
    on_a_player = damage._replace(start=damage.start + start, end=damage.end + start)
    mend = "; past it, give a time in place of a frame" if math.isfinite(damage.end) else ""
    return f"could land on a wrong picture: {name} is damaged {on_a_player}{mend}"
