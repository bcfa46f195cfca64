"""What the work runs on: this process's devices, and the other processes of a cluster."""

import functools
import math
import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxlib import xla_client

from affectjax import parallel
from affectjax.errors import InputError
from affectjax.kernels._backend import CORES

# Each core has a device's work to do, so none should hand a part of it to another.
_ONE_THREAD = {
    "xla_cpu_multi_thread_eigen": False,
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
}
# On an H100, cuBLAS ran CFLF's steps a little faster than Triton, and compiled in half the time.
_CUBLAS = {"xla_gpu_enable_triton_gemm": False}


class Shardings(NamedTuple):
    """Data parallelism: each device holds the whole model, and its share of every batch."""

    replicated: NamedSharding
    batch: NamedSharding

    @classmethod
    def over(cls, devices: Sequence[Any]) -> "Shardings":
        return cls._of(Mesh(np.array(devices), ("batch",)))

    @classmethod
    def for_training(cls, towers: int = 1) -> "Shardings":
        """Over all devices. A lone CPU instead shares a model's ``towers`` among its cores."""
        alone = jax.default_backend() == "cpu" and jax.device_count() == 1
        # No more cores than shorten the longest share: nine towers take as long on 4 as on 3.
        cores = math.ceil(towers / math.ceil(towers / parallel.cores()))
        if not alone or cores == 1:
            return cls.over(jax.devices())
        return cls._of(Mesh(np.array([_device_for_each(cores)]), ("batch", CORES)))

    @classmethod
    def _of(cls, mesh: Mesh) -> "Shardings":
        return cls(
            NamedSharding(mesh, PartitionSpec()), NamedSharding(mesh, PartitionSpec("batch"))
        )

    @property
    def _by_core(self) -> bool:
        return CORES in self.replicated.mesh.axis_names

    def jit(self, function: Callable[..., Any], **options: Any) -> Any:
        """``jax.jit``, with replicated results."""

        @functools.wraps(function)
        def on_cores(*arguments: Any) -> Any:
            with jax.sharding.use_abstract_mesh(self.replicated.mesh.abstract_mesh):
                return function(*arguments)

        if self._by_core:
            options |= {"compiler_options": _ONE_THREAD}
        elif any(device.platform == "gpu" for device in self.replicated.device_set):
            options |= {"compiler_options": _CUBLAS}
        traced = on_cores if self._by_core else function
        return jax.jit(traced, out_shardings=self.replicated, **options)

    def replicate[T](self, tree: T) -> T:
        """Copy to all the devices what every process holds alike."""
        return jax.jit(_unchanged, out_shardings=self.replicated)(tree)

    def on_local_devices[T](self, tree: T) -> T:
        """Replicated arrays as this process sees them: for work that others take no part in."""
        local = Shardings.over(jax.local_devices()).replicated
        if self._by_core:
            return jax.device_put(jax.device_get(tree), local)

        def view(array: jax.Array) -> jax.Array:
            copies = [shard.data for shard in array.addressable_shards]
            return jax.make_array_from_single_device_arrays(array.shape, local, copies)

        return jax.tree.map(view, tree)


def _unchanged[T](tree: T) -> T:
    return tree


@functools.cache
def _device_for_each(cores: int) -> list[Any]:
    """From a client of their own: ``jax_num_cpu_devices`` would change the caller's devices too."""
    return xla_client.make_cpu_client(num_devices=cores).devices()


def share_gpu_memory() -> None:
    """Take a GPU's memory as it is needed, where JAX would take 75% of it at once.

    This changes nothing once JAX has started, or where the user has chosen.
    """
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def describe() -> str:
    """For example "cpu", or "8 x NVIDIA H100"."""
    count, kind = jax.device_count(), jax.devices()[0].device_kind
    return kind if count == 1 else f"{count} x {kind}"


def require(platform: str) -> None:
    """Work on ``"cpu"``, ``"gpu"`` or ``"tpu"``, or not at all. Call it before any other JAX."""
    share_gpu_memory()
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


def own_share[T](batch: T) -> T:
    """This process's rows of a batch that every process drew alike."""
    index, count = jax.process_index(), jax.process_count()
    return jax.tree.map(lambda array: np.split(array, count)[index], batch)


def own_slice(count: int) -> slice:
    """This process's stretch of ``count`` items. The stretches are in the processes' order."""
    index, processes = jax.process_index(), jax.process_count()
    return slice(count * index // processes, count * (index + 1) // processes)


def gather_bytes(content: bytes) -> list[bytes]:
    """Every process's ``content``, in their order."""
    if jax.process_count() == 1:
        return [content]
    sizes = multihost_utils.process_allgather(np.int32(len(content)))
    padded = np.frombuffer(content.ljust(sizes.max(), b"\0"), np.uint8)
    rows = multihost_utils.process_allgather(padded)
    return [row[:size].tobytes() for row, size in zip(rows, sizes, strict=True)]
