"""Carry one video's sound over into another, as AAC, at the same times."""

import contextlib
import math
from collections.abc import Generator
from pathlib import Path

import av
import av.container
import av.filter
from av.error import FFmpegError

from affectjax.vision.demuxing import ffmpeg_errors, open_video

_RATE = 48_000
_OVERRUN = 60.0  # Seconds past the length that the file declares.


def _decoded(path: Path) -> Generator[av.AudioFrame]:
    """The first track, on a player's clock, less whatever cannot be decoded."""
    with open_video(path) as video, contextlib.suppress(FFmpegError):
        tracks = [one for one in video.container.streams.audio if one.codec_context is not None]
        packets = video.container.demux(tracks[0]) if tracks else iter(())
        end = (video.container.duration or math.inf) / av.time_base + _OVERRUN
        while True:
            frames: list[av.AudioFrame] = []
            with ffmpeg_errors():
                if (packet := next(packets, None)) is None:
                    return
                with contextlib.suppress(FFmpegError):
                    frames = packet.decode()
            for frame in frames:
                if frame.pts is not None:
                    frame.pts -= round(video.origin / float(frame.time_base))
                if (frame.time or 0) < end:  # Or a damaged time could ask for hours of silence.
                    yield frame


def _evened(path: Path | None) -> Generator[av.AudioFrame]:
    """In one format from time 0, with silence wherever sound is missing."""
    if path is None:
        return
    graph, form, done = None, None, 0
    with contextlib.closing(_decoded(path)) as frames:
        for frame in frames:
            before, form = form, (frame.format.name, frame.layout.name, frame.rate)
            if graph is None or form != before:
                graph, start = av.filter.Graph(), done * frame.rate // _RATE
                graph.link_nodes(
                    graph.add_abuffer(frame, time_base=frame.time_base),
                    graph.add("aresample", f"{_RATE}:async=1:first_pts={start}"),
                    graph.add("aformat", "sample_fmts=fltp:channel_layouts=stereo"),
                    graph.add("abuffersink"),
                ).configure()
            graph.push(frame)
            with contextlib.suppress(BlockingIOError):  # It wants more.
                while isinstance(even := graph.pull(), av.AudioFrame):
                    even.pts, done = done, done + even.samples
                    yield even


class Soundtrack:
    """Adds a track to ``file`` if ``source`` has sound, and writes it in step with the pictures."""

    def __init__(self, source: Path | None, file: av.container.OutputContainer) -> None:
        self._file, self._frames = file, _evened(source)
        self._next = next(self._frames, None)
        self._stream = file.add_stream("aac", _RATE, layout="stereo") if self._next else None

    def write_until(self, seconds: float) -> None:
        while self._stream and self._next and (self._next.time or 0) <= seconds:
            self._file.mux(self._stream.encode(self._next))
            self._next = next(self._frames, None)

    def finish(self) -> None:
        self.write_until(math.inf)
        if self._stream:
            self._file.mux(self._stream.encode(None))

    def close(self) -> None:
        self._frames.close()
