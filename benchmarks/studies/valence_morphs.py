"""Train ``valence`` on the London morphs, with the scaled smile level standing in for valence."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

import affectjax
from affectjax.training import Kit
from benchmarks.studies import london
from data_prep.synthetic.expressions import FPS

VARIANTS = {
    "default": {},
    "no spatial attention": {"model.attention_after": 0},
    "no temporal attention": {"model.temporal_attention": False},
}
SEEDS = (0, 1, 2)
PLANTED_DELAY = 2.0


def run(data: Path, out: Path, overrides: Mapping[str, Any]) -> dict[str, Any]:
    truth = london.morph_clips(data, out / "morphs").rename(columns={"level": "valence"})
    truth["split"] = truth["subject"].map(london.splits(data))
    table = truth[["video", "subject", "split", "frame", "valence"]].round(4)
    table.to_csv(labels := out / "morphs" / "valence.csv", index=False)
    prepared = affectjax.prepare("valence", labels, out=out / "valence-data")

    results: dict[str, Any] = {name: {} for name in VARIANTS}
    for seed in SEEDS:
        for name, variant in VARIANTS.items():
            changes = {**overrides, **variant, "seed": seed}
            folder = london.run_folder(out, "valence", changes)
            model = affectjax.train("valence", prepared, out=folder, overrides=changes)
            scores = affectjax.evaluate(model, prepared)
            found = scores["mean"] | {"ccc_by_recording": scores["mean_over_recordings"]["ccc"]}
            for metric, value in found.items():
                results[name].setdefault(metric, []).append(round(value, 3))

    default = london.run_folder(out, "valence", {**overrides, "seed": SEEDS[0]})
    clips = affectjax.predict(data / "video" / "cremad", default).groupby("video")
    results["mean_valence_by_video"] = clips["valence"].mean().round(3).to_dict()

    late = table.assign(valence=table.groupby("video")["valence"].shift(round(PLANTED_DELAY * FPS)))
    late.to_csv(labels := out / "morphs" / "valence-late.csv", index=False)
    delayed = affectjax.prepare("valence", labels, out=out / "valence-late-data")
    estimate = Kit("valence", delayed, overrides={"delay": "estimate"}).description.statistics[
        "delay"
    ]
    results["delay"] = {"planted": PLANTED_DELAY, "estimated": estimate}
    results["mean_ccc"] = {name: np.mean(results[name]["ccc"]).round(3) for name in VARIANTS}
    return results
