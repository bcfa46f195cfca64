"""One pass over a video, just as ``prepare`` makes it, to learn its frames and who is in them."""

import tempfile
import threading
from collections.abc import Generator

import numpy as np
import pandas as pd
import platformdirs

from affectjax.coding import views
from affectjax.coding.views import Placed
from affectjax.inference.measure import Measurer
from affectjax.inference.model import Model
from affectjax.vision import tracker
from affectjax.vision.align import aligned_square
from affectjax.vision.footage import Footage
from affectjax.vision.timeline import Timeline

_GUESSES_EVERY = 64  # Frames.
_MOST_PARTS = 16


class Survey:
    """It grows as :meth:`run` is iterated, and other threads may read it meanwhile."""

    def __init__(self, footage: Footage, model: Model, stores_views: bool) -> None:
        self._footage, self._model, self._stores_views = footage, model, stores_views
        self.timeline, self.warnings = Timeline(), []
        self.frames: dict[int, tuple[float, list[Placed]]] = {}
        """By number: the timestamp and the faces."""
        self.sightings: dict[int, list[int]] = {}
        """By face id: the frames that it is in."""
        self.latest, self.done = 0, False
        self._guesses: list[pd.DataFrame] = []
        self._places: dict[int, tuple[int, int]] = {}
        # It has no name, so no face outlives the process. /tmp could be in memory.
        cache = platformdirs.user_cache_path("affectjax", ensure_exists=True)
        self._store, self._lock = tempfile.TemporaryFile(dir=cache), threading.Lock()  # noqa: SIM115

    def run(self) -> Generator[int]:
        """Yields each frame's number, before others can see that frame."""
        measurer = Measurer([self._model], landmarks=False)
        frames = self._footage.frames(warn=self.warnings.append, timeline=self.timeline)
        # On this thread alone, so that a pause frees every core at once.
        follow = tracker.Tracker()
        for frame in frames:
            number, timestamp, picture = frame
            yield number
            tracked = tracker.TrackedFrame(frame, follow(picture, timestamp))
            faces = [Placed(one.id, aligned_square(one.landmarks)) for one in tracked.faces]
            for face in tracked.faces:
                self.sightings.setdefault(face.id, []).append(number)
            if self._stores_views:
                self._keep(number, views.render(number, timestamp, picture, faces))
            self.frames[number], self.latest = (timestamp, faces), number
            measurer.push(tracked)
            if number % _GUESSES_EVERY == 0:
                self._guesses.append(measurer.take())
            if len(self._guesses) > _MOST_PARTS:  # Each look at the timeline joins them.
                self._guesses = [pd.concat(self._guesses)]
        measurer.close()
        self._guesses.append(measurer.take())
        self.done = True

    def view(self, number: int) -> bytes | None:
        if number not in self._places:
            return None
        offset, length = self._places[number]
        with self._lock:
            self._store.seek(offset)
            return self._store.read(length)

    def guesses(self, face_id: int) -> pd.DataFrame:
        """The model's intensities so far, by frame."""
        columns = self._model.inference.columns
        none = pd.DataFrame(np.empty((0, 2 + len(columns))), columns=["frame", "face_id", *columns])
        table = pd.concat(self._guesses or [none])
        return table[table["face_id"].isin([face_id])].set_index("frame")[columns]

    def close(self) -> None:
        with self._lock:
            self._store.close()

    def _keep(self, number: int, view: bytes) -> None:
        with self._lock:
            offset = self._store.seek(0, 2)
            self._store.write(view)
        self._places[number] = offset, len(view)
