"""``--one-face``: the one subject of a video is its largest face, unless that is a bystander's."""

import collections

from affectjax.vision.align import aligned_square
from affectjax.vision.tracker import TrackedFrame

_ALIKE = 0.95


class LargestFace:
    """Call it with each tracked frame of one video."""

    def __init__(self) -> None:
        self._frames: dict[int, list[int]] = collections.defaultdict(list)
        self._beside: dict[int, set[int]] = collections.defaultdict(set)

    def __call__(self, tracked: TrackedFrame) -> TrackedFrame:
        """Only the largest face, and always as id 0."""
        if not tracked.faces:
            return tracked
        sides = {face.id: aligned_square(face.landmarks).side for face in tracked.faces}
        # Between faces of nearly one size, the tracker's noise must not pick anew in each frame.
        least = _ALIKE * max(sides.values())
        level = (face for face in tracked.faces if sides[face.id] >= least)
        largest = max(level, key=lambda face: (len(self._frames[face.id]), sides[face.id]))
        self._frames[largest.id].append(tracked.frame.number)
        for face in tracked.faces:
            self._beside[face.id].update(other.id for other in tracked.faces)
        return tracked._replace(faces=[largest._replace(id=0)])

    def bystanders_frames(self) -> list[int]:
        """Two faces in one frame are two people, and the subject is more often the largest."""
        subject, frames = set(), []
        for id_, own in sorted(self._frames.items(), key=lambda pair: -len(pair[1])):
            if subject.isdisjoint(self._beside[id_]):
                subject.add(id_)
            else:
                frames += own
        return frames
