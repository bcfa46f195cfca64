"""Start from another run's weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from flax import traverse_util

from affectjax import storage
from affectjax.errors import InputError
from affectjax.inference.model import Model
from affectjax.losses.objective import Variables
from affectjax.tasks.base import Task


def adopt(fresh: Variables, task: Task[Any], source: Model) -> Variables:
    """The source's weights. An output that it lacks keeps its ``fresh`` part of them."""
    ours, theirs = (traverse_util.flatten_dict(x, sep="/") for x in (fresh, source.variables))
    known: Sequence[str] = source.task.outputs
    shared = [output for output in task.outputs if output in known]
    adopted = {}
    for path, array in ours.items():
        adopted[path] = np.array(array)
        if (axis := task.output_axes.get(str(path))) is not None:
            new, old = (np.moveaxis(np.asarray(x[path]), axis, 0) for x in (adopted, theirs))
            for output in shared:
                new[task.outputs.index(output)] = old[known.index(output)]
        elif not str(path).startswith("calibration"):
            adopted[path] = theirs[path]
    return traverse_util.unflatten_dict(adopted, sep="/")


def require_same_network(task: Task[Any], source: Model) -> None:
    """Only settings that shape the weights, or say what they read, have to agree."""

    def network(one: Task[Any]) -> dict[str, Any]:
        free = {"model": {"dropout", "mixed_precision"}}
        return one.config.model_dump(include={"model", "grey", "input", "graph"}, exclude=free)

    if changed := storage.differences(network(source.task), network(task)):
        raise InputError(f"training cannot start from {source.name}: {'; '.join(changed)}")
