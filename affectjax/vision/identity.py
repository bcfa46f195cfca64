"""Keep each face's id with its person, by place and by a coarse look at the upper face.

This is not face recognition: it tells apart the few people in one video, and stores nothing.
When in doubt it gives a new id, since a split track is easier to mend than a merged one.
"""

import collections
import dataclasses
import itertools

import cv2
import numpy as np
from jaxtyping import Float

from affectjax.vision.footage import Picture
from affectjax.vision.geometry import Square

Appearance = Float[np.ndarray, " features"]

# Correlations between appearances. On the footage that we test with, successive frames of one
# person stay above 0.95, and 99% of pairs of people in one studio stay below 0.85.
_SAME_PERSON = 0.85
_SAME_VIEW = 0.95

_VIEWS_KEPT = 64
_PEOPLE_KEPT = 512
_ORIENTATIONS = np.arange(8, dtype=np.float32) * np.float32(np.pi / 4)


def appearance(picture: Picture, aligned: Square) -> Appearance:
    """Histograms of gradient orientation above the mouth, centred and of unit length."""
    grey = cv2.cvtColor(aligned.cut(picture, 64), cv2.COLOR_RGB2GRAY).astype(np.float32)
    grey = cv2.GaussianBlur(grey[:40, 8:56], (0, 0), 0.7)
    dx, dy = cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1)
    strength, angle = cv2.cartToPolar(dx, dy)
    nearness = np.square(np.maximum(np.cos(angle[..., None] - _ORIENTATIONS), 0))
    votes = strength[..., None] * np.square(nearness)
    cells = np.sqrt(cv2.resize(votes, None, fx=1 / 4, fy=1 / 4, interpolation=cv2.INTER_AREA))
    features = (cells - cells.mean(axis=(0, 1))).ravel()
    return features / max(float(np.linalg.norm(features)), 1e-6)


@dataclasses.dataclass
class _Person:
    place: Square
    latest: Appearance
    views: collections.deque[Appearance]

    def is_near(self, place: Square) -> bool:
        return self.place.offset(place) < 1 and 0.5 < self.place.side / place.side < 2

    def likeness(self, look: Appearance) -> float:
        return float(np.max(np.stack([self.latest, *self.views]) @ look))

    def see(self, place: Square, look: Appearance) -> None:
        self.place, self.latest = place, look
        if np.max(np.stack(self.views) @ look) < _SAME_VIEW:
            self.views.append(look)


class Identities:
    """The people seen so far in one video."""

    def __init__(self) -> None:
        self._people: dict[int, _Person] = {}  # The most recently seen come last.
        self._new_ids = itertools.count()

    def assign(
        self, places: list[Square], looks: list[Appearance], hints: list[int | None]
    ) -> list[int]:
        """Ids for one frame's faces. A hint is the id of the track that led to that face."""
        pairs = []
        for face, (place, look, hint) in enumerate(zip(places, looks, hints, strict=True)):
            if hint in self._people and self._people[hint].likeness(look) >= _SAME_PERSON:
                pairs.append((np.inf, face, hint))
            else:
                near = ((id_, one) for id_, one in self._people.items() if one.is_near(place))
                pairs += [(person.likeness(look), face, id_) for id_, person in near]
        ids: dict[int, int] = {}
        for likeness, face, id_ in sorted(pairs, reverse=True):
            if likeness >= _SAME_PERSON and face not in ids and id_ not in ids.values():
                ids[face] = id_
        for face in sorted(range(len(places)), key=lambda face: places[face].centre.real):
            if face not in ids:
                ids[face] = next(self._new_ids)
            self._remember(ids[face], places[face], looks[face])
        return [ids[face] for face in range(len(places))]

    def _remember(self, id_: int, place: Square, look: Appearance) -> None:
        person = self._people.pop(id_, None)
        person = person or _Person(place, look, collections.deque([look], _VIEWS_KEPT))
        person.see(place, look)
        self._people[id_] = person
        if len(self._people) > _PEOPLE_KEPT:
            del self._people[next(iter(self._people))]
