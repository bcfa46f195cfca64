"""Records that are one aligned face in one frame."""

import dataclasses
from typing import Annotated, Any

import jax
import numpy as np
import pandas as pd
import pydantic

from affectjax.labels.clips import Intervals
from affectjax.labels.locate import TRACK, USABLE
from affectjax.records import Dataset, Field, Record, schema
from affectjax.tasks.parts.labelling import Strip, sample_of_labels
from affectjax.tasks.streams import Preprocessing, Recorder
from affectjax.vision.align import aligned_square
from affectjax.vision.tracker import TrackedFrame


class FaceCrops(Preprocessing):
    size: Annotated[int, pydantic.Field(ge=32, le=1024)]
    jpeg_quality: Annotated[int, pydantic.Field(ge=1, le=100)] = 95

    def fields(self) -> dict[str, Field]:
        """``landmarks`` are shares of the crop's side."""
        crop = Field(schema.JPEG, (self.size, self.size, 3))
        return schema.KEY_FIELDS | {"crop": crop, "landmarks": Field("float32", (68, 2))}

    def shapes(self, *batch: Any) -> list[jax.ShapeDtypeStruct]:
        """Those of a batch of :func:`face_arrays`."""
        crops = jax.ShapeDtypeStruct((*batch, self.size, self.size, 3), np.uint8)
        return [crops, jax.ShapeDtypeStruct((*batch, 68, 2), np.float32)]

    def recorder(self, video: str, intervals: Intervals = ()) -> Recorder:
        return _CropRecorder(self, video)


@dataclasses.dataclass
class _CropRecorder:
    settings: FaceCrops
    video: str

    def push(self, tracked: TrackedFrame) -> list[Record]:
        frame, records = tracked.frame, []
        for face in tracked.faces:
            square = aligned_square(face.landmarks)
            crop = square.cut(frame.picture, self.settings.size)
            records.append({
                "video": self.video,
                "face_id": face.id,
                "frame": frame.number,
                "timestamp": frame.timestamp,
                "crop": schema.encode_crop(crop, self.settings.jpeg_quality),
                "landmarks": square.from_picture(face.landmarks).astype(np.float32),
            })  # fmt: skip
        return records

    def close(self) -> list[Record]:
        return []


def face_arrays(record: Record) -> tuple[np.ndarray, np.ndarray]:
    """What goes to the device: the decoded crop, and its landmarks."""
    return schema.decode_crop(record["crop"]), record["landmarks"]


def read_faces(data: Dataset, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """:func:`face_arrays` for an array of record numbers of any shape."""
    distinct, places = np.unique(numbers, return_inverse=True)
    crops, landmarks = zip(*map(face_arrays, data.read(distinct)), strict=True)
    return np.stack(crops)[places], np.stack(landmarks)[places]


def strips_at_peaks(data: Dataset, delay: float) -> list[Strip]:
    """The frames with the highest labels, between their neighbours a few frames and more away."""
    labels = data.labels.query(USABLE).sort_values("value", ascending=False, kind="stable")
    tracks, strips = data.records.groupby(TRACK), []
    for _, label in sample_of_labels(labels).iterrows():
        own, peak = tracks.get_group((label["video"], label["face_id"])), label["frame"]
        if delay:
            peak = own["frame"][(own["timestamp"] - (label["time"] - delay)).abs().idxmin()]
        numbers, tiles = pd.Series(own.index, own["frame"]), []
        for step in (-12, -3, 0, 3, 12):
            text = f"{step:+}" if step else f"{label['output']} = {label['value']:.3g}"
            number = numbers.get(peak + step)
            tiles.append((text, None if number is None else face_arrays(data[number])[0]))
        strips.append(Strip(f"{label['name']}, frame {peak}", tiles))
    return strips
