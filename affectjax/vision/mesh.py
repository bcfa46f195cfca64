"""Landmarks, depths and irises from Google's attention mesh (Grishchenko et al., 2020).

The model finds a coarse mesh, cuts the lips and eyes out of a feature map, and refines them.
LiteRT lacks the operators that do the cutting, so the model is split there, and they run here.
"""

import functools
from typing import Any, NamedTuple

import cv2
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers
from jaxtyping import Float
from scipy.special import expit

from affectjax.vision import assets
from affectjax.vision.geometry import Square, as_points, level_box, sample_grid
from affectjax.vision.litert import Network, slice_model
from affectjax.vision.pictures import Picture

Mesh = Float[np.ndarray, "468 2"]

MARGIN = 1.5
"""The side of the model's input, in sides of the face's bounding square."""

_SIZE = 192
_FEATURE_STRIDE = 4
_OUTER_EYE_CORNERS = (33, 263)
# A layer at each of 48, 24, 12 and 6 pixels a side. The regions are cut from the first.
_FEATURE_MAPS = "p_re_lu_3", "p_re_lu_8", "p_re_lu_11", "p_re_lu_14"
_REFINED = "lips", "left_eye", "right_eye", "left_iris", "right_iris"

# fmt: off
DLIB_68 = np.array([
    127, 234, 93, 132, 58, 136, 150, 176, 152, 400, 379, 365, 288, 361, 323, 454, 356,  # jaw
    70, 63, 105, 66, 107, 336, 296, 334, 293, 300,  # brows
    168, 6, 195, 4, 75, 97, 2, 326, 305,  # nose
    33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380,  # eyes
    61, 40, 37, 0, 267, 270, 291, 321, 314, 17, 84, 91, 78, 82, 13, 312, 308, 317, 14, 87,  # mouth
])
# fmt: on


class Reading(NamedTuple):
    """All that the model makes of one square. Lengths are in the picture's pixels."""

    mesh: Mesh
    depths: Float[np.ndarray, " 468"]
    """Away from the camera, from about the middle of the head."""
    irises: Float[np.ndarray, "2 2"]
    """Their centres: the one on the picture's left first, in an upright face."""
    presence: float
    """The probability that the square holds a face."""
    square: Square
    features: list[Float[np.ndarray, "_side _side _channels"]]
    """Hidden layers, each of which spans the square."""


class _SplitModel(NamedTuple):
    trunk: bytes
    heads: bytes
    regions: list[dict[str, Any]]
    """The options of the operators that place the lips, the left eye and the right eye."""


@functools.cache
def _split_model() -> _SplitModel:
    model: Any = schema.ModelT.InitFromPackedBuf(assets.load(assets.MESH), 0)
    graph = model.subgraphs[0]
    tensors = {tensor.name.decode(): index for index, tensor in enumerate(graph.tensors)}

    def custom(code: bytes) -> list[Any]:
        codes = model.operatorCodes
        return [op for op in graph.operators if codes[op.opcodeIndex].customCode == code]

    cuts = custom(b"TransformTensorBilinear")
    coarse = [tensors[name] for name in ("output_mesh", "conv_faceflag", *_FEATURE_MAPS)]
    refined = [tensors[f"conv_{part}"] for part in _REFINED]
    placements = custom(b"Landmarks2TransformMatrix")
    regions: Any = [flexbuffers.Loads(bytes(op.customOptions)) for op in placements]
    for options in regions:
        subset = options["subset_idxs"]
        options["ends"] = [
            subset.index(options[f"{end}_rotation_idx"]) for end in ("left", "right")
        ]
        options["subset_idxs"] = np.array(subset)
    return _SplitModel(
        trunk=slice_model(model, graph.inputs, coarse),
        heads=slice_model(model, [cut.outputs[0] for cut in cuts], refined),
        regions=regions,
    )


class _Region(NamedTuple):
    """A grid over the lips or an eye, in pixels of the model's input."""

    centre: complex
    across: complex
    down: complex
    size: int

    @classmethod
    def on(cls, mesh: Mesh, options: dict[str, Any]) -> "_Region":
        direction, centre, extent = level_box(mesh[options["subset_idxs"]], *options["ends"])
        size = options["output_width"]
        across = direction * extent.real * options["scale_x"] / size
        down = 1j * direction * extent.imag * options["scale_y"] / size
        return cls(centre, across, down, size)

    def cut(self, features: Float[np.ndarray, "side side channels"]) -> np.ndarray:
        centre, across, down = (z / _FEATURE_STRIDE for z in (self.centre, self.across, self.down))
        return sample_grid(features, centre, across, down, self.size, cv2.BORDER_CONSTANT)

    def place(self, points: Float[np.ndarray, "points 2"]) -> Float[np.ndarray, "points 2"]:
        x, y = (points / _FEATURE_STRIDE - self.size / 2).T
        return as_points(self.centre + x * self.across + y * self.down)


class Landmarker:
    def __init__(self) -> None:
        trunk, heads, self._regions = _split_model()
        self._trunk, self._heads = Network(trunk), Network(heads)

    def __call__(self, picture: Picture, square: Square) -> Reading:
        pixels = np.divide(square.sample(picture, _SIZE), 255, dtype=np.float32)
        coarse, presence, *features = self._trunk(pixels)
        coarse = coarse.reshape(-1, 3).astype(np.float64)
        mesh = coarse[:, :2]
        regions = [_Region.on(mesh, options) for options in self._regions]
        *outlines, left, right = self._heads(*(region.cut(features[0]) for region in regions))
        for options, region, points in zip(self._regions, regions, outlines, strict=True):
            mesh[options["subset_idxs"]] = region.place(points.reshape(-1, 2))
        # An iris has five points, of which the first is its centre.
        irises = [
            eye.place(iris.reshape(-1, 2)[:1])
            for eye, iris in zip(regions[1:], (left, right), strict=True)
        ]
        return Reading(
            mesh=square.to_picture(mesh / _SIZE),
            depths=coarse[:, 2] * square.side / _SIZE,
            irises=square.to_picture(np.concatenate(irises) / _SIZE),
            presence=float(expit(presence.item())),
            square=square,
            features=features,
        )


def square_for(mesh: Mesh) -> Square:
    """Where the model would best be shown the face that has this mesh."""
    return Square.around(mesh, *_OUTER_EYE_CORNERS, MARGIN)
