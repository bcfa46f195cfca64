"""Find the loss that a config names. Only training does this, so loading a run imports nothing."""

import functools
import inspect
import pkgutil
import sys
from collections.abc import Mapping
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import jax
import numpy as np

from affectjax import storage
from affectjax.config import LossConfig
from affectjax.errors import InputError, unknown
from affectjax.losses.objective import Loss


def name_of(loss: Loss) -> str:
    function = loss.func if isinstance(loss, functools.partial) else loss
    return f"{function.__module__}:{getattr(function, '__qualname__', type(function).__name__)}"


def _import(name: str) -> Loss:
    # A console script, unlike `python -m`, does not look in the working folder.
    sys.path.append(str(Path.cwd()))
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"loss.name={name} cannot be imported: {error}") from error
    finally:
        sys.path.remove(str(Path.cwd()))


def resolve(config: LossConfig, built_in: Mapping[str, Loss], given: Loss | None) -> Loss:
    """The loss, with the config's other ``loss.*`` keys bound as keyword arguments."""
    loss = given or (_import(config.name) if ":" in config.name else built_in.get(config.name))
    if loss is None:
        raise InputError(unknown("loss", config.name, built_in))
    parameters = list(inspect.signature(loss).parameters.values())[3:]
    defaults = {parameter.name: parameter.default for parameter in parameters}
    options = dict(config.model_extra or {})
    for key, value in options.items():
        if key not in defaults:
            raise InputError(
                unknown("key", f"loss.{key}", [f"loss.{k}" for k in ("name", *defaults)])
            )
        if isinstance(defaults[key], float):
            if not isinstance(value, int | float):
                raise InputError(f"loss.{key}={value!r} is not a number")
            options[key] = float(value)
    return functools.partial(loss, **options)


def code_fingerprint(loss: Loss) -> str:
    """A hash of what a loss does, so that a run never resumes under an edited one.

    It covers the code, the constants that it reads, and the functions of its own module that it
    calls. Names, comments and layout do not count.
    """
    home, seen = name_of(loss).partition(":")[0], set()

    def describe(value: Any) -> Any:
        if isinstance(value, functools.partial):
            return describe([value.func, value.args, value.keywords])
        if isinstance(value, CodeType):
            return [value.co_code.hex(), value.co_names, describe(value.co_consts)]
        if isinstance(value, dict):
            return describe(sorted(value.items(), key=lambda item: str(item[0])))
        if isinstance(value, list | tuple):
            return [describe(item) for item in value]
        if isinstance(value, np.ndarray | np.generic | jax.Array):
            return storage.fingerprint(np.asarray(value).tobytes())
        if isinstance(value, str | int | float | None):
            return value
        if id(value) in seen or getattr(value, "__module__", None) != home:
            return getattr(value, "__name__", type(value).__name__)
        seen.add(id(value))
        if isinstance(function := inspect.unwrap(value), FunctionType):
            read = inspect.getclosurevars(function)
            defaults = function.__defaults__, function.__kwdefaults__
            return describe([function.__code__, *defaults, read.nonlocals, read.globals])
        return describe([getattr(value, "__dict__", {}), type(value).__call__])

    return storage.fingerprint(describe(loss))
