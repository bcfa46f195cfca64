"""DISFA (Mavadati et al., 2013): twelve action units in every frame of 27 videos."""

from pathlib import Path

from affectjax.labels.table import Labels
from affectjax.vision.footage import Footage
from data_prep.datasets.common import Reading, read_intensities

_FOLDS = (
    (1, 2, 9, 10, 16, 26, 27, 30, 32),
    (6, 11, 12, 13, 18, 21, 24, 28, 31),
    (3, 4, 5, 7, 8, 17, 23, 25, 29),
)


def read(root: Path) -> Labels:
    """Takes each subject's left camera or, without it, the right."""
    reading = Reading(root)
    files = reading.find(r"(SN[0-9]{3})_au([0-9]+)\.txt", "label file such as SN001_au1.txt")
    videos = {
        **reading.find(r"RightVideo(SN[0-9]{3})[^/]*\.avi"),
        **reading.find(r"LeftVideo(SN[0-9]{3})[^/]*\.avi"),
    }
    for (subject, au), file in files.items():
        if video := videos.get((subject,)):
            frames, values = read_intensities(file)
            labels = {"frame": frames, "output": f"AU{int(au):02d}", "value": values}
            reading.add(file.name, Footage.at(video), subject.upper(), **labels)
    unfilmed = sorted({subject.upper() for subject, _ in files if (subject,) not in videos})
    reading.note_left_out("Subjects left out, as they have no video", unfilmed)
    return reading.labels(
        {"subjects": 27, "frames": 130_815},
        coding={"fully_coded": True},
        folds=[[f"SN{number:03d}" for number in fold] for fold in _FOLDS],
        overhang=1,  # Decoders disagree on whether there are 4,844 or 4,845 frames.
        covers_videos=True,
    )
