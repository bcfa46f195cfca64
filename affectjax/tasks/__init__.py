"""The methods, behind one interface. No other layer asks which of them it serves."""

from collections.abc import Mapping
from typing import Any

from affectjax import config, presets, storage
from affectjax.errors import InputError, unknown
from affectjax.tasks import au, micro, valence
from affectjax.tasks.parts import Task

TASKS: dict[str, Task] = {task.name: task for task in (au.TASK, valence.TASK, micro.TASK)}


def task_named(name: str) -> Task:
    if name not in TASKS:
        raise InputError(unknown("task", name, TASKS))
    return TASKS[name]


def check_config(values: Mapping[str, Any], where: object) -> config.Config:
    if "task" not in values:
        raise InputError(f'{where} names no task; start it with a line such as extends = "au"')
    return config.validate(task_named(str(values["task"])).config, values, where)


def load_config(
    preset: storage.Location, overrides: Mapping[str, Any] | None, fine_tuning: bool = False
) -> config.Config:
    """A named preset or TOML file, with ``overrides`` such as ``{"loss.name": "keyframes"}``."""
    values = config.read_preset(preset, fine_tuning)
    return check_config(presets.override(values, overrides or {}), preset)
