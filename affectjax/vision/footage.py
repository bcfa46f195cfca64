"""Frames with their true timestamps, from a video, an image or a folder of numbered images."""

import contextlib
import dataclasses
import itertools
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import imagesize
import numpy as np
from jaxtyping import UInt8

from affectjax import storage
from affectjax.errors import InputError
from affectjax.progress import log

Picture = UInt8[np.ndarray, "_height _width 3"]

IMAGE_SUFFIXES = frozenset(
    {".avif", ".bmp", ".heic", ".jpeg", ".jpg", ".pgm", ".png", ".tif", ".tiff", ".webp"}
)
VIDEO_SUFFIXES = frozenset(
    {".3gp", ".asf", ".avi", ".dv", ".flv", ".gif", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4"}
    | {".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv", ".y4m"}
)
MAX_PIXELS = 2**27  # Four times 8K video, and above a 108-megapixel photograph.
_READS_PAST_A_FAILURE = 500

# The decoders write to stderr by themselves; we report each failure once, with its file.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


class Frame(NamedTuple):
    number: int
    """Counts from 1."""
    timestamp: float
    """Seconds from the first frame; NaN for images without a frame rate."""
    picture: Picture


@dataclasses.dataclass(frozen=True)
class Footage:
    """One input: a video file, or images in the order in which they play."""

    path: Path
    images: tuple[Path, ...] = ()
    fps: float | None = None

    @classmethod
    def at(cls, path: Path, fps: float | None = None) -> "Footage":
        """Identify ``path`` without decoding it. ``fps`` applies to images only."""
        if fps is not None and not 0 < fps < np.inf:
            raise InputError(f"{fps} is not a frame rate")
        if not path.exists():
            raise InputError(f"{path} does not exist")
        if not path.is_dir():
            return cls(path, (path,), fps) if _is_image(path) else cls(path)
        if images := numbered_images(path):
            return cls(path, images, fps)
        raise InputError(f"{path} is a folder, but not of images named alike but for a number")

    def fingerprint(self) -> str:
        return storage.file_fingerprint(*(self.images or [self.path]))

    def frames(
        self,
        on_frame: Callable[[], object] = lambda: None,
        warn: Callable[[str], object] = log.warning,
    ) -> Iterator[Frame]:
        for frame in self._image_frames() if self.images else _video_frames(self.path, warn):
            yield frame
            on_frame()

    def _image_frames(self) -> Iterator[Frame]:
        for index, image in enumerate(self.images):
            timestamp = round(index / self.fps, 6) if self.fps else np.nan
            yield Frame(index + 1, timestamp, read_image(image))


def _is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def visible_entries(folder: Path) -> list[Path]:
    return sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))


def is_footage(file: Path) -> bool:
    return file.suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES


def numbered_images(folder: Path) -> tuple[Path, ...]:
    """The folder's images in numeric order, if all it holds is one numbered series."""
    entries = [entry for entry in visible_entries(folder) if entry.is_dir() or is_footage(entry)]
    if len(entries) < 2 or not all(map(_is_image, entries)):
        return ()
    # Split at digits: the odd parts are numbers, and exactly one part may vary.
    names = [re.split(r"([0-9]+)", entry.name.lower()) for entry in entries]
    parts = enumerate(itertools.zip_longest(*names))
    varying = [place for place, values in parts if len(set(values)) > 1]
    if len(varying) != 1 or varying[0] % 2 == 0:
        return ()
    numbers = [int(name[varying[0]]) for name in names]
    return tuple(entry for _, entry in sorted(zip(numbers, entries, strict=True)))


def _check_not_empty(path: Path) -> None:
    if path.stat().st_size == 0:
        raise InputError(f"{path} is empty")


def check_size(path: object, width: float, height: float) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{path} is {width:.0f}x{height:.0f}; the limit is {MAX_PIXELS:,} pixels")


def read_image(path: Path) -> Picture:
    """Decode an image, turned as its EXIF tag asks and scaled to 8 bits."""
    _check_not_empty(path)
    with contextlib.suppress(ValueError):  # The decoder says better what is wrong.
        check_size(path, *imagesize.get(path))
    picture = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
    if picture is None:
        raise InputError(
            f"{path} is not a readable image: it is damaged, or in a format such as HEIC"
        )
    check_size(path, picture.shape[1], picture.shape[0])
    return cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)


def _square_pixels(picture: Picture, pixel_aspect: float, turned: bool) -> Picture:
    if pixel_aspect == 1:
        return picture
    # The aspect describes the stored picture, whose width is the height after a quarter turn.
    across, down = (1.0, pixel_aspect) if turned else (pixel_aspect, 1.0)
    return cv2.resize(picture, None, fx=across, fy=down, interpolation=cv2.INTER_CUBIC)


def _decoded(path: Path, video: cv2.VideoCapture) -> Iterator[tuple[float, np.ndarray]]:
    """Each picture, as stored, with its container's time in seconds."""
    rate = video.get(cv2.CAP_PROP_FPS)
    interval, previous, failures = 1 / rate if rate > 0 else 0.04, None, 0
    while failures < _READS_PAST_A_FAILURE:
        read, picture = video.read()
        if not read:
            failures += 1
            continue
        seconds = video.get(cv2.CAP_PROP_POS_MSEC) / 1000
        if previous is not None and seconds <= previous:  # This frame has no usable time.
            seconds = previous + interval
        # Frames that are skipped would shift the number of every later one, and so every label.
        if previous is not None and seconds - previous > 1.5 * interval and failures:
            raise InputError(f"{path} is damaged: frames after {previous:.2f} s cannot be decoded")
        yield seconds, picture
        previous = seconds
        failures = min(failures, 1)


def _video_frames(path: Path, warn: Callable[[str], object]) -> Iterator[Frame]:
    _check_not_empty(path)
    # An absolute path cannot be taken for one of FFmpeg's protocols.
    video = cv2.VideoCapture(os.fspath(path.absolute()), cv2.CAP_FFMPEG)
    try:
        if not video.isOpened():
            raise InputError(f"{path} has no video in it, or is incomplete or damaged")
        check_size(path, video.get(cv2.CAP_PROP_FRAME_WIDTH), video.get(cv2.CAP_PROP_FRAME_HEIGHT))
        wide, tall = video.get(cv2.CAP_PROP_SAR_NUM), video.get(cv2.CAP_PROP_SAR_DEN)
        pixel_aspect = wide / tall if wide > 0 and tall > 0 else 1.0
        turned = video.get(cv2.CAP_PROP_ORIENTATION_META) % 180 == 90
        count, start = 0, 0.0
        for count, (seconds, stored) in enumerate(_decoded(path, video), start=1):
            start = seconds if count == 1 else start
            picture = _square_pixels(cv2.cvtColor(stored, cv2.COLOR_BGR2RGB), pixel_aspect, turned)
            yield Frame(count, round(seconds - start, 6), picture)
        if not count:
            raise InputError(f"{path} is damaged, or no decoder for its codec is available")
        # Some containers only estimate the count, so a small shortfall means nothing.
        if count < 0.95 * (listed := video.get(cv2.CAP_PROP_FRAME_COUNT)) - 2:
            warn(f"{path} ends after {count} frames, before the {listed:.0f} that it lists")
    finally:
        video.release()
