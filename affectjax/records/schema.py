"""A record's fields, and its form as a ``tf.train.Example``."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import cv2
import numpy as np

from affectjax.vision.pictures import Picture

Record = dict[str, Any]

JPEG, TEXT = "jpeg", "text"


class Field(NamedTuple):
    kind: str
    """A NumPy dtype's name, :data:`JPEG` or :data:`TEXT`."""
    shape: tuple[int | None, ...] = ()


KEY_FIELDS = {
    "video": Field(TEXT),
    "face_id": Field("int64"),
    "frame": Field("int64"),
    "timestamp": Field("float64"),
}
"""What every record has. ``video`` is a fingerprint of the footage."""


def encode_crop(crop: Picture, quality: int) -> bytes:
    options = [cv2.IMWRITE_JPEG_QUALITY, quality]
    return cv2.imencode(".jpg", cv2.cvtColor(crop, cv2.COLOR_RGB2BGR), options)[1].tobytes()


def decode_crop(jpeg: bytes) -> Picture:
    """A record's ``crop`` as RGB ``uint8``. Training and prediction both decode it here."""
    return np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB))


class Schema:
    """Serialises through TFDS, from a spec built here: TFDS would import what a folder names."""

    def __init__(self, fields: Mapping[str, Field]) -> None:
        self.fields = dict(fields)

    @functools.cached_property
    def features(self) -> Any:
        from tensorflow_datasets import features  # Slow, and predict has no use.

        def feature(field: Field) -> Any:
            if field.kind == TEXT:
                return features.Text()
            if field.kind == JPEG:
                return features.Image(shape=field.shape, encoding_format="jpeg")
            # As bytes, since an Example's own lists would cut a float64 to 32 bits.
            return features.Tensor(shape=field.shape, dtype=np.dtype(field.kind), encoding="bytes")

        return features.FeaturesDict({name: feature(field) for name, field in self.fields.items()})

    @functools.cached_property
    def _example(self) -> Any:
        from tensorflow_datasets.proto import tf_example_pb2

        return tf_example_pb2.Example  # pyright: ignore[reportAttributeAccessIssue]

    def serialise(self, record: Record) -> bytes:
        def typed(value: Any, field: Field) -> Any:
            return value if field.kind in (JPEG, TEXT) else np.asarray(value, field.kind)

        example = {name: typed(record[name], field) for name, field in self.fields.items()}
        return self.features.serialize_example(example)

    def parse(self, data: bytes) -> Record:
        """The record as it was before :meth:`serialise`. Crops stay compressed."""

        def value(content: bytes, field: Field) -> Any:
            if field.kind in (JPEG, TEXT):
                return content if field.kind == JPEG else content.decode()
            array = np.frombuffer(content, field.kind).reshape([size or -1 for size in field.shape])
            return array if field.shape else array.item()

        stored = self._example.FromString(data).features.feature
        return {
            name: value(stored[name].bytes_list.value[0], field)
            for name, field in self.fields.items()
        }
