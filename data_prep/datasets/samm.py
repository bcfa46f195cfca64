"""SAMM (Davison et al., 2018)."""

from pathlib import Path

from affectjax.labels.table import Labels
from data_prep.datasets import micro_clips
from data_prep.datasets.common import Reading

_NEGATIVE = dict.fromkeys(("anger", "contempt", "disgust", "fear", "sadness"), "negative")
_THREE = _NEGATIVE | {"happiness": "positive", "surprise": "surprise"}
_FIVE = {name: name for name in ("anger", "contempt", "happiness", "other", "surprise")}
_SCHEMES = {3: (_THREE, {"subjects": 28, "videos": 133}), 5: (_FIVE, {"videos": 136})}


def read(root: Path, *, classes: int = 5, fps: float = 200.0) -> Labels:
    reading, (names, expected) = Reading(root), micro_clips.scheme(classes, _SCHEMES)
    sheets = reading.find(
        r"SAMM_Micro_FACS_Codes([^/]*)\.xlsx", "sheet such as SAMM_Micro_FACS_Codes_v2.xlsx"
    )
    coding = micro_clips.read_coding(sheet := sheets[max(sheets)])
    reading.notes.append(f"Read {sheet.name}")
    folders = reading.find(r"[0-9]{3}/([0-9]{3}_[0-9]+_[0-9]+)", "folder such as 006/006_1_2")
    micro_clips.add_clips(
        reading, coding, names, lambda _, clip: folders.get((clip,)), "{:03d}", fps
    )
    return reading.labels(expected)
