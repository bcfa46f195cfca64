"""Draw examples for a training step; and gather records into batches for prediction."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from affectjax.records import Record


@functools.lru_cache(maxsize=64)
def _epoch_order(seed: int, count: int, epoch: int) -> np.ndarray:
    return np.random.default_rng([seed, epoch]).permutation(count)


def examples_at(step: int, batch: int, count: int, seed: int) -> np.ndarray:
    """The examples for one step: every epoch has each of ``count`` once, in a fresh order."""
    epochs, places = np.divmod(np.arange(step * batch, (step + 1) * batch), count)
    return np.array([_epoch_order(seed, count, e)[i] for e, i in zip(epochs, places, strict=True)])


class Batcher:
    """Runs a jitted function on records, one fixed-size batch behind the caller.

    One size means one compilation, and results that do not depend on what shares the batch.
    """

    def __init__(
        self, run: Callable[..., tuple], arrays: Callable[[Record], tuple], size: int
    ) -> None:
        self._run, self._arrays, self._size = run, arrays, size
        self._waiting: list[Record] = []
        self._running: tuple[list[Record], Any] = [], ()

    def push(self, record: Record) -> list[tuple[Record, Any]]:
        self._waiting.append(record)
        return self._advance() if len(self._waiting) == self._size else []

    def close(self) -> list[tuple[Record, Any]]:
        return self._advance() + self._advance()

    def _advance(self) -> list[tuple[Record, Any]]:
        """Start on the waiting records, and collect the batch that the device had meanwhile."""
        records, results = self._running
        self._running, waiting, self._waiting = ([], ()), self._waiting, []
        if waiting:
            inputs = [self._arrays(record) for record in waiting]
            inputs += inputs[-1:] * (self._size - len(inputs))
            self._running = waiting, self._run(*map(np.stack, zip(*inputs, strict=True)))
        results = jax.device_get(results)
        return [(record, [array[i] for array in results]) for i, record in enumerate(records)]
