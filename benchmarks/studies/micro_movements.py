"""Classify synthetic micro-movements of the London portraits, on one fixed split of the people."""

import itertools
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import affectjax
from affectjax import metrics, parallel
from affectjax.records import Dataset
from affectjax.report import figures
from affectjax.tasks.streams import PLACE
from benchmarks.studies import london
from data_prep.synthetic.micro import CLASSES, write_micro_clip

RATES = (30, 100, 200)
MAIN = (1.0, 3.0)
SMALLER = (0.8, 0.4, 0.2)
SEEDS = (0, 1, 2)
VARIANTS = {
    "micro": ("micro", {}),
    "GCN": ("micro", {"model.layer": "gcn"}),
    "no frame selection": ("micro", {"graph.select_frames": False}),
    "no magnification": ("micro", {"alpha": 0}),
    "flow magnitude": ("micro", {"graph.flow": "magnitude"}),
    "positions": ("micro", {"graph.location": "position"}),
    "no node identity": ("micro", {"model.node_identity": False}),
    "micro-paper, 400 steps of 16": ("micro-paper", {"steps": 400, "batch": 16}),
}
FINALISTS = ("micro", "no magnification")


def _clips(data: Path, folder: Path, pixels: tuple[float, float]) -> Path:
    """A clip of each class for each person, with the three frame rates in rotation."""
    labels, splits = folder / "labels.csv", london.splits(data)

    def make(case: tuple[tuple[int, str], tuple[int, str]]) -> dict[str, object]:
        (number, person), (turn, label) = case
        rng, fps = london.random_for("micro", person, label, pixels), RATES[(number + turn) % 3]
        face, video = london.portrait(data, person, "neutral"), folder / f"{person}-{label}.avi"
        row = write_micro_clip(video, face, label, rng.uniform(*pixels), fps, rng)
        return row | {"subject": person, "split": splits[person]}

    if not labels.exists():
        cases = itertools.product(enumerate(london.people(data)), enumerate(CLASSES))
        rows = parallel.map_ahead(make, cases, parallel.cores(), ahead=8)
        pd.DataFrame(rows).to_csv(labels, index=False)
    return labels


def _prepared(labels: Path, out: Path, overwrite: bool = False) -> Dataset:
    # The classes are even, so no copies are needed; alpha 0 serves the baselines.
    return affectjax.prepare(
        "micro", labels, out=out, overrides={"alphas": [0, 4]}, overwrite=overwrite
    )


def ridge_uf1(data: Dataset) -> float:
    """Ridge regression on how the landmarks of the steadied, unmagnified clip move.

    Its features compare the middle of the clip with its ends. Validation people set its penalty.
    """
    clips = data.records.reset_index().query("alpha == 0").merge(data.labels, on=PLACE)

    def movement(nodes: np.ndarray) -> np.ndarray:
        bump = -np.cos(np.linspace(0, 2 * np.pi, len(nodes)))
        return np.tensordot(bump - bump.mean(), nodes, 1).ravel() / len(nodes)

    x = np.stack([movement(record["nodes"]) for record in data.stream(clips["index"].to_numpy())])
    y, split = pd.factorize(clips["output"])[0], clips["split"].to_numpy()
    train = split == "train"
    x = (x - x[train].mean(axis=0)) / x[train].std()

    def uf1(penalty: float, on: str) -> float:
        gram = x[train].T @ x[train] + penalty * np.eye(x.shape[1])
        weights = np.linalg.solve(gram, x[train].T @ np.eye(len(CLASSES))[y[train]])
        return metrics.uf1(y[split == on], (x[split == on] @ weights).argmax(axis=1))

    return uf1(max(np.logspace(3, -2, 11), key=lambda penalty: uf1(penalty, "val")), "test")


def _scores(data: Dataset, out: Path, name: str, overrides: Mapping[str, Any]) -> dict[str, list]:
    """UF1 for each seed, on the validation and the test people."""
    preset, variant = VARIANTS[name]
    scores: dict[str, list] = {"val": [], "test": []}
    for seed in SEEDS if name in FINALISTS else SEEDS[:1]:
        changes = {**overrides, **variant, "seed": seed}
        model = affectjax.train(
            preset, data, out=london.run_folder(out, preset, changes), overrides=changes
        )
        for split, found in scores.items():
            found.append(round(affectjax.evaluate(model, data, split=split)["mean"]["uf1"], 3))
    return scores


def _curve_point(table: Mapping[str, Any], data: Dataset) -> dict[str, Any]:
    return {name: np.mean(table[name]["test"]) for name in FINALISTS} | {"ridge": ridge_uf1(data)}


def _plot(curve: dict[float, Any], file: Path) -> None:
    figure, (panel,) = figures.panels(1, 1, 3.6)
    table = pd.DataFrame(curve).T.sort_index()
    for name in table:
        panel.plot(table[name], "o-", label=name)
    panel.axhline(1 / len(CLASSES), color=figures.TRUE, linestyle=":", label="chance")
    panel.set(xscale="log", xlabel="synthetic movement at the apex, pixels", ylim=(0.25, 1.02))
    panel.set_ylabel("UF1 on 20 unseen people")
    panel.set_xticks(table.index, [*map(str, sorted(SMALLER)), "1 to 3"])
    panel.minorticks_off()
    panel.legend(loc="lower right")
    figure.savefig(file, dpi=90)


def run(data: Path, out: Path, overrides: Mapping[str, Any]) -> dict[str, Any]:
    folder = out / "micro-main"
    labels = _clips(data, folder / "clips", MAIN)
    main = _prepared(labels, folder / "data")
    table = {name: _scores(main, folder, name, overrides) for name in VARIANTS}
    tables, curve = {"1 to 3": table}, {2.0: _curve_point(table, main)}

    rows = pd.read_csv(labels, dtype=str)
    training = rows["split"] != "test"
    rows.loc[training, "label"] = london.random_for("shuffle").permutation(rows["label"][training])
    rows.to_csv(shuffled := labels.with_name("shuffled.csv"), index=False)
    if not (copy := folder / "shuffled-data").exists():
        shutil.copytree(main.folder, copy)  # New labels rebuild only the index.
    table["labels shuffled"] = _scores(
        _prepared(shuffled, copy, True), folder / "shuffled", "micro", overrides
    )

    for pixels in SMALLER:
        folder = out / f"micro-{pixels}px"
        small = _prepared(_clips(data, folder / "clips", (pixels, pixels)), folder / "data")
        # The variants differ only where the task is hard, so the hardest has them all.
        names = VARIANTS if pixels == min(SMALLER) else FINALISTS
        tables[str(pixels)] = {name: _scores(small, folder, name, overrides) for name in names}
        curve[pixels] = _curve_point(tables[str(pixels)], small)
    _plot(curve, out / "micro-movement.png")
    return {"uf1_by_pixels": tables, "curve": curve}
