"""Continuous labels: points in time, joined by straight lines."""

import functools

import numpy as np
import pandas as pd
from jaxtyping import Float

from affectjax.labels import cells, table
from affectjax.labels.locate import TRACK
from affectjax.labels.sheet import Sheet

DIMENSIONS = ("valence", "arousal")

_ROUNDING = 1e-3  # Seconds.


def read_traces(sheet: Sheet, rows: pd.DataFrame) -> pd.DataFrame:
    """One label per coded cell, from a table with a valence column, an arousal column or both."""
    present = [name for name in DIMENSIONS if name in sheet]
    if not present:
        sheet.require(*DIMENSIONS)
    parser = functools.partial(cells.label, decimal_comma=sheet.decimal_comma)
    values = {name: sheet.parse(name, parser) for name in present}
    return table.long_form(sheet, rows, values)


def sample(
    times: Float[np.ndarray, " points"],
    values: Float[np.ndarray, " points"],
    at: Float[np.ndarray, " queries"],
    longest_join: float,
) -> Float[np.ndarray, " queries"]:
    """A trace's value at other times; NaN outside it, beside a NaN, or across too long a join.

    >>> sample(np.array([0.0, 1, 9]), np.array([0.0, 4, 0]), np.array([0.25, 1, 5, 10]), 2).tolist()
    [1.0, 4.0, nan, nan]
    """
    after = np.searchsorted(times, at - _ROUNDING).clip(max=len(times) - 1)
    before = (after - 1).clip(min=0)
    length = times[after] - times[before]
    share = (at - times[before]) / np.maximum(length, _ROUNDING)
    between = values[before] + share * (values[after] - values[before])
    joined = (at > times[0]) & (at < times[-1]) & (length <= longest_join)
    on_a_point = np.abs(times[after] - at) <= _ROUNDING
    return np.where(on_a_point, values[after], np.where(joined, between, np.nan))


class FrameTargets:
    """The labels that belong to each record, for any delay of the raters behind the video."""

    def __init__(
        self,
        labels: pd.DataFrame,
        records: pd.DataFrame,
        outputs: tuple[str, ...],
        longest_join: float,
    ) -> None:
        self._shape, self._longest_join = (len(records), len(outputs)), longest_join
        tracks, self._clock = records.groupby(TRACK).indices, records["timestamp"].to_numpy()
        self._traces = [
            (tracks[key[:2]], outputs.index(str(key[2])), rows[["time", "value"]].to_numpy().T)
            for key, rows in labels.sort_values("time").groupby([*TRACK, "output"])
            if key[:2] in tracks
        ]

    def __call__(self, delay: float) -> Float[np.ndarray, "records outputs"]:
        """NaN where a record has no label."""
        targets = np.full(self._shape, np.nan, np.float32)
        for numbers, column, (times, values) in self._traces:
            rated_at = self._clock[numbers] + delay
            targets[numbers, column] = sample(times, values, rated_at, self._longest_join)
        return targets
