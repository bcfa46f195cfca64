"""Cut square views out of aligned crops on the device, with or without augmentation.

Positions and sizes are shares of the crop's side, and pixels run from 0 to 1.
"""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Key, PRNGKeyArray, UInt8

from affectjax.kernels import _backend


@dataclasses.dataclass(frozen=True)
class Augmentation:
    """How far training pictures may stray from the footage. The default changes nothing."""

    light: float = 0.0
    """Strength of changes to the tone curve, colour and side lighting; 1 is severe."""
    blur: float = 0.0
    """The widest blur's radius, as a share of the crop."""
    scale: float = 0.0
    """The largest relative change in a view's width or height."""
    shift: float = 0.0
    """The largest movement of the whole face, as a share of the crop."""
    jitter: float = 0.0
    """The standard deviation of each view's position in each frame, as a share of the crop."""
    noise: float = 0.0
    """The largest standard deviation of sensor noise."""
    mirror: bool = False


class Camera(NamedTuple):
    """One draw from an :class:`Augmentation`, for one frame."""

    tone: Float[Array, "*time"]
    gain: Float[Array, "*time 3"]
    side_light: Float[Array, "*time 2"]
    blur: Float[Array, "*time"]
    scale: Float[Array, "*time 2"]
    shift: Float[Array, "*time 2"]
    mirror: Bool[Array, "*time"]
    jitter: Float[Array, "*time"]
    noise: Float[Array, "*time"]
    key: Key[Array, "*time"]
    """For the jitter and noise, which alone differ between the frames of one example."""

    @classmethod
    def draw(cls, key: PRNGKeyArray, limits: Augmentation, frames: int) -> "Camera":
        """Cameras for the ``frames`` of one example, stacked."""
        shared_key, frame_key = jax.random.split(key)
        draws = jnp.tile(jax.random.uniform(shared_key, (1, 14), minval=-1), (frames, 1))
        tone, exposure, blur, noise, mirror = draws.T[:5]
        colour, side, scale, shift = jnp.split(draws[:, 5:], (3, 5, 7), axis=1)
        return cls(
            tone=limits.light * tone,
            gain=jnp.exp(limits.light * (exposure[:, None] / 2 + colour / 6)),
            side_light=limits.light * side * 2,
            blur=limits.blur * blur**2,  # Squaring keeps most examples nearly clean.
            scale=1 + limits.scale * scale,
            shift=limits.shift * shift,
            mirror=(mirror > 0) & limits.mirror,
            jitter=jnp.full(frames, limits.jitter, jnp.float32),
            noise=limits.noise * noise**2,
            key=jax.random.split(frame_key, frames),
        )


def augmented(
    cut: Callable[[Array, Array, Camera], Array],
    crops: UInt8[Array, "batch time crop crop 3"],
    landmarks: Float[Array, "batch time 68 2"],
    limits: Augmentation,
    key: PRNGKeyArray,
) -> Float[Array, "batch time ..."]:
    """``cut`` every face, with one random camera for the frames of each example."""
    count, frames = crops.shape[:2]
    cameras = jax.vmap(lambda key: Camera.draw(key, limits, frames))(jax.random.split(key, count))
    return _backend.map_examples(jax.vmap(cut), crops, landmarks, cameras)


def viewer(
    cut: Callable[..., Array],
    crops: UInt8[Array, "batch time crop crop 3"],
    landmarks: Float[Array, "batch time 68 2"],
    limits: Augmentation,
) -> Callable[[PRNGKeyArray | None], Array]:
    """From a key to these faces, :func:`augmented`; or from None to them as they are."""

    def view(key: PRNGKeyArray | None) -> Array:
        if key is None:
            return _backend.map_examples(jax.vmap(cut), crops, landmarks)
        return augmented(cut, crops, landmarks, limits, key)

    return view


def _filters(
    positions: Float[Array, "views size"], radius: Float[Array, " views"], length: int
) -> Float[Array, "views size length"]:
    """Triangle filters along one axis. Views that overhang the crop repeat its edge."""
    middles = jnp.clip(positions * length - 0.5, 0, length - 1)
    radius = jnp.maximum(radius * length, 1)[:, None]
    distance = jnp.abs(middles[..., None] - jnp.arange(length, dtype=middles.dtype)[None, None])
    triangles = jnp.maximum(radius[..., None] - distance, 0)

    # Each side of a triangle is an arithmetic series, so its sum needs no pass over the filter.
    def side_sum(nearest: Array, pixels: Array) -> Array:
        terms = jnp.minimum(jnp.ceil(radius - nearest), pixels)
        return terms * (radius - nearest - (terms - 1) / 2)

    past, pixel = jnp.modf(middles)
    total = side_sum(past, pixel + 1) + side_sum(1 - past, length - 1 - pixel)
    return triangles * (1 / total)[..., None]


def cut_views(
    crop: UInt8[Array, "crop crop 3"],
    centres: Float[Array, "views 2"],
    sides: Float[Array, " views"],
    size: int,
    grey: bool,
    camera: Camera | None = None,
) -> Float[Array, "views size size channels"]:
    """Resample squares of one crop without aliasing, as ``camera`` would see them if given.

    Resampling is two matrix products, so a blur is only a wider filter, and costs nothing.
    Mirroring is left to the caller, who knows which views swap.
    """
    extents, radius = jnp.stack([sides, sides], axis=-1), sides / size
    colours = [crop[..., channel].astype(jnp.float32) / 255 for channel in range(3)]
    if camera is not None:
        wobble = camera.jitter * jax.random.normal(camera.key, centres.shape)
        centres = centres + camera.shift[None] + wobble
        extents, radius = extents * camera.scale[None], jnp.hypot(radius, camera.blur)
        colours = [plane * gain for plane, gain in zip(colours, camera.gain, strict=True)]
    red, green, blue = colours
    planes = (0.299 * red + 0.587 * green + 0.114 * blue)[None] if grey else jnp.stack(colours)

    steps = (jnp.arange(size, dtype=jnp.float32) + 0.5) / size - 0.5
    x, y = (centres[:, axis, None] + extents[:, axis, None] * steps[None] for axis in (0, 1))
    across, down = (_filters(positions, radius, len(crop)) for positions in (x, y))
    # The filters carry the positions, which an accelerator's default precision would round.
    rows = jnp.tensordot(down, planes, (2, 1), precision="highest")
    views = jnp.matmul(jax.lax.collapse(rows, 1, 3), across.mT, precision="highest")
    views = views.reshape(*rows.shape[:3], size).swapaxes(2, 3)
    return views if camera is None else _expose(views, x, y, camera)


def _expose(views: Array, x: Array, y: Array, camera: Camera) -> Array:
    across, down = camera.side_light
    shade = jnp.exp(across * (x - 0.5))[:, None, :] * jnp.exp(down * (y - 0.5))[:, :, None]
    views = jnp.minimum(views * shade[..., None], 1)
    # The views of a frame share their noise, since drawing it is a large part of the work.
    grain = jax.random.normal(jax.random.fold_in(camera.key, 1), (1, *views.shape[1:3], 1))
    return views + camera.tone * views * (1 - views) + camera.noise * grain


def standardise(
    views: Float[Array, "*views size size channels"], face: Float[Array, "size size channels"]
) -> Float[Array, "*views size size channels"]:
    """Remove the exposure and contrast that the view of the whole ``face`` has."""
    return (views - face.mean()) / (face.std() + 0.02)
