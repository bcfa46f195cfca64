"""The runs behind ``compare``: each loss trained on thinned labels, and scored on other people."""

import dataclasses
import functools
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from affectjax import config, losses, storage, tables, tasks
from affectjax.errors import InputError
from affectjax.evaluation import contrasts, splits
from affectjax.evaluation.evaluating import predict_pairs
from affectjax.inference.model import load
from affectjax.labels.thinning import Coder
from affectjax.losses.objective import Loss
from affectjax.records import Dataset
from affectjax.runs import Run
from affectjax.training import custom_loss, diagnostics
from affectjax.training.kit import Kit
from affectjax.training.trainer import Trainer

_HELD_OUT_SHARE = 0.25


@dataclasses.dataclass(frozen=True)
class Contender:
    """A loss, with any other changes to the preset."""

    label: str
    overrides: dict[str, Any]
    function: Loss | None = None
    dense: bool = False
    """It sees the labels between the keyframes too."""

    @classmethod
    def of(cls, loss: str | Loss) -> "Contender":
        """
        >>> Contender.of("cflf,order=1,model.width=4").overrides
        {'loss.name': 'cflf', 'loss.order': 1, 'model.width': 4}
        """
        if callable(loss):
            bound = loss if isinstance(loss, functools.partial) else functools.partial(loss)
            name = custom_loss.name_of(loss).rpartition(":")[2]
            label = ",".join([name, *(f"{k}={v}" for k, v in bound.keywords.items())])
            return cls(label, {}, loss, dense=bound.func is losses.supervised)
        name, *options = (part.strip() for part in loss.split(","))
        changes = (config.parse_override(option) for option in options)
        own = {key if "." in key else f"loss.{key}": value for key, value in changes}
        label = ",".join([name, *options])
        return cls(label, {"loss.name": name, **own}, dense=name == "supervised")

    def with_every_label(self) -> "Contender":
        label = self.label if self.dense else f"{self.label} (dense)"
        return dataclasses.replace(self, label=label, dense=True)


class Division(NamedTuple):
    training: list[str]
    scored: list[str]
    watched: list[str]
    """For the learning curve. Test people never are."""


class Result(NamedTuple):
    draws: pd.DataFrame
    curve: pd.Series
    """The first metric on the validation people, by step."""


@dataclasses.dataclass(frozen=True)
class Bench:
    """One preset, data set and division of people. Its runs are kept under ``folder``."""

    preset: storage.Location
    data: Dataset
    folder: storage.AnyPath
    overrides: Mapping[str, Any]
    split: str = "val"
    overwrite: bool = False
    _trainers: dict[str, Trainer] = dataclasses.field(default_factory=dict, init=False)

    @functools.cached_property
    def divisions(self) -> list[Division]:
        if self.split == "folds":
            plan = splits.plan(self.data, None, self._task.scoring.default_folds)
            return [Division(splits.all_but(self.data, held), held, []) for held in plan]
        training, validation = splits.for_training(self.data, _HELD_OUT_SHARE)
        scored = {"val": validation, "test": self.data.subjects("test")}.get(self.split, [])
        if len(scored) < 2:
            raise InputError(
                f"an interval over people needs at least 2 of them, and {self.data.folder} has "
                f"{len(scored)} in the split {self.split!r}; the splits are val, test and folds"
            )
        return [Division(training, scored, validation)]

    def kit(self, contender: Contender, coder: Coder, seed: int, fold: int = 0) -> Kit:
        training = self.divisions[fold].training
        coder = Coder(coder.budget, dense=True) if contender.dense else coder
        coded = self._task.labelling.recode(self.data, training, coder)
        changes = {**self.overrides, **self._changes(contender), "seed": seed}
        kit = Kit(self.preset, coded, overrides=changes, loss=contender.function)
        return kit.with_subjects(training)

    def result(self, contender: Contender, coder: Coder, seed: int) -> Result:
        """Train and score one seed, unless that is done. The people scored choose nothing."""
        runs = [self._run(contender, coder, seed, fold) for fold in range(len(self.divisions))]
        weights = storage.fingerprint([run.weights_fingerprint() for run in runs])
        file = runs[0].folder / f"draws-{self.split}-{weights}.parquet"
        if not file.exists():
            models = [load(run) for run in runs]
            pairs = pd.concat(
                predict_pairs(model, self.data, division.scored)
                for model, division in zip(models, self.divisions, strict=True)
            ).dropna(subset="prediction")
            scoring = models[0].scoring
            scores = contrasts.draws({**scoring.metrics_for(pairs), **scoring.explaining}, pairs)
            storage.write_bytes(file, scores.to_parquet())
        draws, lines = tables.from_parquet(file.read_bytes()), runs[0].metrics()
        name = f"validation/{draws.columns[0]}"
        last_stage = (line for line in lines if line["stage"] == lines[-1]["stage"])
        curve = {line["step"]: line[name] for line in last_stage if name in line}
        return Result(draws, pd.Series(curve, dtype=float))

    def run_folder(
        self, contender: Contender, coder: Coder, seed: int, fold: int = 0
    ) -> storage.AnyPath:
        name = re.sub(r"[^\w.,=-]", "_", contender.label)[:100]
        tag = storage.fingerprint([contender.label, coder])[:6]
        place = f"seed={seed}" + (f"-fold={fold}" if self.split == "folds" else "")
        return self.folder / "runs" / f"{name}-budget={coder.budget:g}-{place}-{tag}"

    def _run(self, contender: Contender, coder: Coder, seed: int, fold: int) -> Run:
        kit, watched = self.kit(contender, coder, seed, fold), self.divisions[fold].watched
        if contender.label not in self._trainers:  # One compilation serves all its runs.
            self._trainers[contender.label] = Trainer(kit)
        folder, trainer = (
            self.run_folder(contender, coder, seed, fold),
            self._trainers[contender.label],
        )
        run = trainer.fit(kit, folder, self.overwrite, watch=(self.data, watched))
        diagnostics.write_report(run, self.data)
        return run

    def _changes(self, contender: Contender) -> dict[str, Any]:
        """An undotted key is the loss's, if it has such an option; or else the preset's."""
        changes, named = contender.overrides, self._task.training.named_losses
        loss = contender.function or custom_loss.find(changes["loss.name"], named)
        free = set(self._task.config.model_fields) - set(custom_loss.options_of(loss)) - {"seed"}
        renamed = {f"loss.{key}": key for key in free}
        return {renamed.get(key, key): value for key, value in changes.items()}

    @property
    def _task(self) -> tasks.Task:
        return tasks.task_named(self.data.task)
