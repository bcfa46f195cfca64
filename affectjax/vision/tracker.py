"""Follow every face from frame to frame."""

import functools
import threading
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from affectjax.errors import InputError
from affectjax.vision import detector, identity
from affectjax.vision.align import Landmarks, aligned_square
from affectjax.vision.footage import Frame, Picture
from affectjax.vision.geometry import Square
from affectjax.vision.mesh import DLIB_68, Landmarker, square_for

MAX_FACES = 100

_MIN_PRESENCE = 0.5
# The mesh is less exact when the face is off centre, so it then takes a second look.
_RECENTRE_BEYOND = 0.04


class Face(NamedTuple):
    id: int
    confidence: float
    landmarks: Landmarks
    """In pixels of the picture."""


class TrackedFrame(NamedTuple):
    frame: Frame
    faces: list[Face]


class _Sighting(NamedTuple):
    square: Square
    confidence: float
    landmarks: Landmarks
    track: int | None


class _Networks(threading.local):
    """Interpreters are slow to make and hold no state, so all of a thread's trackers share them."""

    def __init__(self) -> None:
        self.detect, self.landmark = detector.Detector(), Landmarker()


@functools.cache
def load_networks() -> _Networks:
    """Fetch and check the face models. Call it early, to fail before any work is begun."""
    return _Networks()


class Tracker:
    """Call it with the pictures of one video, in order."""

    def __init__(self) -> None:
        self._identities = identity.Identities()
        self._tracks: dict[int, Square] = {}
        self._count = 0

    def __call__(self, picture: Picture) -> list[Face]:
        """The faces in ``picture``, by id. Nothing is carried over for a face that has gone."""
        sightings: list[_Sighting] = []
        for track, square in self._tracks.items():
            sightings += _look(picture, square, track, sightings)
        lost = len(sightings) < len(self._tracks)
        for window in self._windows(picture, thorough=lost or self._count == 0):
            for square in load_networks().detect(picture, window):
                sightings += _look(picture, square, None, sightings)
            if len(sightings) > MAX_FACES:
                raise InputError(f"a frame has more than {MAX_FACES} faces, which is the limit")
        self._count += 1

        places = [aligned_square(seen.landmarks) for seen in sightings]
        looks = [identity.appearance(picture, place) for place in places]
        ids = self._identities.assign(places, looks, [seen.track for seen in sightings])
        found = sorted(zip(ids, sightings, strict=True), key=lambda pair: pair[0])
        self._tracks = {id_: seen.square for id_, seen in found}
        return [Face(id_, seen.confidence, seen.landmarks) for id_, seen in found]

    def _windows(self, picture: Picture, thorough: bool) -> list[Square]:
        """Where to look for new faces: the whole picture and the extra windows take turns."""
        height, width, _ = picture.shape
        whole, extra = detector.whole_window(height, width), detector.extra_windows(height, width)
        if thorough:
            return [whole, *extra]
        # With no face to follow there is time to spare for the search.
        turn = [extra[self._count % len(extra)]]
        return [whole, *turn] if len(extra) > 1 or not self._tracks else [whole]


def _look(
    picture: Picture, square: Square, track: int | None, known: list[_Sighting]
) -> list[_Sighting]:
    """The face in ``square``, if there is one and it is not ``known`` already."""

    def is_known(square: Square) -> bool:
        return any(detector.same_face(square, seen.square) for seen in known)

    if is_known(square):
        return []
    mesh, presence = load_networks().landmark(picture, square)
    better = square_for(mesh)
    moved = max(square.offset(better), abs(better.edge / square.edge - 1) / 2)
    if presence >= _MIN_PRESENCE and (track is None or moved > _RECENTRE_BEYOND):
        mesh, presence = load_networks().landmark(picture, better)
        better = square_for(mesh)
    if presence < _MIN_PRESENCE or is_known(better):
        return []
    return [_Sighting(better, presence, mesh[DLIB_68].astype(np.float32), track)]


def track(frames: Iterable[Frame]) -> Iterator[TrackedFrame]:
    tracker = Tracker()
    return (TrackedFrame(frame, tracker(frame.picture)) for frame in frames)


def largest_face(tracked: TrackedFrame) -> TrackedFrame:
    """For footage that is known to show one person: only the largest face, and always as id 0."""
    by_size = sorted(tracked.faces, key=lambda face: aligned_square(face.landmarks).side)
    return tracked._replace(faces=[face._replace(id=0) for face in by_size[-1:]])
