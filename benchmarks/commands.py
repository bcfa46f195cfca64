"""What users call, from Python and from the command line, on synthetic footage."""

import functools
import itertools
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

import affectjax
from affectjax.vision.encoding import write_video
from affectjax.vision.footage import Footage
from benchmarks.timing import Comparison
from data_prep.synthetic.filming import film
from data_prep.synthetic.portrait import Portrait


def write_clip(path: Path, width: int, height: int, frames: int, seed: int = 0) -> Path:
    face, side = Portrait.sample(height).picture, (width - height) // 2
    wide = [
        cv2.copyMakeBorder(picture, 0, 0, side, side, cv2.BORDER_REPLICATE)
        for picture in film([face] * 25, np.random.default_rng(seed), 25, noise=0)
    ]
    write_video(path, itertools.islice(itertools.cycle(wide + wide[::-1]), frames), 25)
    return path


def write_call(path: Path, frames: int) -> Path:
    """A video call of 25 tiles, at 1280x720."""
    rng, portrait = np.random.default_rng(0), Portrait.sample(144)
    tiles = [film([portrait.variation(rng).picture] * frames, rng, 25, noise=0) for _ in range(25)]

    def grid(pictures: tuple[np.ndarray, ...]) -> np.ndarray:
        wide = [cv2.copyMakeBorder(one, 0, 0, 56, 56, cv2.BORDER_CONSTANT) for one in pictures]
        return np.vstack([np.hstack(wide[start : start + 5]) for start in range(0, 25, 5)])

    write_video(path, map(grid, zip(*tiles, strict=True)), 25)
    return path


def _command(*arguments: object) -> int:
    line = [sys.executable, "-m", "affectjax", *map(str, arguments)]
    return subprocess.run(line, check=True, capture_output=True).returncode


def _stream(video: Path, model: Any) -> int:
    live = affectjax.stream(model)
    return sum(len(live.push(rgb=frame.picture)) for frame in Footage.at(video).frames())


def predict(quick: bool) -> Iterator[Comparison]:
    """``predict`` and ``stream`` with the starter, which is an ``au`` model."""
    frames, model = 20 if quick else 500, affectjax.load()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        cv2.imwrite(str(image := folder / "image.png"), Portrait.sample(360).picture[..., ::-1])
        small = write_clip(folder / "small.mp4", 640, 360, frames)
        inputs = {
            "one image": image,
            f"{frames} frames, 360p": small,
            f"{frames // 2} frames, 1080p": write_clip(folder / "hd.mp4", 1920, 1080, frames // 2),
            f"{frames // 10} frames, 25 faces": write_call(folder / "call.mp4", frames // 10),
        }
        for name, file in inputs.items():
            yield _alone(
                f"predict, Python, {name}", lambda f=file: len(affectjax.predict(f, model))
            )
            options = "--out", folder / "out", "--overwrite"
            yield _alone(f"predict, CLI, {name}", _command, "predict", file, *options)
        yield _alone(f"stream, {frames} frames, 360p", _stream, small, model)
    yield _alone("--help", _command, "--help")


def _alone(name: str, work: Callable[..., Any], *arguments: object) -> Comparison:
    return Comparison(name, functools.partial(work, *arguments), rounds=3)
