"""Find the loss that a config names. Only training does this, so loading a run imports nothing."""

import functools
import inspect
import pkgutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from affectjax.config import LossConfig
from affectjax.errors import InputError, unknown
from affectjax.losses.context import takes_context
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


def find(name: str, built_in: Mapping[str, Loss]) -> Loss:
    loss = _import(name) if ":" in name else built_in.get(name)
    if loss is None:
        raise InputError(unknown("loss", name, built_in))
    return loss


def options_of(loss: Loss) -> dict[str, Any]:
    """Its ``loss.*`` keys, with their defaults."""
    parameters = list(inspect.signature(loss).parameters.values())[3:]
    given = "context" if takes_context(loss) else None
    return {one.name: one.default for one in parameters if one.name != given}


def resolve(config: LossConfig, built_in: Mapping[str, Loss], given: Loss | None) -> Loss:
    """The loss, with the config's other ``loss.*`` keys bound as keyword arguments."""
    loss = given or find(config.name, built_in)
    defaults = options_of(loss)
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
