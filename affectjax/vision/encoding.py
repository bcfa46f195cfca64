"""Pictures to a video file."""

import itertools
from collections.abc import Iterable
from pathlib import Path

import cv2

from affectjax.vision.footage import Picture


def write_video(path: Path, pictures: Iterable[Picture], fps: float) -> None:
    """MPEG-4 in an .mp4 file; or, for movements smaller than its artefacts, lossless in an .avi.

    Every picture takes the size of the first.
    """
    codec = cv2.VideoWriter.fourcc(*("FFV1" if path.suffix == ".avi" else "mp4v"))
    path.parent.mkdir(parents=True, exist_ok=True)
    first = next(rest := iter(pictures))
    size, count = first.shape[1::-1], 0
    video = cv2.VideoWriter(str(path), codec, fps, size)
    try:
        for picture in itertools.chain([first], rest):
            video.write(cv2.cvtColor(cv2.resize(picture, size), cv2.COLOR_RGB2BGR))
            count += 1
    finally:
        video.release()
    # OpenCV says nothing when a write fails.
    if cv2.VideoCapture(str(path)).get(cv2.CAP_PROP_FRAME_COUNT) != count:
        raise OSError(f"{path} could not be written; is the disk full?")
