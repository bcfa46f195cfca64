"""The table of ``--unlabelled``: videos that nobody has coded, and whom they show."""

import dataclasses
from pathlib import Path

import numpy as np

from affectjax.labels import table
from affectjax.labels.sheet import read_sheet


def add_unlabelled(labels: table.Labels, path: Path) -> table.Labels:
    """The subjects are needed, since a test person's footage must not train, coded or not."""
    sheet = read_sheet(path, header_has=["video"])
    sheet.require("subject")
    rows, footage = table.read_rows(sheet, fps=None)
    coded = labels.rows.drop_duplicates("subject").set_index("subject")["split"]
    spellings = {table.person_key(str(subject)): subject for subject in coded.index}
    for row, subject, split in rows[["row", "subject", "split"]].dropna().to_numpy():
        if (known := spellings.get(table.person_key(subject), subject)) != subject:
            sheet.complain(row, f"subject {subject!r} is written {known!r} in {labels.source}")
        elif split and split != (coded.get(subject) or "train"):
            sheet.complain(row, f"subject {subject} is in {split} only here; leave this row out")
    sheet.finish()
    # As a cell marked x in its first frame, each finds its face as any label does.
    rows = rows.assign(frame=1.0, time=np.nan, value=np.nan)
    others = table.Labels(path, footage, rows, one_face=labels.one_face)
    return dataclasses.replace(labels, unlabelled=others)
