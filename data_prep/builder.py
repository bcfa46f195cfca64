"""Build a prepared folder from checked labels."""

import contextlib
import dataclasses
from collections.abc import Mapping
from typing import Any

import pandas as pd
from etils import epath

from affectjax import parallel, storage
from affectjax.errors import InputError, RowProblems, list_problems
from affectjax.labels.locate import NO_RECORD, TRACK, USABLE, locate
from affectjax.labels.table import Labels
from affectjax.progress import log
from affectjax.records import Dataset, dataset, writer
from affectjax.records.schema import Schema
from affectjax.report import stills
from affectjax.tasks.base import PLACE, Coding, Preprocessing, Task
from data_prep import extraction

_UNFINISHED = ".unfinished"
_CONTACT_SHEET = "contact-sheet.jpg"
_WHO_IS_WHO = "who-is-who"


def build(
    task: type[Task[Any]],
    labels: Labels,
    folder: epath.Path,
    preprocessing: Preprocessing,
    coding: Coding,
    overwrite: bool,
) -> Dataset:
    hashed = parallel.map_ahead(lambda one: one.fingerprint(), labels.footage.values(), 4, ahead=8)
    videos = dict(zip(labels.footage, hashed, strict=True))
    rows = labels.rows.assign(video=labels.rows["name"].map(videos))
    jobs = [
        extraction.Job(
            labels.footage[own["name"].iloc[0]],
            str(video),
            preprocessing,
            task.intervals(own),
            labels.one_face,
        )
        for video, own in rows.groupby("video")
    ]
    recipe = {
        "task": task.name,
        "settings": preprocessing.model_dump(mode="json"),
        "coding": coding.model_dump(),
        "footage": storage.fingerprint(sorted(job.key for job in jobs)),
        "labels": _content_fingerprint(rows.drop(columns=["row", "name"])),
    }
    with storage.sole_writer(folder, marks=(storage.MANIFEST, _UNFINISHED)):
        previous = _previous(folder, recipe, overwrite)
        if previous and not overwrite:
            log.info(f"{folder} is already prepared from these labels")
            return previous
        (work := folder / _UNFINISHED).mkdir(exist_ok=True)
        known = extraction.already_in(previous) if previous else {}
        faces, records = extraction.extract_all(jobs, work, known)
        records = records.sort_values(PLACE, kind="stable", ignore_index=True)

        problems = labels.problems()
        storage.remove(folder / _WHO_IS_WHO)
        located = locate(dataclasses.replace(labels, rows=rows), faces, problems.add)
        if problems:
            problems.check(_draw_who_is_who(folder / _WHO_IS_WHO, labels, videos, faces))
        cut_off = len(rows) - len(located)
        located = task.derive_labels(located, faces, coding, problems.add)
        tables, lines = _index(task, located, records, coding, problems)
        lines += [f"Labels cut off at the end of their video: {cut_off:,}"] * bool(cut_off)
        description = {
            "folds": labels.folds,
            "recipe": recipe,
            "outputs": sorted(tables["labels"].query(USABLE)["output"].unique()),
            "summary": "\n".join(_summarise(tables, faces, lines, labels)),
        }
        schema = Schema(preprocessing.fields())
        writer.write_folder(
            folder, work / "staged", schema, {**tables, "faces": faces}, description
        )
        data = Dataset(folder)
        storage.write_bytes(
            folder / _CONTACT_SHEET, stills.labelled_strips(task.examples_to_show(data))
        )
        storage.remove(work)
    log.info(f"Check {folder / _CONTACT_SHEET}: it shows labels on their frames")
    return data


def _content_fingerprint(table: pd.DataFrame) -> str:
    """The same for any order of rows."""
    hashes = pd.util.hash_pandas_object(table[sorted(table.columns)], index=False)
    return storage.fingerprint(hashes.drop_duplicates().sort_values().to_numpy().tobytes())


def _previous(folder: epath.Path, recipe: Mapping[str, Any], overwrite: bool) -> Dataset | None:
    """The finished data in ``folder``, provided that we may use or replace it."""
    if not (folder / storage.MANIFEST).exists():
        return None
    stored = storage.read_stamped(folder / storage.MANIFEST, dataset.STAMP)["recipe"]
    changed = [key for key in recipe if stored.get(key) != recipe[key]]
    if changed and not overwrite:
        raise InputError(
            f"{folder} was prepared with other {' and '.join(changed)}; replace it with --overwrite"
        )
    with contextlib.suppress(InputError) if overwrite else contextlib.nullcontext():
        previous = Dataset(folder)
        if overwrite:
            previous.verify()  # Damaged data is made again from the videos.
        return previous
    return None


def _index(
    task: type[Task[Any]],
    labels: pd.DataFrame,
    records: pd.DataFrame,
    coding: Coding,
    problems: RowProblems,
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    numbered = records[PLACE].assign(record=records.index).drop_duplicates(PLACE)
    labels = labels.merge(numbered, "left", PLACE).fillna({"record": NO_RECORD})
    labels = labels.astype({"record": int})
    if labels.query(USABLE).empty:
        raise InputError(f"{problems.where}: there is no face in any coded frame")
    records = records.merge(labels[[*TRACK, "subject"]].drop_duplicates(), "left", TRACK)
    tables, lines = task.index(labels, records, coding, problems.add)
    problems.check()
    return {"records": records, **tables}, lines


def _summarise(
    tables: Mapping[str, pd.DataFrame], faces: pd.DataFrame, task_lines: list[str], given: Labels
) -> list[str]:
    labels = tables["labels"]
    people = labels.query(USABLE).drop_duplicates("subject")
    splits = ", ".join(
        f"{n} {split}" for split, n in people["split"].value_counts().items() if split
    )
    frames = len(faces.drop_duplicates(["video", "frame"]))
    unseen, faceless = labels["value"].isna(), labels.query("record < 0 and value.notna()")
    lines = [
        f"Subjects: {len(people)}" + (f" ({splits})" if splits else ""),
        f"Videos: {faces['video'].nunique():,}, of {frames:,} frames",
        f"Records: {len(tables['records']):,}",
        f"Labels: {len(labels.query(USABLE)):,} usable, {unseen.sum():,} marked x, "
        f"{len(faceless):,} on frames with no face",
        *task_lines,
        *given.notes,
    ]
    dropped = given.problems()
    for row, frame, name in faceless[["row", "frame", "name"]].drop_duplicates().to_numpy():
        dropped.add(row, f"frame {frame} of {name} is dropped, as it has no face")
    if dropped:
        log.warning(f"{len(faceless):,} labels of {given.source} are on frames with no face")
        lines.append(list_problems(given.source.name, dropped.lines()))
    return lines


def _draw_who_is_who(
    folder: epath.Path, labels: Labels, videos: Mapping[str, str], faces: pd.DataFrame
) -> str:
    """Draw the ids in each video that has several. Returns a line that says so, if any has."""
    firsts = faces[faces["face_id"] >= 0].drop_duplicates(TRACK).groupby("video")
    crowded = {video: rows for video, rows in firsts if len(rows) > 1}
    for name, video in videos.items():
        if video in crowded:
            picture = stills.who_is_who(labels.footage[name].frames(), crowded[video])
            storage.write_bytes(folder / f"{name.replace('/', '_')}.jpg", picture)
    return f"The pictures in {folder} show who has which face_id." if crowded else ""
