"""Pictures to a video file."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import av
import av.container
import cv2
from av.error import FFmpegError
from av.video.reformatter import ColorRange, Colorspace

from affectjax.vision.pictures import Picture
from affectjax.vision.sound import Soundtrack

_TICK = Fraction(1, 90_000)


def write_video(path: Path, pictures: Iterable[Picture], fps: float) -> None:
    """At one frame rate; otherwise as :func:`write_timed`."""
    write_timed(path, ((index / fps, picture) for index, picture in enumerate(pictures)), fps)


def write_timed(
    path: Path, pictures: Iterable[tuple[float, Picture]], fps: float, sound: Path | None = None
) -> None:
    """H.264 in an .mp4 file; or, for movements smaller than its artefacts, lossless in an .avi.

    Each picture comes with its time on a player's clock, and is fitted to the size of the first.
    ``fps`` is the usual rate, and ``sound`` a video whose sound to keep.
    """
    first = next(rest := iter(pictures))
    path.parent.mkdir(parents=True, exist_ok=True)
    with _writing(path) as file, contextlib.ExitStack() as cleanup:
        stream = _add_stream(file, first[1], Fraction(fps).limit_denominator(1001))
        soundtrack = cleanup.enter_context(contextlib.closing(Soundtrack(sound, file)))
        encoder, ticks = stream.codec_context, -1
        tick = encoder.time_base
        for seconds, picture in itertools.chain([first], rest):
            frame = av.VideoFrame.from_ndarray(
                _fit(picture, encoder.width, encoder.height), "rgb24"
            )
            if encoder.pix_fmt == "yuv420p":
                frame = frame.reformat(format="yuv420p", dst_colorspace=Colorspace.ITU709)
            ticks = max(round(seconds / float(tick)), ticks + 1)
            frame.pts, frame.time_base, frame.duration = ticks, tick, round(1 / fps / float(tick))
            file.mux(stream.encode(frame))
            soundtrack.write_until(seconds)
        file.mux(stream.encode(None))
        soundtrack.finish()


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[av.container.OutputContainer]:
    # With the index at the front, a browser can start before it has the whole file.
    options = {} if path.suffix == ".avi" else {"movflags": "+faststart"}
    try:
        with av.open(path.absolute(), "w", container_options=options) as file:
            yield file
    except FFmpegError as error:
        raise OSError(f"{path} cannot be written ({error.strerror}); is the disk full?") from error


def _add_stream(
    file: av.container.OutputContainer, like: Picture, rate: Fraction
) -> av.VideoStream:
    height, width, _ = like.shape
    if file.format.name == "avi":
        lossless = file.add_stream("ffv1", rate, width=width, height=height, pix_fmt="bgr0")
        lossless.codec_context.time_base = 1 / rate
        return lossless
    # Browsers and QuickTime agree on 4:2:0, which needs even sides. Without reordered frames, no
    # player has to shift the times.
    stream = file.add_stream("libx264", rate, {"crf": "18", "preset": "veryfast", "bf": "0"})
    encoder = stream.codec_context
    encoder.width, encoder.height, encoder.pix_fmt = (
        width + width % 2,
        height + height % 2,
        "yuv420p",
    )
    encoder.colorspace, encoder.color_range = Colorspace.ITU709, ColorRange.MPEG
    encoder.time_base = stream.time_base = _TICK
    encoder.thread_count = 2  # Fixed, since x264's output depends on it.
    return stream


def _fit(picture: Picture, width: int, height: int) -> Picture:
    """At its own shape, between black bars if need be."""
    tall, wide, _ = picture.shape
    if not (0 <= width - wide <= 1 and 0 <= height - tall <= 1):
        scale = min(width / wide, height / tall)
        wide, tall = max(round(scale * wide), 1), max(round(scale * tall), 1)
        picture = cv2.resize(picture, (wide, tall), interpolation=cv2.INTER_AREA)
    top, left = (height - tall) // 2, (width - wide) // 2
    borders = top, height - tall - top, left, width - wide - left
    return cv2.copyMakeBorder(picture, *borders, cv2.BORDER_CONSTANT)
