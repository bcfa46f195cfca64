"""``demo``: every step, on clips that it makes itself."""

import importlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from affectjax import parallel, storage, tables, tasks
from affectjax.arguments import checked
from affectjax.evaluation.evaluating import evaluate
from affectjax.inference.model import load
from affectjax.inference.prediction import predict
from affectjax.progress import log
from affectjax.report import page, text
from affectjax.training.trainer import train
from affectjax.workflows.demos import Demo, Results
from affectjax.workflows.preparation import prepare
from data_prep.synthetic.portrait import Portrait

_SPLITS = ["train"] * 8 + ["val"] * 2 + ["test"] * 2
_PRODUCTS = ("report.html", "predictions", "run", "data", "clips")
_NOTICE = (
    'The data here is synthetic. Its "subjects" are variations of one face, a public-domain '
    "photograph of Grace Hopper, animated by warping; its labels come from the animation. This "
    "shows that every step works, and says nothing about accuracy on real people."
)


def _make_clips(script: Demo, folder: Path) -> pd.DataFrame:
    portrait = Portrait.sample(size=256)

    def film(number: int) -> pd.DataFrame:
        rng, name, split = (
            np.random.default_rng(number),
            f"variation{number + 1:02d}",
            _SPLITS[number],
        )
        rows = script.film_subject(folder / name, portrait.variation(rng), split != "train", rng)
        rows = rows.assign(subject=name, split=split)
        return rows[
            ["video", "subject", "split", *rows.columns.drop(["video", "subject", "split"])]
        ]

    log.info(f"Animating {len(_SPLITS)} variations of one portrait")
    return pd.concat(parallel.map_ahead(film, range(len(_SPLITS)), parallel.cores(), len(_SPLITS)))


@checked
def demo(
    task: str = "au",
    *,
    out: storage.Location = "demo",
    overrides: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> Path:
    """Make synthetic clips; prepare, train, evaluate and predict; and return the report's path.

    ``overrides`` change the task's preset, as in :func:`affectjax.train`.
    """
    folder, name = storage.local_path(out), tasks.task_named(task).name
    script: Demo = importlib.import_module(f"affectjax.workflows.demos.{name}").DEMO
    overrides = {**script.overrides, **(overrides or {})}
    recipe = storage.stamp("demo", 1) | tasks.load_config(name, overrides).model_dump(mode="json")
    storage.claim(storage.any_path(folder / "demo.json"), recipe, _PRODUCTS, overwrite)

    labels = folder / "clips" / "labels.csv"
    if not labels.exists():
        storage.write_bytes(labels, tables.to_csv(_make_clips(script, labels.parent)))
    data = prepare(name, labels, out=folder / "data")
    log.info(data.summary)
    run = train(name, data, out=folder / "run", overrides=overrides)
    model = load(run)
    scores = evaluate(model, data)
    log.info(text.format_scores(scores))
    subject = scores["subjects"][0]
    video = labels.parent / data.labels_of([subject])["name"].iloc[0]
    predict(video, model, out=folder / "predictions")
    predictions = pd.read_csv(folder / "predictions" / f"{video.stem}{model.inference.suffix}")

    summary = page.Section(
        "Scores",
        f"On the {len(scores['subjects'])} test subjects, beside a constant prediction's.",
        table=text.score_table(scores),
    )
    results = Results(model, data, scores, run.metrics(), video, subject, predictions)
    sections = [summary, *script.sections(results)]
    storage.write_bytes(folder / "report.html", page.render(script.title, _NOTICE, sections))
    return folder / "report.html"
