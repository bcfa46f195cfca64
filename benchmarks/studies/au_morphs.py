"""Train ``au`` on the keyframes of the London morphs, beside a ridge on the landmarks."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

import affectjax
from affectjax import storage
from affectjax.evaluation import contrasts
from affectjax.evaluation.bench import Bench, Contender
from affectjax.evaluation.evaluating import predict_pairs
from affectjax.labels.thinning import Coder
from affectjax.records import Dataset
from affectjax.tasks.au import geometry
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


def _blended(bench: Bench, trained: Contender) -> contrasts.Seeds:
    """The ridge is fitted after training, so the same network serves."""
    model, (people,) = affectjax.load(bench.run_folder(trained, Coder(), seed=0)), bench.divisions
    keyframes = bench.kit(trained, Coder(), seed=0).data
    fitted = geometry.fit(keyframes, people.training, bench.data.outputs)
    model = dataclasses.replace(model, variables={**model.variables, "calibration": fitted})
    pairs = predict_pairs(model, bench.data, people.scored)
    return {0: contrasts.draws(model.scoring.metrics, pairs)}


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
        "the same, with landmarks=true": contrasts.contrast(_blended(bench, default), ridge),
        "ridge": contrasts.contrast(ridge, ridge),
        "smile_beats_neutral": (photos["smiling"] > photos["neutral"]).mean(),
        "photo_auc": london.auc(photos["smiling"], photos["neutral"]),
        "mean_au12_by_video": videos["AU12_r"].mean().round(2).to_dict(),
    }
