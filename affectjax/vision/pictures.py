"""A picture, and the limit on its size."""

import numpy as np
from jaxtyping import UInt8

from affectjax.errors import InputError

Picture = UInt8[np.ndarray, "_height _width 3"]
"""RGB, as a player shows it."""

MAX_PIXELS = 2**27  # Four times 8K video, and above a 108-megapixel photograph.


def check_size(path: object, width: float, height: float) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{path} is {width:.0f}x{height:.0f}; the limit is {MAX_PIXELS:,} pixels")
