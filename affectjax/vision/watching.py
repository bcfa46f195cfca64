"""The last few seconds of one face: its pixels, and the paths of its nodes."""

import collections
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from affectjax.errors import InputError
from affectjax.vision import excursions, flow
from affectjax.vision.align import aligned_square
from affectjax.vision.footage import Frame
from affectjax.vision.geometry import Square, as_complex, as_points
from affectjax.vision.nodes import graph_nodes
from affectjax.vision.tracker import Face, TrackedFrame

_SIZE = 256
_KEPT = 1.6  # In sides of the aligned crop: room for any roll, and for the head to move.

# An excursion is judged with this many seconds in view on either side of its middle.
_CONTEXT = 0.7
_REVIEW_EVERY = 0.8
_OVERLAP = 0.1  # So that none is lost between two reviews.


class Glimpse(NamedTuple):
    frame: Frame
    """Its picture is only the part around the face."""
    corner: np.ndarray
    """Where that part begins in the whole."""
    face: Face
    nodes: excursions.Nodes
    travelled: excursions.Nodes


class Candidate(NamedTuple):
    before: list[Glimpse]
    during: list[Glimpse]
    after: list[Glimpse]


def require_time(frame: Frame) -> None:
    if np.isnan(frame.timestamp):
        raise InputError("micro-expressions need video, or a folder of images and its --fps")


def replay(glimpses: Sequence[Glimpse]) -> Iterator[TrackedFrame]:
    """As if a camera had filmed only the first one's part of the picture."""
    origin, size = glimpses[0].corner, glimpses[0].frame.picture.shape[1::-1]
    for frame, corner, face, *_ in glimpses:
        shift = np.c_[np.eye(2), corner - origin]
        picture = cv2.warpAffine(
            frame.picture, shift, size, None, cv2.INTER_NEAREST, cv2.BORDER_REPLICATE
        )
        moved = face._replace(landmarks=face.landmarks - origin.astype(np.float32))
        yield TrackedFrame(frame._replace(picture=picture), [moved])


def _around(frame: Frame, square: Square) -> tuple[Frame, np.ndarray]:
    middle, size = as_points(np.array(square.centre)), np.array(frame.picture.shape[1::-1])
    reach = _KEPT * square.side / 2
    corner = np.clip(middle - reach, 0, size - 1).astype(int)
    (left, top), (right, bottom) = corner, np.maximum(middle + reach, corner + 1).astype(int)
    return frame._replace(picture=frame.picture[top:bottom, left:right].copy()), corner


class Watch:
    """Push one face's frames in order. It gives each brief movement about a second later."""

    def __init__(self) -> None:
        self._recent: collections.deque[Glimpse] = collections.deque()
        self._view: tuple[Square, np.ndarray] | None = None
        self._reviewed_to = -np.inf
        self._last_offset = 0

    def push(self, frame: Frame, face: Face) -> list[Candidate]:
        square = aligned_square(face.landmarks)
        nodes = as_complex(graph_nodes(_SIZE * square.from_picture(face.landmarks)[None])[0])
        self._recent.append(Glimpse(*_around(frame, square), face, nodes, self._travelled(frame)))
        self._view = square, _grey(frame, square)
        since = max(self._reviewed_to, self._recent[0].frame.timestamp)
        until = frame.timestamp - _CONTEXT
        return self._review(until) if until >= since + _REVIEW_EVERY else []

    def close(self) -> list[Candidate]:
        return self._review(np.inf)

    def _travelled(self, frame: Frame) -> excursions.Nodes:
        """Both frames are cut alike, since the landmarks shake by more than is to be found."""
        if self._view is None:
            return np.zeros(51, complex)
        (square, before), last = self._view, self._recent[-1]
        moved = flow.point_flow(before, _grey(frame, square), as_points(last.nodes))
        return last.travelled + as_complex(moved)

    def _review(self, until: float) -> list[Candidate]:
        """Those whose middles come by ``until``. What no later one can need is then forgotten."""
        recent, candidates = list(self._recent), []
        times = np.array([one.frame.timestamp for one in recent])
        paths = np.stack([one.travelled for one in recent])
        nodes = np.mean([one.nodes for one in recent], axis=0)
        for onset, offset in excursions.find(times, paths - paths[0], nodes):
            is_due = self._reviewed_to - _OVERLAP <= (times[onset] + times[offset]) / 2 <= until
            if is_due and recent[onset].frame.number > self._last_offset:
                self._last_offset = recent[offset].frame.number
                first, end = times.searchsorted(
                    times[[onset, offset]] + excursions.CALM * np.array([-1, 1])
                )
                candidates.append(
                    Candidate(
                        recent[first:onset],
                        recent[onset : offset + 1],
                        recent[offset + 1 : end + 1],
                    )
                )
        self._reviewed_to = until
        while len(self._recent) > 1 and self._recent[0].frame.timestamp < until - _CONTEXT:
            self._recent.popleft()
        return candidates


def _grey(frame: Frame, square: Square) -> np.ndarray:
    return cv2.cvtColor(square.cut(frame.picture, _SIZE), cv2.COLOR_RGB2GRAY)
