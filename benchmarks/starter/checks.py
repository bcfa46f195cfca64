"""The figures of the model card, and the bars that an action unit must pass to ship."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from affectjax import metrics
from affectjax.evaluation.evaluating import predict_pairs
from affectjax.inference.model import Model
from affectjax.records import Dataset
from affectjax.tasks.streams import as_table, drain
from benchmarks.starter import real
from benchmarks.starter.real import PLACE
from benchmarks.studies import london
from benchmarks.studies.ridge import Ridge

LEAST_ICC = 0.6
MOST_AT_REST, LEAST_AT_REST = 1.0, 0.9
LEAST_AUC, BEHIND_PEERS = 0.85, 0.02


def on_rig(model: Model, prepared: Dataset, truth: pd.DataFrame, split: str) -> pd.DataFrame:
    """Each AU's ICC: over all the clips, and by the head's yaw and the skin's lightness."""
    pairs = predict_pairs(model, prepared, prepared.subjects(split)).dropna(subset="prediction")
    about = truth[["video", "frame", "yaw", "lightness"]].rename(columns={"video": "name"})
    pairs = pairs.merge(about)
    groupings = (
        np.full(len(pairs), "icc"),
        pd.cut(pairs["yaw"].abs(), [-1, 15, 30, 90], labels=["to 15°", "to 30°", "over 30°"]),
        pd.qcut(pairs["lightness"], 3, labels=["darkest", "middle", "lightest"]),
    )
    return pd.DataFrame({
        name: {
            au: metrics.icc(*rows[["value", "prediction"]].to_numpy().T)
            for au, rows in group.groupby("output")
        }
        for grouping in groupings
        for name, group in pairs.groupby(grouping, observed=True)
    })  # fmt: skip


def intensities(model: Model, faces: real.Faces) -> pd.DataFrame:
    table = as_table(list(drain(model.predictor(), faces.records))).set_index(PLACE)
    return table[model.inference.columns].set_axis(model.inference.outputs, axis=1)


def ridge_intensities(ridge: Ridge, faces: real.Faces) -> pd.DataFrame:
    return ridge(faces.records).set_axis(faces.landmarker.index)


def _at(scores: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """A frame in which no face was found scores 0."""
    return scores.reindex(pd.MultiIndex.from_frame(rows[PLACE]), fill_value=0).set_axis(rows.index)


def at_rest(scores: pd.DataFrame, photographs: pd.DataFrame) -> pd.DataFrame:
    """The share of resting faces that score little, from the front and turned."""
    resting = photographs[~photographs["smiling"]]
    return (_at(scores, resting) <= MOST_AT_REST).groupby(resting["view"]).mean().T


def _aucs(scorers: Mapping[str, pd.DataFrame], au: str, rows: pd.DataFrame) -> dict[str, Any]:
    present, absent = rows[rows["present"]], rows[~rows["present"]]
    counts = {"people": present["person"].nunique(), "with": len(present), "without": len(absent)}
    return counts | {
        name: london.auc(_at(scores, present)[au], _at(scores, absent)[au])
        for name, scores in scorers.items()
    }


def on_real(scorers: Mapping[str, pd.DataFrame], data: Path, split: str) -> pd.DataFrame:
    """Each scorer's AUC, in a row for each ``au`` and kind of ``footage`` that shows it."""
    found = {}
    for view, rows in real.photographs(data, split).groupby("view"):
        smiles = rows.assign(present=rows["smiling"])
        found["AU12", f"{view} photographs"] = _aucs(scorers, "AU12", smiles)
    for au, rows in real.sorted_frames(split).groupby("au"):
        if au in scorers["ours"] and rows["present"].any():
            found[au, "sorted frames"] = _aucs(scorers, str(au), rows)
    table = pd.DataFrame.from_dict(found, orient="index")
    return table.rename_axis(["au", "footage"]).sort_index()


def blinks(scores: pd.DataFrame, split: str) -> dict[str, float]:
    """Any threshold below the ``faintest`` blink's peak finds them all."""
    rows = real.sorted_frames(split).query("au == 'AU45'")
    rows = rows.assign(score=_at(scores, rows)["AU45"])
    shut, wide = rows[rows["present"]], rows[~rows["present"]]
    peaks = shut.groupby((shut.groupby("video")["frame"].diff() != 1).cumsum())["score"].max()
    return {
        "count": len(peaks),
        "faintest": peaks.min(),
        "highest with open eyes": wide["score"].max(),
        "highest with open, happy eyes": wide["score"][wide["video"].str.contains("HAP")].max(),
    }


def failures(rig: pd.DataFrame, resting: pd.DataFrame, aucs: pd.DataFrame) -> dict[str, list[str]]:
    """For each AU, the bars that it misses. An undefined score misses."""
    found: dict[str, list[str]] = {au: [] for au in rig.index}
    for au in rig.index[~(rig["icc"] >= LEAST_ICC)]:
        found[au].append("ICC on the rig")
    for view, shares in resting.items():
        for au in shares.index[~(shares >= LEAST_AT_REST)]:
            found[au].append(f"resting faces, {view}")
    bars = (aucs[["landmarker", "ridge"]].max(axis=1) - BEHIND_PEERS).clip(lower=LEAST_AUC)
    for au, footage in aucs.index[~(aucs["ours"] >= bars)]:
        found[au].append(f"AUC on {footage}")
    return found
