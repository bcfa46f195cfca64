"""Which loss learns most from keyframes? Screen on validation people, then test the finalists."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

import affectjax
from affectjax import metrics, storage
from affectjax.evaluation import contrasts
from affectjax.evaluation.comparison import Bench, Contender
from affectjax.labels.thinning import Coder
from affectjax.runs import Run
from affectjax.tasks import au
from benchmarks.studies import london, test_bed
from benchmarks.studies.ridge import ridge_pairs

WINNER = "combined,all_interpolation=2"
FINALISTS = ["keyframes", "cflf", WINNER, "supervised"]
OTHERS = [
    "cflf,model.fusion=face",
    "cflf,model.context=false",
    "cflf,model.fusion=concatenate",
    "cflf,ends=1",
    "combined,order=1,bounds=1",
    "combined,smoothness=0.2",
    "combined,interpolation=1",
    "combined,feature_smoothness=1",
    "combined,ranking=1",
    "combined,symmetry=1",
    "combined,mixup=1",
    "combined,all_bounds=2,order=1",
    "combined,all_interpolation=1,all_bounds=2,order=1",
    f"{WINNER},model.mixed_precision=true",
]
FULL = {"checkpoint_every": 500}
SHORT = FULL | {"steps": 500}
CODERS_ERRORS = {"slip": 5, "off_by_one": 0.3, "missed_peaks": 0.1}


def _against_the_winner(bench: Bench, seeds: int) -> dict[str, Any]:
    """The winner's gain over each finalist and the ridges, and the share of the gap it closes."""
    data, (training, scored) = bench.data, bench.people
    draws = {
        loss: {seed: bench.draws(Contender.of(loss), Coder(), seed) for seed in range(seeds)}
        for loss in FINALISTS
    }
    for name, labelled in (
        ("every frame", data),
        ("keyframes", au.TASK.labelling.recode(data, training, Coder())),
    ):
        pairs = ridge_pairs(data, labelled.labels_of(training), scored)
        draws[f"ridge, {name}"] = {0: contrasts.draws(au.TASK.scoring.metrics, pairs)}
    rows = {name: contrasts.contrast(own, draws[WINNER]) for name, own in draws.items()}
    floor, winner, ceiling = (rows[name]["icc"] for name in ("keyframes", WINNER, "supervised"))
    last = Run.open(bench.run_folder(Contender.of("cflf"), Coder(), 0)).metrics()[-1]
    attention = {name: value for name, value in last.items() if name.startswith("attention")}
    return {"gap_closed": (winner - floor) / (ceiling - floor), **rows, "cflf's": attention}


def within_clips(data: Path, out: Path, loss: str, overrides: Mapping[str, Any]) -> float:
    """The mean correlation within a test person's smile clip, when every keyframe is 0 or 5."""
    clips = out / "extremes"
    truth = london.morph_clips(data, clips, extremes=True)
    truth = truth.assign(split=truth["subject"].map(london.splits(data)), AU12=5 * truth["level"])
    truth[truth["keyframe"]].round(3).to_csv(clips / "keyframes.csv", index=False)
    prepared = affectjax.prepare("au", clips / "keyframes.csv", out=out / "extremes-data")
    changes = {**SHORT, **overrides, **Contender.of(loss).overrides}
    run = affectjax.train("au", prepared, out=out / f"extremes-{loss}", overrides=changes)
    model, correlations = affectjax.load(run), []
    for video, rows in truth[truth["split"] == "test"].groupby("video"):
        predicted = affectjax.predict(clips / str(video), model)["AU12_r"]
        correlations.append(metrics.pearson(rows["AU12"].to_numpy(), predicted.to_numpy()))
    return float(pd.Series(correlations).mean())


def run(data: Path, out: Path, overrides: Mapping[str, Any]) -> dict[str, Any]:
    skewed, stalling = (test_bed.prepare(data, out, ramps) for ramps in test_bed.RAMPS)
    full, short = FULL | dict(overrides), SHORT | dict(overrides)

    def compare(name: str, changes: Mapping[str, Any], **options: Any) -> Any:
        table = affectjax.compare(
            "au", skewed, out=out / name, overrides=changes, seeds=1, **options
        )
        return None if table is None else table.round(3).to_dict("records")

    def on_test(bed: Any, name: str, changes: Mapping[str, Any]) -> Bench:
        return Bench("au", bed, storage.any_path(out / name), changes, split="test")

    ten_frames = short | {"batch": 16, "segment_frames": 10}
    return {
        "screen": compare("losses-screen", short, losses=FINALISTS + OTHERS),
        "ten frames": compare("losses-ten", ten_frames, losses=["cflf"]),
        "final": _against_the_winner(on_test(skewed, "losses-skewed", full), seeds=3),
        "stalling": _against_the_winner(on_test(stalling, "losses-stalling", short), seeds=1),
        "errors": compare(
            "losses-errors", short, losses=FINALISTS[:3], split="test", **CODERS_ERRORS
        ),
        "within clips": within_clips(data, out, WINNER, overrides),
    }
