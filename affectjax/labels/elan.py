"""Action-unit events from ELAN files. docs/labels.md gives the tier convention."""

import contextlib
import re
import urllib.parse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pympi

from affectjax.errors import InputError, RowProblems, raise_problems
from affectjax.labels import cells, events, table
from affectjax.labels.paths import add_footage, find_file
from affectjax.progress import log
from affectjax.vision.footage import VIDEO_SUFFIXES

_TIER = re.compile(r"(?P<au>au[ _]?[0-9]+)(?P<apex>[ _-]apex)?(@(face(?P<face>[0-9]+)|.*))?", re.I)

Span = tuple[int, int, str]
"""An annotation's start and end in milliseconds, and its text."""


def files_at(path: Path) -> list[Path]:
    """The ELAN file ``path``, or those below it."""
    candidates = sorted(path.rglob("[!.]*")) if path.is_dir() else [path]
    return [file for file in candidates if file.suffix.lower() == ".eaf" and file.is_file()]


def _video(document: Any, folder: Path) -> tuple[Path, int]:
    """The first linked video, and how many milliseconds into it the annotations' time starts."""
    for media in document.media_descriptors:
        urls = [media[key] for key in ("RELATIVE_MEDIA_URL", "MEDIA_URL") if media.get(key)]
        paths = [re.sub(r"^file:(//)?(/(?=[A-Za-z]:))?", "", url) for url in urls]
        if paths and Path(paths[0]).suffix.lower() in VIDEO_SUFFIXES:
            # Files are often moved after coding, most often to sit beside the ELAN file.
            for text in [*paths, Path(paths[-1]).name]:
                for spelling in (text, urllib.parse.unquote(text)):
                    with contextlib.suppress(InputError):
                        return find_file(spelling, folder), int(media.get("TIME_ORIGIN", 0))
            raise InputError(f"its video {paths[0]} does not exist")
    raise InputError("it links no video")


def _spans(document: Any, tier: str) -> list[Span]:
    spans = [
        (start, end, (text or "").strip())
        for start, end, text, *_ in document.get_annotation_data_for_tier(tier)
    ]
    if any(None in span for span in spans):
        raise InputError(f"tier {tier} has an annotation that is not aligned to a time")
    return sorted(spans)


def _moments(event: Span, apexes: list[Span]) -> tuple[float, list[int]]:
    """An event's intensity, and its time for each of ``events.ROLES``. Ends are exclusive."""
    start, end, text = event
    inside = [apex for apex in apexes if start <= apex[0] and apex[1] <= end]
    if len(inside) != 1:
        raise ValueError(
            f"it needs one annotation within it on its apex tier, and has {len(inside)}"
        )
    ((apex_start, apex_end, apex_text),) = inside
    values = {events.event_intensity(one) for one in (text, apex_text) if one}
    if len(values) != 1:
        raise ValueError("it needs one intensity, on the event or on its apex")
    return values.pop(), [start, apex_start, max(apex_end - 1, apex_start), end - 1]


def _events(document: Any) -> Iterator[tuple[str, dict[str, Any], Span, list[Span]]]:
    """Each event's tier, its columns, its annotation, and the annotations of its apex tier."""
    tiers: dict[tuple, dict[bool, str]] = {}
    for name in document.get_tier_names():
        if match := _TIER.fullmatch(name.strip()):
            key = cells.action_unit(match["au"]), (match[3] or "").casefold(), match["face"]
            tiers.setdefault(key, {})[bool(match["apex"])] = name
        elif re.match(r"(?i)\s*au[ _]?[0-9]", name):
            raise InputError(f"name the tier {name!r} like AU12, or AU12 apex")
    for (au, _, face), pair in tiers.items():
        if False not in pair:
            raise InputError(f"tier {pair[True]} has no tier of events")
        tier = pair[False]
        if not (subject := document.get_parameters_for_tier(tier).get("PARTICIPANT") or "").strip():
            raise InputError(f"tier {tier} has no participant; set it to the subject's name")
        columns = {
            "subject": cells.name(subject),
            "face_id": int(face or table.ANY_FACE),
            "output": au,
        }
        apexes = _spans(document, pair[True]) if True in pair else []
        yield from ((tier, columns, event, apexes) for event in _spans(document, tier))


def read(source: Path, files: list[Path]) -> table.Labels:
    folder = source if source.is_dir() else source.parent
    footage, origins, rows, failures = {}, [], [], []
    problems = RowProblems(source, origins)
    for file in files:
        try:
            try:
                document = pympi.Eaf(str(file), suppress_version_warning=True)
            except Exception as error:  # pympi raises nothing narrower.
                raise InputError("it is not a readable ELAN file") from error
            video, origin = _video(document, file.parent)
            found = list(_events(document))
        except InputError as error:
            failures.append(error.about(file))
            continue
        if not found:
            log.warning(f"{file} has no action-unit event, and is left out")
            continue
        name = add_footage(footage, video, folder)
        for tier, columns, event, apexes in found:
            row = len(origins)
            origins.append(f"{file.name}, tier {tier} at {event[0] / 1000:g} s")
            try:
                value, times = _moments(event, apexes)
            except ValueError as error:
                problems.add(row, str(error))
                continue
            shared = {
                "row": row,
                "event": row,
                "name": name,
                "split": "",
                "value": value,
                **columns,
            }
            rows += [
                shared | {"role": role, "frame": np.nan, "time": (origin + time) / 1000}
                for role, time in zip(events.ROLES, times, strict=True)
            ]
    raise_problems(source, failures + problems.lines())
    if not rows:
        raise InputError(f"{source} has no annotation on a tier named like AU12")
    table.check_subjects(labels := pd.DataFrame(rows), problems.add)
    problems.check()
    return table.Labels(source, footage, labels, origins)
