"""Frames with their true timestamps, from a video, an image or a folder of numbered images."""

import dataclasses
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from affectjax import storage
from affectjax.errors import InputError
from affectjax.progress import log
from affectjax.vision import decoding, images
from affectjax.vision.pictures import Picture
from affectjax.vision.timeline import Timeline


def suffixes(names: str) -> frozenset[str]:
    return frozenset(f".{name}" for name in names.split())


IMAGE_SUFFIXES = suffixes(
    "apng avif bmp heic heif jfif jp2 jpe jpeg jpg pgm png pnm ppm tif tiff webp"
)
_RAW_SUFFIXES = suffixes("264 265 h264 h265 hevc mjpeg mjpg")  # They may lack a frame rate.
VIDEO_SUFFIXES = _RAW_SUFFIXES | suffixes(
    "3g2 3gp asf avi divx dv f4v flv gif ivf m1v m2t m2ts m2v m4v mkv mov mp4 mpe mpeg mpg mts mxf"
    " nut ogm ogv qt rm rmvb tod ts vob webm wmv y4m"
)


class Frame(NamedTuple):
    number: int
    """Counts from 1. Where numbered images skip a number, so does this."""
    timestamp: float
    """Seconds from the first frame; NaN for images without a frame rate."""
    picture: Picture


@dataclasses.dataclass(frozen=True)
class Footage:
    """One input: a video, an image file of one or more pages, or a folder of numbered images."""

    path: Path
    images: Mapping[int, Path] = dataclasses.field(default_factory=dict, hash=False)
    """A folder's, by frame number."""
    fps: float | None = None

    @classmethod
    def at(cls, path: storage.Location, fps: float | None = None) -> "Footage":
        """Identify ``path`` without decoding it. ``fps`` is for footage with no rate of its own."""
        path = storage.local_path(path)
        if not path.exists():
            raise InputError(f"{path} does not exist")
        if not path.is_dir():
            footage = cls(path)
        elif numbered := numbered_images(path):
            footage = cls.of_images(path, numbered)
        else:
            raise InputError(f"{path} is a folder, but not of images named alike but for a number")
        return with_rate({"": footage}, fps)[""]

    @classmethod
    def of_images(
        cls, folder: Path, numbered: Mapping[int, Path], fps: float | None = None
    ) -> "Footage":
        """The lowest number becomes frame 1."""
        first = min(numbered)
        return cls(folder, {n - first + 1: numbered[n] for n in sorted(numbered)}, fps)

    @property
    def takes_rate(self) -> bool:
        return bool(self.images) or self.path.suffix.lower() in IMAGE_SUFFIXES | _RAW_SUFFIXES

    def fingerprint(self) -> str:
        return storage.file_fingerprint(*(self.images.values() or [self.path]))

    def frames(
        self,
        on_frame: Callable[[], object] = lambda: None,
        warn: Callable[[str], object] = log.warning,
        timeline: Timeline | None = None,
    ) -> Iterator[Frame]:
        """Every frame that can be read. A ``timeline`` is filled in along the way."""
        timeline = timeline or Timeline()
        for number, (seconds, picture) in self._pictures(timeline):
            timestamp = (number - 1) / self.fps if self.fps else seconds
            yield Frame(number, round(timestamp, 6), picture)
            on_frame()
        for warning in timeline.warnings():
            warn(f"{self.path} {warning}")

    def _pictures(self, timeline: Timeline) -> Iterator[tuple[int, tuple[float, Picture]]]:
        if self.images:
            return ((n, (np.nan, images.read_image(file))) for n, file in self.images.items())
        if is_image(self.path):
            return enumerate(images.read_pages(self.path), start=1)
        return enumerate(decoding.decode(self.path, timeline, self.fps), start=1)


def with_rate(footage: Mapping[str, Footage], fps: float | None) -> dict[str, Footage]:
    """Give ``fps`` to the footage that takes a rate, and has none yet. Some must take one."""
    if fps is None:
        return dict(footage)
    if not 0 < fps < np.inf:
        raise InputError(f"{fps} is not a frame rate")
    if footage and not any(one.takes_rate for one in footage.values()):
        video = next(iter(footage.values())).path
        raise InputError(f"fps is for images, and {video} is a video, with times of its own")
    return {
        name: dataclasses.replace(one, fps=one.fps or fps) if one.takes_rate else one
        for name, one in footage.items()
    }


def is_image(file: Path) -> bool:
    return file.suffix.lower() in IMAGE_SUFFIXES


def is_footage(file: Path) -> bool:
    return file.suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES


def visible_entries(folder: Path) -> list[Path]:
    return sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))


def numbered_images(folder: Path) -> dict[int, Path]:
    """The folder's images by their numbers, if all the footage that it holds is one series."""
    entries = [one for one in visible_entries(folder) if is_footage(one) or os.path.isdir(one)]  # noqa: PTH112
    return images.series(entries) if all(map(is_image, entries)) else {}
