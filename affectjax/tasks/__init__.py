"""The three methods, behind one interface. No other code knows which method it serves."""

from collections.abc import Mapping, Sequence
from typing import Any

from affectjax import config, storage
from affectjax.errors import InputError, unknown
from affectjax.tasks.au import ActionUnits
from affectjax.tasks.base import Task
from affectjax.tasks.micro import MicroExpressions
from affectjax.tasks.valence import Valence

TASKS: dict[str, type[Task[Any]]] = {
    task.name: task for task in (ActionUnits, Valence, MicroExpressions)
}


def task_named(name: str) -> type[Task[Any]]:
    if name not in TASKS:
        raise InputError(unknown("task", name, TASKS))
    return TASKS[name]


def check_config(values: Mapping[str, Any], where: object) -> config.Config:
    if "task" not in values:
        raise InputError(f'{where} names no task; start it with a line such as extends = "au"')
    return config.validate(task_named(str(values["task"])).config_class, values, where)


def make_task(settings: config.Config, outputs: Sequence[str]) -> Task[Any]:
    return task_named(settings.task)(settings, outputs)


def load_config(preset: storage.Location, overrides: Mapping[str, Any] | None) -> config.Config:
    """A named preset or TOML file, with ``overrides`` such as ``{"loss.name": "keyframes"}``."""
    return check_config(config.override(config.read_preset(preset), overrides or {}), preset)
