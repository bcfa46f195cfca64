"""All that differs from one take to the next, and has nothing to do with the labels."""

import dataclasses

import numpy as np
from jaxtyping import Float

from data_prep.rig import fitting, props
from data_prep.rig.fitting import Head
from data_prep.rig.model import Rig, Vertices
from data_prep.rig.skin import Skin

Colour = Float[np.ndarray, " 3"]

_BROWS = np.r_[21:16:-1], np.r_[22:27]  # Each from its inner end.


def _other_shape(rng: np.random.Generator, rig: Rig) -> Vertices:
    """Resting brows differ most: in height, slant and arch."""
    outwards = np.linspace(-1, 1, 5)
    height, slant, arch = rng.normal(0, (0.13, 0.1, 0.08))
    moves = np.zeros((68, 3))
    for brow in _BROWS:
        moves[brow, 1] = height + slant * outwards + arch * outwards**2 + rng.normal(0, 0.03)
    identity = rng.normal(0, 0.45, len(rig.identity)).astype(np.float32)
    return np.tensordot(identity, rig.identity, 1) + fitting.warp(rig, moves)


@dataclasses.dataclass(frozen=True)
class Look:
    reshaping: Vertices
    """Offsets, towards somebody else."""
    skin: Skin
    exposure: Colour
    contrast: float
    teeth: Colour
    iris: Colour
    towards_light: Float[np.ndarray, " 3"]
    ambient: float
    """The share of the light that comes from all around."""
    distance: float
    """Of the camera, in centimetres."""
    props: list[props.Prop]
    own_eyes: bool
    """Whether the eyes are the portrait's. Only drawn ones can look around, or open wider."""

    def toned(self, colours: np.ndarray) -> np.ndarray:
        """A portrait's colours, for skin that is lighter or darker."""
        return np.minimum(255 * self.exposure * (colours / 255) ** self.contrast, 255)

    @classmethod
    def draw(cls, rng: np.random.Generator, rig: Rig, head: Head, own_eyes: bool) -> "Look":
        reshaping = _other_shape(rng, rig)
        landmarks = (head.vertices + reshaping)[rig.landmarks]
        exposure = min(rng.uniform(0.6, 1.35), 1.1) * rng.uniform(0.93, 1.03, 3)
        worn = []
        if rng.random() < 0.12:
            worn += props.fringe(rng, landmarks)
        if rng.random() < 0.2:
            worn += props.glasses(rng, landmarks)
        if rng.random() < 0.06:
            worn += props.hand(rng, landmarks, exposure * head.portrait.skin_colour)
        light = np.r_[rng.normal((0, -0.5), (0.7, 0.5)), -1]
        irises = np.array([[55, 38, 30], [85, 58, 40], [100, 95, 70], [100, 115, 130]])
        return cls(
            reshaping=reshaping,
            skin=Skin.draw(rng),
            exposure=exposure,
            contrast=np.exp(rng.uniform(-0.25, 0.35)),
            teeth=rng.uniform(0.65, 1) * np.array([235, 222, 200]),
            iris=rng.uniform(0.7, 1.2) * rng.choice(irises),
            towards_light=light / np.linalg.norm(light),
            ambient=rng.uniform(0.45, 1),
            distance=45 / rng.uniform(0.1, 1),
            props=worn,
            own_eyes=own_eyes,
        )
