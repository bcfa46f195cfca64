"""How release 0.1.0 knew a custom loss. It serves only to take over the runs that were so marked.

It reads the code, its constants and the functions of its own module, but no other object.
"""

import functools
import inspect
from types import CodeType, FunctionType
from typing import Any

import jax
import numpy as np

from affectjax import storage
from affectjax.losses.objective import Loss
from affectjax.training.custom_loss import name_of


def fingerprint(loss: Loss) -> str:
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
