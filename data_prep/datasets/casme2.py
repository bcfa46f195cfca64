"""CASME II (Yan et al., 2014)."""

from pathlib import Path

from affectjax.labels.table import Labels
from data_prep.datasets import micro_clips
from data_prep.datasets.common import Reading

_THREE = {
    "disgust": "negative",
    "repression": "negative",
    "happiness": "positive",
    "surprise": "surprise",
}
_FIVE = {name: name for name in ("disgust", "happiness", "other", "repression", "surprise")}
_SCHEMES = {
    3: (_THREE, {"subjects": 24, "videos": 145}),
    5: (_FIVE, {"subjects": 26, "videos": 246}),
}

# MEGC 2019's three-class list omits these: one has no apex, and the other's is its onset.
_NOT_IN_MEGC = {(4, "ep12_01f"), (5, "ep09_05f")}


def read(root: Path, *, classes: int = 5, fps: float = 200.0) -> Labels:
    """Prefers whole pictures to the owners' crops, which are aligned frame by frame."""
    reading, (names, expected) = Reading(root), micro_clips.scheme(classes, _SCHEMES)
    sheets = reading.find(
        r"CASME2-coding-([^/]*)\.xlsx", "sheet such as CASME2-coding-20140508.xlsx"
    )
    coding = micro_clips.read_coding(sheet := sheets[min(sheets)])
    reading.notes.append(f"Read {sheet.name}")
    if classes == 3:
        coding = coding[~coding.set_index(["subject", "clip"]).index.isin(_NOT_IN_MEGC)]
    clip = r"sub([0-9]+)/(EP[^/.]+)"
    found = reading.find(clip, "folder such as sub01/EP02_01f") | reading.find(
        f"[^/]*RAW[^/]*/{clip}"
    )
    folders = {(int(subject), name): folder for (subject, name), folder in found.items()}
    micro_clips.add_clips(reading, coding, names, lambda *key: folders.get(key), "sub{:02d}", fps)
    return reading.labels(expected)
