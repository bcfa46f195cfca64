"""Records to values, with each frame through the VGG once."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array

from affectjax.losses.objective import Variables
from affectjax.models import STAN, cut_face
from affectjax.records import Record
from affectjax.tasks.batching import Batcher
from affectjax.tasks.face_crops import face_arrays
from affectjax.tasks.streams import Prediction
from affectjax.tasks.valence.config import InputConfig, ValenceConfig
from affectjax.tasks.valence.windows import SlidingWindows

_WINDOW_BATCH = 32

Columns = Callable[[Any], dict[str, Any]]
"""From the model's scale to the labels' own units, by name."""


class Encoded(NamedTuple):
    features: Any
    projected: Any
    """The features as the GRU reads them."""
    values: Any
    """Stage one's prediction."""
    attention: Any


@functools.partial(jax.jit, static_argnums=(0, 1))
def _encode(
    model: STAN, view: InputConfig, variables: Variables, crops: Array, landmarks: Array
) -> Encoded:
    bound = model.bind(variables)
    faces = jax.vmap(functools.partial(cut_face, **view.model_dump()))(crops, landmarks)
    features, attention = bound.spatial(faces)
    return Encoded(
        features, bound.temporal.project(features), bound.frame_readout(features), attention
    )


@functools.partial(jax.jit, static_argnums=0)
def _attend(
    model: STAN, variables: Variables, projected: Array, mask: Array
) -> tuple[Array, Array]:
    return model.bind(variables).temporal(projected, mask)


def frame_encoder(
    model: STAN, view: InputConfig, variables: Variables, live: bool = False
) -> Batcher[Record]:
    """Gives the fields of :class:`Encoded` for each record."""
    size = 1 if live else 32 if view.size <= 96 else 8
    return Batcher(functools.partial(_encode, model, view), variables, face_arrays, size)


class _Frame(NamedTuple):
    record: Record
    encoded: Encoded


def _window_arrays(window: Sequence[_Frame | None]) -> tuple[np.ndarray, np.ndarray]:
    centre = _centre(window)
    projected = np.stack([(frame or centre).encoded.projected for frame in window])
    return projected, np.array([frame is not None for frame in window])


def _centre(window: Sequence[_Frame | None]) -> _Frame:
    centre = window[len(window) // 2]
    assert centre is not None
    return centre


class WindowPredictor:
    """Looks ahead by half a window."""

    def __init__(
        self,
        config: ValenceConfig,
        model: STAN,
        variables: Variables,
        step: float | None,
        columns: Columns,
        live: bool,
    ) -> None:
        self._encoder = frame_encoder(model, config.input, variables, live)
        self._windows = SlidingWindows[_Frame](config.window, step)
        attend = functools.partial(_attend, model)
        self._attender = Batcher(attend, variables, _window_arrays, 1 if live else _WINDOW_BATCH)
        self._columns = columns

    def push(self, record: Record) -> list[Prediction]:
        return self._attend(self._slide(self._encoder.push(record)))

    def close(self) -> list[Prediction]:
        windows = self._slide(self._encoder.close()) + self._windows.close()
        return self._attend(windows) + self._predictions(self._attender.close())

    def _slide(self, encoded: list[tuple[Record, list]]) -> list[Sequence[_Frame | None]]:
        frames = (_Frame(record, Encoded(*results)) for record, results in encoded)
        return [window for frame in frames for window in self._windows.push(frame.record, frame)]

    def _attend(self, windows: list[Sequence[_Frame | None]]) -> list[Prediction]:
        return self._predictions([done for one in windows for done in self._attender.push(one)])

    def _predictions(
        self, attended: list[tuple[Sequence[_Frame | None], list]]
    ) -> list[Prediction]:
        predictions = []
        for window, (values, weights) in attended:
            record, encoded = _centre(window)
            attention = {"spatial": encoded.attention, "temporal": weights}
            predictions.append(Prediction.of(record, self._columns(values), attention))
        return predictions
