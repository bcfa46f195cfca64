"""An open video: any frame on demand, while a survey works through it in the background."""

import contextlib
import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from affectjax.coding import views
from affectjax.coding.survey import Survey
from affectjax.errors import InputError
from affectjax.inference.model import Model
from affectjax.vision import images, seeking
from affectjax.vision.align import aligned_square
from affectjax.vision.footage import Footage, is_image
from affectjax.vision.geometry import Square
from affectjax.vision.mesh import DLIB_68, square_for
from affectjax.vision.pictures import Picture
from affectjax.vision.tracker import glance

_SAME_TIME = 1e-4
_YIELD_SECONDS = 0.3  # The survey stands back for this long after a frame is decoded.


class Clip:
    """Where a file cannot be sought in, only the frames that the survey has stored can be shown."""

    def __init__(self, footage: Footage, model: Model) -> None:
        self.footage, self._model, self.problem = footage, model, ""
        is_video = not (footage.images or is_image(footage.path))
        self._index = seeking.read_index(footage.path) if is_video else None
        self._seeker = self._index and seeking.Seeker(footage.path, self._index)
        self.survey = Survey(footage, model, stores_views=not self._can_seek)
        self._last_seen: list[Square] = []
        self._saw_several = False
        self._closed, self._busy_until = threading.Event(), 0.0
        # One thread, since the decoder has a position, and each thread loads its own face models.
        self._reader = ThreadPoolExecutor(1)
        self._surveyor = threading.Thread(target=self._run_survey)
        self._surveyor.start()

    @property
    def frames(self) -> int:
        """The last number that is known of."""
        if self._index is not None:
            return len(self._index.ticks)
        return max(self.footage.images, default=self.survey.latest)

    @property
    def knows_length(self) -> bool:
        return self._can_seek or self.survey.done

    @property
    def has_several_faces(self) -> bool:
        return self._saw_several or len(self.survey.sightings) > 1

    @property
    def _can_seek(self) -> bool:
        return self._index is not None or bool(self.footage.images)

    def timestamps(self) -> np.ndarray:
        """Of frames 1 to :attr:`frames`."""
        if self._index is not None:
            return self._index.timestamps
        if self.footage.images:
            return np.arange(self.frames) / (self.footage.fps or math.nan)
        survey = self.survey
        return np.array([survey.frames[number + 1][0] for number in range(survey.latest)])

    def view(self, number: int) -> bytes | None:
        """None if the survey has yet to get there."""
        if stored := self.survey.view(number):
            return stored
        if not self.knows_length:
            if self.problem:
                raise InputError(self.problem)
            return None
        if not 1 <= number <= self.frames or number not in (self.footage.images or [number]):
            raise InputError(f"{self.footage.path.name} has no frame {number}")
        return self._reader.submit(self._read, number).result()

    def require_codable(self, number: int) -> None:
        if number > (timeline := self.survey.timeline).last_sure_frame:
            raise InputError(
                f"{self.footage.path.name} is damaged {timeline.damage[0]}, so prepare would "
                "refuse this frame's number; code a re-encoded copy"
            )

    def close(self) -> None:
        self._closed.set()
        self._surveyor.join()
        self._reader.shutdown()
        self.survey.close()
        if self._seeker:
            self._seeker.close()

    def _read(self, number: int) -> bytes:
        self._busy_until = math.inf
        try:
            picture = self._picture(number)
            surveyed = self.survey.frames.get(number)
            faces = surveyed[1] if surveyed else self._find_faces(picture)
            return views.render(number, float(self.timestamps()[number - 1]), picture, faces)
        finally:
            self._busy_until = time.monotonic() + _YIELD_SECONDS

    def _picture(self, number: int) -> Picture:
        if self._seeker:
            return self._seeker(number)
        return images.read_image(self.footage.images[number])

    def _find_faces(self, picture: Picture) -> list[views.Placed]:
        meshes = glance(picture, self._last_seen)
        self._last_seen = [square_for(mesh) for mesh in meshes]
        self._saw_several |= len(meshes) > 1
        return [views.Placed(None, aligned_square(mesh[DLIB_68])) for mesh in meshes]

    def _run_survey(self) -> None:
        try:
            while not self._finish_survey():
                # The packets numbered the frames wrongly, so they are not to be trusted.
                self._index, replaced = None, self.survey
                self.survey = Survey(self.footage, self._model, stores_views=True)
                replaced.close()
        except (InputError, OSError) as error:
            self.problem = str(error)

    def _finish_survey(self) -> bool:
        """False if it finds the index wrong."""
        index, decoded = self._index, self.survey.timeline.timestamps
        with contextlib.closing(self.survey.run()) as numbers:
            for number in numbers:
                while time.monotonic() < self._busy_until and not self._closed.wait(0.05):
                    pass
                if self._closed.is_set():
                    return True
                if index is not None and not _agree(index.timestamps, decoded, number):
                    return False
        return index is None or len(decoded) == len(index.ticks)


def _agree(expected: np.ndarray, decoded: list[float], number: int) -> bool:
    return number <= len(expected) and abs(expected[number - 1] - decoded[number - 1]) < _SAME_TIME
