"""A stage's checkpoints: the latest, to resume from, and the one that validated best."""

import contextlib
import glob
import hashlib
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import orbax.checkpoint as ocp
from etils import epath

from affectjax import devices, migrations, storage
from affectjax.errors import InputError
from affectjax.runs import Run

UNRANKED = sys.float_info.max
"""The error of a checkpoint that is only there to resume from."""


def _digest(state: Any) -> str:
    """Orbax does not notice every changed byte."""
    digest = hashlib.sha256()
    for array in jax.tree.leaves(state):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


@jax.jit
def _copy(state: Any) -> Any:
    return jax.tree.map(jnp.copy, state)


def folder_for_runs(location: storage.Location) -> storage.AnyPath:
    if storage.in_bucket(location) and not str(location).startswith("gs://"):
        raise InputError(
            f"{location}: checkpoints can be saved on a disk or under gs://, and nowhere else. "
            "Train on a disk, and copy the run there afterwards"
        )
    return storage.any_path(location)


def _for_orbax(folder: storage.AnyPath, cleanup: contextlib.ExitStack) -> storage.AnyPath:
    """The folder; or a link to it, where orbax would read its name as a pattern or a bucket."""
    misread = glob.has_magic(str(folder)) or "://" in str(epath.Path(folder))
    if not (misread and isinstance(folder, Path)):
        return folder
    link = Path(cleanup.enter_context(tempfile.TemporaryDirectory()), folder.name)
    link.symlink_to(folder, target_is_directory=True)
    return link


class Checkpoints:
    """The state is the same on all devices, so the leading process saves it alone."""

    def __init__(self, run: Run, stage: str) -> None:
        def merit(metrics: Any) -> float:
            return -metrics["error"]

        self._folder, self._version = run.checkpoints(stage), run.version
        self._folder.mkdir(parents=True, exist_ok=True)
        policies, process = ocp.checkpoint_managers, jax.process_index()
        best = policies.BestN(get_metric_fn=merit, n=1)
        options = ocp.CheckpointManagerOptions(
            best_fn=merit,
            preservation_policy=policies.AnyPreservationPolicy([policies.LatestN(n=1), best]),
            cleanup_tmp_directories=devices.leads(),
            create=False,
            enable_async_checkpointing=False,
            multiprocessing_options=ocp.options.MultiprocessingOptions(
                process, {process}, barrier_sync_key_prefix=f"process{process}"
            ),
        )
        self._cleanup = contextlib.ExitStack()
        with self._reading(self._folder):
            folder = _for_orbax(self._folder, self._cleanup)
            self._manager = ocp.CheckpointManager(folder, options=options)
        self._cleanup.callback(self._manager.close)
        self._writer = ThreadPoolExecutor(max_workers=1)
        self._written: Future[None] | None = None

    @property
    def latest(self) -> int:
        """Its step, or 0 if there is none."""
        return self._manager.latest_step() or 0

    def best(self) -> int:
        """Its step, once everything is written. Every process calls it."""
        self._wait()
        devices.wait_for_all("checkpoints written")
        self._manager.reload()
        return self._manager.best_step() or 0

    def save(self, step: int, state: Any, error: float) -> None:
        """Copy the state on its device, and leave fetching, hashing and writing to a thread."""
        if devices.leads():
            self._wait()
            # The next step will overwrite the state's own buffers.
            copy = _copy(jax.tree.map(lambda array: array.addressable_data(0), state))
            self._written = self._writer.submit(self._write, step, copy, error)

    def restore(self, step: int, like: Any) -> Any:
        """NumPy arrays, with the structure, shapes and types of ``like``."""
        layout = jax.tree.map(lambda array: np.empty(array.shape, array.dtype), like)
        layout = migrations.downgrade(layout, self._version)
        with self._reading(self._folder / str(step)):
            state = self._manager.restore(step, args=ocp.args.StandardRestore(layout))
            if _digest(state) != (self._manager.metrics(step) or {}).get("digest"):
                raise ValueError("it is not what was saved")
        return migrations.upgrade(state, self._version)

    def close(self) -> None:
        with self._cleanup, self._writer:
            self._wait()

    def _write(self, step: int, state: Any, error: float) -> None:
        state = migrations.downgrade(jax.device_get(state), self._version)
        metrics = {"error": error, "digest": _digest(state)}
        with self._writing():
            self._manager.save(step, args=ocp.args.StandardSave(state), metrics=metrics, force=True)

    def _wait(self) -> None:
        written, self._written = self._written, None
        if written:
            written.result()

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:  # TensorStore's kind for a full disk.
            raise OSError(f"{self._folder} cannot be written: {str(error)[:200]}") from error

    @staticmethod
    @contextlib.contextmanager
    def _reading(folder: storage.AnyPath) -> Iterator[None]:
        try:
            yield
        except PermissionError:
            raise
        except Exception as error:  # Orbax and TensorStore raise many kinds.
            raise InputError(
                f"the checkpoint {folder} is damaged ({str(error)[:200]}); "
                "delete it to resume from any earlier one, or start again with --overwrite"
            ) from error
