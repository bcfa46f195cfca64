"""Build a prepared folder from checked labels."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from affectjax import parallel, storage
from affectjax.errors import InputError, list_problems
from affectjax.labels.locate import NO_RECORD, TRACK, USABLE, locate
from affectjax.labels.table import ANY_FACE, Labels
from affectjax.progress import log
from affectjax.records import Dataset, dataset, writer
from affectjax.records.schema import Schema
from affectjax.report import stills
from affectjax.tasks.parts import Coding, Labelling, Task
from affectjax.tasks.streams import PLACE, Preprocessing
from affectjax.vision import tracker
from affectjax.vision.footage import Footage
from data_prep import extraction

_UNFINISHED = ".unfinished"
_CONTACT_SHEET = "contact-sheet.jpg"
_WHO_IS_WHO = "who-is-who"


def build(
    task: Task,
    labels: Labels,
    folder: storage.AnyPath,
    preprocessing: Preprocessing,
    coding: Coding,
    overwrite: bool,
) -> Dataset:
    """Prepare ``folder``, unless it is already prepared from the same contents."""
    labels = _identified(labels)
    rows, others = labels.rows, labels.unlabelled
    jobs = _jobs(task.labelling, [labels, others] if others else [labels], preprocessing)
    recipe = {
        "task": task.name,
        "settings": preprocessing.model_dump(mode="json"),
        "coding": coding.model_dump(),
        "footage": storage.fingerprint(sorted(job.key for job in jobs)),
        "labels": _content_fingerprint(rows.drop(columns=["row", "name"])),
        "tracking": tracker.VERSION,
        **({"clock": "first frame"} if labels.times_from_first_frame else {}),
    }
    if others:
        recipe["unlabelled"] = _content_fingerprint(others.rows[["video", "face_id", "subject"]])
    work = folder / _UNFINISHED
    with storage.sole_writer(folder, marks=(storage.MANIFEST, _UNFINISHED)):
        data = _previous(folder, recipe, overwrite)
        if data is None or overwrite:
            work.mkdir(exist_ok=True)
            known = {} if data is None else extraction.already_in(data)
            extracted = extraction.extract_all(jobs, work, known)
            tables, summary = _index(task.labelling, labels, extracted, coding, folder)
            outputs = sorted(tables["labels"].query(USABLE)["output"].unique())
            about = {
                "recipe": recipe,
                "outputs": outputs,
                "folds": labels.folds,
                "summary": summary,
                "unlabelled_subjects": sorted(
                    set(tables["records"]["subject"]) - set(rows["subject"])
                ),
            }
            writer.write_folder(
                folder, work / "staged", Schema(preprocessing.fields()), tables, about
            )
            data = Dataset(folder)
        else:
            log.info(f"{folder} is already prepared from these labels")
        if work.exists():
            sheet = stills.labelled_strips(task.labelling.examples_to_show(data))
            storage.write_bytes(folder / _CONTACT_SHEET, sheet)
            storage.remove(work)
            log.info(f"Check {folder / _CONTACT_SHEET}: it shows labels on their frames")
    return data


def _identified(labels: Labels) -> Labels:
    """With each row's ``video``: a fingerprint of its footage."""
    hashed = parallel.map_ahead(Footage.fingerprint, labels.footage.values(), workers=4, ahead=8)
    videos = dict(zip(labels.footage, hashed, strict=True))
    rows = labels.rows.assign(video=labels.rows["name"].map(videos))
    others = labels.unlabelled and _identified(labels.unlabelled)
    return dataclasses.replace(labels, rows=rows, unlabelled=others)


def _jobs(
    labelling: Labelling, tables: Sequence[Labels], preprocessing: Preprocessing
) -> list[extraction.Job]:
    rows = pd.concat(one.rows.assign(footage=one.rows["name"].map(one.footage)) for one in tables)
    jobs = []
    for video, own in rows.groupby("video"):
        ids = frozenset(own["face_id"].replace(ANY_FACE, 0))
        how = preprocessing, labelling.intervals(own), tables[0].one_face
        jobs.append(extraction.Job(own["footage"].iloc[0], str(video), *how, ids))
    return jobs


def _content_fingerprint(table: pd.DataFrame) -> str:
    """The same for any order of rows."""
    hashes = pd.util.hash_pandas_object(table[sorted(table.columns)], index=False)
    return storage.fingerprint(hashes.drop_duplicates().sort_values().to_numpy().tobytes())


def _previous(
    folder: storage.AnyPath, recipe: Mapping[str, Any], overwrite: bool
) -> Dataset | None:
    """The finished data in ``folder``, provided that we may use or replace it."""
    if not (folder / storage.MANIFEST).exists():
        return None
    stored = storage.read_stamped(folder / storage.MANIFEST, dataset.STAMP)["recipe"]
    changed = [key for key in stored | recipe if stored.get(key) != recipe.get(key)]
    if "tracking" in changed and set(changed) <= {"tracking", "clock"} and not overwrite:
        log.warning(f"An earlier release prepared {folder}; --overwrite tracks and checks it anew")
        return Dataset(folder)
    if changed and not overwrite:
        raise InputError(
            f"{folder} was prepared with other {' and '.join(changed)}; replace it with --overwrite"
        )
    if not overwrite:
        return Dataset(folder)
    try:
        (previous := Dataset(folder)).verify()
    except InputError:
        return None  # Damaged data is made again from the videos.
    return previous


def _index(
    labelling: Labelling,
    given: Labels,
    extracted: extraction.Extraction,
    coding: Coding,
    folder: storage.AnyPath,
) -> tuple[dict[str, pd.DataFrame], str]:
    """Tie the labels to the records. Returns the index's tables, and the summary."""
    faces, problems = extracted.faces, given.problems()
    storage.remove(folder / _WHO_IS_WHO)
    named = pd.concat(one.rows for one in (given, given.unlabelled) if one)
    names = dict(named[["video", "name"]].drop_duplicates("video").to_numpy())
    warnings = [
        f"{names[video]} {warning}"
        for video, stored in extracted.videos[["video", "warnings"]].to_numpy()
        for warning in json.loads(stored)
    ]
    for warning in warnings:
        log.warning(warning)
    located = locate(given, faces, extracted.timelines(), problems.add)
    if problems:
        problems.check(_draw_who_is_who(folder / _WHO_IS_WHO, given, faces))

    # Whoever is in no table is a bystander, whose face is not ours to keep.
    people = located[[*TRACK, "subject"]].drop_duplicates()
    if others := given.unlabelled:
        people = _with_unlabelled(people, others, extracted, folder)
    records = extracted.records.merge(people, on=TRACK)
    records = records.sort_values(PLACE, kind="stable", ignore_index=True)
    numbered = records[PLACE].assign(record=records.index).drop_duplicates(PLACE)
    labels = labelling.derive_labels(located, faces, coding, problems.add).merge(
        numbered, "left", PLACE
    )
    labels = labels.fillna({"record": NO_RECORD}).astype({"record": int})
    if labels.query(USABLE).empty:
        raise InputError(f"{given.source}: there is no face in any coded frame")
    own_tables, lines = labelling.index(labels, records, coding, problems.add)
    problems.check()
    if cut_off := len(given.rows) - len(located):
        lines.append(f"Labels cut off at the end of their video: {cut_off:,}")
    for warning in labelling.unvarying(own_tables["labels"]):
        log.warning(warning)
        warnings.append(warning)
    tables = {"records": records, "faces": faces, "videos": extracted.videos, **own_tables}
    return tables, "\n".join(_summarise(tables, lines + warnings, given))


def _with_unlabelled(
    coded: pd.DataFrame, others: Labels, extracted: extraction.Extraction, folder: storage.AnyPath
) -> pd.DataFrame:
    """Whose each track is: those that are ``coded``, and then those of the ``others``."""
    problems = others.problems()
    located = locate(others, extracted.faces, extracted.timelines(), problems.add)
    both = located.merge(coded, on=TRACK, suffixes=("", "_coded")).query("subject != subject_coded")
    for row, name, subject in both[["row", "name", "subject_coded"]].to_numpy():
        problems.add(row, f"the face in {name} is subject {subject} in the labels")
    if problems:
        problems.check(_draw_who_is_who(folder / _WHO_IS_WHO, others, extracted.faces))
    return pd.concat([coded, located[coded.columns]]).drop_duplicates()


def _summarise(
    tables: Mapping[str, pd.DataFrame], task_lines: list[str], given: Labels
) -> list[str]:
    labels, faces = tables["labels"], tables["faces"]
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
    if given.unlabelled:
        uncoded = tables["records"][~tables["records"]["video"].isin(labels["video"])]
        lines.append(
            f"Unlabelled: {len(uncoded):,} records, of {uncoded['video'].nunique()} videos"
        )
    dropped = given.problems()
    for row, frame, name in faceless[["row", "frame", "name"]].drop_duplicates().to_numpy():
        dropped.add(row, f"frame {frame} of {name} is dropped, as it has no face")
    if dropped:
        log.warning(f"{len(faceless):,} labels of {given.source} are on frames with no face")
        lines.append(list_problems(given.source.name, dropped.lines()))
    return lines


def _draw_who_is_who(folder: storage.AnyPath, labels: Labels, faces: pd.DataFrame) -> str:
    """Draw the ids in each video that has several. Returns a line that says so, if any has."""
    firsts = faces[faces["face_id"] >= 0].drop_duplicates(TRACK).groupby("video")
    crowded = {video: rows for video, rows in firsts if len(rows) > 1}
    for name, video in labels.rows[["name", "video"]].drop_duplicates().to_numpy():
        if video in crowded:
            picture = stills.who_is_who(
                labels.footage[name].frames(warn=lambda _: None), crowded[video]
            )
            storage.write_bytes(folder / f"{name.replace('/', '_')}.jpg", picture)
    return f"The pictures in {folder} show who has which face_id." if crowded else ""
