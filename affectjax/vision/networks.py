"""The two face models, ready to run on any thread."""

import functools
import threading

from affectjax.vision.detector import Detector
from affectjax.vision.mesh import Landmarker


class _Networks(threading.local):
    """Interpreters are slow to make and hold no state, so all of a thread's trackers share them."""

    def __init__(self) -> None:
        self.detect, self.landmark = Detector(), Landmarker()


@functools.cache
def load_networks() -> _Networks:
    """Fetch and check the face models. Call it early, to fail before any work is begun."""
    return _Networks()
