"""``predict``: from videos, images and folders to a table, or to a folder of CSV files."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from affectjax import devices, parallel, storage
from affectjax.arguments import checked
from affectjax.errors import InputError, WrongTypeError, raise_problems
from affectjax.inference import overview
from affectjax.inference.inputs import OVERLAY, REPORT, Input, find_inputs, only_readable
from affectjax.inference.jobs import Job, Own
from affectjax.inference.model import Models, load, load_all
from affectjax.inference.neutral import find_baselines
from affectjax.labels.clips import read_events
from affectjax.ledger import Ledger
from affectjax.progress import log, progress_bar
from affectjax.tasks.parts import EVENTS, FRAMES
from affectjax.vision.footage import Footage
from affectjax.vision.networks import load_networks


@checked
def predict(
    inputs: storage.Location | Sequence[storage.Location],
    model: Models = None,
    *,
    out: storage.Location | None = None,
    landmarks: bool = False,
    report: bool = False,
    overlay: bool = False,
    one_face: bool = False,
    neutral: storage.Location | None = None,
    events: storage.Location | None = None,
    spot: bool = False,
    fps: float | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Measure every face in every frame.

    Args:
        inputs: Videos, images or folders. A folder of numbered images is one clip; any other is
            searched.
        model: A run or a loaded model, or else the starter. Several share one pass of tracking.
        out: A folder for the CSV files of each input. Finished files are not made again.
        landmarks: Add the 68 landmarks.
        report: Also write a page for each input, with its curves, peaks and attention.
        overlay: Also write each input as a video, with boxes, ids and bars.
        one_face: Each video shows one subject, so take the largest face, bystanders aside.
        neutral: A picture or a clip of the one person at rest, whose action units are subtracted.
            Or a table that names one for each input, in the columns ``video`` and ``neutral``.
        events: A table of the onsets and offsets for a micro-expression model to classify.
            Without it or ``spot``, each input is one clip.
        spot: Find the micro-expressions in each input, and classify those.
        fps: The frame rate of images, or of a raw stream such as .h264.
        overwrite: Replace results that were made with another model or other options.

    Returns:
        The rows of the CSV file, with a ``video`` column if there are several inputs. With ``out``,
        their rows of the summary instead. If an input failed, its error is raised after the rest.
    """
    if isinstance(inputs, np.ndarray):
        raise WrongTypeError(
            "predict takes paths; for arrays, use affectjax.stream, which takes RGB"
        )
    if out is None and (report or overlay):
        raise InputError("a report or an overlay needs a folder: give `out`")
    found, models = find_inputs(inputs, fps), load_all(model)
    paths = {name: footage.path for name, footage in found.items()}
    with_aus = [one for one in models if one.inference.action_units]
    if neutral is not None and not with_aus:
        raise InputError("--neutral needs an action-unit model")
    if (spot or events is not None) and not any(one.inference.suffix == EVENTS for one in models):
        raise InputError(f"{'--spot' if spot else '--events'} needs a micro-expression model")
    if spot and events is not None:
        raise InputError("--spot finds the events that --events gives; choose one")
    intervals = {} if events is None else read_events(storage.local_path(events), paths)
    load_networks()
    log.info(f"Predicting with {', '.join(one.name for one in models)}, on {devices.describe()}")
    with progress_bar("Predicting", "frame") as bar:
        pictures = (REPORT,) * report + (OVERLAY,) * overlay
        job = Job(models, landmarks, one_face, pictures, bar.update, load() if spot else None)
        at_rest, baselines = Job(with_aus, one_face=one_face, count_frame=bar.update), {}
        if neutral is not None:
            baselines = find_baselines(
                storage.local_path(neutral),
                {name: one.path for name, one in found.items() if isinstance(one, Footage)},
                lambda one: at_rest.measure(one).tables[FRAMES],
            )
        own = {name: Own(intervals.get(name), baselines.get(name)) for name in found}
        if out is None:
            return _gather(job, only_readable(found), own)
        return _save(job, found, own, Ledger(storage.any_path(out), overwrite))


def for_each[S, T](inputs: Mapping[str, S], work: Callable[[str, S], T]) -> list[T]:
    workers = min(parallel.cores(), len(inputs))
    return list(parallel.map_ahead(lambda one: work(*one), inputs.items(), workers, len(inputs)))


def _gather(job: Job, inputs: Mapping[str, Footage], own: Mapping[str, Own]) -> pd.DataFrame:
    suffix, *others = job.suffixes
    if others:
        raise InputError("frames and events make two tables; give `out`, or call once for each")
    results = for_each(inputs, lambda name, one: job.measure(one, own[name]).tables[suffix])
    if len(results) == 1:
        return results[0]
    return (
        pd.concat(results, keys=list(inputs), names=["video"]).reset_index(0).reset_index(drop=True)
    )


def _save(
    job: Job, inputs: Mapping[str, Input], own: Mapping[str, Own], ledger: Ledger
) -> pd.DataFrame:
    overview.check(ledger, len(inputs))
    try:
        saved = for_each(inputs, lambda name, one: job.save(ledger, name, one, own[name]))
    except BaseException:  # After Ctrl-C, too, some results have changed.
        overview.update(ledger, create=False)
        raise
    overview.update(ledger)
    table = overview.as_table(row for rows in saved for row in rows)
    failures = table["error"].dropna().tolist()
    log.info(
        f"{len(inputs) - len(failures)} of {len(inputs)} inputs have results in {ledger.folder}"
    )
    raise_problems("predict", failures)
    return table
