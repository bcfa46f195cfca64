"""``train``: from a preset and prepared data to a run."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from affectjax import devices, storage
from affectjax.arguments import checked
from affectjax.evaluation.validation import Validator
from affectjax.inference.model import Model
from affectjax.losses.objective import Loss
from affectjax.progress import log
from affectjax.records import Dataset
from affectjax.runs import DESCRIPTION, Run
from affectjax.training import diagnostics
from affectjax.training.checkpoints import folder_for_runs
from affectjax.training.kit import Kit
from affectjax.training.loop import StageRunner
from affectjax.training.succession import outputs_to_keep

Validating = tuple[Dataset, Sequence[str]]


class Trainer:
    """A kit's compiled steps. They serve that kit, and every copy of it ``with_subjects``."""

    def __init__(self, kit: Kit) -> None:
        self._runners = [StageRunner(stage, kit.optimizer, kit.config) for stage in kit.stages]

    def fit(
        self,
        kit: Kit,
        folder: storage.AnyPath,
        overwrite: bool = False,
        watch: Validating | None = None,
    ) -> Run:
        """The scores of the people to ``watch`` are logged, but choose nothing."""
        kit = kit if overwrite else kit.as_begun(folder / DESCRIPTION)
        description = kit.description
        kit.renew_fingerprint(folder / DESCRIPTION)
        with Run.writing(folder, description, overwrite) as run:
            if run.finished:
                log.info(f"{folder} has already finished training")
                return run
            subjects, validation = description.train_subjects, description.validation_subjects
            aside = ", ".join(validation) or "none, so the last step is kept"
            log.info(f"Training on {len(subjects)} subjects, on {devices.describe()}")
            log.info(f"Validation subjects: {aside}")
            for warning in kit.task.labelling.unvarying(kit.data.labels_of(subjects)):
                log.warning(f"Among the training subjects, {warning}")
            variables, validate = kit.first_model_weights(), None
            for number, (stage, runner) in enumerate(zip(kit.stages, self._runners, strict=True)):
                batches = functools.partial(kit.batches, variables, number)
                data, scored = watch or (kit.data, validation)
                validate = Validator(data, description, stage, scored) if scored else None
                variables = kit.begin(variables, number)
                variables = runner(run, variables, batches, validate, kit.key(number), not watch)
            variables, kept = kit.calibrate(variables), []
            unchecked = not validate and not kit.config.validation_share
            if kit.source and kit.task.training.inherits and not (watch or unchecked):
                kept = outputs_to_keep(kit.source, variables, kit.data.outputs, validate)
            run.finish(*kit.inherit(variables, kept))
        return run


@checked
def train(
    preset: storage.Location,
    data: storage.Location | Dataset,
    *,
    out: storage.Location,
    overrides: Mapping[str, Any] | None = None,
    loss: Loss | None = None,
    borrow: storage.Location | Dataset | None = None,
    init: storage.Location | Model | None = None,
    overwrite: bool = False,
) -> Run:
    """Train a model, or resume training it, and return its run.

    Args:
        preset: A preset's name, or a TOML file.
        data: A folder made by :func:`affectjax.prepare`.
        out: The run's folder.
        overrides: Changes to the preset, such as ``{"steps": 200, "model.width": 16}``.
        loss: A function ``loss(forward, batch, key[, context])`` to use in place of ``loss.name``.
        borrow: For micro-expressions, other prepared data that lends clips of the rare classes.
        init: A run to fine-tune, or ``"starter"``. Its action units are all kept, and each is
            replaced only if the new network validates better.
        overwrite: Start afresh, in place of a run that ``out`` already holds.
    """
    folder = folder_for_runs(out)
    kit = Kit(preset, data, overrides=overrides, loss=loss, borrow=borrow, init=init)
    kit.protect_source(folder)
    run = Trainer(kit).fit(kit, folder, overwrite)
    diagnostics.write_report(run, kit.data)
    return run
