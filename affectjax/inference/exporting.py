"""``export``: a model as one ``jax.export`` file."""

import contextlib
from collections.abc import Iterator
from typing import Any

import jax

from affectjax import storage
from affectjax.arguments import checked
from affectjax.errors import InputError
from affectjax.inference.model import Model, load

_PLATFORMS = ("cpu", "cuda", "tpu")


@checked
def export(
    run: storage.Location | Model, *, out: storage.Location, overwrite: bool = False
) -> None:
    """Write a function from a batch of aligned faces to the columns of ``predict``.

    It holds the weights, takes any batch size, and runs on a CPU, CUDA or a TPU without affectjax.
    """
    model, file = load(run), storage.any_path(out)
    (batch,) = jax.export.symbolic_shape("batch")
    function, shapes = model.inference.exportable(model.variables, model.preprocessing, batch)

    def affectjax_model(*arrays: jax.Array) -> Any:
        """Its name, which the file keeps, marks the file as ours."""
        return function(*arrays)

    if file.exists():
        if not _is_export(file.read_bytes(), affectjax_model.__name__):
            raise InputError(f"{out} was not written by affectjax; move it, or choose another name")
        if not overwrite:
            raise InputError(f"{out} holds an exported model; replace it with --overwrite")
    # By default JAX would record the paths of this machine's source files.
    with _no_source_paths():
        exported = jax.export.export(jax.jit(affectjax_model), platforms=_PLATFORMS)(*shapes)
    storage.write_bytes(file, bytes(exported.serialize()))


def _is_export(content: bytes, name: str) -> bool:
    try:
        return jax.export.deserialize(bytearray(content)).fun_name == name
    except Exception:  # Other files fail in every possible way.
        return False


@contextlib.contextmanager
def _no_source_paths() -> Iterator[None]:
    option = "jax_traceback_in_locations_limit"
    before = jax.config.values[option]
    jax.config.update(option, 0)
    try:
        yield
    finally:
        jax.config.update(option, before)
