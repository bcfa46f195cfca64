"""What decoding finds out about a video's clock: where it starts, its gaps and its damage."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

_GAP = 1.5  # In frames.
_STEADY = 0.9  # The share of even steps from which a video counts as having one frame rate.
_NAMED = 3


class Damage(NamedTuple):
    """A stretch in which pictures are missing or wrong. Times count from the first frame."""

    frame: int
    """The last one before it. The number of every later frame may have shifted."""
    start: float
    end: float
    """When the pictures and their times are right again. It may be infinite."""

    def __str__(self) -> str:
        until = f"to {self.end:.2f} s" if math.isfinite(self.end) else "on"
        return f"after frame {self.frame}, from {self.start:.2f} s {until}"


@dataclasses.dataclass
class Timeline:
    """Filled in as the frames are decoded."""

    interval: float = math.nan
    """Between frames, at the rate that the file declares."""
    start: float = 0.0
    """What a player's clock shows at the first frame."""
    timestamps: list[float] = dataclasses.field(default_factory=list)
    damage: list[Damage] = dataclasses.field(default_factory=list)
    listed: int = 0
    """The frames that the file's header lists, if it ends before them."""

    @property
    def last_sure_frame(self) -> float:
        """The last one whose number no damage can have shifted."""
        return self.damage[0].frame if self.damage else math.inf

    def is_gap(self, step: float) -> bool:
        return step > _GAP * self.interval

    def damage_after(self, frame: int) -> Damage:
        """From the moment that the next frame is due."""
        due = self.timestamps[frame - 1] + self.interval if frame else 0.0
        return Damage(frame, round(min([due, *self.timestamps[frame : frame + 1]]), 6), math.inf)

    def gaps(self) -> list[int]:
        """The frames that a gap follows, in a video that otherwise keeps one frame rate."""
        if len(steps := np.diff(self.timestamps)) < 2:
            return []
        gaps = np.flatnonzero(steps > _GAP * np.median(steps)) + 1
        return gaps.tolist() if len(gaps) <= (1 - _STEADY) * len(steps) else []

    def warnings(self) -> list[str]:
        """Each one follows the file's name."""
        times, found = self.timestamps, []
        if self.listed:
            found.append(f"ends after {len(times)} frames, before the {self.listed} that it lists")
        if self.damage:
            where = _first_few([str(one) for one in self.damage])
            found.append(f"is damaged {where}; later frames may be wrong or misnumbered")
        elif gaps := self.gaps():
            where = _first_few(
                [
                    f"between {times[n - 1]:.2f} s and {times[n]:.2f} s (after frame {n})"
                    for n in gaps
                ]
            )
            found.append(f"has no frames {where}, as when a camera drops them")
        return found


def _first_few(places: list[str]) -> str:
    more = [f"in {len(places) - _NAMED:,} more places"] if len(places) > _NAMED else []
    return ", and ".join(places[:_NAMED] + more)
