"""``suggest``: a label table of the frames that are worth coding, and their pictures."""

import shlex
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from affectjax import devices, storage, tables
from affectjax.arguments import checked
from affectjax.errors import InputError
from affectjax.inference.inputs import find_inputs, only_readable, require_rates
from affectjax.inference.jobs import Job, Results
from affectjax.inference.model import Model, load
from affectjax.inference.prediction import for_each
from affectjax.labels import cells, proposals
from affectjax.labels.paths import path_from
from affectjax.progress import log, progress_bar
from affectjax.report import stills
from affectjax.tasks.parts import FRAMES
from affectjax.vision.footage import Footage
from affectjax.vision.networks import load_networks

MAX_BUDGET = 3000
_TILE = 192


def _action_units(asked: Sequence[str], model: Model, random: bool) -> list[str]:
    known = model.inference.action_units
    aus = cells.action_units(asked)
    if not (aus or known):
        raise InputError(f"{model.name} has no action units")
    if not random and (lacking := [au for au in aus if au not in known]):
        raise InputError(
            f"{model.name} cannot find the peaks of {', '.join(lacking)}. "
            "With --random, you get random stretches to code in full"
        )
    return sorted({*aus} or known)


def _codable(results: Results) -> pd.DataFrame:
    """The frames before any damage, since ``prepare`` would refuse the numbers of later ones."""
    table = results.tables[FRAMES]
    return table[table["frame"] <= results.timeline.last_sure_frame]


def _contact_sheet(
    table: pd.DataFrame, faces: pd.DataFrame, inputs: Mapping[str, Footage]
) -> bytes:
    """A tile for each row to code, headed by that row's number in a spreadsheet."""
    numbered = table.assign(row=np.arange(len(table)) + 2)[table.index.notna()]
    tiles = []
    for video, rows in numbered.groupby("video", sort=False):
        pictures = stills.faces_in(inputs[str(video)], faces.loc[list(rows.index)], _TILE)
        for index, row in rows.iterrows():
            tiles.append(tile := pictures[index])
            wanted = " ".join(str(au)[2:] for au in row.index[row == "?"])
            stills.write_on(tile, f"row {row['row']}, frame {row['frame']}", 0, 0, height=12)
            stills.write_on(tile, f"AU {wanted}", 0, _TILE - 20, height=12)
    return stills.contact_sheet(tiles, across=10)


def _name_left_out(videos: Iterable[str], with_face: set[str], chosen: set[str]) -> None:
    left_out = [video for video in videos if video not in chosen]
    if faceless := [video for video in left_out if video not in with_face]:
        log.warning(f"These show no face, and got no frames: {', '.join(faceless)}")
    if unpaid := [video for video in left_out if video in with_face]:
        log.warning(
            f"These got no frames, as the budget ran out or they are covered: {', '.join(unpaid)}"
        )


@checked
def suggest(
    inputs: storage.Location | Sequence[storage.Location],
    model: storage.Location | Model | None = None,
    *,
    out: storage.Location,
    budget: int = 200,
    aus: Sequence[str] = (),
    random: bool = False,
    seed: int = 0,
    fps: float | None = None,
) -> pd.DataFrame:
    """Write a label table with ``?`` in the cells to fill in, and a contact sheet beside it.

    Args:
        inputs: As for ``predict``.
        model: Whose predictions show where each AU's peaks and valleys are.
        out: The CSV file. It is never replaced, since it may by now hold your work.
        budget: The most frames that you will code.
        aus: Which of them to code; by default, all that the model has.
        random: Code every frame of random stretches: for other AUs, or for an unbiased test set.
        seed: For ``random``.
        fps: The frame rate of folders of images.
    """
    file = storage.local_path(out)
    sheet = file.with_suffix(".jpg")
    if file.suffix.lower() != ".csv":
        raise InputError(f"--out names a .csv file, not {out}")
    if taken := [path for path in (file, sheet) if path.exists()]:
        raise InputError(f"{taken[0]} exists, and suggest replaces nothing; choose another name")
    if not 2 <= budget <= MAX_BUDGET:
        raise InputError(f"the budget runs from 2 to {MAX_BUDGET:,} frames, and is {budget}")
    given = only_readable(find_inputs(inputs, fps)).values()
    found = {path_from(file.parent, one.path): one for one in given}
    require_rates(found.values())
    model = load(model)
    aus = _action_units(aus, model, random)

    load_networks()
    log.info(f"Tracking faces{f' with {model.name}' * (not random)}, on {devices.describe()}")
    with progress_bar("Tracking", "frame") as bar:
        job = Job([] if random else [model], landmarks=True, count_frame=bar.update)
        measured = for_each(found, lambda _, footage: _codable(job.measure(footage)))
    faces = pd.concat(measured, keys=list(found), names=["video"]).reset_index(0)
    faces = faces.query("success == 1").astype({"face_id": int}).reset_index(drop=True)
    if faces.empty:
        raise InputError("no face was found in any of the footage")

    rng = np.random.default_rng(seed)
    offered = (
        proposals.at_random(faces, aus, rng) if random else proposals.at_turning_points(faces, aus)
    )
    if not offered:
        raise InputError(f"the face is covered throughout, where {', '.join(aus)} would show")
    if not (chosen := proposals.spend(budget, offered, faces["video"])):
        least = min(len(stretch.cells) for stretch in offered)
        raise InputError(f"a budget of {budget} frames pays for no stretch; the least is {least}")
    table = proposals.as_table(chosen, faces)
    storage.write_bytes(sheet, _contact_sheet(table, faces, found))
    # One person may be in several videos, and only the user knows.
    table.insert(1, "subject", "?")
    table = table.reset_index(drop=True).assign(**({"fps": fps} if fps else {}))
    storage.write_bytes(file, tables.to_csv(table))
    count = sum(len(stretch.cells) for stretch in chosen)
    log.info(
        f"{file} asks for {count} frames in {len(chosen)} stretches, which {sheet} shows. "
        f"Code them with: affectjax code {shlex.quote(str(file))} --out labels.csv"
    )
    _name_left_out(found, set(faces["video"]), set(table["video"]))
    return table
