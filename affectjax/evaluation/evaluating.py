"""``evaluate``: score a run on people whom it has not seen."""

from typing import Any

import pandas as pd

from affectjax import devices, storage
from affectjax.arguments import checked
from affectjax.errors import InputError
from affectjax.evaluation import scoring
from affectjax.inference.model import Model, load
from affectjax.labels import cells
from affectjax.progress import log
from affectjax.records import Dataset
from affectjax.tasks.streams import predict_records

_STAMP = storage.stamp("scores", 1)


def _unseen_subjects(model: Model, data: Dataset) -> list[str]:
    candidates, seen = data.subjects("test") or data.subjects(), model.has_seen(data)
    unseen = [subject for subject in candidates if subject not in seen]
    if not unseen:
        raise InputError(
            f"{model.name} has seen every subject that {data.folder} offers for testing. Use "
            "`affectjax crossval`, or a split column; --split train gives an in-sample score"
        )
    if left_out := sorted(seen.intersection(candidates)):
        log.info(f"Leaving out the subjects that the run has seen: {', '.join(left_out)}")
    return unseen


def _split_subjects(model: Model, data: Dataset, split: str) -> list[str]:
    try:
        split = cells.split(split)
    except ValueError as error:
        raise InputError(str(error)) from None
    run = model.description
    chosen_by_run = {"train": run.train_subjects, "val": run.validation_subjects}.get(split, ())
    subjects = data.subjects(split) or sorted(set(chosen_by_run).intersection(data.subjects()))
    if not subjects:
        raise InputError(f"{data.folder} has no {split} split")
    return subjects


def pair_up(
    model: Model, data: Dataset, subjects: list[str], predictions: pd.DataFrame
) -> pd.DataFrame:
    """The subjects' labels, each beside the model's prediction and the constant baseline's."""
    labels, statistics = data.labels_of(subjects), model.description.statistics
    pairs = model.scoring.pair(data, labels, predictions, statistics)
    if pairs["prediction"].isna().all():
        raise InputError(
            f"{data.folder} has no label to score for {', '.join(model.inference.outputs)}"
        )
    # An inherited action unit had no labels to fit one on, and is usually absent.
    constants = dict.fromkeys(model.inference.action_units, 0.0) | statistics["constant"]
    return pairs.assign(constant=pairs["output"].map(constants))


def predict_pairs(model: Model, data: Dataset, subjects: list[str]) -> pd.DataFrame:
    """:func:`pair_up`, predicting no more records than the scores need."""
    numbers = model.scoring.records_to_score(data, subjects)
    return pair_up(model, data, subjects, predict_records(model.predictor(), data, numbers))


@checked
def evaluate(
    run: storage.Location | Model,
    data: storage.Location | Dataset,
    *,
    split: str | None = None,
    json: storage.Location | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Score a run on the coded frames of prepared data.

    Without ``split``, that is the test split or, if there is none, everyone the run has not seen.
    Scores on people that it has seen, for training or validation, are marked ``in_sample``.
    ``json`` names a file for the scores; it replaces other scores only with ``overwrite``.
    """
    model, data = load(run), Dataset.open(data)
    data.require(model.config.task, model.description.preprocessing, like=model.name)
    subjects = _split_subjects(model, data, split) if split else _unseen_subjects(model, data)
    recipe = {"model": model.fingerprint, "data": data.fingerprint, "split": split}
    if json is not None and (file := storage.any_path(json)).exists():
        changed = storage.differences(storage.read_stamped(file, _STAMP)["recipe"], recipe)
        if changed and not overwrite:
            raise InputError(
                f"{file} holds other scores ({changed[0]}); replace it with --overwrite"
            )
    log.info(f"Scoring {len(subjects)} subjects, on {devices.describe()}")
    pairs = predict_pairs(model, data, subjects)
    in_sample = not model.has_seen(data).isdisjoint(subjects)
    scores = {**scoring.score(model.scoring, pairs), "in_sample": in_sample}
    if json is not None:
        storage.write_json(json, {**_STAMP, "recipe": recipe, **scores})
    return scores
