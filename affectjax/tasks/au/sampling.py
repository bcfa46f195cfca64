"""Draw batches of segments from prepared data."""

from collections.abc import Sequence

import numpy as np

from affectjax import devices
from affectjax.labels.locate import USABLE
from affectjax.labels.segments import stretches
from affectjax.losses import EveryAU
from affectjax.objectives.segments import Segments
from affectjax.tasks.au.config import AUConfig
from affectjax.tasks.batching import examples_at
from affectjax.tasks.face_crops import ANY_CROPS, FaceReader
from affectjax.tasks.parts import TrainingSet

_REACH = 12  # Frames, either side of the middle of an unlabelled run.


def draw_frames(rng: np.random.Generator, valley: int, peak: int, count: int) -> np.ndarray:
    """``count`` records in order from ``valley`` to ``peak``, repeating some if they are too few.

    >>> draw_frames(np.random.default_rng(0), valley=7, peak=5, count=6).tolist()
    [7, 7, 6, 6, 5, 5]
    """
    length = abs(peak - valley) + 1
    if length <= count:
        offsets = np.arange(count) * length // count
    else:
        inner = 1 + np.sort(rng.choice(length - 2, count - 2, replace=False))
        offsets = np.r_[0, inner, length - 1]
    return valley + np.sign(peak - valley) * offsets


class SegmentSampler:
    """The function from a step to its :class:`Segments`."""

    def __init__(self, training: TrainingSet, config: AUConfig, outputs: Sequence[str]) -> None:
        self._data, self._config = training.data, config
        self._read_faces = FaceReader(self._data)
        au_numbers = {name: number for number, name in enumerate(outputs)}
        cut = self._data.table("segments")
        cut = cut[cut["subject"].isin(training.subjects)]
        self._aus = cut["output"].map(au_numbers).to_numpy(np.int32)
        self._people = cut["subject"].factorize()[0].astype(np.int32)
        self._ends = cut[["valley", "peak"]].to_numpy()
        records, coded = self._data.records, self._data.labels_of(training.subjects).query(USABLE)
        self._clock = records["timestamp"].fillna(records["frame"]).to_numpy()

        # By record and AU: its label; and the labels of the segment around it, and its place there.
        self._known = np.full((4, len(records), len(outputs)), np.nan, np.float32)
        labels, valley, peak, times = self._known
        labels[coded["record"], coded["output"].map(au_numbers)] = coded["value"]
        for au, (low, high) in zip(self._aus, self._ends, strict=True):
            inside = np.linspace(low, high, abs(high - low) + 1).astype(int)
            valley[inside, au], peak[inside, au] = labels[[low, high], au]
            times[inside, au] = self._times(inside)

    def _times(self, numbers: np.ndarray) -> np.ndarray:
        elapsed = np.abs(self._clock[numbers] - self._clock[numbers[..., :1]])
        return (elapsed / np.maximum(elapsed[..., -1:], 1e-9)).astype(np.float32)

    def __call__(self, step: int) -> Segments:
        config = self._config
        chosen = examples_at(step, config.batch, len(self._ends), config.seed)
        rng, count = np.random.default_rng([config.seed, step, 1]), config.segment_frames
        numbers = np.stack([draw_frames(rng, low, high, count) for low, high in self._ends[chosen]])
        numbers, aus, people = devices.own_share((numbers, self._aus[chosen], self._people[chosen]))
        known = self._known[:, numbers].swapaxes(-1, -2)
        present, values = ~np.isnan(known), np.nan_to_num(known)
        every_au = EveryAU._make([values[0], present[0], *values[1:], present[1]])
        labels, mask = (array[np.arange(len(aus)), aus] for array in (values[0], present[0]))
        faces = self._read_faces(numbers)
        return Segments(*faces, aus, self._times(numbers), labels, mask, every_au, people)


class FootageSampler:
    """From a step to short runs of faces, drawn evenly from all the training people's footage."""

    def __init__(self, training: TrainingSet, config: AUConfig) -> None:
        self._config, self._read_faces = config, FaceReader(training.data)
        self._numbers = training.data.records_of([*training.subjects, *training.unlabelled])
        self._stretch = stretches(training.data.records, longest_loss=None)

    def __call__(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        config, rng = self._config, np.random.default_rng([self._config.seed, step, 2])
        middles = rng.choice(self._numbers, (config.batch, 1))
        offsets = np.sort(
            rng.integers(-_REACH, _REACH + 1, (config.batch, config.unlabelled_frames))
        )
        first, end = (
            self._stretch.searchsorted(self._stretch[middles], side) for side in ("left", "right")
        )
        return self._read_faces(devices.own_share(np.clip(middles + offsets, first, end - 1)))


def example(config: AUConfig, aus: int) -> Segments:
    """A batch with the shapes of a real one."""
    own = np.zeros((config.batch, config.segment_frames), np.float32)
    every = np.zeros((config.batch, aus, config.segment_frames), np.float32)
    numbers = np.zeros(config.batch, np.int32)
    crops, landmarks = ANY_CROPS.shapes(*own.shape)
    every_au = EveryAU._make([every, every > 0, every, every, every, every > 0])
    unlabelled = tuple(ANY_CROPS.shapes(config.batch, config.unlabelled_frames))
    return Segments(crops, landmarks, numbers, own, own, own > 0, every_au, numbers, unlabelled)
