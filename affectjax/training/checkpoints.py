"""A stage's checkpoints: the latest, to resume from, and the one that validated best."""

import contextlib
import hashlib
import sys
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp
from etils import epath

from affectjax.errors import InputError

UNRANKED = sys.float_info.max
"""The error of a checkpoint that is only there to resume from."""


def _digest(state: Any) -> str:
    """Orbax does not notice every changed byte."""
    digest = hashlib.sha256()
    for array in jax.tree.leaves(state):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


class Checkpoints:
    def __init__(self, folder: epath.Path) -> None:
        def merit(metrics: Any) -> float:
            return -metrics["error"]

        policies, self._folder = ocp.checkpoint_managers, folder
        best = policies.BestN(get_metric_fn=merit, n=1)
        options = ocp.CheckpointManagerOptions(
            best_fn=merit,
            preservation_policy=policies.AnyPreservationPolicy([policies.LatestN(n=1), best]),
            cleanup_tmp_directories=True,
        )
        with self._reading(folder):
            self._manager = ocp.CheckpointManager(folder, options=options)

    @property
    def latest(self) -> int:
        """Its step, or 0 if there is none."""
        return self._manager.latest_step() or 0

    @property
    def best(self) -> int:
        with self._writing():
            self._manager.wait_until_finished()
        return self._manager.best_step() or 0

    def save(self, step: int, state: Any, error: float) -> None:
        """Return at once, and write in the background."""
        metrics = {"error": error, "digest": _digest(state)}
        with self._writing():
            self._manager.save(step, args=ocp.args.StandardSave(state), metrics=metrics, force=True)

    def restore(self, step: int, layout: Any) -> Any:
        with self._reading(self._folder / str(step)):
            state = self._manager.restore(step, args=ocp.args.StandardRestore(layout))
            if _digest(state) != (self._manager.metrics(step) or {}).get("digest"):
                raise ValueError("it is not what was saved")
        return state

    def close(self) -> None:
        with self._writing():
            self._manager.close()

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:  # TensorStore's kind for a full disk.
            raise OSError(f"{self._folder} cannot be written: {str(error)[:200]}") from error

    @staticmethod
    @contextlib.contextmanager
    def _reading(folder: epath.Path) -> Iterator[None]:
        try:
            yield
        except PermissionError:
            raise
        except Exception as error:  # Orbax and TensorStore raise many kinds.
            raise InputError(
                f"the checkpoint {folder} is damaged ({str(error)[:200]}); "
                "delete it to resume from any earlier one, or start again with --overwrite"
            ) from error
