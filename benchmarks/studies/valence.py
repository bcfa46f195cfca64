"""Is STAN worth running? Each attention's gain on the rig, beside a ridge on the starter's AUs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd

import affectjax
from affectjax import metrics
from affectjax.evaluation import contrasts
from affectjax.evaluation.evaluating import predict_pairs
from affectjax.inference.model import Model
from affectjax.records import Dataset, Record, schema
from affectjax.tasks.au.geometry import ridge
from affectjax.tasks.face_crops import FaceCrops
from affectjax.tasks.streams import PLACE, as_table, drain
from affectjax.vision import Footage
from affectjax.vision.encoding import write_video
from benchmarks.studies import london, valence_bed
from data_prep.synthetic.expressions import FPS

VARIANTS = {
    "valence": {},
    "no spatial attention": {"model.attention_after": 0},
    "no temporal attention": {"model.temporal_attention": False},
}
SEEDS = 0, 1, 2

_METRICS = {"ccc": metrics.ccc, "rmse": metrics.rmse}
_PENALTIES = 10.0 ** np.arange(-4, 2)


def trained(data: Dataset, out: Path, changes: Mapping[str, Any]) -> Model:
    folder = london.run_folder(out / "valence-runs", "valence", changes)
    return affectjax.load(affectjax.train("valence", data, out=folder, overrides=changes))


def _starters_aus(data: Dataset) -> pd.DataFrame:
    starter = affectjax.load()
    crops = starter.preprocessing
    assert isinstance(crops, FaceCrops)

    def smaller(record: Record) -> Record:
        crop = cv2.resize(
            schema.decode_crop(record["crop"]), (crops.size,) * 2, interpolation=cv2.INTER_AREA
        )
        return record | {"crop": schema.encode_crop(crop, crops.jpeg_quality)}

    records = map(smaller, data.stream(np.arange(len(data))))
    return as_table([one._replace(attention={}) for one in drain(starter.predictor(), records)])


def ridge_pairs(data: Dataset, window: int) -> pd.DataFrame:
    """It reads each frame's AUs, and their mean over STAN's window. Validation sets its penalty."""
    aus = _starters_aus(data).set_index(PLACE)
    means = aus.groupby("video").transform(lambda one: one.rolling(window, 1, center=True).mean())
    inputs = aus.join(means, rsuffix="_mean")
    rows = data.labels.join(inputs, on=PLACE, how="inner")
    train, validation = (rows[rows["split"] == split] for split in ("train", "val"))
    slopes, offsets = ridge(train[inputs.columns].to_numpy(), train["value"].to_numpy(), _PENALTIES)
    tried = validation[inputs.columns].to_numpy() @ slopes + offsets
    best = np.argmax([metrics.ccc(validation["value"].to_numpy(), one) for one in tried.T])
    return rows.assign(prediction=rows[inputs.columns].to_numpy() @ slopes[:, best] + offsets[best])


def _errors(pairs: pd.DataFrame, truth: pd.DataFrame) -> dict[str, float]:
    """The RMSE while each thing hides the expression."""
    rows = pairs.merge(truth.rename(columns={"video": "name"}), on=["name", "frame"])
    during = {name: rows[name] for name in valence_bed.DISTRACTIONS}
    during["none"] = ~rows[list(during)].any(axis=1)
    return {
        name: metrics.rmse(rows["value"][chosen].to_numpy(), rows["prediction"][chosen].to_numpy())
        for name, chosen in during.items()
    }


def on_real_clips(model: Model, videos: Path) -> dict[Any, float]:
    return affectjax.predict(videos, model).groupby("video")["valence"].mean().round(3).to_dict()


def at_twice_the_rate(model: Model, videos: Path, out: Path) -> dict[str, float]:
    """The largest difference between a real clip at 50 frames a second, and half of it at 25."""
    differences = {}
    for video in sorted(videos.glob("*.flv")):
        pictures = [frame.picture for frame in Footage.at(video).frames()]
        write_video(out / "fast.avi", pictures, 2 * FPS)
        write_video(out / "slow.avi", pictures[::2], FPS)
        fast, slow = (
            affectjax.predict(out / name, model)["valence"] for name in ("fast.avi", "slow.avi")
        )
        differences[video.stem] = round(np.abs(fast[::2].to_numpy() - slow.to_numpy()).max(), 3)
    return differences


def run(data: Path, out: Path, overrides: Mapping[str, Any]) -> dict[str, Any]:
    labels = valence_bed.labels(data, out)
    bed = affectjax.prepare("valence", labels, out=out / "valence-bed-data", one_face=True)
    tested, truth = bed.subjects("test"), pd.read_csv(labels)
    first = trained(bed, out, {**overrides, "seed": SEEDS[0]})

    pairs = {
        name: [
            predict_pairs(trained(bed, out, {**overrides, **variant, "seed": seed}), bed, tested)
            for seed in SEEDS
        ]
        for name, variant in VARIANTS.items()
    }
    pairs["ridge"] = [ridge_pairs(bed, first.inference.config.window).query("split == 'test'")]
    pairs = {name: [one.dropna(subset="prediction") for one in own] for name, own in pairs.items()}
    draws = {
        name: {seed: contrasts.draws(_METRICS, one) for seed, one in enumerate(own)}
        for name, own in pairs.items()
    }
    return {
        "against the preset": {
            name: contrasts.contrast(own, draws["valence"]) for name, own in draws.items()
        },
        "rmse during": {name: _errors(pd.concat(own), truth) for name, own in pairs.items()},
        "mean on CREMA-D": [
            on_real_clips(trained(bed, out, {**overrides, "seed": seed}), data / "video/cremad")
            for seed in SEEDS
        ],
        "at twice the rate": at_twice_the_rate(first, data / "video/cremad", out / "valence-rates"),
    }
