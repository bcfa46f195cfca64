"""CFLF's nine views of a face: the whole of it, and eight components placed by its landmarks."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, UInt8

from affectjax.models import pixels

PATCH_SIZE = 32


class _Patch(NamedTuple):
    around: tuple[int, ...]
    """The patch is centred on the mean of these landmarks, in dlib's numbering."""
    side: float
    """As a share of the crop, in which the outer eye corners are 0.4 apart."""


# Left and right are the person's own.
_PATCHES = {
    "face": _Patch((30, 31, 33, 35), 0.76),
    "right eye and brow": _Patch((36, 39, 18, 20), 0.28),
    "left eye and brow": _Patch((45, 42, 25, 23), 0.28),
    "between the brows": _Patch((21, 22), 0.24),
    "nose": _Patch((28, 29, 31, 35), 0.26),
    "right cheek": _Patch((48, 31, 36, 4), 0.30),
    "left cheek": _Patch((54, 35, 45, 12), 0.30),
    "mouth": _Patch((48, 51, 54, 57), 0.36),
    "chin": _Patch((57, 8), 0.28),
}
PATCH_NAMES = tuple(_PATCHES)
COMPONENTS = len(_PATCHES) - 1

_MIRRORED = (0, 2, 1, 3, 4, 6, 5, 7, 8)
_CENTRING = np.array(
    [np.bincount(patch.around, minlength=68) / len(patch.around) for patch in _PATCHES.values()],
    np.float32,
)


def patch_squares(
    landmarks: Float[Array, "68 2"],
) -> tuple[Float[Array, "patches 2"], Float[Array, " patches"]]:
    """Each patch's centre and side. All are shares of the crop's side, as the landmarks are."""
    # A TPU's default precision would move the centres by up to half a pixel.
    centres = jnp.matmul(_CENTRING, landmarks, precision="highest")
    return centres, jnp.array([patch.side for patch in _PATCHES.values()])


def cut_patches(
    crop: UInt8[Array, "crop crop 3"],
    landmarks: Float[Array, "68 2"],
    camera: pixels.Camera | None = None,
    *,
    grey: bool = False,
) -> Float[Array, "patches 32 32 channels"]:
    """The model's input for one record: patches in which the face has mean 0 and SD near 1."""
    patches = pixels.cut_views(crop, *patch_squares(landmarks), PATCH_SIZE, grey, camera)
    if camera is not None:
        patches = jnp.where(camera.mirror, mirror_patches(patches), patches)
    return pixels.standardise(patches, patches[0])


def mirror_patches(
    patches: Float[Array, "*batch patches side side channels"],
) -> Float[Array, "*batch patches side side channels"]:
    """The patches of the mirrored face: each is flipped, and left and right change places."""
    return jnp.stack([patches[..., twin, :, ::-1, :] for twin in _MIRRORED], axis=-4)
