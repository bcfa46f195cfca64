"""What CASME II and SAMM share: a coding sheet, and a folder of numbered images for each clip."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from affectjax.errors import InputError
from affectjax.labels import cells
from affectjax.labels.sheet import read_sheet
from affectjax.vision.footage import Footage
from data_prep.datasets.common import Reading, images_by_number


def read_coding(file: Path) -> pd.DataFrame:
    """``subject`` as a number, ``clip``, ``onset``, ``offset`` and ``emotion``, by row."""
    sheet = read_sheet(file, header_has=["subject", "filename"], first=True)
    sheet.cells.columns = [name.replace("_", "") for name in sheet.cells.columns]
    sheet.require("onsetframe", "offsetframe", "estimatedemotion")

    def number(text: str) -> int:
        return cells.whole_number(text, 0)

    coding = pd.DataFrame({
        "subject": sheet.parse("subject", number),
        "clip": sheet.parse("filename", lambda text: cells.name(text).lower()),
        "onset": sheet.parse("onsetframe", number),
        "offset": sheet.parse("offsetframe", number),
        "emotion": sheet.parse("estimatedemotion", lambda t: t.lower().replace("others", "other")),
    })  # fmt: skip
    sheet.check()
    return coding


def scheme(classes: int, schemes: Mapping[int, Any]) -> Any:
    if classes not in schemes:
        raise InputError(f"--classes is {' or '.join(map(str, schemes))}, not {classes}")
    return schemes[classes]


def add_clips(
    reading: Reading,
    coding: pd.DataFrame,
    names: Mapping[str, str],
    folder_of: Callable[[int, str], Path | None],
    subject_format: str,
    fps: float,
) -> None:
    """Add each clip whose emotion is in ``names``. Its footage runs from onset to offset."""
    missing, clamped = [], []
    for row, (subject, clip, onset, offset, emotion) in coding.iterrows():
        if emotion not in names:
            continue
        person, folder = subject_format.format(subject), folder_of(subject, clip)
        numbered = images_by_number(folder) if folder else {}
        images = {number: file for number, file in numbered.items() if onset <= number <= offset}
        if not folder or len(images) < 2:
            missing.append(f"{person}/{clip}")
            continue
        if len(images) != offset - onset + 1:
            clamped.append(f"{person}/{folder.name}")
        footage = Footage.of_images(folder, images, fps)
        labels = {"frame": 1, "last_frame": max(footage.images), "output": names[emotion]}
        reading.add(f"row {row} of the sheet", footage, person, **labels, value=1.0)
    reading.note_left_out("Clips left out, as their images are missing", missing)
    reading.note_left_out("Clips cut to the images that are there", clamped)
