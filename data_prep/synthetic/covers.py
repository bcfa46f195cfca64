"""Things that hide part of a portrait, and things that only look as if they might."""

import cmath
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float

from affectjax.vision.geometry import as_complex, as_points
from affectjax.vision.pictures import Picture
from data_prep.rig import props
from data_prep.synthetic import hands
from data_prep.synthetic.portrait import Portrait, pixel_grid

Map = Float[np.ndarray, "size size"]
_Count = int | np.integer

_BRIDGE_TO_CHIN = 11.5  # Centimetres. Unlike the eyes' span, it stays the same as a head turns.


class Layer(NamedTuple):
    colours: Float[np.ndarray, "size size 3"]
    opacity: Map

    def over(self, picture: Picture, shadow: float = 0.0) -> Picture:
        """``shadow`` is the share of the light that it takes from what lies just beneath it."""
        shade = np.roll(_blurred(self.opacity, len(picture) / 60), len(picture) // 80, axis=0)
        beneath = picture * (1 - shadow * shade[..., None])
        mixed = beneath + self.opacity[..., None] * (self.colours - beneath)
        return mixed.clip(0, 255).astype(np.uint8)


def _blurred(values: np.ndarray, pixels: float) -> np.ndarray:
    return cv2.GaussianBlur(values, (0, 0), pixels)


def _pixels_per_cm(face: Portrait) -> float:
    return float(np.linalg.norm(face.landmarks[8] - face.landmarks[27])) / _BRIDGE_TO_CHIN


def _inside(face: Portrait, outline: np.ndarray, softness: float = 0.7) -> Map:
    area = np.zeros(face.picture.shape[:2], np.float32)
    return _blurred(cv2.fillPoly(area, [np.rint(outline).astype(np.int32)], (1,)), softness)


def _noise(rng: np.random.Generator, face: Portrait, rows: _Count, columns: _Count) -> Map:
    cells = rng.standard_normal((rows, columns), np.float32)
    return cv2.resize(cells, face.picture.shape[1::-1], interpolation=cv2.INTER_CUBIC)


def _somewhere(rng: np.random.Generator, face: Portrait) -> np.ndarray:
    """Most often at the mouth."""
    landmark = rng.integers(48 if rng.random() < 0.35 else 0, 68)
    return face.landmarks[landmark] + rng.normal(0, 1.2 * _pixels_per_cm(face), 2)


def _cloth(rng: np.random.Generator, face: Portrait) -> np.ndarray:
    """Plain, shaded, pleated or printed; and now and then the colour of the skin."""
    black_to_white = np.full(3, rng.choice([15, 40, 130, 215, 245]))
    choices = black_to_white, (150, 195, 225), rng.uniform(0, 255, 3), face.skin_colour
    colours = choices[rng.integers(4)] * rng.uniform(0.88, 1.12, 3) * np.ones_like(face.picture)
    if rng.random() < 0.2:
        printed = _noise(rng, face, *rng.integers(6, 60, 2)) > rng.uniform(0, 1.2)
        colours[printed] = rng.uniform(0, 255, 3)
    for cells in ((4, 4), (rng.integers(15, 60), 5), (100, 100)):
        colours *= 1 + max(rng.uniform(-0.06, 0.14), 0) * _noise(rng, face, *cells)[..., None]
    return colours.astype(np.float32)


def mask(rng: np.random.Generator, face: Portrait) -> Layer:
    """Over the nose, or slipped below it, or down on the chin."""
    points = face.landmarks
    top, sides = ((28, 1), (29, 2), (29, 2), (30, 2), (33, 3), (57, 5))[rng.integers(6)]
    jaw = points[30] + rng.uniform(1, 1.15) * (points[sides : 17 - sides] - points[30])
    outline = np.r_[jaw, points[[top]]] + rng.normal(0, 0.15 * _pixels_per_cm(face), 2)
    return Layer(_cloth(rng, face), _inside(face, outline))


def thing(rng: np.random.Generator, face: Portrait, texture: Picture | None = None) -> Layer:
    """A cup, a phone, a sheet of paper or a sleeve: round or square, of cloth or of ``texture``."""
    around = np.exp(2j * np.pi * (np.arange(corners := rng.choice([4, 4, 7, 24])) + 0.5) / corners)
    width, height = np.exp(rng.uniform(0.3, 2.3, 2)) * _pixels_per_cm(face)
    shape = (width * around.real + 1j * height * around.imag) * cmath.rect(1, rng.normal(0, 0.7))
    colours = _cloth(rng, face) if texture is None else texture.astype(np.float32)
    opacity = _inside(face, as_points(shape) + _somewhere(rng, face), rng.choice([0.5, 0.8, 2.5]))
    return Layer(colours, opacity)


def hand(rng: np.random.Generator, face: Portrait, sprite: hands.Sprite) -> Layer:
    """It has about the colour of the face, though a palm is paler, and it may be moving."""
    sprite = sprite[:, :: rng.choice([-1, 1])]
    rows, columns = np.nonzero(sprite[: 2 * len(sprite) // 3, :, 3] > 0.5)
    chosen = rng.integers(len(rows))
    scale = rng.uniform(0.85, 1.3) * _pixels_per_cm(face) / hands.PIXELS_PER_CM
    turn = cmath.rect(scale, rng.normal(0, 0.9))
    start = as_complex(_somewhere(rng, face)) - turn * complex(columns[chosen], rows[chosen])
    matrix = as_points(np.array([turn, 1j * turn, start])).T
    placed = cv2.warpAffine(sprite, matrix, face.picture.shape[1::-1])
    if rng.random() < 0.3:
        placed = cv2.blur(placed, rng.integers(1, int(2 * _pixels_per_cm(face)) + 2, 2).tolist())
    skin = face.skin_colour + rng.choice([0, 0, 0.4]) * ((215, 165, 145) - face.skin_colour)
    skin = skin * rng.uniform(0.7, 1.2) * rng.uniform(0.93, 1.07, 3)
    opacity = placed[..., 3]
    return Layer((skin * placed[..., :3]).astype(np.float32), opacity)


def glasses(rng: np.random.Generator, face: Portrait, dark: bool) -> tuple[Layer, Layer]:
    """The lenses, with something reflected in them; and the frame."""
    scale, blank = _pixels_per_cm(face) * rng.uniform(0.95, 1.3), np.zeros_like(face.picture)
    white, layers = np.full(3, 255.0), []
    for prop in props.glasses(rng, np.c_[face.landmarks / scale, np.zeros(68)]):
        outline = props.Prop([stroke._replace(colour=white) for stroke in prop.strokes])
        drawn = outline.over(blank, lambda points: scale * points[:, :2], scale)
        colours = prop.strokes[0].colour * np.ones_like(blank, np.float32)
        layers.append(Layer(colours, drawn[..., 0] / np.float32(255)))
    lenses, frame = layers
    tint = lenses.colours * rng.choice([0.05, 0.15, 0.3, 1]) * rng.uniform(0.5, 1.3, 3)
    glare = rng.uniform(0, 0.8) * (_noise(rng, face, *rng.integers(8, 40, 2)) - 0.8).clip(0, 1)
    colours = (tint if dark else lenses.colours) + 255 * glare[..., None]
    opacity = rng.uniform(0.8, 1.1) if dark else rng.uniform(0, 0.3) + 0.6 * glare
    return Layer(colours, (opacity * lenses.opacity).clip(0, 1)), frame


def beard(rng: np.random.Generator, face: Portrait) -> Layer:
    """Full, a goatee or a moustache; from black to white."""
    points, unit = face.landmarks, _pixels_per_cm(face)
    moustache = np.r_[points[[31, 33, 35]], points[[54, 48]] + ((unit, 0), (-unit, 0))]
    from_side = rng.choice([1, 2, 6, 8])
    jaw = points[33] + rng.uniform(1, 1.4) * (points[from_side : 17 - from_side] - points[33])
    area = _inside(face, np.r_[jaw, points[[35, 33, 31]]], unit / 3) * (from_side < 8)
    area = np.maximum(area, _inside(face, moustache, unit / 6))
    area *= 1 - _inside(face, points[48:60] + np.array([0, rng.uniform(0, 0.2) * unit]), unit / 8)
    colour = rng.choice(np.array([[22, 20, 20], [60, 42, 32], [140, 85, 50], [195, 190, 185]]))
    strands = 0.25 * _noise(rng, face, 50, 170) + 0.12 * _noise(rng, face, 14, 24)
    opacity = area * (rng.uniform(0.6, 1.2) + 0.5 * _noise(rng, face, 70, 170) * (1.3 - area))
    return Layer(colour * (1 + strands[..., None]), opacity.clip(0, 1))


def lipstick(rng: np.random.Generator, face: Portrait) -> Layer:
    lips = _inside(face, face.landmarks[48:60]) * (1 - _inside(face, face.landmarks[60:68]))
    return Layer(face.picture * rng.uniform((0.5, 0.2, 0.3), (1.3, 0.7, 0.9)), lips)


def surroundings(rng: np.random.Generator, face: Portrait) -> Layer:
    """A hood, a hat or a busy room, right up to the face."""
    points = face.landmarks
    forehead = points[17:27] - (0, rng.uniform(1, 5) * _pixels_per_cm(face))
    head = cv2.convexHull(np.r_[points, forehead].astype(np.float32))[:, 0]
    head = points[30] + rng.uniform(1.02, 1.3) * (head - points[30])
    return Layer(_cloth(rng, face), 1 - _inside(face, head, rng.uniform(0.7, 3)))


def shadow(rng: np.random.Generator, face: Portrait) -> Layer:
    """As from a window to one side, or the brim of a hat."""
    offsets = as_complex(pixel_grid(len(face.picture)) - _somewhere(rng, face))
    beyond = (offsets * cmath.rect(1, rng.uniform(0, 2 * np.pi))).real / _pixels_per_cm(face)
    opacity = np.clip(0.5 + beyond / rng.uniform(0.5, 8), 0, 1)
    return Layer(face.picture * rng.uniform(0.25, 0.7), opacity)
