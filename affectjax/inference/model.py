"""``load``: a trained model, ready to predict."""

import collections
import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax

from affectjax import devices, storage, tasks
from affectjax.arguments import checked
from affectjax.config import Config, validate
from affectjax.errors import InputError
from affectjax.inheritance import Network
from affectjax.labels.table import person_key
from affectjax.losses.objective import Variables
from affectjax.records import Dataset
from affectjax.runs import Description, Run
from affectjax.tasks.parts import Inference, Scoring
from affectjax.tasks.streams import Predictor, Preprocessing

STARTER = "starter"
STARTER_FOLDER = Path(__file__).parents[1] / STARTER


@dataclasses.dataclass(frozen=True)
class Model:
    name: str
    config: Config = dataclasses.field(repr=False)
    inference: Inference[Any] = dataclasses.field(repr=False)
    scoring: Scoring[Any] = dataclasses.field(repr=False)
    preprocessing: Preprocessing = dataclasses.field(repr=False)
    description: Description = dataclasses.field(repr=False)
    variables: Variables = dataclasses.field(repr=False)
    fingerprint: str
    """Of everything that decides its predictions."""
    folder: storage.AnyPath = dataclasses.field(repr=False)

    @property
    def short_name(self) -> str:
        """For pages that may be passed on: it gives away no path."""
        return Path(self.name).name

    @property
    def networks(self) -> list[Network]:
        return self.inference.networks(self.variables)

    def predictor(self, live: bool = False) -> Predictor:
        return self.inference.predictor(self.variables, live)

    def has_seen(self, data: Dataset) -> set[str]:
        """The subjects whom it met: by any spelling of their name, or by their footage."""
        seen, labels = self.description.seen, data.labels
        filmed = labels["subject"][labels["video"].isin(seen["videos"])].unique()
        people = {person_key(name) for name in (*seen["subjects"], *filmed)}
        return {name for name in labels["subject"].unique() if person_key(name) in people}


@checked
def load(run: storage.Location | Model | None = None) -> Model:
    """Open a finished run; or the starter model, by default and by the name ``"starter"``.

    This executes nothing from the folder, and imports no custom loss.
    """
    if isinstance(run, Model):
        return run
    if run == STARTER and Path(STARTER, storage.MANIFEST).exists():
        raise InputError(f"{STARTER} is also a run in this folder; for that, give ./{STARTER}")
    devices.share_gpu_memory()
    location = STARTER_FOLDER if run is None or run == STARTER else run
    opened = Run.open(location)
    description, where = opened.description, opened.folder
    config = tasks.check_config(description.config, where)
    task = tasks.task_named(config.task)
    settings = type(task.labelling.preprocessing)
    inference = task.inference(config, description.outputs, description.statistics)
    inference = inference.inheriting(opened.inherited())
    return Model(
        name="the starter model" if location is STARTER_FOLDER else str(where),
        config=config,
        inference=inference,
        scoring=task.scoring(config, inference.outputs),
        preprocessing=validate(settings, description.preprocessing, where),
        description=description,
        variables=jax.device_put(opened.variables()),
        fingerprint=storage.fingerprint(
            [opened.weights_fingerprint(), dataclasses.asdict(description)]
        ),
        folder=where,
    )


Models = storage.Location | Model | Sequence[storage.Location | Model] | None


def load_all(runs: Models) -> list[Model]:
    """Models that can fill one table together."""
    several = [runs] if runs is None or isinstance(runs, str | os.PathLike | Model) else runs
    if not (models := [load(run) for run in several]):
        raise InputError("the list of models is empty; for the starter model, give None")
    columns = collections.Counter(column for model in models for column in model.inference.columns)
    if twice := [column for column, count in columns.items() if count > 1]:
        raise InputError(f"two of the models both give {twice[0]}; run them separately")
    return models
