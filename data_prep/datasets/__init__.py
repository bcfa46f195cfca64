"""Readers for public data sets, laid out as their owners ship them. Each yields a table's labels.

They were tested on replicas of the layouts, not on the licensed data.
"""

from collections.abc import Callable

from affectjax.errors import InputError, unknown
from affectjax.labels.table import Labels
from data_prep.datasets import bp4d, casme2, disfa, recola, samm

_READERS = {
    "disfa": ("au", disfa.read),
    "bp4d": ("au", bp4d.read),
    "recola": ("valence", recola.read),
    "casme2": ("micro", casme2.read),
    "samm": ("micro", samm.read),
}


def reader(name: str, task: str) -> Callable[..., Labels]:
    if name.casefold() not in _READERS:
        raise InputError(unknown("data set", name, _READERS))
    serves, read = _READERS[name.casefold()]
    if serves != task:
        raise InputError(f"{name} is a data set for {serves}, not {task}")
    return read
