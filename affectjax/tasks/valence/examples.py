"""Training windows, their labels, and the features that stage two reads in place of faces."""

import math
import tempfile
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from affectjax import devices
from affectjax.labels import segments, traces
from affectjax.objectives.windows import Windows
from affectjax.progress import progress_bar
from affectjax.records import Dataset, Record
from affectjax.tasks.batching import Batcher
from affectjax.tasks.parts import TrainingSet
from affectjax.tasks.streams import drain
from affectjax.tasks.valence import windows
from affectjax.tasks.valence.predictors import Encoded

_CACHED_AT_ONCE = 2048

Lookup = Callable[[np.ndarray], Any]
"""From an array of record numbers to the model's inputs for them."""


def frame_targets(
    data: Dataset, subjects: Sequence[str], outputs: tuple[str, ...]
) -> traces.FrameTargets:
    longest = math.inf if data.coding["fully_coded"] else segments.LONGEST_JOIN
    labels = data.labels[data.labels["subject"].isin(subjects)]
    return traces.FrameTargets(labels, data.records, outputs, longest)


class Examples:
    """The training subjects' windows, with their delayed and scaled mean labels."""

    def __init__(self, training: TrainingSet, outputs: tuple[str, ...], length: int) -> None:
        data, fitted = training.data, training.statistics
        targets = frame_targets(data, training.subjects, outputs)(fitted["delay"])
        self._targets = (targets - fitted["lowest"]) / fitted["range"]
        self._windows = windows.StoredWindows(data.records, length, windows.step_of(fitted))
        self.centres = np.flatnonzero(~np.isnan(targets).all(axis=1))

    def batch(self, chosen: np.ndarray, read: Lookup) -> Windows:
        numbers, present = self._windows(self.centres[chosen])
        coded = present[..., None] & ~np.isnan(self._targets[numbers])
        means = np.sum(self._targets[numbers], 1, where=coded) / np.maximum(coded.sum(axis=1), 1)
        return Windows(read(numbers), present, means.astype(np.float32), coded.any(axis=1))


def cache_features(encoder: Batcher[Record], data: Dataset, numbers: np.ndarray) -> Lookup:
    """FC7 for the sorted ``numbers``, in a nameless temporary file, so that memory stays flat.

    The processes divide each chunk of records among them, and then exchange their features.
    """
    bar = progress_bar("Caching features", "frame", total=len(numbers))
    with tempfile.TemporaryFile() as file, bar:
        for start in range(0, len(numbers), _CACHED_AT_ONCE):
            chunk = numbers[start : start + _CACHED_AT_ONCE]
            encoded = drain(encoder, data.stream(chunk[devices.own_slice(len(chunk))]))
            own = b"".join(Encoded(*results).features.tobytes() for _, results in encoded)
            file.writelines(devices.gather_bytes(own))
            bar.update(len(chunk))
        file.flush()
        cache = np.memmap(file, np.float32, "r").reshape(len(numbers), -1)
    return lambda wanted: np.asarray(cache[numbers.searchsorted(wanted)])
