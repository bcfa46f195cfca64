"""``compare``: losses, seeds and label budgets on one data set, scored on the same people."""

import collections
import contextlib
import itertools
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import pandas as pd
from pydantic import Field, NonNegativeInt

from affectjax import config, storage, tables
from affectjax.arguments import checked
from affectjax.errors import BusyError, InputError
from affectjax.evaluation import contrasts
from affectjax.evaluation.bench import Bench, Contender, Result
from affectjax.labels.thinning import Coder
from affectjax.ledger import Ledger
from affectjax.losses.objective import Loss
from affectjax.progress import log
from affectjax.records import Dataset
from affectjax.report import comparisons, page
from affectjax.training.checkpoints import folder_for_runs

Results = Mapping[tuple[float, str], Mapping[int, Result]]
"""By budget and loss, and then by seed."""
Chance = Annotated[float, Field(ge=0, le=1)]


class _Labelling(config.Section):
    budgets: Annotated[list[Annotated[float, Field(gt=0, le=1)]], Field(min_length=1)]
    seeds: Annotated[int, Field(ge=1)]
    slip: NonNegativeInt
    off_by_one: Chance
    missed_peaks: Chance


@checked
def compare(
    preset: storage.Location,
    data: storage.Location | Dataset,
    *,
    out: storage.Location,
    losses: Sequence[str | Loss],
    dense: Sequence[str | Loss] = (),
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
    ``supervised`` and those in ``dense``. Finished runs are not run again, so add losses or
    seeds at any time. Several processes may share ``out``; the result is None for one that ends
    while others still work.

    Args:
        losses: Functions, or text such as ``"combined,order=1"``: a loss's name, and then its
            options or any keys of the preset.
        dense: More losses, which see the labels between the keyframes too.
        seeds: How many, counted from 0.
        budgets: The shares of the segments that are coded.
        split: Whom to score: ``"val"`` while you choose, and ``"test"`` once you have chosen.
            With no ``val`` split, a quarter of the training people stand in.
            ``"folds"`` pools those of ``crossval``.
        slip: Move each keyframe by up to this many frames.
        off_by_one: The chance that an intensity above 0 is wrong by one.
        missed_peaks: The chance that a peak is not coded.

    Returns:
        A row for each budget and loss, which is also saved as ``comparison.csv``, beside its
        plots. Its 95% intervals cover both the people scored and the seeds.
    """
    errors = {"slip": slip, "off_by_one": off_by_one, "missed_peaks": missed_peaks}
    config.validate(_Labelling, {"budgets": budgets, "seeds": seeds, **errors}, "compare")
    contenders = [Contender.of(loss) for loss in losses]
    contenders += [Contender.of(loss).with_every_label() for loss in dense]
    labels = [contender.label for contender in contenders]
    if not labels or len(set(labels)) < len(labels):
        raise InputError(f"compare needs losses with different names, and was given {labels}")
    folder = folder_for_runs(out)
    bench = Bench(preset, Dataset.open(data), folder, overrides or {}, split, overwrite)
    coders = [Coder(float(budget), **errors) for budget in budgets]
    for contender in contenders:
        bench.kit(contender, coders[0], seed=0)  # Refuse a misspelt loss now, not in an hour.
    storage.claim(folder / "compare.json", storage.stamp("compare", 1), (), overwrite=False)

    found: dict[tuple[float, str], dict[int, Result]] = collections.defaultdict(dict)
    waiting = list(itertools.product(range(seeds), coders, contenders))
    for job in waiting * 2:  # The second round collects what other processes were working on.
        seed, coder, contender = job
        if seed not in found[coder.budget, contender.label]:
            log.info(f"{contender.label}: budget {coder.budget:g}, seed {seed}")
            with contextlib.suppress(BusyError):
                found[coder.budget, contender.label][seed] = bench.result(contender, coder, seed)
    if any(len(done) < seeds for done in found.values()):
        log.info("The table will follow when the other processes have finished")
        return None

    ceiling = next((one.label for one in contenders[1:] if one.dense), None)
    table = tabulate(found, labels[0], ceiling)
    write(Ledger(folder, overwrite), table, found)
    return table


def tabulate(found: Results, base: str, ceiling: str | None) -> pd.DataFrame:
    """Each loss beside ``base`` and ``ceiling``, at its own budget."""
    draws = {
        place: {seed: one.draws for seed, one in seeds.items()} for place, seeds in found.items()
    }
    rows = []
    for (budget, label), own in draws.items():
        top = None if ceiling is None else draws[budget, ceiling]
        scores = contrasts.contrast(own, draws[budget, base], top)
        rows.append({"loss": label, "budget": budget, **scores})
    return pd.DataFrame(rows)


def write(ledger: Ledger, table: pd.DataFrame, found: Results) -> None:
    metric = str(table.columns[3])
    curves = {
        place: pd.DataFrame({seed: one.curve for seed, one in seeds.items()})
        for place, seeds in found.items()
    }
    plots = {"comparison.png": comparisons.scores(table, metric)}
    if any(len(curve) for curve in curves.values()):
        plots["curves.png"] = comparisons.learning_curves(curves, metric)
    if table["budget"].nunique() > 1:
        plots["budgets.png"] = comparisons.budgets(table, metric)
    ledger.replace("comparison.csv", tables.to_csv(table.round(4)))
    for name, plot in plots.items():
        ledger.replace(name, page.as_png(plot))
    for name in {"curves.png", "budgets.png"} - set(plots):
        if ledger.note(name):  # It would show an earlier call's losses.
            (ledger.folder / name).unlink()
