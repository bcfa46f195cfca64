"""``prepare``: from a label table and its videos to training data."""

import dataclasses
import inspect
from collections.abc import Iterable, Mapping
from typing import Any

from affectjax import config, presets, storage, tasks
from affectjax.arguments import checked
from affectjax.errors import InputError
from affectjax.labels.table import Labels
from affectjax.labels.unlabelled import add_unlabelled
from affectjax.progress import log
from affectjax.records import Dataset
from affectjax.tasks.parts import Coding
from data_prep import builder, datasets


def _refuse(options: Iterable[str], where: str) -> None:
    for option in options:
        raise InputError(f"--{option.replace('_', '-')} does not apply to {where}")


def _warn_if_nobody_is_held_out(labels: Labels, task: str, out: storage.Location) -> None:
    if (labels.rows["split"] == "test").any():
        return
    if (people := labels.rows["subject"].nunique()) > 1:
        folds = " --folds loso" if people < 4 else ""
        advice = (
            f"Score it with `affectjax crossval {task} {out} --out folds{folds}`, or add a split "
            "column that says test for some people"
        )
    else:
        advice = "A score needs a second person"
    log.warning(f"Nobody is held out, so evaluate will have nobody to score a run on. {advice}")


@checked
def prepare(
    task: str,
    labels: storage.Location,
    *,
    out: storage.Location,
    fps: float | None = None,
    fully_coded: bool = False,
    one_face: bool = False,
    unlabelled: storage.Location | None = None,
    dataset: str | None = None,
    classes: int | None = None,
    frame_offset: int | None = None,
    delay: float | None = None,
    overrides: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> Dataset:
    """Track the faces in every labelled video, and store them with an index of the labels.

    All bad rows are reported at once, before any video is decoded. Tracked videos are reused
    after an interruption, a mended table or new labels.

    Args:
        task: ``"au"``, ``"valence"`` or ``"micro"``.
        labels: A table, an ELAN file or a folder of them; with ``dataset``, the data set's folder.
        out: The folder for the data.
        fps: The frame rate of folders of images, where the table has no ``fps`` column.
        fully_coded: No peak or valley was skipped, so even distant keyframes are joined.
        one_face: Each video shows one subject, so take the largest face, bystanders aside.
        unlabelled: A table of more videos and their subjects, for losses that need no labels.
        dataset: ``"disfa"``, ``"bp4d"``, ``"recola"``, ``"casme2"`` or ``"samm"``.
        classes: For CASME II and SAMM, 3 or 5.
        frame_offset: For BP4D, what to add to a label's frame to get its image's number.
        delay: For valence, how many seconds the raters lagged behind the video.
        overrides: Changes to how faces become records, such as ``{"size": 192}``.
        overwrite: Replace data that was prepared from other labels or options.
    """
    labelling, folder = tasks.task_named(task).labelling, storage.any_path(out)
    settings = presets.override(labelling.preprocessing.model_dump(), overrides or {})
    preprocessing = config.validate(type(labelling.preprocessing), settings, "prepare")
    declared = _given(fully_coded=fully_coded or None, delay=delay)
    _refuse(set(declared) - set(labelling.coding_options), task)
    options = _given(classes=classes, frame_offset=frame_offset)
    if dataset is None:
        _refuse(options, "a label table")
        checked = labelling.read(storage.local_path(labels), fps)
        _warn_if_nobody_is_held_out(checked, task, out)
    else:
        reader = datasets.reader(dataset, task)
        options |= _given(fps=fps)
        _refuse(set(options) - set(inspect.signature(reader).parameters), dataset)
        checked = reader(storage.local_path(labels), **options)
    if one_face:
        checked = dataclasses.replace(checked, one_face=True)
    if unlabelled is not None:
        _refuse([] if labelling.takes_unlabelled else ["unlabelled"], task)
        checked = add_unlabelled(checked, storage.local_path(unlabelled))
    coding = config.validate(Coding, {**checked.coding, **declared}, "prepare")
    return builder.build(tasks.task_named(task), checked, folder, preprocessing, coding, overwrite)


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
