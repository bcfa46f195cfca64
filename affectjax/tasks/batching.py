"""Draw examples for a training step; and gather records into batches for prediction."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import numpy as np

from affectjax.devices import Shardings
from affectjax.losses.objective import Variables
from affectjax.records import Record
from affectjax.tasks.streams import Prediction


@functools.lru_cache(maxsize=64)
def _epoch_order(seed: int, count: int, epoch: int) -> np.ndarray:
    return np.random.default_rng([seed, epoch]).permutation(count)


def examples_at(step: int, batch: int, count: int, seed: int) -> np.ndarray:
    """The examples for one step: every epoch has each of ``count`` once, in a fresh order."""
    epochs, places = np.divmod(np.arange(step * batch, (step + 1) * batch), count)
    return np.array([_epoch_order(seed, count, e)[i] for e, i in zip(epochs, places, strict=True)])


class Batcher[T]:
    """Runs ``run(variables, *arrays)`` on items, one fixed-size batch behind the caller.

    One size means one compilation, and results that do not depend on what shares the batch. Each
    device that holds the variables takes ``size`` items. A size of 1 is for live use, and answers
    at once.
    """

    def __init__(
        self,
        run: Callable[..., tuple],
        variables: Variables,
        arrays: Callable[[T], tuple],
        size: int,
    ) -> None:
        self._run, self._variables, self._arrays = run, jax.device_put(variables), arrays
        held_by = jax.tree.leaves(self._variables["params"])[0].devices()
        self._sharding = Shardings.over([d for d in jax.local_devices() if d in held_by]).batch
        self._size = size * len(held_by)
        self._waiting: list[T] = []
        self._running: tuple[list[T], tuple] = [], ()

    def push(self, item: T) -> list[tuple[T, list[np.ndarray]]]:
        self._waiting.append(item)
        if self._size == 1:
            return self.close()
        return self._advance() if len(self._waiting) == self._size else []

    def close(self) -> list[tuple[T, list[np.ndarray]]]:
        return self._advance() + self._advance()

    def _advance(self) -> list[tuple[T, list[np.ndarray]]]:
        """Start on the waiting items, and collect the batch that the device had meanwhile."""
        items, results = self._running
        self._running, waiting, self._waiting = ([], ()), self._waiting, []
        if waiting:
            inputs = [self._arrays(item) for item in waiting]
            inputs += inputs[-1:] * (self._size - len(inputs))
            batch = [np.stack(column) for column in zip(*inputs, strict=True)]
            results_to_come = self._run(self._variables, *jax.device_put(batch, self._sharding))
            self._running = waiting, results_to_come
        results = jax.device_get(results)
        return [(item, [array[i] for array in results]) for i, item in enumerate(items)]


class BatchPredictor(NamedTuple):
    """A predictor for a model that needs nothing but the record itself."""

    batcher: Batcher[Record]
    prediction: Callable[[Record, list[np.ndarray]], Prediction]

    def push(self, record: Record) -> list[Prediction]:
        return [self.prediction(*result) for result in self.batcher.push(record)]

    def close(self) -> list[Prediction]:
        return [self.prediction(*result) for result in self.batcher.close()]
