"""``load``: a trained model, ready to predict."""

import dataclasses
from typing import Any

import jax

from affectjax import config, storage, tasks
from affectjax.losses.objective import Variables
from affectjax.runs import Description, Run
from affectjax.tasks.base import Predictor, Preprocessing, Task


@dataclasses.dataclass(frozen=True)
class Model:
    name: str
    task: Task[Any] = dataclasses.field(repr=False)
    preprocessing: Preprocessing = dataclasses.field(repr=False)
    description: Description = dataclasses.field(repr=False)
    variables: Variables = dataclasses.field(repr=False)
    fingerprint: str
    """Of everything that decides its predictions."""

    def predictor(self) -> Predictor:
        return self.task.predictor(self.variables, self.description.statistics)


def load(run: "storage.Location | Model") -> Model:
    """Open a finished run. This executes nothing from the folder, and imports no custom loss."""
    if isinstance(run, Model):
        return run
    opened = Run.open(run)
    description, where = opened.description, opened.folder
    settings = tasks.check_config(description.config, where)
    task = tasks.make_task(settings, description.outputs)
    return Model(
        name=str(where),
        task=task,
        preprocessing=config.validate(type(task.preprocessing), description.preprocessing, where),
        description=description,
        variables=jax.device_put(opened.variables()),
        fingerprint=storage.fingerprint(
            [opened.weights_fingerprint(), dataclasses.asdict(description)]
        ),
    )
