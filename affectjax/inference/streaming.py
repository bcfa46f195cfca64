"""``stream``: measure frames as they arrive, from a camera or another pipeline."""

import math
import numbers
from collections.abc import Sequence

import numpy as np
import pandas as pd

from affectjax.arguments import checked
from affectjax.errors import InputError, WrongTypeError
from affectjax.inference.measure import Measurer
from affectjax.inference.model import Model, Models, load_all
from affectjax.inference.presence import Presence
from affectjax.tasks.parts import EVENTS
from affectjax.vision.footage import Frame
from affectjax.vision.pictures import Picture, check_size
from affectjax.vision.tracker import TrackedFrame, Tracker


class Stream:
    """The rows of ``predict``, for one video that is given a frame at a time."""

    def __init__(self, models: Sequence[Model], landmarks: bool) -> None:
        if any(model.inference.suffix == EVENTS for model in models):
            raise InputError("a micro-expression model classifies whole clips; use predict")
        self._measurer, self._count = Measurer(models, landmarks, live=True), 0
        self._tracker, self._presence = Tracker(), Presence(self._measurer.action_units)

    def push(self, *, rgb: Picture, timestamp: float = np.nan) -> pd.DataFrame:
        """The rows that are now ready: this frame's, or for valence those of half a window ago.

        ``rgb`` must be named, since OpenCV's own frames are BGR: give ``rgb=frame[..., ::-1]``.
        """
        if not isinstance(timestamp, numbers.Real):
            raise WrongTypeError(f"timestamp is in seconds, not {timestamp!r}")
        picture = np.ascontiguousarray(rgb)
        if picture.dtype != np.uint8 or picture.shape[2:] != (3,) or not picture.size:
            raise InputError(
                f"a frame is uint8 of shape (height, width, 3), not {picture.dtype} {picture.shape}"
            )
        check_size("the frame", picture.shape[1], picture.shape[0])
        self._count += 1
        faces = self._tracker(picture, None if math.isnan(timestamp) else timestamp)
        self._measurer.push(TrackedFrame(Frame(self._count, timestamp, picture), faces))
        return self._presence(self._measurer.take())

    def close(self) -> pd.DataFrame:
        """The rows that were still waiting for later frames."""
        self._measurer.close()
        return self._presence(self._measurer.take())


@checked
def stream(model: Models = None, *, landmarks: bool = False) -> Stream:
    """Begin measuring one video, with the ``model`` and ``landmarks`` of ``predict``."""
    return Stream(load_all(model), landmarks)
