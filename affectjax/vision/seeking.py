"""Any one frame of a video, without decoding all those before it.

A frame's number is its place among the decoded frames. Seeking is therefore only tried where each
packet gives one frame, with a time of its own: the sorted times then number the frames.
"""

import collections
import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.error import FFmpegError
from jaxtyping import Float, Int

from affectjax.errors import InputError
from affectjax.vision.demuxing import Video, open_video
from affectjax.vision.display import Display
from affectjax.vision.pictures import Picture

_CONTAINERS = "mov", "matroska", "mpegts", "flv"
_CODECS = "h264", "hevc", "vp9", "av1", "prores", "dnxhd", "mjpeg", "ffv1"
_KEPT_PIXELS = 64 * 1920 * 1080
_STEP = 32  # Frames. A move back by no more than this is someone stepping, who will go on.
_BEHIND = 4  # After a jump, a first step back finds its frame decoded.


class Index(NamedTuple):
    ticks: Int[np.ndarray, " frames"]
    """When each frame is shown, in order."""
    keyframes: Int[np.ndarray, "keyframes 2"]
    """When each is shown, and when it is decoded."""
    timestamps: Float[np.ndarray, " frames"]
    """In seconds from the first frame."""


def read_index(path: Path) -> Index | None:
    """From the packets alone; or None, if they might number the frames wrongly."""
    with open_video(path) as video:
        codec = video.stream.codec_context.codec.canonical_name
        if video.suspect or not video.is_format(*_CONTAINERS) or codec not in _CODECS:
            return None
        packets, first = [], None
        try:
            for packet in filter(lambda packet: packet.size, video.container.demux(video.stream)):
                if packet.pts is None or packet.is_corrupt:
                    return None
                decoded_at = packet.pts if packet.dts is None else packet.dts
                packets.append((packet.pts, decoded_at, packet.is_keyframe, packet.is_discard))
                first = first or next(iter(packet.decode()), None)
            first = first or next(iter(video.stream.codec_context.decode(None)), None)
        except FFmpegError:
            return None
        tick = float(video.stream.time_base)
    if first is None or first.interlaced_frame:  # Its fields may come in a packet each.
        return None
    shown, decoded, is_keyframe, is_cut = np.array(packets).T
    ticks = np.sort(shown[(shown >= first.pts) & (is_cut == 0)])
    if not np.diff(ticks).all() or (np.diff(decoded[is_keyframe == 1]) <= 0).any():
        return None
    keyframes = np.stack([shown, decoded], axis=1)[is_keyframe == 1]
    return Index(ticks, keyframes, (ticks - ticks[0]) * tick)


class Seeker:
    """Call it with a frame's number, from one thread at a time."""

    def __init__(self, path: Path, index: Index) -> None:
        self._path, self._index, self._open = path, index, contextlib.ExitStack()
        self._recent: collections.OrderedDict[int, av.VideoFrame] = collections.OrderedDict()
        self._latest_number, self._needed_from = 0, int(index.ticks[0])
        self._rewind()
        first = next(self._frames)
        self._position, self._display = first.pts or 0, Display(self._video.stream)
        self._display(first)  # In some files, only the first frame says which way is up.
        self._room = max(_KEPT_PIXELS // (first.width * first.height), 1)
        self._recent[self._position] = first

    def __call__(self, number: int) -> Picture:
        ticks = int(self._index.ticks[number - 1])
        stepping_back = 0 < self._latest_number - number <= _STEP
        self._latest_number = number
        if ticks not in self._recent:
            earliest = max(number - 1 - (_STEP if stepping_back else _BEHIND), 0)
            self._needed_from = int(self._index.ticks[earliest])
            if not self._reach(ticks):
                raise InputError(f"frame {number} of {self._path.name} cannot be decoded")
        return self._display(self._recent[ticks])

    def close(self) -> None:
        self._open.close()

    def _reach(self, ticks: int) -> bool:
        """A seek can land late, and a keyframe can need the one before it; so try further back."""
        keyframes = self._index.keyframes
        before = keyframes[keyframes[:, 0] <= ticks][::-1]
        # Some containers seek by the time of showing, and others by that of decoding.
        places = [ticks, *before[:3, 1].tolist()]
        starts = [functools.partial(self._seek, place) for place in places]
        on_the_way = self._position < ticks and not (before[:, 0] > self._position).any()
        for start in (*[lambda: None] * on_the_way, *starts, self._rewind):
            with contextlib.suppress(FFmpegError):
                start()
                if self._decode_until(ticks):
                    return True
        return False

    def _decode_until(self, ticks: int) -> bool:
        for frame in self._frames:
            if frame.pts is None or frame.is_corrupt:
                continue
            self._position, self._recent[frame.pts] = frame.pts, frame
            self._recent.move_to_end(frame.pts)
            if len(self._recent) > self._room:
                self._recent.popitem(last=False)
            if frame.pts >= ticks:
                return frame.pts == ticks
        return False

    def _rewind(self) -> None:
        self._open.close()
        self._video = self._open.enter_context(open_video(self._path))
        decoder = self._video.stream.codec_context
        decoder.thread_count, decoder.thread_type = 0, "AUTO"
        self._frames = self._decode(self._video)

    def _seek(self, ticks: int) -> None:
        self._video.container.seek(ticks, stream=self._video.stream)
        self._frames = self._decode(self._video)

    def _decode(self, video: Video) -> Iterator[av.VideoFrame]:
        decoder, started = video.stream.codec_context, False
        for packet in video.container.demux(video.stream):
            if started := started or packet.is_keyframe:
                # In H.264 alone, a frame that is marked as no reference is never needed by another.
                if decoder.name == "h264" and packet.pts is not None:
                    decoder.skip_frame = "NONREF" if packet.pts < self._needed_from else "DEFAULT"
                yield from packet.decode()
