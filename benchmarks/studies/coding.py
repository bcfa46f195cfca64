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
from affectjax.inference.model import Model
from affectjax.labels.segments import turning_points
from affectjax.tasks.au.scoring import AUScoring
from benchmarks.studies import test_bed

_SHORT = {"steps": 500, "checkpoint_every": 500, "batch": 16, "segment_frames": 3}
_UNCHECKED = {"validation_share": 0.0}  # So that a fine-tuned network is scored, come what may.
_PLACE, _AUS, _RARE = ["video", "subject", "frame"], list(test_bed.AUS), ["AU09", "AU17"]


def _label_tables(folder: Path, people: list[str]) -> dict[str, pd.DataFrame]:
    """What a faultless coder would fill in. ``suggest`` gets a third of the others' frames."""
    truth = pd.read_csv(folder / "labels.csv", dtype={"subject": str}).drop(columns="split")
    truth = truth[truth["subject"].isin(people)]
    turns = truth.groupby("video")[_AUS].transform(lambda au: turning_points(au.to_numpy()))
    keyframes = truth[_PLACE].join(truth[_AUS].where(turns.astype(bool)))
    keyframes = keyframes.dropna(subset=_AUS, how="all")
    count = len(keyframes)
    even = truth.iloc[((np.arange(count) + 0.5) * len(truth) / count).astype(int)]
    if not (file := folder / "suggested.csv").exists():
        videos = [folder / name for name in truth["video"].unique()]
        affectjax.suggest(videos, out=file, budget=count // 3, aus=_AUS)
    marks = pd.read_csv(file, dtype=dict.fromkeys(_AUS, str))
    suggested = marks[["video", "frame"]].merge(truth)
    suggested[_AUS] = suggested[_AUS].astype(object).where(marks[_AUS] == "?", marks[_AUS])
    return {"keyframes": keyframes, "even": even, "suggested": suggested}


def run(data: Path, out: Path, overrides: Mapping[str, Any]) -> dict[str, Any]:
    bed, folder = test_bed.prepare(data, out), out / "bed-measured"
    coded, scored = bed.subjects("test")[:5], bed.subjects("test")[5:]
    tables, changes = _label_tables(folder, coded), {**_SHORT, **_UNCHECKED, **overrides}

    def trained(name: str, init: str | None = None) -> Model:
        tables[name].to_csv(labels := folder / f"coded-{name}.csv", index=False)
        prepared = affectjax.prepare("au", labels, out=out / f"coding-{name}", one_face=True)
        where = out / f"coding-{name}-{init or 'scratch'}"
        return affectjax.load(
            affectjax.train("au", prepared, out=where, overrides=changes, init=init)
        )

    models = {
        "even, from scratch": trained("even"),
        "suggested, from scratch": trained("suggested"),
        "keyframes, from scratch": trained("keyframes"),
        "suggested, fine-tuned": trained("suggested", "starter"),
        "keyframes, fine-tuned": trained("keyframes", "starter"),
        "the starter": affectjax.load(),
    }
    pairs = {name: predict_pairs(model, bed, scored) for name, model in models.items()}

    def against_even(aus: list[str]) -> dict[str, Any]:
        draws = {
            name: {0: contrasts.draws(AUScoring.metrics, own[own["output"].isin(aus)])}
            for name, own in pairs.items()
        }
        even = draws["even, from scratch"]
        return {name: contrasts.contrast(own, even) for name, own in draws.items()}

    return {
        "frames coded": {
            name: int((table[_AUS].notna() & (table[_AUS] != "x")).any(axis=1).sum())
            for name, table in tables.items()
        },
        "all eight": against_even(_AUS),
        "the rare two": against_even(_RARE),
    }
