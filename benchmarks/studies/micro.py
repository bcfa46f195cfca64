"""Is GACNN worth running? Five classes on the rig, at each size, beside ridge regressions."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import affectjax
from affectjax import metrics
from affectjax.evaluation import contrasts
from affectjax.evaluation.evaluating import predict_pairs
from affectjax.inference.model import Model
from affectjax.records import Dataset, Record
from affectjax.tasks.au.geometry import ridge
from affectjax.tasks.micro.examples import clips_of
from affectjax.tasks.streams import PLACE
from benchmarks.studies import london, micro_bed
from data_prep.synthetic.curves import rise_and_fall

SEEDS = 0, 1, 2
VARIANTS = {
    "GCN": ("micro", {"model.layer": "gcn"}),
    "no magnification": ("micro", {"alpha": 0}),
    "no detrending": ("micro", {"graph.detrend": False}),
    "no node identity": ("micro", {"model.node_identity": False}),
    "micro-paper, cut short": ("micro-paper", {"steps": 400, "batch": 16}),
}
"""Each has one seed, and is scored on the validation people."""

_METRICS = {"uf1": metrics.uf1}
_PENALTIES = np.logspace(-4, 2, 13)

Paths = Callable[[Record], np.ndarray]
RIDGES: dict[str, Paths] = {
    "ridge on landmarks": lambda record: record["nodes"],
    "ridge on flow": lambda record: record["flow"].astype(float).mean(axis=(2, 3)),
}


def prepare(labels: Path, out: Path) -> Dataset:
    # The classes are even, so no copies are needed; alpha 0 serves the baselines.
    return affectjax.prepare(
        "micro", labels, out=out / "micro-bed-data", overrides={"alphas": [0, 4]}, one_face=True
    )


def trained(data: Dataset, out: Path, preset: str, changes: Mapping[str, Any]) -> Model:
    folder = london.run_folder(out / "micro-runs", preset, changes)
    return affectjax.load(affectjax.train(preset, data, out=folder, overrides=changes))


def ridge_pairs(data: Dataset, paths_of: Paths) -> pd.DataFrame:
    """It sets the middle of the steadied clip against its ends. Validation sets its penalty."""
    clips = clips_of(data, data.subjects(), alpha=0)[[*PLACE, "record"]]
    clips = clips.merge(data.labels.drop(columns="record"), on=PLACE)

    def movement(record: Record) -> np.ndarray:
        bump = rise_and_fall(len(paths := paths_of(record)))
        moved = np.tensordot(bump - bump.mean(), paths, 1).ravel()
        return moved / np.linalg.norm(moved)  # The class is in the direction, whatever the size.

    inputs = np.stack([movement(record) for record in data.stream(clips["record"].to_numpy())])
    labels, classes = clips["output"].to_numpy(), np.array(data.outputs)
    train, validation = ((clips["split"] == split).to_numpy() for split in ("train", "val"))
    fits = (ridge(inputs[train], 1.0 * (labels[train] == name), _PENALTIES) for name in classes)
    guesses = classes[np.argmax([inputs @ slopes + offsets for slopes, offsets in fits], axis=0)]
    best = max(guesses.T, key=lambda one: metrics.uf1(labels[validation], one[validation]))
    return clips.assign(value=labels, output="label", prediction=best)


def _by_size(pairs: Mapping[str, list[pd.DataFrame]]) -> dict[str, Any]:
    """``pairs`` has a table for each seed. A gain is over the ridge on landmarks."""

    def compared(sizes: tuple[float, ...]) -> dict[str, Any]:
        draws = {
            name: {
                seed: contrasts.draws(_METRICS, one[one["pixels"].isin(sizes)])
                for seed, one in enumerate(own)
            }
            for name, own in pairs.items()
        }
        return {
            name: contrasts.contrast(own, draws["ridge on landmarks"])
            for name, own in draws.items()
        }

    each = {f"{size:g} px": compared((size,)) for size in micro_bed.PIXELS}
    return each | {"all": compared(micro_bed.PIXELS)}


def run(data: Path, out: Path, overrides: Mapping[str, Any]) -> dict[str, Any]:
    labels = micro_bed.labels(data, out)
    bed, truth = prepare(labels, out), pd.read_csv(labels)
    sizes = truth.set_index(["video", "onset"])["pixels"]
    models = [trained(bed, out, "micro", {**overrides, "seed": seed}) for seed in SEEDS]
    found = {"micro": [predict_pairs(model, bed, bed.subjects("test")) for model in models]}
    found |= {name: [ridge_pairs(bed, paths)] for name, paths in RIDGES.items()}
    tested = {
        name: [
            one.query("split == 'test'")
            .dropna(subset="prediction")
            .join(sizes, on=["name", "frame"])
            for one in own
        ]
        for name, own in found.items()
    }
    variants = {
        name: trained(bed, out, preset, {**overrides, **changes, "seed": SEEDS[0]})
        for name, (preset, changes) in VARIANTS.items()
    }
    return {
        "uf1": _by_size(tested),
        "calibration error": [affectjax.evaluate(one, bed)["calibration_error"] for one in models],
        "share classed": tested["micro"][0].groupby("pixels")["classed"].mean().to_dict(),
        "uf1 on validation people": {
            name: affectjax.evaluate(model, bed, split="val")["mean"]["uf1"]
            for name, model in {"micro": models[0], **variants}.items()
        },
    }
