"""``--neutral``: measure action units from one person's own resting face."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from affectjax.errors import InputError
from affectjax.inference.measure import Measurer
from affectjax.inference.model import Model
from affectjax.vision.footage import Frame
from affectjax.vision.images import read_image
from affectjax.vision.tracker import track


def resting_values(image: Path, models: Sequence[Model]) -> dict[str, float]:
    if not (chosen := [model for model in models if model.inference.action_units]):
        raise InputError("--neutral needs an action-unit model")
    if not image.is_file():
        state = "is a folder" if image.is_dir() else "does not exist"
        raise InputError(f"--neutral takes a picture of one face, and {image} {state}")
    measurer = Measurer(chosen, landmarks=False)
    measurer.push(*track([Frame(1, 0.0, read_image(image))]))
    measurer.close()
    faces = measurer.take().query("success == 1")
    if len(faces) != 1:
        raise InputError(f"--neutral takes a picture of one face, and {image} has {len(faces)}")
    return {name: float(faces[name].iloc[0]) for name in measurer.outputs}


def subtract(table: pd.DataFrame, resting: dict[str, float]) -> pd.DataFrame:
    if (people := table["face_id"].nunique()) > 1:
        raise InputError(f"it has {people} face ids, and --neutral is one person's resting face")
    lowered = {name: (table[name] - rest).clip(lower=0).round(4) for name, rest in resting.items()}
    return table.assign(**lowered)
