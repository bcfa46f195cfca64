"""Draw one frame: the moved rig, over the rest of its portrait."""

import functools

import cv2
import numpy as np
from jaxtyping import Float
from scipy import sparse
from scipy.interpolate import make_interp_spline

from affectjax.vision.pictures import Picture
from data_prep.rig import actions, model, skin
from data_prep.rig.actions import Moment
from data_prep.rig.fitting import Head
from data_prep.rig.looks import Look
from data_prep.rig.model import Rig, Vertices, rotation
from data_prep.rig.props import Prop, Stroke
from data_prep.rig.raster import Fragments, rasterise

Colours = Float[np.ndarray, "fragments 3"]

_EYE_CENTRE = np.array([3.1, -3.6, -5.85], np.float32)  # The left one's, in the average head.
_IRIS, _PUPIL = np.radians(19), np.radians(7)
_ABOVE = np.array([0, -0.6, -0.8], np.float32)
_UPPER_LIDS = [36, 37, 38, 39], [42, 43, 44, 45]


@functools.cache
def _skin_triangles(rig: Rig) -> tuple[np.ndarray, sparse.csr_array]:
    """Their corners, and the matrix that sums over those around each vertex."""
    triangles = rig.triangles[rig.materials == model.SKIN]
    places = triangles.ravel(), np.arange(triangles.size) // 3
    shape = len(rig.vertices), len(triangles)
    return triangles.T.copy(), sparse.csr_array(
        (np.ones(triangles.size, np.float32), places), shape
    )


def _normals(rig: Rig, vertices: Vertices) -> Vertices:
    corners, around = _skin_triangles(rig)
    first, second, third = vertices.take(corners, axis=0)
    sums = around @ np.cross(second - first, third - first)
    return sums / np.sqrt(np.einsum("vc,vc->v", sums, sums) + 1e-12)[:, None]


def _from_above(normals: Vertices) -> Float[np.ndarray, " _vertices"]:
    return 1.5 + normals @ _ABOVE


@functools.cache
def _upper_lids(rig: Rig) -> Float[np.ndarray, " _vertices"]:
    """1 on the skin that a blink unfolds, of which a portrait shows little or nothing."""
    fall = sum(rig.shapes[f"eyeBlink{side}"][:, 1] for side in actions.SIDES)
    return np.clip((fall - 0.08) / 0.2, 0, 1)


def _sample(picture: np.ndarray, places: Float[np.ndarray, "fragments 2"]) -> np.ndarray:
    # OpenCV takes at most 32,767 in a row.
    rows = np.resize(places - 0.5, (len(places) // 1024 + 1, 1024, 2)).astype(np.float32)
    found = cv2.remap(
        picture, rows[..., 0], rows[..., 1], cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT
    )
    return found.reshape(rows.size // 2, -1)[: len(places)].astype(np.float32)


def _eyes(places: np.ndarray, look: Look, ahead: np.ndarray, white: float) -> Colours:
    """From their ``places`` in the average head."""
    outwards = places - np.where(places[:, :1] > 0, _EYE_CENTRE, _EYE_CENTRE * (-1, 1, 1))
    outwards /= np.linalg.norm(outwards, axis=-1, keepdims=True)
    off_axis = np.arccos(np.clip(outwards @ ahead, -1, 1))[:, None]
    in_iris, in_pupil = (np.clip((edge - off_axis) / 0.06 + 0.5, 0, 1) for edge in (_IRIS, _PUPIL))
    # The white is shaded by the lids, towards its corners and its top.
    sclera = (
        white * np.array([1, 0.93, 0.88]) * np.clip(outwards @ (0, 0.45, -0.9), 0.3, 1)[:, None]
    )
    return sclera * (1 - in_iris) + look.iris * in_iris * (1 - 0.8 * in_pupil)


def _mouth(places: np.ndarray, materials: np.ndarray, look: Look) -> Colours:
    """Darker with depth."""
    colours = np.where((materials == model.TEETH)[:, None], look.teeth, (150, 70, 70))
    return colours * np.exp(-(places[:, 2:] + 8.8).clip(0) / 2.2)


def _lashes(rig: Rig, vertices: Vertices, closed: float) -> Prop:
    curves = [make_interp_spline(range(4), vertices[rig.landmarks[lid]]) for lid in _UPPER_LIDS]
    dark = np.array([35.0, 25, 22])
    return Prop([Stroke(one(np.linspace(0, 3, 10)), dark, 0.15) for one in curves], 0.6 * closed)


class Scene:
    """One head with one look. Call it with a moment, for a picture of its portrait's size."""

    def __init__(self, rig: Rig, head: Head, look: Look) -> None:
        self._rig, self._head, self._look = rig, head, look
        self._resting = head.vertices + look.reshaping
        self._lit_at_rest = _from_above(_normals(rig, self._resting))
        self._on_vertices = np.c_[head.in_portrait, rig.vertices, _upper_lids(rig)]
        table = look.toned(np.arange(256.0)[:, None, None]).astype(np.uint8)
        self._picture = cv2.LUT(head.portrait.picture, table)
        self._skin_colour = look.toned(head.portrait.skin_colour)

    def __call__(self, moment: Moment) -> Picture:
        rig, head, turn = self._rig, self._head, rotation(moment.angles)

        def project(points: np.ndarray) -> np.ndarray:
            seen = points @ turn.T
            magnified = head.pixels_per_cm / (1 + seen[:, 2:] / self._look.distance)
            return seen[:, :2] * magnified + head.centre

        vertices = actions.move(rig, self._resting, moment)
        points = np.c_[project(vertices), vertices @ turn[2]]
        fragments = rasterise(points, rig.triangles, len(self._picture))
        closed = float(np.max(moment.levels.get("AU45", 0.0)))
        colours = self._colours(fragments, self._light(vertices, turn), moment, closed)

        picture = self._backdrop(turn)
        picture.reshape(-1, 3)[fragments.pixels] = colours.clip(0, 255)
        lashes = [_lashes(rig, vertices, closed)] if closed else []
        for prop in (*lashes, *self._look.props):
            picture = prop.over(picture, project, head.pixels_per_cm)
        return picture

    def _light(self, vertices: Vertices, turn: np.ndarray) -> Float[np.ndarray, " _vertices"]:
        look, normals = self._look, _normals(self._rig, vertices)
        facing = np.maximum(normals @ (look.towards_light @ turn).astype(np.float32), 0)
        # The portrait has its own shading, so a fold only darkens by as much as it has changed.
        folding = np.clip(_from_above(normals) / self._lit_at_rest, 0.6, 1.08)
        return folding * (look.ambient + 1.15 * (1 - look.ambient) * facing)

    def _colours(
        self, fragments: Fragments, light: np.ndarray, moment: Moment, closed: float
    ) -> Colours:
        look, found = self._look, fragments.interpolate(np.c_[self._on_vertices, light])
        in_portrait, places, on_lid, light = np.split(found, [2, 5, 6], axis=1)
        photographed = _sample(self._picture, in_portrait)
        lids = min(1.5 * closed, 0.9) * on_lid * (0.8 * self._skin_colour - photographed)
        creased = _sample(look.skin.light(moment.levels), skin.in_map(places[:, :2]))
        colours = (photographed + lids) * (light * creased)

        materials, lit = self._rig.materials[fragments.triangles], 0.5 + look.ambient / 2
        eyes, mouth = materials == model.EYE, materials > model.EYE
        colours[mouth] = lit * _mouth(places[mouth], materials[mouth], look)
        if look.own_eyes:
            colours[eyes] = lit * photographed[eyes]
        else:
            white = 70 + self._skin_colour[0] / 1.8
            colours[eyes] = lit * _eyes(places[eyes], look, moment.line_of_sight, white)
        return colours

    def _backdrop(self, turn: np.ndarray) -> Picture:
        """Hair, ears and room: the portrait, as a card that turns with the head."""
        head, size = self._head, self._picture.shape[1::-1]
        linear = (turn @ rotation(head.angles).T)[:2, :2]
        matrix = np.c_[linear, head.centre - linear @ head.centre]
        return cv2.warpAffine(self._picture, matrix, size, borderMode=cv2.BORDER_REFLECT)
