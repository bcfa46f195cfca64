"""Follow every face from frame to frame."""

import contextlib
import math
from collections.abc import Collection, Generator, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from affectjax.errors import InputError
from affectjax.vision import cover, pose, verification
from affectjax.vision.align import Landmarks, aligned_square
from affectjax.vision.appearance import Appearance
from affectjax.vision.confidence import confidence
from affectjax.vision.detector import same_face
from affectjax.vision.footage import Frame
from affectjax.vision.geometry import Square
from affectjax.vision.identity import Identities, Seen
from affectjax.vision.mesh import DLIB_68, Mesh, Reading, square_for
from affectjax.vision.networks import load_networks
from affectjax.vision.pictures import Picture
from affectjax.vision.pose import Pose
from affectjax.vision.scouting import Proposals, scout
from affectjax.vision.search import Clock, Search, closer, windows

MAX_FACES = 100
VERSION = 2
"""Of decoding and tracking. It is stored with their results, and rises when those change."""

_MIN_PRESENCE = 0.5
# The mesh is less exact when the face is off centre, so it then looks again.
_RECENTRE_BEYOND, _MOST_LOOKS = 0.04, 4
_WATCH_SECONDS = 0.5  # How long the place of a lost face is searched in every frame.


class Face(NamedTuple):
    id: int
    confidence: float
    landmarks: Landmarks
    """In pixels of the picture."""
    pose: Pose = Pose()
    hidden: frozenset[str] = frozenset()
    """Those of ``cover.PARTS`` that cannot be seen."""


class TrackedFrame(NamedTuple):
    frame: Frame
    faces: list[Face]


class _Sighting(NamedTuple):
    square: Square
    reading: Reading
    seen: Seen
    track: int | None


class Tracker:
    """Call it with the pictures of one video, in order."""

    def __init__(self) -> None:
        self._identities, self._search, self._clock = Identities(), Search(), Clock()
        self._tracks: dict[int, Square] = {}
        self._hidden: dict[int, frozenset[str]] = {}
        self._lost: list[tuple[float, Square]] = []

    def __call__(
        self, picture: Picture, timestamp: float | None = None, scouted: Proposals | None = None
    ) -> list[Face]:
        """The faces in ``picture``, by id. Nothing is carried over for a face that has gone.

        ``timestamp`` is in seconds. NaN marks a photograph, and None the next of 25 a second.
        ``scouted`` saves time, and changes no result.
        """
        elapsed = self._clock.elapsed(timestamp)
        sightings: list[_Sighting] = []
        for track, square in self._tracks.items():
            found = _look(picture, square, track, sightings)
            if found and self._is_still(picture, found, track):
                sightings.append(found)
        followed = {found.track for found in sightings}
        lost = [square for track, square in self._tracks.items() if track not in followed]
        due = self._search(picture, elapsed, following=bool(sightings), lost=bool(lost))
        watched = ((left - elapsed, square) for left, square in self._lost if left > elapsed)
        self._lost = [*watched, *((_WATCH_SECONDS, square) for square in lost)]
        for window in due:
            before = len(sightings)
            proposals = _find_new(picture, window, sightings, (scouted or {}).get(window))
            for quarter in closer(window, proposals, any_new=len(sightings) > before):
                _find_new(picture, quarter, sightings)
        for _, square in self._lost:
            if not _is_among(square, sightings):
                _find_new(picture, square.scaled(4), sightings)
        self._lost = [one for one in self._lost if not _is_among(one[1], sightings)]

        tracks = [found.track for found in sightings]
        ids = self._identities.assign([found.seen for found in sightings], tracks)
        by_id = sorted(zip(ids, sightings, strict=True), key=lambda pair: pair[0])
        self._tracks = {id_: found.square for id_, found in by_id}
        # A photograph owes nothing to the one before it.
        before = {} if math.isnan(elapsed) else self._hidden
        faces = [_face(id_, picture, found, before.get(id_, ())) for id_, found in by_id]
        self._hidden = {face.id: face.hidden for face in faces}
        return faces

    def _is_still(self, picture: Picture, found: _Sighting, track: int) -> bool:
        """Whether it is the same person; and, if it looks new, whether it is a face at all."""
        if self._identities.is_known_view(track, found.seen.look):
            return True
        if not self._identities.follows(track, found.seen.look):
            return False
        return verification.is_face(picture, found.reading.mesh, verification.FOLLOWED_FACE)


def _landmarks(mesh: Mesh) -> Landmarks:
    return mesh[DLIB_68].astype(np.float32)


def _face(id_: int, picture: Picture, found: _Sighting, was_hidden: Collection[str]) -> Face:
    reading = found.reading
    features = cover.features(reading)
    head = pose.estimate(picture, reading, features)
    covered = cover.shares(picture, reading, features)
    hidden = cover.hidden_parts(covered, was_hidden)
    most_covered = max(*covered.values(), cover.HIDDEN_FROM if hidden else 0)
    trust = confidence(picture, reading, found.seen.place, head, most_covered)
    return Face(id_, trust, _landmarks(reading.mesh), head, hidden)


def _is_among(square: Square, sightings: list[_Sighting]) -> bool:
    return any(same_face(square, found.square) for found in sightings)


def _find_new(
    picture: Picture,
    window: Square,
    sightings: list[_Sighting],
    proposals: list[Square] | None = None,
) -> list[Square]:
    """Add the faces in ``window`` that ``sightings`` lacks. Returns all that were proposed."""
    if proposals is None:
        proposals = load_networks().detect(picture, window)
    for rough in (one for one in proposals if not _is_among(one, sightings)):
        square = load_networks().detect.sharpen(picture, rough, window)
        found = square and _look(picture, square, None, sightings)
        if found and verification.is_face(picture, found.reading.mesh, verification.NEW_FACE):
            sightings.append(found)
        if len(sightings) > MAX_FACES:
            raise InputError(f"a frame has more than {MAX_FACES} faces, which is the limit")
    return proposals


def _settle(picture: Picture, square: Square, is_new: bool) -> Reading | None:
    """What the mesh reads once its square has stopped moving, as on a real face it does."""
    for look in range(1, _MOST_LOOKS + 1):
        reading = load_networks().landmark(picture, square)
        if reading.presence < _MIN_PRESENCE:
            return None
        before, square = square, square_for(reading.mesh)
        moved = max(before.offset(square), abs(square.edge / before.edge - 1) / 2)
        at_rest = moved <= _RECENTRE_BEYOND
        if (at_rest and look > 1) if is_new else (at_rest or look > 1):
            return reading
    return None


def _look(
    picture: Picture, square: Square, track: int | None, known: list[_Sighting]
) -> _Sighting | None:
    """What the mesh finds in ``square``, unless that is nothing, or ``known`` already."""
    if _is_among(square, known) or not (reading := _settle(picture, square, is_new=track is None)):
        return None
    if _is_among(square := square_for(reading.mesh), known):
        return None
    place = aligned_square(_landmarks(reading.mesh))
    return _Sighting(square, reading, Seen(place, Appearance.of(picture, place)), track)


def glance(picture: Picture, known: Sequence[Square]) -> list[Mesh]:
    """The faces of one picture, quickly: while ``known`` squares all hold one, it seeks no more."""
    sightings: list[_Sighting] = []
    for square in known:
        if found := _look(picture, square, None, sightings):
            sightings.append(found)
    if not known or len(sightings) < len(known):
        for window in windows(*picture.shape[:2]):
            _find_new(picture, window, sightings)
            if known and len(sightings) >= len(known):
                break
    return [found.reading.mesh for found in sightings]


def track(frames: Iterable[Frame]) -> Generator[TrackedFrame]:
    """What one ``Tracker`` gives for each frame, but sooner: other cores work ahead of it."""
    tracker = Tracker()
    with contextlib.closing(scout(frames)) as scouted:
        for frame, proposals in scouted:
            yield TrackedFrame(frame, tracker(frame.picture, frame.timestamp, proposals))
