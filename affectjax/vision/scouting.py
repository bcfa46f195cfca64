"""Run the detector ahead of the tracker, on other threads, where the tracker will likely ask."""

import contextlib
from collections.abc import Generator, Iterable, Iterator, Mapping

from affectjax import parallel
from affectjax.vision.footage import Frame
from affectjax.vision.geometry import Square
from affectjax.vision.networks import load_networks
from affectjax.vision.search import Clock, Search

Proposals = Mapping[Square, list[Square]]
"""What the detector found in each of some windows."""

_FRAMES_AHEAD = 4


def _likely_windows(frames: Iterable[Frame]) -> Iterator[tuple[Frame, list[Square]]]:
    """Those of a tracker that follows a face, and never loses it."""
    clock, search = Clock(), Search()
    for count, frame in enumerate(frames):
        due = search(frame.picture, clock.elapsed(frame.timestamp), following=True, lost=False)
        yield frame, due if count else []  # A lone photograph is not worth a thread's detector.


def _propose(work: tuple[Frame, list[Square]]) -> tuple[Frame, Proposals]:
    frame, windows = work
    return frame, {window: load_networks().detect(frame.picture, window) for window in windows}


def scout(frames: Iterable[Frame]) -> Generator[tuple[Frame, Proposals]]:
    """The frames, which are drawn on a thread of their own."""
    with contextlib.closing(parallel.read_ahead(_likely_windows(frames), _FRAMES_AHEAD)) as work:
        yield from parallel.map_ahead(_propose, work, min(parallel.cores(), 2), _FRAMES_AHEAD)
