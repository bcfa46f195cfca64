"""Film pictures as a camera would, with head movement, changing light and noise."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from affectjax.records.schema import decode_crop, encode_crop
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


def cheapen(pictures: Iterable[Picture], rng: np.random.Generator) -> Iterator[Picture]:
    """As a random, poorer camera would keep them: with fewer pixels, and compressed."""
    scale, quality = min(rng.uniform(0.45, 1.3), 1), int(rng.uniform(25, 100))
    for picture in pictures:
        small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        yield decode_crop(encode_crop(small, quality))
