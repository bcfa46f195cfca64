"""``--spot``: find the brief movements of each face, and set aside those that are no expression."""

import dataclasses
from collections.abc import Callable

import numpy as np
import pandas as pd

from affectjax.inference.model import Model
from affectjax.labels.clips import Intervals
from affectjax.records import Record
from affectjax.tasks.streams import Recorder, as_table, drain
from affectjax.vision.tracker import TrackedFrame
from affectjax.vision.watching import Candidate, Glimpse, Watch, replay, require_time

_MOST_TURN = np.radians(2)
_BLINK, _SPEECH = 1.5, 1.0  # The range of intensity in AU45; and in AU25 or AU26.
_FRAMES_MEASURED = 32


def _turns(candidate: Candidate) -> bool:
    """Whether the head strays from a steady drift."""
    angles = np.array([one.face.pose.angles for one in candidate.during])
    return np.abs(angles - np.linspace(angles[0], angles[-1], len(angles))).max() > _MOST_TURN


def _action_units(model: Model, glimpses: list[Glimpse]) -> pd.DataFrame:
    chosen = np.unique(np.linspace(0, len(glimpses) - 1, _FRAMES_MEASURED).round().astype(int))
    frames = replay([glimpses[index] for index in chosen])
    records = drain(model.inference.recorder(model.preprocessing, None), frames)
    return as_table(list(drain(model.predictor(), records))).set_index("frame")


@dataclasses.dataclass
class Spotter:
    """A recorder that finds its own intervals. It keeps about two seconds of each face."""

    recorder_for: Callable[[Intervals], Recorder]
    starter: Model
    _watches: dict[int, Watch] = dataclasses.field(default_factory=dict, init=False)

    def push(self, tracked: TrackedFrame) -> list[Record]:
        require_time(tracked.frame)
        gone = self._watches.keys() - {face.id for face in tracked.faces}
        candidates = [one for id_ in gone for one in self._watches.pop(id_).close()]
        for face in tracked.faces:
            candidates += self._watches.setdefault(face.id, Watch()).push(tracked.frame, face)
        return self._records(candidates)

    def close(self) -> list[Record]:
        return self._records([one for watch in self._watches.values() for one in watch.close()])

    def _records(self, candidates: list[Candidate]) -> list[Record]:
        records = []
        for _, during, _ in filter(self._is_expression, candidates):
            interval = during[0].frame.number, during[-1].frame.number
            records += drain(self.recorder_for((interval,)), replay(during))
        return records

    def _is_expression(self, candidate: Candidate) -> bool:
        """Not a turn of the head, something passing in front, a blink or speech."""
        before, during, after = candidate
        if _turns(candidate) or len({one.face.hidden for one in during}) > 1:
            return False
        around = _action_units(self.starter, before + during + after)
        lids = around["AU45_r"].loc[during[0].frame.number : during[-1].frame.number]
        mouth = around[["AU25_r", "AU26_r"]]
        return lids.max() - lids.min() < _BLINK and bool(
            (mouth.max() - mouth.min()).max() < _SPEECH
        )
