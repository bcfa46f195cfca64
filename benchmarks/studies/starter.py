"""Train the starter model, check it, and put the AUs that pass into ``OUT/starter``."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jax

import affectjax
from affectjax import storage, tasks
from affectjax.inference.model import Model
from affectjax.records import Dataset
from affectjax.runs import Run
from affectjax.tasks.parts import TrainingSet
from affectjax.training import fine_tuning
from benchmarks.starter import checks, real, recipe
from benchmarks.studies.ridge import Ridge

KEPT = "AU12", "AU25", "AU26", "AU45"
"""Programs already read these columns, so they ship whatever their checks say."""


def _write_with_only(model: Model, prepared: Dataset, aus: Sequence[str], folder: Path) -> None:
    training, about = tasks.au.TASK.training(model.config, aus), model.description
    constant = {au: about.statistics["constant"][au] for au in aus}
    about = dataclasses.replace(about, outputs=aus, statistics={"constant": constant})
    network = fine_tuning.adopt(training.initialise(jax.random.key(0)), training, model)
    with Run.writing(storage.any_path(folder), about, overwrite=True) as shipped:
        shipped.finish(training.calibrate(TrainingSet(prepared, about.train_subjects, {}), network))


def run(data: Path, out: Path, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """With ``overrides`` it is a trial, which is checked on validation people, and not shipped."""
    split = "val" if overrides else "test"
    prepared, truth = recipe.prepare(data, out)
    model = affectjax.load(recipe.train(prepared, out, overrides))
    ridge = Ridge(prepared, prepared.labels_of(prepared.subjects("train")))
    faces = real.faces(data, split)
    ours = checks.intensities(model, faces)
    peers = {"ridge": checks.ridge_intensities(ridge, faces), "landmarker": faces.landmarker}
    rig = checks.on_rig(model, prepared, truth, split)
    resting = checks.at_rest(ours, real.photographs(data, split))
    aucs = checks.on_real({"ours": ours, **peers}, data, split)
    failures = checks.failures(rig, resting, aucs)
    if split == "test":
        shipped = [au for au, missed in failures.items() if au in KEPT or not missed]
        _write_with_only(model, prepared, shipped, out / "starter")
    return {
        "people": split,
        "rig": rig.round(3).to_dict("index"),
        "at rest": resting.to_dict("index"),
        "real": aucs.round(3).reset_index().to_dict("records"),
        "blinks": checks.blinks(ours, split),
        "failures": failures,
    }
