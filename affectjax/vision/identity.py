"""Keep each face's id with its person, by following it and by its appearance.

This is not face recognition: it tells apart the few people in one video, and stores nothing.
When in doubt it gives a new id, since a split track is easier to mend than a merged one.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from affectjax.vision.appearance import Appearance
from affectjax.vision.geometry import Square

# Distances between appearances. In our test footage, successive frames of one person stay below
# 0.01, and the two most alike of 82 people in one studio are 0.02 apart.
_SAME_VIEW = 0.007
_SAME_PERSON = 0.017
# A followed face may change by more, if it was changing already: a cut comes with no run-up.
_LEAST_STEP, _MOST_STEP, _STEP_GROWTH = 0.022, 0.08, 8.0

_VIEWS_KEPT = 64
_PEOPLE_KEPT = 512


class Seen(NamedTuple):
    place: Square
    look: Appearance


class _Person:
    def __init__(self, seen: Seen) -> None:
        self.latest, self.step = seen, 0.0
        self.views = Appearance(*(part[np.newaxis] for part in seen.look))
        self._compared: tuple[Appearance | None, float] = None, 0.0

    def is_near(self, place: Square) -> bool:
        return self.latest.place.offset(place) < 1 and 0.5 < self.latest.place.side / place.side < 2

    def distance(self, look: Appearance) -> float:
        if look is not self._compared[0]:  # The tracker asks twice about each frame.
            self._compared = look, float(self.views.distance(look).min())
        return self._compared[1]

    def see(self, seen: Seen, new_view: bool) -> None:
        self.latest, self.step = seen, float(self.latest.look.distance(seen.look))
        if new_view:
            parts = zip(self.views, seen.look, strict=True)
            self.views = Appearance(*(np.r_[old[1 - _VIEWS_KEPT :], [new]] for old, new in parts))
            self._compared = None, 0.0


class Identities:
    """The people seen so far in one video."""

    def __init__(self) -> None:
        self._people: dict[int, _Person] = {}  # The most recently seen come last.
        self._new_ids = itertools.count()

    def is_known_view(self, id_: int, look: Appearance) -> bool:
        return self._people[id_].distance(look) < _SAME_VIEW

    def follows(self, id_: int, look: Appearance) -> bool:
        """Whether this can be the face that had ``id_`` in the last frame."""
        person = self._people[id_]
        allowed = np.clip(_STEP_GROWTH * person.step, _LEAST_STEP, _MOST_STEP)
        step = person.latest.look.distance(look)
        return bool(step < allowed) or person.distance(look) < _SAME_PERSON

    def assign(self, faces: Sequence[Seen], tracks: Sequence[int | None]) -> list[int]:
        """Ids for one frame's faces. A track is the id that a followed face had before."""
        ids = {face: id_ for face, id_ in enumerate(tracks) if id_ is not None}
        known = {face for face, id_ in ids.items() if self.is_known_view(id_, faces[face].look)}
        absent = [id_ for id_ in self._people if id_ not in tracks]
        # A followed face may turn out to be someone earlier, as when a hand had hidden it.
        pairs = [
            (not self._people[id_].is_near(seen.place), distance, face, id_)
            for face, seen in enumerate(faces)
            for id_ in (absent if face not in known else ())
            if id_ < ids.get(face, np.inf)
            and (distance := self._people[id_].distance(seen.look)) < _SAME_PERSON
        ]
        recognised: dict[int, int] = {}
        for *_, face, id_ in sorted(pairs):
            if face not in recognised and id_ not in recognised.values():
                recognised[face] = id_
        ids |= recognised
        for face in sorted(range(len(faces)), key=lambda face: faces[face].place.centre.real):
            if face not in ids:
                ids[face] = next(self._new_ids)
            self._remember(ids[face], faces[face], new_view=face not in known)
        return [ids[face] for face in range(len(faces))]

    def _remember(self, id_: int, seen: Seen, new_view: bool) -> None:
        if person := self._people.pop(id_, None):
            person.see(seen, new_view)
        self._people[id_] = person or _Person(seen)
        if len(self._people) > _PEOPLE_KEPT:
            del self._people[next(iter(self._people))]
