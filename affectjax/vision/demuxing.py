"""Open a video, and decode it a packet at a time, with everything that FFmpeg finds wrong."""

import contextlib
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import av
import av.container
import av.logging
import av.stream
from av.error import FFmpegError

from affectjax.errors import InputError
from affectjax.vision.pictures import MAX_PIXELS, check_not_empty, check_size

_NO_RATE = 997  # We have FFmpeg give a raw stream this rate, in place of a plausible 25.

# Errors that undamaged files cause: cameras' own metadata, and webcams' padding.
_HARMLESS = re.compile(r"APP fields|SEI|overread \d+$")


class Step(NamedTuple):
    packet: av.Packet | None
    """None for the last step, which empties the decoder."""
    frames: list[av.VideoFrame]
    """Those that the packet released, which are often earlier ones."""
    faulty: bool


@contextlib.contextmanager
def ffmpeg_errors() -> Iterator[list[tuple[int, str, str]]]:
    """FFmpeg's errors in this thread. Much damage shows nowhere else."""
    if (av.logging.get_level() or 0) < av.logging.ERROR:
        av.logging.set_level(av.logging.ERROR)
    av.logging.set_skip_repeated(False)  # Or one file's error would hide the next file's.
    errors = []
    with av.logging.Capture() as logged:
        yield errors
    errors += [one for one in logged if one[0] <= av.logging.ERROR and not _HARMLESS.search(one[2])]


class Video(NamedTuple):
    container: av.container.InputContainer
    stream: av.VideoStream
    suspect: bool
    """FFmpeg reads ahead as it opens a file, and skipped something there. It won't say so again."""

    def is_format(self, *names: str) -> bool:
        return self.container.format.name.partition(",")[0] in names

    def steps(self) -> Iterator[Step]:
        packets, places, lost = self.container.demux(self.stream), self._avi_places(), 0
        while True:
            packet, frames, faulty = None, [], False
            with ffmpeg_errors() as errors:
                try:
                    packet = next((packet for packet in packets if packet.size), None)
                except FFmpegError:
                    faulty = True
                if places and packet is not None and packet.dts is not None:
                    skipped = places.get(packet.pos, 0) - packet.dts
                    faulty, lost = skipped > lost, max(skipped, lost)
                    packet.dts += lost
                try:
                    frames = self.stream.codec_context.decode(packet)
                except FFmpegError:
                    faulty = True
            flagged = any(one is not None and one.is_corrupt for one in (packet, *frames))
            yield Step(packet, frames, faulty or flagged or bool(errors))
            if packet is None:
                return

    def _avi_places(self) -> dict[int | None, int]:
        """An AVI's times are a count of the packets read, so only its index shows a lost one."""
        entries = self.stream.index_entries if self.is_format("avi") else ()
        return {entry.pos + 8: entry.timestamp for entry in entries}  # Past the chunk's header.

    @property
    def rate(self) -> float | None:
        """Frames a second; None for a raw stream that does not say."""
        if self.stream.average_rate == _NO_RATE:
            return float(rate) if (rate := self.stream.codec_context.framerate) else None
        return float(self.stream.guessed_rate or 25)

    @property
    def origin(self) -> float:
        """The file's time at which a player's clock shows 0: the start of its earliest track."""
        return max(self.container.start_time or 0, 0) / av.time_base

    @property
    def listed_seconds(self) -> float:
        """How long the header says that the picture lasts; NaN if it lists no frames."""
        stream = self.stream
        ticks = stream.frames if self.is_format("avi") else stream.duration
        return ticks * float(stream.time_base) if stream.frames and ticks else math.nan


@contextlib.contextmanager
def open_video(path: Path) -> Iterator[Video]:
    check_not_empty(path)
    limits = {"max_pixels": str(MAX_PIXELS)}
    # A playlist could name a server, and an absolute path cannot be taken for a protocol.
    options = {"protocol_whitelist": "file", "framerate": str(_NO_RATE), **limits}
    try:
        with ffmpeg_errors() as errors:
            container = av.open(os.fspath(path.absolute()), "r", options=options)
    except FFmpegError as error:
        if isinstance(error, PermissionError):
            raise
        raise InputError(f"{path} is incomplete or damaged, or is not a video") from error
    with container:
        cover = av.stream.Disposition.attached_pic
        streams = [one for one in container.streams.video if cover not in one.disposition]
        if not streams or container.format.name == "tty":  # FFmpeg would play a text file.
            raise InputError(f"{path} has no video in it")
        if (decoder := streams[0].codec_context) is None:
            raise InputError(f"{path} needs a decoder that FFmpeg lacks")
        check_size(path, decoder.width, decoder.height)
        # Errors from the decoder's own threads could not be traced to their file or their frame.
        decoder.thread_count, decoder.options = 1, {**limits}
        video = Video(container, streams[0], any(one[1] == container.format.name for one in errors))
        yield video._replace(suspect=False) if video.is_format("mov") else video
