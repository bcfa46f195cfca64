"""``train``: from a preset and prepared data to a run."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import jax
from etils import epath

from affectjax import devices, storage, tasks
from affectjax.config import Config
from affectjax.errors import InputError
from affectjax.inference.model import Model, load
from affectjax.losses.objective import Loss, Variables
from affectjax.progress import log
from affectjax.records import Dataset
from affectjax.runs import Description, Run
from affectjax.tasks.base import Stage, TrainingSet, by_output, predict_records
from affectjax.training import custom_loss, diagnostics, fine_tuning, scoring, splits
from affectjax.training.loop import StageRunner


class Trainer:
    """One config on one data set. It compiles once, however many sets of subjects it fits."""

    def __init__(
        self,
        preset: storage.Location,
        data: storage.Location | Dataset,
        overrides: Mapping[str, Any] | None,
        loss: Loss | None,
        borrow: storage.Location | Dataset | None = None,
        init: storage.Location | Model | None = None,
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
        self.task = tasks.make_task(self.config, self.data.outputs)
        self.lender = None if borrow is None else Dataset.open(borrow)
        if self.lender is not None:
            if not self.task.can_borrow:
                raise InputError(f"--borrow does not apply to {self.task.name}")
            self.lender.require(self.data.task, self.data.settings, like=self.data.folder)
        self.source = None if init is None else load(init)
        if source := self.source:
            self.data.require(source.task.name, source.description.preprocessing, like=source.name)
            fine_tuning.require_same_network(self.task, source)
        resolved = custom_loss.resolve(self.config.loss, self.task.named_losses, loss)
        custom = self.config.loss.name not in self.task.named_losses
        self._loss_code = custom_loss.code_fingerprint(resolved) if custom else None
        self._runners = [StageRunner(stage, self.config) for stage in self.task.stages(resolved)]

    def fit(
        self,
        folder: epath.Path,
        subjects: Sequence[str],
        validation: Sequence[str],
        overwrite: bool = False,
    ) -> Run:
        training = TrainingSet(self.data, subjects, {})
        if self.lender is not None:
            lending = splits.may_lend(self.lender, self.data, subjects)
            training = training._replace(borrowed=TrainingSet(self.lender, lending, {}))
        training = training._replace(statistics=self.task.fit_statistics(training))
        description = self._describe(training, validation)
        with Run.writing(folder, description, overwrite) as run:
            if run.finished:
                log.info(f"{folder} has already finished training")
                return run
            aside = ", ".join(validation) or "none, so the last step is kept"
            log.info(f"Training on {len(subjects)} subjects, on {devices.describe()}")
            log.info(f"Validation subjects: {aside}")
            seed = jax.random.key(self.config.seed)
            first_key, *keys = jax.random.split(seed, 1 + len(self._runners))
            variables = self.task.initialise(first_key)
            if self.source:
                variables = fine_tuning.adopt(variables, self.task, self.source)
            for runner, key in zip(self._runners, keys, strict=True):
                batches = functools.partial(runner.stage.sampler, training, variables)
                validate = functools.partial(self._validate, runner.stage, description)
                variables = runner(run, variables, batches, validate if validation else None, key)
            run.finish(self.task.calibrate(training, variables))
        return run

    @property
    def recipe(self) -> dict[str, Any]:
        """What is the same for every set of subjects."""
        source = self.source
        return {
            "config": self.config.model_dump(mode="json"),
            "data": self.data.fingerprint,
            "borrowed": None if self.lender is None else self.lender.fingerprint,
            "loss_code": self._loss_code,
            "started_from": source
            and {"fingerprint": source.fingerprint, **source.description.seen},
        }

    def _describe(self, training: TrainingSet, validation: Sequence[str]) -> Description:
        videos = set(self.data.labels_of([*training.subjects, *validation])["video"])
        if lent := training.borrowed:
            videos.update(lent.data.labels_of(lent.subjects)["video"])
        return Description(
            **self.recipe,
            preprocessing=self.data.settings,
            outputs=self.data.outputs,
            train_subjects=training.subjects,
            validation_subjects=validation,
            videos=sorted(videos),
            statistics=training.statistics,
        )

    def _validate(self, stage: Stage, run: Description, variables: Variables) -> dict[str, float]:
        task, data, subjects = self.task, self.data, run.validation_subjects
        predictor = stage.predictor(variables, run.statistics)
        predictions = predict_records(predictor, data, task.records_to_score(data, subjects))
        pairs = task.pair(data, data.labels_of(subjects), predictions, run.statistics)
        pairs = pairs.dropna(subset="prediction")
        scores = scoring.means(by_output(task.metrics_for(pairs), pairs))
        return {"error": task.validation_error(pairs), **scores}


def train(
    preset: storage.Location,
    data: storage.Location | Dataset,
    *,
    out: storage.Location,
    overrides: Mapping[str, Any] | None = None,
    loss: Loss | None = None,
    borrow: storage.Location | Dataset | None = None,
    init: storage.Location | Model | None = None,
    overwrite: bool = False,
) -> Run:
    """Train a model, or resume training it, and return its run.

    Args:
        preset: A preset's name, or a TOML file.
        data: A folder made by :func:`affectjax.prepare`.
        out: The run's folder.
        overrides: Changes to the preset, such as ``{"steps": 200, "model.width": 16}``.
        loss: A function ``loss(forward, batch, key)`` to use in place of ``loss.name``.
        borrow: For micro-expressions, other prepared data that lends clips of the rare classes.
        init: A run to fine-tune, or ``"starter"``. Its outputs may differ from the data's.
        overwrite: Start afresh, in place of a run that ``out`` already holds.
    """
    trainer = Trainer(preset, data, overrides, loss, borrow, init)
    subjects, validation = splits.for_training(trainer.data, trainer.config.validation_share)
    run = trainer.fit(storage.any_path(out), subjects, validation, overwrite)
    diagnostics.write_report(run, trainer.data)
    return run
