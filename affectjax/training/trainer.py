"""``train``: from a preset and prepared data to a run."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import jax
from etils import epath

from affectjax import devices, storage, tasks
from affectjax.config import Config
from affectjax.errors import InputError
from affectjax.labels.locate import USABLE
from affectjax.losses.objective import Loss, Variables
from affectjax.progress import log
from affectjax.records import Dataset
from affectjax.runs import Description, Run
from affectjax.tasks.base import Stage, TrainingSet, predict_records
from affectjax.training import custom_loss, scoring, splits
from affectjax.training.loop import StageRunner


class Trainer:
    """One config on one data set. It compiles once, however many sets of subjects it fits."""

    def __init__(
        self,
        preset: storage.Location,
        data: storage.Location | Dataset,
        overrides: Mapping[str, Any] | None,
        loss: Loss | None,
    ) -> None:
        named = {"loss.name": custom_loss.name_of(loss)} if loss else {}
        self.config: Config = tasks.load_config(preset, {**(overrides or {}), **named})
        self.data = Dataset.open(data)
        if self.data.task != self.config.task:
            raise InputError(
                f"{self.data.folder} was prepared for {self.data.task}, "
                f"but {preset} trains {self.config.task}"
            )
        if self.config.batch % jax.device_count():
            raise InputError(
                f"batch={self.config.batch} does not divide among {jax.device_count()} devices; "
                "set it to a multiple of that"
            )
        self.task = tasks.task_named(self.config.task)(self.config, self.data.outputs)
        resolved = custom_loss.resolve(self.config.loss, self.task.losses, loss)
        custom = self.config.loss.name not in self.task.losses
        self.loss_code = custom_loss.code_fingerprint(resolved) if custom else None
        self._runners = [StageRunner(stage, self.config) for stage in self.task.stages(resolved)]

    def fit(
        self,
        folder: epath.Path,
        subjects: Sequence[str],
        validation: Sequence[str],
        overwrite: bool = False,
    ) -> Run:
        description = self._describe(subjects, validation)
        with Run.writing(folder, description, overwrite) as run:
            if run.finished:
                log.info(f"{folder} has already finished training")
                return run
            aside = ", ".join(validation) or "none, so the last step is kept"
            log.info(f"Training on {len(subjects)} subjects, on {devices.describe()}")
            log.info(f"Validation subjects: {aside}")
            training = TrainingSet(self.data, subjects, description.statistics)
            seed = jax.random.key(self.config.seed)
            first_key, *keys = jax.random.split(seed, 1 + len(self._runners))
            variables = self.task.initialise(first_key)
            for runner, key in zip(self._runners, keys, strict=True):
                batches = functools.partial(runner.stage.sampler, training, variables)
                validate = functools.partial(self._validate, runner.stage, description)
                variables = runner(run, variables, batches, validate if validation else None, key)
            run.finish(variables)
        return run

    def _describe(self, subjects: Sequence[str], validation: Sequence[str]) -> Description:
        coded = set(self.data.labels_of(subjects).query(USABLE)["output"])
        if lacking := [output for output in self.data.outputs if output not in coded]:
            raise InputError(
                f"no training subject has a label for {', '.join(lacking)}; code it for more "
                "people, remove its column, or set validation_share=0"
            )
        return Description(
            config=self.config.model_dump(mode="json"),
            preprocessing=self.data.settings,
            outputs=self.data.outputs,
            data=self.data.fingerprint,
            loss_code=self.loss_code,
            train_subjects=subjects,
            validation_subjects=validation,
            videos=sorted(self.data.labels_of([*subjects, *validation])["video"].unique()),
            statistics=self.task.fit_statistics(self.data, subjects),
        )

    def _validate(self, stage: Stage, run: Description, variables: Variables) -> dict[str, float]:
        task, data, subjects = self.task, self.data, run.validation_subjects
        predictor = stage.predictor(variables, run.statistics)
        predictions = predict_records(predictor, data, task.records_to_score(data, subjects))
        pairs = task.pair(data, data.labels_of(subjects), predictions, run.statistics)
        pairs = pairs.dropna(subset="prediction")
        scores = scoring.means(scoring.by_output(task.metrics_for(pairs), pairs))
        return {"error": task.validation_error(pairs), **scores}


def train(
    preset: storage.Location,
    data: storage.Location | Dataset,
    *,
    out: storage.Location,
    overrides: Mapping[str, Any] | None = None,
    loss: Loss | None = None,
    overwrite: bool = False,
) -> Run:
    """Train a model, or resume training it, and return its run.

    Args:
        preset: A preset's name, or a TOML file.
        data: A folder made by :func:`affectjax.prepare`.
        out: The run's folder.
        overrides: Changes to the preset, such as ``{"steps": 200, "model.width": 16}``.
        loss: A function ``loss(forward, batch, key)`` to use in place of ``loss.name``.
        overwrite: Start afresh, in place of a run that ``out`` already holds.
    """
    trainer = Trainer(preset, data, overrides, loss)
    subjects, validation = splits.for_training(trainer.data, trainer.config.validation_share)
    return trainer.fit(storage.any_path(out), subjects, validation, overwrite)
