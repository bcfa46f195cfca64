"""A picture, and what is refused before one is decoded."""

from pathlib import Path

import numpy as np
from jaxtyping import UInt8

from affectjax.errors import InputError

Picture = UInt8[np.ndarray, "_height _width 3"]
"""RGB, as a player shows it."""

MAX_PIXELS = 2**27  # Four times 8K video, and above a 108-megapixel photograph.


def check_not_empty(path: Path) -> None:
    if path.stat().st_size == 0:
        raise InputError(f"{path} is empty")


def check_size(path: object, width: float, height: float) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{path} is {width:.0f}x{height:.0f}; the limit is {MAX_PIXELS:,} pixels")
