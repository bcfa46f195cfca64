"""The pieces of training, for ``train`` and for a loop of your own."""

import copy
import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from affectjax import devices, optimizers, storage, tasks
from affectjax.errors import InputError
from affectjax.evaluation import splits
from affectjax.inference.model import Model, load
from affectjax.inheritance import Role, pack
from affectjax.losses.context import model_only, takes_context
from affectjax.losses.objective import Loss, Outcome, Variables
from affectjax.records import Dataset
from affectjax.runs import Description, Run
from affectjax.tasks.parts import TrainingSet
from affectjax.training import bytecode, custom_loss, fine_tuning, loss_fingerprint, loss_state
from affectjax.training.step import total_loss

_OWN_LOOP = "a loop of your own"


class Kit:
    """One preset on one data set: first weights, batches, a pure loss, and a way to save.

    The arguments are those of :func:`affectjax.train`, which is built on these same pieces.
    ``stage`` is a place in :attr:`stages`; only valence has more than one.
    """

    def __init__(
        self,
        preset: storage.Location,
        data: storage.Location | Dataset,
        *,
        overrides: Mapping[str, Any] | None = None,
        loss: Loss | None = None,
        borrow: storage.Location | Dataset | None = None,
        init: storage.Location | Model | None = None,
    ) -> None:
        named = {"loss.name": custom_loss.name_of(loss)} if loss else {}
        changes = {**(overrides or {}), **named}
        self.data = data = Dataset.open(data)
        self.source = source = None if init is None else load(init)
        # A new output starts from nothing, and would hardly move at a gentle rate.
        refining = source is not None and set(data.outputs) <= set(source.inference.outputs)
        self.config = config = tasks.load_config(preset, changes, fine_tuning=refining)
        if data.task != config.task:
            raise InputError(
                f"{data.folder} was prepared for {data.task}, but {preset} trains {config.task}"
            )
        if config.batch % jax.device_count():
            raise InputError(
                f"batch={config.batch} does not divide among {jax.device_count()} devices; "
                "set it to a multiple of that"
            )
        self.task = tasks.task_named(config.task)
        self._training = training = self.task.training(config, data.outputs)
        self._lender = None if borrow is None else Dataset.open(borrow)
        if self._lender is not None:
            if not training.can_borrow:
                raise InputError(f"--borrow does not apply to {config.task}")
            self._lender.require(data.task, data.settings, like=data.folder)
        if source:
            data.require(source.config.task, source.description.preprocessing, like=source.name)
            fine_tuning.require_same_network(training, source)
        self._loss = custom_loss.resolve(config.loss, training.named_losses, loss)
        self.stages = training.stages(self._loss)
        self._loss_code = None
        if config.loss.name not in training.named_losses:
            weights = training.initialise(self._keys[0])
            self._loss_code = loss_fingerprint.fingerprint(self._loss, training.stages, weights)
        self.optimizer = optimizers.make_optimizer(config.optimizer, config.steps)
        self._people: tuple[Sequence[str], Sequence[str]] | None = None

    def with_subjects(self, training: Sequence[str], validation: Sequence[str] = ()) -> "Kit":
        """The same kit for other people than those of the data's own split."""
        if unknown := sorted({*training, *validation} - set(self.data.records["subject"])):
            raise InputError(f"{self.data.folder} has no subject {', '.join(unknown)}")
        if both := sorted(set(training) & set(validation)):
            raise InputError(f"{', '.join(both)} cannot both train and validate")
        other = copy.copy(self)
        vars(other).pop("_training_set", None)
        other._people = list(training), list(validation)
        return other

    def first_weights(self) -> Variables:
        """The variables that the first stage starts from: the model's, and any of the loss's."""
        return self.begin(self.first_model_weights())

    def first_model_weights(self) -> Variables:
        """The model's Linen variables: from the seed, from pretrained weights, or from ``init``."""
        variables = self._training.initialise(self._keys[0])
        if self.source:
            return fine_tuning.adopt(variables, self._training, self.source)
        return variables

    def begin(self, variables: Variables, stage: int = 0) -> Variables:
        """The model's variables, with a fresh state for a loss that takes a context."""
        if not takes_context(self._loss):
            return variables
        return loss_state.begin(self.stages[stage], variables, self.config.steps, self.key(stage))

    def batches(self, variables: Variables, stage: int = 0) -> Callable[[int], Any]:
        """The pure function from a step, counted from 0, to this process's share of its batch.

        It gives NumPy arrays, and may be called from several threads. ``variables`` are those
        that the stage starts from: valence's second stage draws their features.
        """
        return self.stages[stage].sampler(self._training_set, variables)

    def key(self, stage: int = 0) -> PRNGKeyArray:
        """The stage's key. Fold each step's number into it."""
        return self._keys[1 + stage]

    def loss(
        self, variables: Variables, batch: Any, key: PRNGKeyArray, stage: int = 0
    ) -> tuple[Float[Array, ""], Outcome]:
        """Augment the batch, and run the model and the loss on it. Pure: ``jit`` and ``grad`` it.

        The outcome has its ``terms``, and the ``state``: the next variables other than ``params``.
        """
        return total_loss(self.stages[stage].objective, variables, batch, key)

    def calibrate(self, variables: Variables) -> Variables:
        """The last fit on the training subjects, if the task has one. :meth:`save` calls it."""
        return self._training.calibrate(self._training_set, variables)

    def save(self, variables: Variables, out: storage.Location, *, overwrite: bool = False) -> Run:
        """Write a run that ``predict`` and ``evaluate`` open. Every process calls it."""
        self.protect_source(storage.any_path(out))
        variables = jax.device_get(model_only(variables) if "params" in variables else variables)
        first = self.first_model_weights()
        found, needed = (jax.tree.map(np.shape, x) for x in (variables, first))
        if wrong := storage.differences(needed, found):
            raise InputError(f"these are not the variables of the kit's model: {wrong[0][:200]}")
        if not all(np.isfinite(array).all() for array in jax.tree.leaves(variables)):
            raise InputError("the weights are not finite, so nothing was saved")
        calibrated = self.calibrate(variables)
        # Marked, so that `train` never takes these weights for the preset's own.
        description = dataclasses.replace(self.description, loss_code=_OWN_LOOP)
        with Run.writing(storage.any_path(out), description, overwrite) as run:
            if run.finished:
                raise InputError(f"{out} already holds weights; replace them with overwrite=True")
            run.finish(*self.inherit(calibrated))
        return run

    def inherit(self, tuned: Variables, kept: Sequence[str] = ()) -> tuple[Variables, list[Role]]:
        """Add the ``init`` model, for its outputs that are not coded, and those to be ``kept``."""
        if not (self.source and self._training.inherits):
            return tuned, []
        return pack(tuned, self.source.networks, set(self.data.outputs).difference(kept))

    def renew_fingerprint(self, marker: storage.AnyPath) -> None:
        """Let a run go on that knows this loss by its bytecode, as release 0.1.0 did."""
        if self._loss_code and devices.leads() and marker.exists():
            stored = storage.read_json(marker)
            if stored.get("loss_code") == bytecode.fingerprint(self._loss):
                storage.write_json(marker, stored | {"loss_code": self._loss_code})

    def as_begun(self, marker: storage.AnyPath) -> "Kit":
        """For a run that an older release began: without the statistics that it did not fit."""
        if not marker.exists():
            return self
        known, training = storage.read_json(marker).get("statistics", {}), self._training_set
        other = copy.copy(self)
        kept = {name: value for name, value in training.statistics.items() if name in known}
        other._training_set = training._replace(statistics=kept)
        return other

    def protect_source(self, out: storage.AnyPath) -> None:
        """Refuse to write where the ``init`` run is: a stop half way would lose both runs."""
        if self.source and self.source.folder.resolve().is_relative_to(out.resolve()):
            raise InputError(
                f"{out} holds {self.source.name}, which training starts from; choose another --out"
            )

    @property
    def recipe(self) -> dict[str, Any]:
        """The part of :attr:`description` that is the same for every set of subjects."""
        source = self.source
        return {
            "config": self.config.model_dump(mode="json"),
            "data": self.data.fingerprint,
            "borrowed": None if self._lender is None else self._lender.fingerprint,
            "loss_code": self._loss_code,
            "started_from": source
            and {"fingerprint": source.fingerprint, **source.description.seen},
        }

    @property
    def description(self) -> Description:
        """What ``run.json`` will hold, such as who trains and who is kept for validation."""
        training, (subjects, validation) = self._training_set, self._subjects
        videos = set(self.data.labels_of([*subjects, *validation])["video"])
        if takes_context(self._loss):
            subjects = [*subjects, *training.unlabelled]
            videos.update(self.data.records["video"].iloc[self.data.records_of(subjects)])
        if lent := training.borrowed:
            videos.update(lent.data.labels_of(lent.subjects)["video"])
        return Description(
            **self.recipe,
            preprocessing=self.data.settings,
            outputs=self.data.outputs,
            train_subjects=subjects,
            validation_subjects=validation,
            videos=sorted(videos),
            statistics=training.statistics,
        )

    @property
    def _keys(self) -> PRNGKeyArray:
        return jax.random.split(jax.random.key(self.config.seed), 1 + len(self.stages))

    @property
    def _subjects(self) -> tuple[Sequence[str], Sequence[str]]:
        return self._people or splits.for_training(self.data, self.config.validation_share)

    @functools.cached_property
    def _training_set(self) -> TrainingSet:
        (subjects, validation), unlabelled = self._subjects, self.data.unlabelled_subjects
        training = TrainingSet(self.data, subjects, {}, None, unlabelled, validation)
        if self._lender is not None:
            lending = splits.may_lend(self._lender, self.data, subjects)
            training = training._replace(borrowed=TrainingSet(self._lender, lending, {}))
        return training._replace(statistics=self._training.fit_statistics(training))
