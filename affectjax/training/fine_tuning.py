"""Start from another run's weights."""

from typing import Any

import numpy as np
from flax import traverse_util

from affectjax import storage
from affectjax.config import Config
from affectjax.errors import InputError
from affectjax.inference.model import Model
from affectjax.losses.objective import Variables
from affectjax.tasks.parts import Training


def adopt(fresh: Variables, training: Training[Any], source: Model) -> Variables:
    """The source's weights. An output that it lacks keeps its ``fresh`` part of them."""
    # Of a source that was fine-tuned itself, take the network that gives most of what is coded.
    weights, (known, _) = max(
        source.networks, key=lambda one: len(set(one.role.gives).intersection(training.outputs))
    )
    ours, theirs = (traverse_util.flatten_dict(x, sep="/") for x in (fresh, weights))
    shared = [output for output in training.outputs if output in known]
    adopted = {}
    for path, array in ours.items():
        adopted[path] = np.array(array)
        if (axis := training.output_axes.get(str(path))) is not None:
            new, old = (np.moveaxis(np.asarray(x[path]), axis, 0) for x in (adopted, theirs))
            for output in shared:
                new[training.outputs.index(output)] = old[known.index(output)]
        elif not str(path).startswith("calibration"):
            adopted[path] = theirs[path]
    return traverse_util.unflatten_dict(adopted, sep="/")


def require_same_network(training: Training[Any], source: Model) -> None:
    """Only settings that shape the weights, or say what they read, have to agree."""

    def network(config: Config) -> dict[str, Any]:
        free = {"model": {"dropout", "mixed_precision", "weights"}}
        return config.model_dump(include=training.network_keys, exclude=free)

    if changed := storage.differences(network(source.config), network(training.config)):
        raise InputError(f"training cannot start from {source.name}: {'; '.join(changed)}")
