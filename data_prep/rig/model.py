"""The rig as arrays, in centimetres and in a camera's axes: x right, y down, z away."""

import dataclasses
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int
from scipy.spatial.transform import Rotation

Vertices = Float[np.ndarray, "_vertices 3"]

INNER_LIPS = [61, 62, 63], [67, 66, 65]
LIDS = ([37, 38], [41, 40]), ([43, 44], [47, 46])
"""Upper and lower landmarks, as ``INNER_LIPS`` are, for the eye on the picture's left and right."""

SKIN, EYE, TEETH, GUMS, THROAT = range(5)
# Irises are drawn on the sclera, which covers the rig's own.
_MATERIALS = {
    "face": SKIN,
    "head": SKIN,
    "eye_sockets": SKIN,
    "left_sclera": EYE,
    "right_sclera": EYE,
    "teeth": TEETH,
    "gums_and_tongue": GUMS,
    "mouth_socket": THROAT,
}
_TO_CAMERA = np.array([1, -1, -1], np.float32)
_DEEPEST_TEETH = 8.0
_PIVOT = np.array([0, 0, -2], np.float32)  # Between the ears.


@dataclasses.dataclass(frozen=True, eq=False)
class Rig:
    vertices: Vertices
    """Of the average head at rest, about the point that it turns on."""
    triangles: Int[np.ndarray, "triangles 3"]
    materials: Int[np.ndarray, " triangles"]
    landmarks: Int[np.ndarray, " 68"]
    """The vertices of dlib's points."""
    identity: Float[np.ndarray, "modes _vertices 3"]
    """Offsets, at one standard deviation each."""
    shapes: dict[str, Vertices]
    """Offsets, at full weight. Those that end in ``_L`` move the picture's right."""

    @classmethod
    def read(cls, path: Path) -> "Rig":
        with np.load(path) as file:
            by_part = np.array([_MATERIALS.get(name, -1) for name in file["part_names"]])
            materials = by_part[file["part"]]
            # The back teeth are most of the triangles, and always in the dark.
            is_deep = file["vertices"][file["triangles"], 2].max(axis=1) < _DEEPEST_TEETH
            materials[is_deep & np.isin(materials, (TEETH, GUMS))] = -1
            names = file["expression_names"].tolist()
            return cls(
                vertices=file["vertices"] * _TO_CAMERA - _PIVOT,
                triangles=file["triangles"][materials >= 0].astype(np.intp),
                materials=materials[materials >= 0],
                landmarks=file["landmarks"],
                identity=file["identity"] * _TO_CAMERA,
                shapes=dict(zip(names, file["expression"] * _TO_CAMERA, strict=True)),
            )


def rotation(angles: Float[np.ndarray, " 3"]) -> Float[np.ndarray, "3 3"]:
    """Rx Ry Rz, in radians: nose down, nose to the picture's left, and clockwise.

    >>> nose = np.array([0, 0, -1])
    >>> (rotation(np.radians([0, 30, 0])) @ nose).round(2).tolist()[0]
    -0.5
    """
    return Rotation.from_euler("XYZ", angles).as_matrix().astype(np.float32)
