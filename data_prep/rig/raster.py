"""A z-buffer in NumPy, for many small triangles."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

_NOTHING = np.iinfo(np.int64).max
_STEPS_IN_DEPTH = 2**30


class Fragments(NamedTuple):
    """For each pixel that a triangle covers, the nearest such triangle."""

    pixels: Int[np.ndarray, " fragments"]
    """As indices into the flattened picture."""
    triangles: Int[np.ndarray, " fragments"]
    corners: Int[np.ndarray, "3 fragments"]
    weights: Float[np.ndarray, "3 fragments"]

    def interpolate(
        self, values: Float[np.ndarray, "vertices channels"]
    ) -> Float[np.ndarray, "fragments channels"]:
        return np.einsum("kf,kfc->fc", self.weights, values.take(self.corners, axis=0))


def rasterise(
    points: Float[np.ndarray, "vertices 3"], triangles: Int[np.ndarray, "triangles 3"], size: int
) -> Fragments:
    """``points`` are x and y in pixels, and a depth. Only anticlockwise triangles are drawn.

    >>> corner = np.array([[0, 0, 1], [0, 2.2, 1], [2.2, 0, 1]], np.float32)
    >>> rasterise(corner, np.array([[0, 1, 2]]), size=4).pixels.tolist()
    [0, 1, 4]
    """
    corners = np.ascontiguousarray(triangles.T)
    x, y = ((points[:, axis] - 0.5).take(corners) for axis in (0, 1))
    left, top = (np.ceil(one.min(axis=0)).clip(0, size) for one in (x, y))
    right, bottom = (np.floor(one.max(axis=0)).clip(-1, size - 1) for one in (x, y))
    area = (x[1] - x[0]) * (y[2] - y[0]) - (x[2] - x[0]) * (y[1] - y[0])
    (drawn,) = np.nonzero((area < 0) & (right >= left) & (bottom >= top))

    # Every pixel of each triangle's bounding box is a candidate.
    widths = (right - left + 1)[drawn].astype(np.int32)
    counts = widths * (bottom - top + 1)[drawn].astype(np.int32)
    owner = np.repeat(drawn, counts)
    within = np.arange(len(owner)) - np.repeat(np.cumsum(counts) - counts, counts)
    down, across = np.divmod(within.astype(np.int32), np.repeat(widths, counts))
    column = left.take(owner) + across.astype(np.float32)
    row = top.take(owner) + down.astype(np.float32)
    dx, dy = x.take(owner, axis=1) - column, y.take(owner, axis=1) - row
    spans = np.stack([dx[a] * dy[b] - dx[b] * dy[a] for a, b in ((1, 2), (2, 0), (0, 1))])
    (inside,) = np.nonzero(spans.max(axis=0) <= 0)

    owner, pixels = owner[inside], (row * size + column)[inside].astype(np.intp)
    weights = spans.take(inside, axis=1) / area.take(owner)
    depth = (points[:, 2] - points[:, 2].min()) / (np.ptp(points[:, 2]) or 1) * _STEPS_IN_DEPTH
    depths = np.sum(weights * depth.take(corners.take(owner, axis=1)), axis=0).astype(np.int64)
    # A candidate's number rides below its depth, so that one minimum finds both.
    nearest = np.full(size * size, _NOTHING)
    np.minimum.at(nearest, pixels, depths << 32 | np.arange(len(pixels)))
    won = nearest[nearest != _NOTHING] & 0xFFFFFFFF
    return Fragments(
        pixels[won], owner[won], corners.take(owner[won], axis=1), weights.take(won, axis=1)
    )
