"""Train ``au`` on the keyframes of the London morphs, beside a ridge on the landmarks."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

import affectjax
from affectjax import storage
from affectjax.evaluation import contrasts
from affectjax.evaluation.bench import Bench, Contender
from affectjax.labels.thinning import Coder
from affectjax.records import Dataset
from benchmarks.studies import london
from benchmarks.studies.ridge import ridge_draws

DEFAULT = "combined,all_interpolation=2"


def photo_scores(data: Path, run: storage.Location, people: list[str]) -> pd.DataFrame:
    """AU12 on the untouched photographs, by person and look."""
    photos = [
        data / "london" / person / f"{look}.jpg"
        for person in people
        for look in ("neutral", "smiling")
    ]
    scores = affectjax.predict(photos, run)["AU12_r"].to_numpy().reshape(-1, 2)
    return pd.DataFrame(scores, people, ["neutral", "smiling"])


def prepare(data: Path, out: Path) -> Dataset:
    truth, labels = london.morph_clips(data, out / "morphs"), out / "morphs" / "smiles.csv"
    splits = truth["subject"].map(london.splits(data, validation=20))
    truth = truth.assign(AU12=(5 * truth["level"]).round(3), split=splits)
    truth.drop(columns=["level", "keyframe"]).to_csv(labels, index=False)
    return affectjax.prepare("au", labels, out=out / "smiles-data")


def run(data: Path, out: Path, overrides: Mapping[str, Any]) -> dict[str, Any]:
    changes = {"checkpoint_every": 500, **overrides}
    bench = Bench("au", prepare(data, out), storage.any_path(out / "smiles"), changes, "test")
    default, ridge = Contender.of(DEFAULT), ridge_draws(bench, Coder())
    scores = contrasts.contrast({0: bench.result(default, Coder(), seed=0).draws}, ridge)
    folder = bench.run_folder(default, Coder(), seed=0)
    photos = photo_scores(data, folder, bench.data.subjects("test"))
    videos = affectjax.predict(data / "video", folder).groupby("video")
    return {
        "au, and its gain over the ridge": scores,
        "ridge": contrasts.contrast(ridge, ridge),
        "smile_beats_neutral": (photos["smiling"] > photos["neutral"]).mean(),
        "photo_auc": london.auc(photos["smiling"], photos["neutral"]),
        "mean_au12_by_video": videos["AU12_r"].mean().round(2).to_dict(),
    }
