"""A video's pictures and their times, as a player has them; and where it is damaged."""

import math
from collections.abc import Iterator
from pathlib import Path

import av

from affectjax.errors import InputError
from affectjax.vision.demuxing import Step, Video, open_video
from affectjax.vision.display import Display
from affectjax.vision.pictures import Picture, check_size
from affectjax.vision.timeline import Timeline

# These give every frame a time of its own. In the others, a lost frame can shift later times.
_STAMPS_EVERY_FRAME = ("mov", "matroska", "mpegts", "flv", "asf")

_LAST_PACKETS = 2  # Damage may begin inside these, and be noticed only at the next one.
_LATEST_REPORT = 5.0  # Seconds from a silent gap.


class _Clock:
    """Gives each frame its time, in seconds from the first."""

    def __init__(self, video: Video, timeline: Timeline) -> None:
        self._video, self._timeline = video, timeline
        self._tick, self._first = float(video.stream.time_base), 0.0
        self.exact = video.is_format(*_STAMPS_EVERY_FRAME)
        """Whether times can be trusted after damage."""

    def stamp(self, frame: av.VideoFrame) -> float:
        # An AVI has only the order of decoding, and FFmpeg's guesses from it come out shuffled.
        counted = self._video.is_format("avi")
        ticks = frame.dts if counted else frame.pts
        seconds = math.nan if ticks is None else ticks * self._tick
        if not (times := self._timeline.timestamps):
            self._first = 0.0 if ticks is None else seconds
            if not counted:
                self._timeline.start = round(max(self._first - self._video.origin, 0), 6)
            return 0.0
        if round(seconds - self._first, 6) > times[-1]:
            return seconds - self._first
        self.exact = False
        return times[-1] + self._timeline.interval

    def ends_early(self) -> bool:
        """Some headers only estimate their length, so a small shortfall means nothing."""
        timeline, start = self._timeline, (self._video.stream.start_time or 0) * self._tick
        reached = self._first + timeline.timestamps[-1] - start
        return reached < 0.95 * self._video.listed_seconds - 3 * timeline.interval


class _DamageFinder:
    """Damage begins after the last frame before a fault, and lasts until a sound keyframe."""

    def __init__(self, video: Video, timeline: Timeline) -> None:
        self._timeline, self._suspect = timeline, video.suspect
        self._first_keyframe = self._next_keyframe = math.inf

    def see_step(self, step: Step) -> None:
        packet = step.packet
        place = -math.inf if packet is None or packet.pts is None else packet.pts
        is_keyframe = packet is not None and packet.is_keyframe
        if is_keyframe and self._first_keyframe == math.inf:
            self._first_keyframe = place
        # A file that was cut from a longer one may begin with pictures that cannot be decoded.
        trimmed = place < self._first_keyframe and not self._timeline.timestamps
        if step.faulty and (not trimmed or (packet is not None and packet.is_corrupt)):
            self._begin()
        elif is_keyframe:
            self._next_keyframe = min(self._next_keyframe, place)

    def see_frame(self, frame: av.VideoFrame, timestamp: float) -> None:
        timeline, damage = self._timeline, self._timeline.damage
        step = timestamp - timeline.timestamps[-1] if timeline.timestamps else timeline.start
        if self._is_open():
            if frame.pts is not None and frame.pts >= self._next_keyframe:
                damage[-1] = damage[-1]._replace(end=timestamp)
        elif (self._suspect or damage) and timeline.is_gap(step):
            self._begin()  # A fault can be reported well ahead of the frames that it cost.

    def _is_open(self) -> bool:
        return bool(self._timeline.damage) and self._timeline.damage[-1].end == math.inf

    def _begin(self) -> None:
        timeline, self._next_keyframe = self._timeline, math.inf
        if not self._is_open():
            timeline.damage.append(timeline.damage_after(len(timeline.timestamps)))

    def finish(self, exact_times: bool) -> None:
        """Widen the damage to all that could belong to it: a fault can be reported late."""
        timeline, widened = self._timeline, []
        gaps = timeline.gaps() if timeline.damage else []
        for damage in timeline.damage:
            recent = damage.start - _LATEST_REPORT
            silent = [n for n in gaps if n < damage.frame and timeline.timestamps[n] >= recent]
            last_sound = min(silent, default=damage.frame) - _LAST_PACKETS
            wider = timeline.damage_after(max(last_sound, 0))
            while widened and widened[-1].end >= wider.start:
                wider = min(wider, widened.pop())
            widened.append(wider._replace(end=damage.end if exact_times else math.inf))
        timeline.damage = widened


def decode(path: Path, timeline: Timeline, fps: float | None) -> Iterator[tuple[float, Picture]]:
    """Every picture that can be decoded, with its time. ``fps`` replaces a raw stream's own."""
    with open_video(path) as video:
        rate = fps or video.rate
        timeline.interval = 1 / (rate or 25)
        clock, finder = _Clock(video, timeline), _DamageFinder(video, timeline)
        display = Display(video.stream)
        for step in video.steps():
            finder.see_step(step)
            for frame in step.frames:
                check_size(path, frame.width, frame.height)
                seconds = len(timeline.timestamps) / fps if fps else clock.stamp(frame)
                finder.see_frame(frame, timestamp := round(seconds, 6))
                timeline.timestamps.append(timestamp)
                yield timestamp if rate else math.nan, display(frame)
        if not timeline.timestamps:
            raise InputError(f"{path} is damaged: none of its frames can be decoded")
        if clock.ends_early() and len(timeline.timestamps) < video.stream.frames:
            timeline.listed = video.stream.frames
            if video.is_format("mov"):  # Its index shows that only the cut packet was at fault.
                count = len(timeline.timestamps)
                timeline.damage = [one for one in timeline.damage if one.frame < count]
        finder.finish(clock.exact)
