"""``crossval``: score everyone with a model that never saw them."""

import contextlib
from collections.abc import Mapping
from typing import Any

import pandas as pd

from affectjax import storage, tables
from affectjax.arguments import checked
from affectjax.errors import BusyError, InputError
from affectjax.evaluation import scoring, splits
from affectjax.evaluation.evaluating import pair_up
from affectjax.inference.model import Model, load
from affectjax.labels.locate import TRACK
from affectjax.losses.objective import Loss
from affectjax.progress import log
from affectjax.records import Dataset
from affectjax.runs import Run
from affectjax.tasks.streams import predict_records
from affectjax.training.checkpoints import folder_for_runs
from affectjax.training.kit import Kit
from affectjax.training.trainer import Trainer

_STAMP = storage.stamp("crossval", 1)
_SCORES, _PREDICTIONS = "scores.json", "predictions.csv"
_HELD_OUT, _PAIRS = "held_out.parquet", "pairs.parquet"


def _predict_held_out(run: Run, data: Dataset, held: list[str]) -> None:
    model, folder = load(run), run.folder
    predictions = predict_records(model.predictor(), data, model.scoring.records_of(data, held))
    storage.write_bytes(folder / _HELD_OUT, predictions.to_parquet())
    storage.write_bytes(folder / _PAIRS, pair_up(model, data, held, predictions).to_parquet())


def _pooled(folders: list[storage.AnyPath], name: str) -> pd.DataFrame:
    parts = (tables.from_parquet((folder / name).read_bytes()) for folder in folders)
    return pd.concat([one.assign(fold=fold) for fold, one in enumerate(parts)], ignore_index=True)


@checked
def crossval(
    preset: storage.Location,
    data: storage.Location | Dataset,
    *,
    out: storage.Location,
    folds: int | str | None = None,
    fold: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    loss: Loss | None = None,
    borrow: storage.Location | Dataset | None = None,
    init: storage.Location | Model | None = None,
    overwrite: bool = False,
) -> dict[str, Any] | None:
    """Train a run for each fold of subjects, and score their held-out predictions, pooled.

    Each run takes its validation subjects from its own training subjects. A ``test`` split takes
    no part. Finished folds are not run again. Several processes may share ``out``; the result is
    None until all folds have finished. The other arguments are those of ``train``.

    Args:
        folds: How many, or ``"loso"`` to leave one subject out at a time. The default is the data
            set's standard folds; or else 4, and ``"loso"`` for micro-expressions.
        fold: Run only this one, counted from 0.
    """
    folder = folder_for_runs(out)
    kit = Kit(preset, data, overrides=overrides, loss=loss, borrow=borrow, init=init)
    kit.protect_source(folder)
    trainer = Trainer(kit)
    scorer = kit.task.scoring(kit.config, kit.data.outputs)
    data, tested = kit.data, kit.data.subjects("test")
    everyone = splits.all_but(data, [])
    if kit.source and (seen := sorted(kit.source.has_seen(data).intersection(everyone))):
        raise InputError(
            f"{kit.source.name} has seen {', '.join(seen)}, so no fold could hold them out"
        )
    if overwrite and fold is not None:
        raise InputError("--overwrite would delete the other folds too; give it without --fold")
    if tested:
        log.info(f"Leaving out the {len(tested)} subjects of the test split")
    plan = splits.plan(data, folds, scorer.default_folds)
    if fold is not None and not 0 <= fold < len(plan):
        raise InputError(f"there is no fold {fold}: they run from 0 to {len(plan) - 1}")
    recipe = _STAMP | kit.recipe | {"folds": plan}
    kit.renew_fingerprint(marker := folder / "crossval.json")
    storage.claim(marker, recipe, (_SCORES, _PREDICTIONS, "fold-*"), overwrite)

    folders = [folder / f"fold-{number}" for number in range(len(plan))]
    for number in range(len(plan)) if fold is None else [fold]:
        if not (folders[number] / _PAIRS).exists():
            log.info(f"Fold {number} of 0 to {len(plan) - 1}")
            rest = splits.all_but(data, plan[number])
            people = splits.set_aside(rest, kit.config.validation_share)
            with contextlib.suppress(BusyError):
                run = trainer.fit(kit.with_subjects(*people), folders[number])
                _predict_held_out(run, data, plan[number])
    if waiting := [n for n, one in enumerate(folders) if not (one / _PAIRS).exists()]:
        log.info(f"Scores will follow when these folds have run: {waiting}")
        return None

    people = data.labels.drop_duplicates(TRACK)[[*TRACK, "name", "subject"]]
    predictions = people.merge(_pooled(folders, _HELD_OUT), on=TRACK).drop(columns="video")
    predictions = predictions.rename(columns={"name": "video"}).round(4)
    first = ["video", "subject", "fold", "frame", "face_id"]
    ordered = predictions[[*first, *predictions.columns.drop(first)]]
    storage.write_bytes(folder / _PREDICTIONS, tables.to_csv(ordered))
    scores = scoring.score(scorer, _pooled(folders, _PAIRS), interval=True)
    storage.write_json(folder / _SCORES, scores := {**scores, "folds": plan})
    return scores
