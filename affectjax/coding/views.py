"""A frame as the page shows it: the whole picture, small, and each face, large."""

import base64
import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2

from affectjax import storage
from affectjax.records.schema import encode_crop
from affectjax.vision.geometry import Square
from affectjax.vision.pictures import Picture

_WHOLE_SIDE, _FACE_SIDE = 640, 640


class Placed(NamedTuple):
    face_id: int | None
    """None ahead of the tracker, which alone knows who is who."""
    square: Square


def _data_url(picture: Picture, quality: int) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(encode_crop(picture, quality)).decode()}"


def render(number: int, timestamp: float, picture: Picture, faces: Sequence[Placed]) -> bytes:
    """As JSON. A face's ``box`` is its left, top, width and height, in shares of the picture."""
    height, width, _ = picture.shape
    shrink = math.ceil(max(height, width) / _WHOLE_SIDE)
    size = max(width // shrink, 1), max(height // shrink, 1)
    whole = cv2.resize(picture, size, interpolation=cv2.INTER_LINEAR)

    def face(face_id: int | None, square: Square) -> dict:
        side, corner = square.side, square.centre - square.side * (0.5 + 0.5j)
        return {
            "id": face_id,
            "box": [corner.real / width, corner.imag / height, side / width, side / height],
            "picture": _data_url(square.cut(picture, min(math.ceil(side), _FACE_SIDE)), 92),
        }

    view = {"frame": number, "time": timestamp, "picture": _data_url(whole, 75)}
    return storage.to_json(view | {"faces": [face(*one) for one in faces]}).encode()
