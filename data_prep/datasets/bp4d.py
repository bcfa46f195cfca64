"""BP4D (Zhang et al., 2014), with FERA 2015's five intensities and its split."""

from pathlib import Path

import numpy as np

from affectjax.labels.table import Labels
from affectjax.vision.footage import Footage
from data_prep.datasets.common import Reading, images_by_number, read_intensities


def read(root: Path, *, frame_offset: int = 0, fps: float = 25.0) -> Labels:
    """Label n is for the image named n + ``frame_offset``. The development set is ``test``."""
    reading = Reading(root)
    files = reading.find(
        r"([FM][0-9]{3})_(T[0-9])_AU([0-9]+)\.csv", "file such as F001_T1_AU06.csv"
    )
    folders = reading.find(r"([FM][0-9]{3})/(T[0-9])")
    sequences = {key: images_by_number(folder) for key, folder in folders.items()}
    unfilmed, unmatched = set(), set()
    for (subject, task, au), file in files.items():
        name = f"{subject}_{task}".upper()
        if not (images := sequences.get((subject, task))):
            unfilmed.add(name)
            continue
        frames, values = read_intensities(file)
        matched = np.isin(numbers := frames + frame_offset, list(images))
        unmatched.update(f"{name} frame {frame:.0f}" for frame in frames[~matched])
        footage = Footage.of_images(folders[subject, task], images, fps)
        labels = {"frame": numbers[matched] - min(images) + 1, "value": values[matched]}
        split = "train" if int(subject[1:]) % 2 else "test"
        reading.add(file.name, footage, subject.upper(), split, output=f"AU{int(au):02d}", **labels)
    reading.note_left_out("Sequences left out, as they have no images", sorted(unfilmed))
    reading.note_left_out(
        "Labels with no image of their number; see --frame-offset", sorted(unmatched)
    )
    return reading.labels(
        {"subjects": 41, "videos": 328, "frames": 146_847}, coding={"fully_coded": True}
    )
