"""Records that are one clip of one face at one magnification."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Annotated, Self

import cv2
import numpy as np
import pydantic
from pydantic import NonNegativeFloat, PositiveFloat

from affectjax.errors import InputError
from affectjax.labels.clips import LONGEST_CLIP, Intervals
from affectjax.models.graphs import NODES
from affectjax.records import Field, Record, schema
from affectjax.tasks.streams import Preprocessing, Recorder
from affectjax.vision import flow, mesh, tracker
from affectjax.vision.align import aligned_square
from affectjax.vision.footage import Frame
from affectjax.vision.geometry import Square
from affectjax.vision.magnification import motion_signal
from affectjax.vision.networks import load_networks
from affectjax.vision.nodes import graph_nodes
from affectjax.vision.stabilisation import Clip, stabilise
from affectjax.vision.watching import require_time

SIZE = 256
PREVIEW_FRAMES, _PREVIEW = 5, 128


class ClipRecords(Preprocessing):
    alphas: Annotated[tuple[NonNegativeFloat, ...], pydantic.Field(min_length=1)] = (1, 2, 3, 4, 5)
    band: tuple[PositiveFloat, PositiveFloat] = (0.5, 12.0)

    @pydantic.model_validator(mode="after")
    def _check(self) -> Self:
        if self.band[0] >= self.band[1] or len(set(self.alphas)) < len(self.alphas):
            raise ValueError("band is [lowest, highest] in Hz, and alphas may not repeat")
        return self

    def fields(self) -> dict[str, Field]:
        """``frame`` is the onset. Positions and flow, from the onset, are in aligned pixels."""
        return schema.KEY_FIELDS | {
            "last_frame": Field("int64"),
            "seconds": Field("float64"),
            "alpha": Field("float64"),
            "nodes": Field("float32", (None, NODES, 2)),
            "flow": Field("float16", (None, NODES, flow.PATCH, flow.PATCH, 2)),
            "mean_flow": Field("float32", (None,)),
            "preview": Field(schema.JPEG, (_PREVIEW, PREVIEW_FRAMES * _PREVIEW, 3)),
        }

    def recorder(self, video: str, intervals: Intervals) -> Recorder:
        return ClipRecorder(self, video, intervals)


@dataclasses.dataclass
class FaceClip:
    """One face's frames, all cut where the onset frame put it."""

    face_id: int
    onset: int
    offset: float
    square: Square
    landmarks: np.ndarray
    crops: list[np.ndarray] = dataclasses.field(default_factory=list)
    timestamps: list[float] = dataclasses.field(default_factory=list)
    last_frame: int = 0

    @classmethod
    def begin(cls, face: tracker.Face, onset: int, offset: float) -> "FaceClip":
        square = aligned_square(face.landmarks)
        return cls(face.id, onset, offset, square, SIZE * square.from_picture(face.landmarks))

    def add(self, frame: Frame) -> None:
        require_time(frame)
        self.crops.append(cv2.cvtColor(self.square.cut(frame.picture, SIZE), cv2.COLOR_RGB2GRAY))
        self.timestamps.append(frame.timestamp)
        self.last_frame = frame.number

    @property
    def seconds(self) -> float:
        return self.timestamps[-1] - self.timestamps[0]

    def preview(self) -> bytes:
        """Frames from the onset to the offset, side by side, as they were filmed."""
        chosen = np.linspace(0, len(self.crops) - 1, PREVIEW_FRAMES).round().astype(int)
        strip = np.hstack([cv2.pyrDown(self.crops[index]) for index in chosen])
        return schema.encode_crop(cv2.cvtColor(strip, cv2.COLOR_GRAY2RGB), quality=80)

    def magnified(self, settings: ClipRecords) -> Iterator[tuple[float, Clip]]:
        """The clip at each alpha, from one alignment and one filtering."""
        steady = stabilise(np.stack(self.crops), self.landmarks)
        motion = motion_signal(steady, (len(steady) - 1) / self.seconds, settings.band)
        for alpha in sorted(settings.alphas):
            yield alpha, steady + np.float32(alpha) * motion

    def measure(self, clip: Clip) -> Record:
        # The mesh looks through one square for the whole clip: re-centring it would add jitter.
        square, landmark = (
            Square.around(self.landmarks, 36, 45, 1.7),
            load_networks().landmark,
        )
        pictures = (
            cv2.cvtColor(cv2.convertScaleAbs(one.clip(0)), cv2.COLOR_GRAY2RGB) for one in clip
        )
        nodes = graph_nodes(np.stack([landmark(one, square)[0][mesh.DLIB_68] for one in pictures]))
        patches, strengths = [], []
        for frame in clip:
            moved = flow.optical_flow(clip[0], frame)
            # Flow is indexed by where each pixel started, so it is read at the onset's nodes.
            patches.append(flow.flow_patches(moved, nodes[0]))
            strengths.append(flow.mean_flow(moved, nodes[0]))
        return {
            "nodes": nodes.astype(np.float32),
            "flow": np.array(patches, np.float16),
            "mean_flow": np.array(strengths, np.float32),
        }


class ClipRecorder:
    """Records each face that is followed through the whole of an interval.

    With no intervals, the footage is one clip, of at most ``longest`` seconds.
    """

    def __init__(
        self,
        settings: ClipRecords,
        video: str,
        intervals: Intervals | None,
        longest: float = math.inf,
    ) -> None:
        self._settings, self._video, self._longest = settings, video, longest
        self._offsets: dict[int, list[float]] = {1: [math.inf]} if intervals is None else {}
        for onset, offset in intervals or ():
            self._offsets.setdefault(onset, []).append(offset)
        self._open: list[FaceClip] = []

    def push(self, tracked: tracker.TrackedFrame) -> list[Record]:
        frame, present = tracked.frame, {face.id for face in tracked.faces}
        if frame.timestamp > self._longest:
            raise InputError(
                f"it is over {self._longest:.2g} s long, far more than the clips that the model "
                "was trained on; find its events with --spot, or give them with --events"
            )
        starting = self._offsets.get(frame.number, [])
        self._open += [
            FaceClip.begin(face, frame.number, end) for end in starting for face in tracked.faces
        ]
        self._open = [clip for clip in self._open if clip.face_id in present]
        for clip in self._open:
            clip.add(frame)
            if len(clip.crops) > LONGEST_CLIP:
                raise InputError(f"it is over the limit of {LONGEST_CLIP} frames for one clip")
        done = [clip for clip in self._open if clip.offset == frame.number]
        self._open = [clip for clip in self._open if clip.offset > frame.number]
        return self._records(done)

    def close(self) -> list[Record]:
        return self._records([clip for clip in self._open if clip.offset == math.inf])

    def _records(self, clips: list[FaceClip]) -> list[Record]:
        return [
            {
                "video": self._video,
                "face_id": clip.face_id,
                "frame": clip.onset,
                "timestamp": clip.timestamps[0],
                "last_frame": clip.last_frame,
                "seconds": clip.seconds,
                "alpha": alpha,
                "preview": clip.preview(),
                **clip.measure(frames),
            }
            for clip in clips
            if clip.seconds > 0
            for alpha, frames in clip.magnified(self._settings)
        ]
