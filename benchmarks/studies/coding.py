"""With five people to code: do ``suggest`` and fine-tuning help?

The five, and the fifteen who are scored, are the test bed's test people: the starter saw none.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import affectjax
from affectjax.evaluation import contrasts
from affectjax.evaluation.evaluating import predict_pairs
from affectjax.labels.segments import turning_points
from affectjax.tasks.au.scoring import AUScoring
from benchmarks.studies import test_bed

_BUDGET, _SEEDS = 50, 3
_SHORT = {"steps": 200, "checkpoint_every": 200, "validation_share": 0.0}
_PLACE = ["video", "subject", "frame"]


def _label_tables(folder: Path, people: list[str]) -> dict[str, pd.DataFrame]:
    """What a faultless coder would fill in, for each way to choose the frames."""
    truth = pd.read_csv(folder / "labels.csv", dtype={"subject": str}).drop(columns="split")
    truth = truth[truth["subject"].isin(people)]
    if not (file := folder / "suggested.csv").exists():
        videos = [folder / name for name in truth["video"].unique()]
        affectjax.suggest(videos, out=file, budget=_BUDGET, aus=["AU12"])
    marks = pd.read_csv(file).rename(columns={"AU12": "mark"})[["video", "frame", "mark"]]
    suggested = truth.merge(marks)
    suggested["AU12"] = suggested["AU12"].astype(object).where(suggested["mark"] == "?", "x")
    count = (marks["mark"] == "?").sum()
    even = truth.iloc[((np.arange(count) + 0.5) * len(truth) / count).astype(int)]
    aus = list(test_bed.AUS)
    turns = truth.groupby("video")[aus].transform(lambda au: turning_points(au.to_numpy()))
    keyframes = (
        truth[_PLACE].join(truth[aus].where(turns.astype(bool))).dropna(subset=aus, how="all")
    )
    smiles = [*_PLACE, "AU12"]
    return {"suggested": suggested[smiles], "even": even[smiles], "keyframes": keyframes}


def run(data: Path, out: Path, overrides: Mapping[str, Any]) -> dict[str, Any]:
    bed, folder = test_bed.prepare(data, out), out / "bed-measured"
    coded, scored = bed.subjects("test")[:5], bed.subjects("test")[5:]
    tables = _label_tables(folder, coded)

    def draws(name: str, init: str | None = None) -> dict[int, pd.DataFrame]:
        tables[name].to_csv(labels := folder / f"coded-{name}.csv", index=False)
        prepared = affectjax.prepare("au", labels, out=out / f"coding-{name}", one_face=True)
        found = {}
        for seed in range(_SEEDS):
            changes, where = {**_SHORT, **overrides, "seed": seed}, f"coding-{name}-{init}-{seed}"
            run = affectjax.train("au", prepared, out=out / where, overrides=changes, init=init)
            pairs = predict_pairs(affectjax.load(run), bed, scored)
            found[seed] = contrasts.draws(AUScoring.metrics, pairs)
        return found

    return {
        "frames coded": len(tables["even"]),
        "fine-tuned, over from scratch": contrasts.contrast(
            draws("keyframes", "starter"), draws("keyframes")
        ),
        "suggested, over evenly spaced": contrasts.contrast(draws("suggested"), draws("even")),
    }
