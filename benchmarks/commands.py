"""What users call, from Python and from the command line, on synthetic footage."""

import functools
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

import affectjax
from affectjax.vision.encoding import write_video
from benchmarks.timing import Comparison
from data_prep.synthetic.filming import film
from data_prep.synthetic.portrait import Portrait


def _write_clip(path: Path, width: int, height: int, frames: int) -> Path:
    face, side = Portrait.sample(height).picture, (width - height) // 2
    wide = (
        cv2.copyMakeBorder(picture, 0, 0, side, side, cv2.BORDER_REPLICATE)
        for picture in film([face] * frames, np.random.default_rng(0), 25, noise=0)
    )
    write_video(path, wide, 25)
    return path


def _command(*arguments: object) -> int:
    line = [sys.executable, "-m", "affectjax", *map(str, arguments)]
    return subprocess.run(line, check=True, capture_output=True).returncode


def predict(quick: bool) -> Iterator[Comparison]:
    """``predict`` with a barely trained ``au`` model: weights do not change its speed."""
    frames = 20 if quick else 500
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        small = _write_clip(folder / "small.mp4", 640, 360, frames)
        large = _write_clip(folder / "large.mp4", 1920, 1080, frames // 2)
        cv2.imwrite(str(image := folder / "image.png"), Portrait.sample(360).picture[..., ::-1])
        (folder / "labels.csv").write_text("video,subject,frame,AU12\nimage.png,s,1,0")
        data = affectjax.prepare("au", folder / "labels.csv", out=folder / "data")
        run = affectjax.train("au", data, out=folder / "run", overrides={"steps": 1})
        model = affectjax.load(run)

        inputs = {
            "one image": image,
            f"{frames} frames, 360p": small,
            f"{frames // 2} frames, 1080p": large,
        }
        for name, file in inputs.items():
            yield Comparison(
                f"predict, Python, {name}", lambda f=file: len(affectjax.predict(f, model))
            )
            options = "--model", run.folder, "--out", folder / "out", "--overwrite"
            yield Comparison(
                f"predict, CLI, {name}", functools.partial(_command, "predict", file, *options)
            )
    yield Comparison("--help", functools.partial(_command, "--help"))
