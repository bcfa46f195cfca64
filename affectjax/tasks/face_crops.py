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


ANY_CROPS = FaceCrops(size=32)
"""For a stage's example: a loss sees only what is cut from them, so their size is no matter."""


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


class FaceReader:
    """:func:`face_arrays` for an array of record numbers of any shape.

    Training reads each face many times, so those that come first stay decoded, up to a limit.
    """

    def __init__(self, data: Dataset, kept_bytes: int = 256 * 2**20) -> None:
        self._data, self._room = data, kept_bytes
        self._kept: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def __call__(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        wanted = numbers.ravel().tolist()
        new = np.array(sorted({number for number in wanted if number not in self._kept}), int)
        fresh = dict(zip(new.tolist(), map(face_arrays, self._data.read(new)), strict=True))
        faces = [fresh.get(number) or self._kept[number] for number in wanted]
        for number, (crop, landmarks) in fresh.items():
            if len(self._kept) < self._room // (crop.nbytes + landmarks.nbytes):
                self._kept[number] = crop, landmarks
        crops, landmarks = (np.stack(part) for part in zip(*faces, strict=True))
        shape = numbers.shape
        return crops.reshape(shape + crops.shape[1:]), landmarks.reshape(
            shape + landmarks.shape[1:]
        )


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
