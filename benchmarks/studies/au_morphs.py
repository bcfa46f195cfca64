"""Train ``au`` on the keyframes of the London morphs, and score every frame of unseen people."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import affectjax
from affectjax import metrics
from affectjax.evaluation.scoring import bootstrap
from benchmarks.studies import london


def photo_scores(data: Path, run: Path, people: list[str]) -> pd.DataFrame:
    """AU12 on the untouched photographs, by person and look."""
    photos = [
        data / "london" / person / f"{look}.jpg"
        for person in people
        for look in ("neutral", "smiling")
    ]
    scores = affectjax.predict(photos, run)["AU12_r"].to_numpy().reshape(-1, 2)
    return pd.DataFrame(scores, people, ["neutral", "smiling"])


def run(data: Path, out: Path, overrides: Mapping[str, Any]) -> dict[str, Any]:
    truth = london.morph_clips(data, out / "morphs").assign(output="AU12")
    truth["value"] = (5 * truth["level"]).round(3)
    keyframes = truth[truth["keyframe"]].rename(columns={"value": "AU12"})
    labels = out / "morphs" / "keyframes.csv"
    keyframes[["video", "subject", "frame", "AU12"]].to_csv(labels, index=False)
    prepared = affectjax.prepare("au", labels, out=out / "au-data")

    folds = london.run_folder(out, "au", overrides)
    began = time.monotonic()
    affectjax.crossval("au", prepared, out=folds, fold=0, overrides=overrides)
    first_fold = time.monotonic() - began
    scores = affectjax.crossval("au", prepared, out=folds, overrides=overrides)
    assert scores is not None

    predicted = pd.read_csv(folds / "predictions.csv", dtype={"subject": str})
    pairs = truth.merge(predicted).rename(columns={"AU12_r": "prediction"})
    value, prediction = pairs["value"].to_numpy(), pairs["prediction"].to_numpy()
    photos = pd.concat(
        photo_scores(data, folds / f"fold-{fold}", people)
        for fold, people in enumerate(scores["folds"])
    )
    videos = affectjax.predict(data / "video", folds / "fold-0").groupby("video")
    return {
        "frames": len(pairs),
        "frames_missed": len(truth) - len(pairs),
        "keyframe_share": truth["keyframe"].mean(),
        "icc": metrics.icc(value, prediction),
        "icc_interval": bootstrap({"icc": metrics.icc}, pairs)["icc"],
        "mae": metrics.mae(value, prediction),
        "constant_mae": metrics.mae(value, np.full_like(value, np.median(value))),
        "keyframe_icc": scores["mean"]["keyframe_icc"],
        "smile_beats_neutral": (photos["smiling"] > photos["neutral"]).mean(),
        "photo_auc": london.auc(photos["smiling"], photos["neutral"]),
        "first_fold_seconds_unless_resumed": first_fold,
        "mean_au12_by_video": videos["AU12_r"].mean().round(2).to_dict(),
    }
