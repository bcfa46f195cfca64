"""``compare``: losses, seeds and label budgets on one data set, scored on the same people."""

import collections
import contextlib
import dataclasses
import functools
import itertools
import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import pandas as pd
from pydantic import Field, NonNegativeInt

from affectjax import config, storage, tables, tasks
from affectjax.arguments import checked
from affectjax.errors import BusyError, InputError
from affectjax.evaluation import contrasts, splits
from affectjax.evaluation.evaluating import predict_pairs
from affectjax.inference.model import load
from affectjax.labels.thinning import Coder
from affectjax.ledger import Ledger
from affectjax.losses.objective import Loss
from affectjax.progress import log
from affectjax.records import Dataset
from affectjax.report import figures, page
from affectjax.training import custom_loss, diagnostics
from affectjax.training.checkpoints import folder_for_runs
from affectjax.training.kit import Kit
from affectjax.training.trainer import Trainer

_HELD_OUT_SHARE = 0.25
_TABLE, _PLOT = "comparison.csv", "comparison.png"
Chance = Annotated[float, Field(ge=0, le=1)]


class _Labelling(config.Section):
    budgets: Annotated[list[Annotated[float, Field(gt=0, le=1)]], Field(min_length=1)]
    seeds: Annotated[int, Field(ge=1)]
    slip: NonNegativeInt
    off_by_one: Chance
    missed_peaks: Chance


@dataclasses.dataclass(frozen=True)
class Contender:
    """A loss, with any other changes to the preset."""

    label: str
    overrides: dict[str, Any]
    function: Loss | None = None

    @classmethod
    def of(cls, loss: str | Loss) -> "Contender":
        """
        >>> Contender.of("cflf,order=1,model.width=4").overrides
        {'loss.name': 'cflf', 'loss.order': 1, 'model.width': 4}
        """
        if callable(loss):
            options = loss.keywords if isinstance(loss, functools.partial) else {}
            name = custom_loss.name_of(loss).rpartition(":")[2]
            return cls(",".join([name, *(f"{k}={v}" for k, v in options.items())]), {}, loss)
        name, *options = (part.strip() for part in loss.split(","))
        changes = (config.parse_override(option) for option in options)
        own = {key if "." in key else f"loss.{key}": value for key, value in changes}
        return cls(",".join([name, *options]), {"loss.name": name, **own})

    @property
    def sees_every_label(self) -> bool:
        return self.label.partition(",")[0] == "supervised"


@dataclasses.dataclass(frozen=True)
class Bench:
    """One preset, data set and division of people. Its runs are kept under ``folder``."""

    preset: storage.Location
    data: Dataset
    folder: storage.AnyPath
    overrides: Mapping[str, Any]
    split: str = "val"
    overwrite: bool = False

    @functools.cached_property
    def people(self) -> tuple[list[str], list[str]]:
        """Who trains, and who is scored."""
        training, validation = splits.for_training(self.data, _HELD_OUT_SHARE)
        scored = {"val": validation, "test": self.data.subjects("test")}.get(self.split, [])
        if len(scored) < 2:
            raise InputError(
                f"an interval over people needs at least 2 of them, and {self.data.folder} has "
                f"{len(scored)} in the split {self.split!r}; the splits are val and test"
            )
        return training, scored

    def kit(self, contender: Contender, coder: Coder, seed: int) -> Kit:
        task = tasks.task_named(self.data.task)
        coder = Coder(coder.budget, dense=True) if contender.sees_every_label else coder
        changes = {**self.overrides, **contender.overrides, "seed": seed}
        coded = task.labelling.recode(self.data, self.people[0], coder)
        return Kit(self.preset, coded, overrides=changes, loss=contender.function)

    def run_folder(self, contender: Contender, coder: Coder, seed: int) -> storage.AnyPath:
        name = re.sub(r"[^\w.,=-]", "_", contender.label)[:100]
        tag = storage.fingerprint([contender.label, coder])[:6]
        return self.folder / "runs" / f"{name}-budget={coder.budget:g}-seed={seed}-{tag}"

    def draws(self, contender: Contender, coder: Coder, seed: int) -> pd.DataFrame:
        """Train and score one run, unless that is done. The people scored choose nothing."""
        training, scored = self.people
        kit = self.kit(contender, coder, seed).with_subjects(training)
        folder = self.run_folder(contender, coder, seed)
        run = Trainer(kit).fit(kit, folder, self.overwrite)
        diagnostics.write_report(run, self.data)
        file = folder / f"draws-{self.split}-{run.weights_fingerprint()}.parquet"
        if not file.exists():
            model = load(run)
            pairs = predict_pairs(model, self.data, scored).dropna(subset="prediction")
            scores = contrasts.draws(model.scoring.metrics_for(pairs), pairs)
            storage.write_bytes(file, scores.to_parquet())
        return tables.from_parquet(file.read_bytes())


@checked
def compare(
    preset: storage.Location,
    data: storage.Location | Dataset,
    *,
    out: storage.Location,
    losses: Sequence[str | Loss],
    seeds: int = 3,
    budgets: Sequence[float] = (1.0,),
    split: str = "val",
    slip: int = 0,
    off_by_one: float = 0.0,
    missed_peaks: float = 0.0,
    overrides: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> pd.DataFrame | None:
    """Train every loss with every seed and budget, and compare each with the first.

    For action units, the training people's labels are thinned to keyframes, except for the loss
    ``supervised``. Finished runs are not run again, so add losses or seeds at any time. Several
    processes may share ``out``; the result is None for one that ends while others still work.

    Args:
        losses: Functions, or text such as ``"combined,order=1"``: a loss's name, and then its
            options or any dotted keys of the preset.
        seeds: How many, counted from 0.
        budgets: The shares of the segments that are coded.
        split: Whom to score: ``"val"`` while you choose, and ``"test"`` once you have chosen.
            With no ``val`` split, a quarter of the training people stand in.
        slip: Move each keyframe by up to this many frames.
        off_by_one: The chance that an intensity above 0 is wrong by one.
        missed_peaks: The chance that a peak is not coded.

    Returns:
        A row for each budget and loss, which is also saved as ``comparison.csv`` and drawn as
        ``comparison.png``. Its 95% intervals come from resampling the people scored.
    """
    errors = {"slip": slip, "off_by_one": off_by_one, "missed_peaks": missed_peaks}
    config.validate(_Labelling, {"budgets": budgets, "seeds": seeds, **errors}, "compare")
    contenders = [Contender.of(loss) for loss in losses]
    labels = [contender.label for contender in contenders]
    if not labels or len(set(labels)) < len(labels):
        raise InputError(f"compare needs losses with different names, and was given {labels}")
    folder = folder_for_runs(out)
    bench = Bench(preset, Dataset.open(data), folder, overrides or {}, split, overwrite)
    coders = [Coder(float(budget), **errors) for budget in budgets]
    for contender in contenders:
        bench.kit(contender, coders[0], seed=0)  # Refuse a misspelt loss now, not in an hour.
    storage.claim(folder / "compare.json", storage.stamp("compare", 1), (), overwrite=False)

    found: dict[tuple[float, str], dict[int, pd.DataFrame]] = collections.defaultdict(dict)
    waiting = list(itertools.product(range(seeds), coders, contenders))
    for job in waiting * 2:  # The second round collects what other processes were working on.
        seed, coder, contender = job
        if seed not in found[coder.budget, contender.label]:
            log.info(f"{contender.label}: budget {coder.budget:g}, seed {seed}")
            with contextlib.suppress(BusyError):
                found[coder.budget, contender.label][seed] = bench.draws(contender, coder, seed)
    if any(len(done) < seeds for done in found.values()):
        log.info("The table will follow when the other processes have finished")
        return None

    table = pd.DataFrame(
        {"loss": label, "budget": budget, **contrasts.contrast(done, found[budget, labels[0]])}
        for (budget, label), done in found.items()
    )
    plot = page.as_png(figures.comparison(table, metric=table.columns[3]))
    ledger = Ledger(folder, overwrite)
    ledger.replace(_TABLE, tables.to_csv(table.round(4)))
    ledger.replace(_PLOT, plot)
    return table
