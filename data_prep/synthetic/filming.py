"""Film pictures as a camera would, with head movement, changing light and noise."""

from collections.abc import Iterable, Iterator

import numpy as np

from affectjax.vision.geometry import Square
from affectjax.vision.pictures import Picture


def film(
    pictures: Iterable[Picture],
    rng: np.random.Generator,
    fps: float,
    *,
    sway: float = 0.015,
    flicker: float = 0.05,
    noise: float = 2.0,
) -> Iterator[Picture]:
    """``sway`` is a share of the picture, ``flicker`` of the light; ``noise`` is in grey levels."""
    hertz, phases = rng.uniform(0.1, 0.5, 5), rng.uniform(0, 2 * np.pi, 5)
    for index, picture in enumerate(pictures):
        x, y, zoom, turn, light = np.sin(2 * np.pi * hertz * index / fps + phases)
        size = len(picture)
        centre = size * complex(0.5 + sway * x, 0.5 + sway * y)
        view = Square(centre, size * np.exp(sway * complex(zoom, 3 * turn)))
        seen = view.sample(picture.astype(np.float32), size) * np.float32(1 + flicker * light)
        seen += noise * rng.standard_normal((size, size, 1), np.float32)
        yield np.clip(seen + 0.5, 0, 255).astype(np.uint8)
