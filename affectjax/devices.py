"""What the work runs on: this process's devices, and the other processes of a cluster."""

from typing import TypeVar

import jax
import numpy as np
from jax.experimental import multihost_utils

from affectjax.errors import InputError

T = TypeVar("T")


def describe() -> str:
    """For example "cpu", or "8 x NVIDIA H100"."""
    count, kind = jax.device_count(), jax.devices()[0].device_kind
    return kind if count == 1 else f"{count} x {kind}"


def require(platform: str) -> None:
    """Work on ``"cpu"``, ``"gpu"`` or ``"tpu"``, or not at all. Call it before any other JAX."""
    if platform == "cpu":
        jax.config.update("jax_platforms", "cpu")
    if jax.default_backend() != platform:
        extra = "cuda" if platform == "gpu" else platform
        raise InputError(
            f"JAX finds no {platform.upper()}, only {describe()}. "
            f"Check the driver, and install affectjax[{extra}]"
        )


def join_cluster() -> None:
    """Meet the other processes, which JAX finds from SLURM, Open MPI or a TPU pod."""
    try:
        jax.distributed.initialize()
    except ValueError as error:
        raise InputError(f"--distributed found no cluster to join: {error}") from error


def leads() -> bool:
    """Whether this is the one process that writes shared files."""
    return jax.process_index() == 0


def wait_for_all(name: str) -> None:
    if jax.process_count() > 1:
        multihost_utils.sync_global_devices(name)


def own_share(batch: T) -> T:
    """This process's rows of a batch that every process drew alike."""
    index, count = jax.process_index(), jax.process_count()
    return jax.tree.map(lambda array: np.split(array, count)[index], batch)
