"""What users call, from Python and from the command line. The baseline is another commit."""

import functools
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cv2

import affectjax
from affectjax import parallel
from affectjax.vision.footage import Footage
from benchmarks import footage
from benchmarks.settings import Settings
from benchmarks.timing import Comparison, Work
from data_prep.synthetic.portrait import Portrait

_CHECKOUT = Path(__file__).parents[1]


def _run(checkout: Path, folder: Path, *arguments: object, **environment: str) -> dict[str, Any]:
    line = [sys.executable, "-m", "affectjax", *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(checkout.resolve()), **environment}
    done = subprocess.run(line, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(line)} failed in {checkout}:\n{done.stderr}")
    return {}  # Two commits need not agree.


def _command(
    name: str, work: Callable[[Path], Work], settings: Settings, **rounds: Any
) -> Comparison:
    """``work(checkout)`` for this checkout, and for the other if there is one."""
    others = [settings.against] if settings.against else []
    return Comparison(name, work(_CHECKOUT), {one.name: work(one) for one in others}, **rounds)


def _in_python(name: str, function: Callable[..., int], *arguments: Any) -> Comparison:
    return Comparison(name, lambda: {"rows": function(*arguments)}, rounds=3, warm_ups=1)


def _stream(video: Path, model: Any) -> int:
    live = affectjax.stream(model)
    return sum(len(live.push(rgb=frame.picture)) for frame in Footage.at(video).frames())


def _synthetic_inputs(folder: Path, frames: int) -> dict[str, Path]:
    cv2.imwrite(str(image := folder / "image.png"), Portrait.sample(360).picture[..., ::-1])
    short, shortest = frames // 4, max(frames // 40, 2)
    return {
        f"{frames} frames, 360p": footage.write_clip(folder / "small.mp4", 640, 360, frames),
        f"{short} frames, 1080p": footage.write_clip(folder / "hd.mp4", 1920, 1080, short),
        f"{shortest} frames, 25 faces": footage.write_call(folder / "call.mp4", shortest),
        "one image": image,
    }


def predict(settings: Settings) -> Iterator[Comparison]:
    """``predict`` and ``stream`` with the starter. A first call fills the compilation cache."""
    model = affectjax.load()
    with tempfile.TemporaryDirectory() as scratch:
        folder, inputs = Path(scratch), {video.name: video.resolve() for video in settings.videos}
        inputs = inputs or _synthetic_inputs(folder, 20 if settings.quick else 2000)

        def command(file: Path, checkout: Path) -> Work:
            own = tempfile.mkdtemp(dir=folder)
            return lambda: _run(checkout, folder, "predict", file, "--out", own, "--overwrite")

        for name, file in inputs.items():
            work = functools.partial(command, file)
            yield _command(f"predict, command, {name}", work, settings, rounds=3, warm_ups=1)
            yield _in_python(
                f"predict, Python, {name}", lambda file: len(affectjax.predict(file, model)), file
            )
        name, file = next(iter(inputs.items()))
        yield _in_python(f"stream, {name}", _stream, file, model)


def _training(name: str, options: str, steps: int, settings: Settings) -> Iterator[Comparison]:
    """Once, with an empty compilation cache. Each commit prepares its own data, untimed."""
    steps = 2 if settings.quick else steps
    with tempfile.TemporaryDirectory() as scratch:
        footage.write_study(Path(scratch), frames=200 if settings.quick else 2000)

        def work(checkout: Path) -> Work:
            folder = Path(tempfile.mkdtemp(dir=scratch))
            _run(checkout, folder, "prepare", "au", "../labels.csv", "--out", "data")
            line = f"{name} au data --out out --set steps={steps} {options}".split()
            if name != "train" and checkout == _CHECKOUT:
                line.append(f"--jobs={min(parallel.cores(), 2)}")  # No more than there are runs.
            cache = str(folder / "compiled")
            return lambda: _run(checkout, folder, *line, JAX_COMPILATION_CACHE_DIR=cache)

        row = f"{name} au {options}".strip() + f", {steps} steps"
        yield _command(row, work, settings, rounds=1, warm_ups=0)


train = functools.partial(_training, "train", "", 1000)
crossval = functools.partial(_training, "crossval", "--folds 2", 300)
compare = functools.partial(
    _training, "compare", "--loss combined,all_interpolation=2 --seeds 2", 300
)
