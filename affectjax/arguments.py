"""Check a public function's arguments against its annotations, before any work is begun."""

import functools
import inspect
import numbers
import types
import typing
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from affectjax.errors import WrongTypeError

_ALIKE = {int: numbers.Integral, float: numbers.Real, bool: (numbers.Integral, np.bool_)}


def _options(hint: Any) -> tuple[Any, ...]:
    return typing.get_args(hint) if isinstance(hint, types.UnionType) else (hint,)


def _is(value: Any, hint: Any) -> bool:
    kind = typing.get_origin(hint) or hint
    if kind is Sequence:  # Any iterable will do, but one that is used up cannot be looked into.
        items, (inner,) = value if isinstance(value, list | tuple) else (), typing.get_args(hint)
        is_list = isinstance(value, Iterable) and not isinstance(value, str | bytes)
        return is_list and all(any(_is(item, one) for one in _options(inner)) for item in items)
    return isinstance(value, _ALIKE.get(kind, kind))


def _describe(hint: Any) -> str:
    def name(one: Any) -> str:
        if typing.get_origin(one) is Sequence:
            return f"a list of ({_describe(typing.get_args(one)[0])})"
        return "None" if one is type(None) else (typing.get_origin(one) or one).__name__

    return " or ".join(map(name, _options(hint)))


def checked[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    signature, hints = inspect.signature(function), typing.get_type_hints(function)

    @functools.wraps(function)
    def checking(*arguments: P.args, **keywords: P.kwargs) -> T:
        for name, value in signature.bind(*arguments, **keywords).arguments.items():
            if not any(_is(value, option) for option in _options(hints[name])):
                raise WrongTypeError(
                    f"{function.__name__}: {name} must be {_describe(hints[name])}, "
                    f"not {type(value).__name__} {value!r:.60}"
                )
        return function(*arguments, **keywords)

    return checking
