"""``predict --spot``: its F1 on the rig's long videos, and what it finds where there is nothing."""

import itertools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import affectjax
from affectjax import metrics
from affectjax.evaluation.scoring import interval_of
from affectjax.inference.model import Model
from affectjax.vision.encoding import write_video
from benchmarks.studies import london, micro, micro_bed
from data_prep.synthetic import filming

_BOUNDS = ["onset", "offset"]
_NOISES = 2, 8


def spot(model: Model, videos: list[Path], out: Path) -> tuple[dict[str, pd.DataFrame], pd.Series]:
    """Each video's events, and the minutes for which it shows a face."""
    summary = affectjax.predict(videos, model, out=out, spot=True, one_face=True).set_index("video")
    events = {name: pd.read_csv(out / f"{name}.events.csv") for name in summary.index}
    return events, summary["seconds"] * summary["share_tracked"] / 60


def _tally(true: pd.DataFrame, found: pd.DataFrame) -> dict[Any, Any]:
    match = metrics.spotted(true[_BOUNDS].to_numpy(), found[_BOUNDS].to_numpy(int))
    named = found["label"].reindex(match).to_numpy() == true["label"].to_numpy()
    by_size = pd.DataFrame({"true": 1, "hits": match >= 0, "named": named}, true["pixels"])
    counts = by_size.groupby("pixels").sum().unstack().to_dict()
    return counts | {("false", 0): len(found) - np.count_nonzero(match >= 0)}


def scores(truth: pd.DataFrame, events: Mapping[str, pd.DataFrame]) -> dict[float, Any]:
    """Every false alarm in a video counts against each size, though they share the video."""
    counts = pd.DataFrame(
        [_tally(rows, events[str(name)]) for name, rows in truth.groupby("subject")]
    )
    draws = np.random.default_rng(0).integers(len(counts), size=(1000, len(counts)))

    def of(pixels: float) -> dict[str, Any]:
        true, hits, named = (counts[kind, pixels].to_numpy() for kind in ("true", "hits", "named"))
        both = true + hits + counts["false", 0].to_numpy()
        return {
            "f1": 2 * hits.sum() / both.sum(),
            "interval": interval_of(
                pd.Series(2 * hits[draws].sum(axis=1) / both[draws].sum(axis=1))
            ),
            "recall": hits.sum() / true.sum(),
            "hits with the right class": named.sum() / max(hits.sum(), 1),
            "false alarms": int(counts["false", 0].sum()),
        }

    return {pixels: of(pixels) for pixels in micro_bed.PIXELS}


def _still_minutes(data: Path, folder: Path) -> list[Path]:
    """A test person's photograph, with the camera's noise and sway; lossless, and as H.264."""
    videos = [folder / f"noise-{_NOISES[0]}.avi", folder / f"noise-{_NOISES[1]}.mp4"]
    for video, noise, person in zip(videos, _NOISES, london.splits(data).index, strict=False):
        if not video.exists():
            pictures = itertools.repeat(
                london.portrait(data, person, "neutral").picture, 60 * micro_bed.FPS
            )
            rng = london.random_for("still", noise)
            write_video(
                video, filming.film(pictures, rng, micro_bed.FPS, noise=noise), micro_bed.FPS
            )
    return videos


def alarms(model: Model, videos: list[Path], out: Path) -> dict[str, Any]:
    events, minutes = spot(model, videos, out)
    found = pd.concat(events)
    return {
        "minutes": minutes.sum(),
        "found": len(found),
        "with a class": int(found["label"].notna().sum()),
    }


def run(data: Path, out: Path, overrides: Mapping[str, Any]) -> dict[str, Any]:
    labels = micro_bed.labels(data, out)
    model = micro.trained(micro.prepare(labels, out), out, "micro", {**overrides, "seed": 0})
    truth = pd.read_csv(labels, dtype={"subject": str}).query("split == 'test'")
    folder = out / "spotted" / model.fingerprint[:8]
    events, minutes = spot(
        model, [labels.parent / name for name in truth["video"].unique()], folder / "rig"
    )
    others = {
        "still": _still_minutes(data, out / "still"),
        "grid": sorted(data.glob("video/grid/*.mpg")),
        "intel": sorted(data.glob("video/intel/*.mkv")),
    }
    return {
        "rig": {"minutes": minutes.sum(), "by pixels": scores(truth, events)},
        **{name: alarms(model, videos, folder / name) for name, videos in others.items()},
    }
