"""From an action unit's intensity to whether it is present."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

# It comes at the first level and goes under the second, so noise at either cannot make it flicker.
# Resting faces reach 1, and narrowed eyes give AU45 a little more.
_LEVELS = 1.5, 1.0
_OWN_LEVELS = {"AU45": (2.0, 1.5)}


class Presence:
    """Call it with the rows of one video, in order: all at once, or a few at a time.

    A row's answer needs no later row, and nothing of the video's own range.

    >>> curve = [1.4, 1.6, 1.4, 1.6, 0.9, 1.4, 3.0, np.nan, 1.4]
    >>> rows = pd.DataFrame({"frame": range(1, 10), "face_id": 0, "AU12_r": curve})
    >>> Presence(["AU12"])(rows)["AU12_c"].tolist()
    [0.0, 1.0, 1.0, 1.0, 0.0, 0.0, 1.0, nan, 0.0]
    """

    def __init__(self, aus: Sequence[str]) -> None:
        self._aus = aus
        self._comes, self._goes = np.reshape(
            [_OWN_LEVELS.get(au, _LEVELS) for au in aus], (-1, 2)
        ).T
        self._latest: dict[int, tuple[int, np.ndarray]] = {}

    def __call__(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The same rows, with ``AU12_c`` and so on."""
        intensities = rows[[f"{au}_r" for au in self._aus]].to_numpy(float)
        found = np.empty_like(intensities)
        for index, (frame, face) in enumerate(zip(rows["frame"], rows["face_id"], strict=True)):
            last_frame, was_present = self._latest.get(face, (None, False))
            needed = np.where(was_present & (last_frame == frame - 1), self._goes, self._comes)
            found[index] = present = intensities[index] >= needed
            self._latest[face] = frame, present
        found[np.isnan(intensities)] = np.nan
        added = pd.DataFrame(found, rows.index, [f"{au}_c" for au in self._aus])
        return pd.concat([rows, added], axis=1)
