"""Check a model on real footage of people whom the starter's recipe leaves out.

``sorted_frames.csv`` was made by an AI model that looked at the frames before any starter was
trained, so it is model-labelled. Frames that it was unsure of are in neither column.
"""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd

from affectjax.inference.measure import Measurer
from affectjax.inference.model import Model
from affectjax.vision.footage import Footage
from affectjax.vision.pictures import Picture
from affectjax.vision.tracker import track
from benchmarks.studies import london

LEAST_AUC = 0.95


def _dim(picture: Picture) -> Picture:
    noise = np.random.default_rng(picture[0].sum()).normal(0, 2, (*picture.shape[:2], 1))
    return np.clip(picture / 5 + noise, 0, 255).astype(np.uint8)


def _turn(picture: Picture) -> Picture:
    """The flat picture, seen from about 30 degrees to one side. A real head would hide more."""
    size = picture.shape[1::-1]
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * size
    turned = np.array([[0.07, 0], [0.93, 0.1], [0.93, 0.9], [0.07, 1]]) * size
    matrix = cv2.getPerspectiveTransform(corners.astype(np.float32), turned.astype(np.float32))
    return cv2.warpPerspective(picture, matrix, size)


CONDITIONS: dict[str, Callable[[Picture], Picture]] = {
    "as filmed": lambda picture: picture,
    "blur": lambda picture: cv2.GaussianBlur(picture, (0, 0), len(picture) / 150),
    "low light": _dim,
    "turned": _turn,
}


def _frames(ranges: str) -> Iterator[int]:
    for span in ranges.split():
        first, _, last = span.partition("-")
        yield from range(int(first), int(last or first) + 1)


def sorted_frames() -> pd.DataFrame:
    table = pd.read_csv(Path(__file__).with_name("sorted_frames.csv"), dtype=str).fillna("")
    return pd.DataFrame(
        {**row[["au", "video", "person"]], "frame": frame, "present": side == "present"}
        for (_, row), side in itertools.product(table.iterrows(), ("present", "absent"))
        for frame in _frames(row[side])
    )


def _measure(model: Model, path: Path, condition: str) -> pd.DataFrame:
    measurer = Measurer([model], landmarks=False)
    alter, frames = CONDITIONS[condition], Footage.at(path).frames()
    for tracked in track(frame._replace(picture=alter(frame.picture)) for frame in frames):
        measurer.push(tracked)
    measurer.close()
    return measurer.take().drop_duplicates("frame")


def check(model: Model, data: Path, condition: str = "as filmed") -> dict[str, dict[str, Any]]:
    """Each AU's figures, and whether it ``passes``. A frame with no face found scores 0."""
    truth, people = sorted_frames(), london.splits(data)
    videos = {
        name: _measure(model, data / "video" / name, condition) for name in set(truth["video"])
    }
    scores = pd.concat(videos, names=["video"]).reset_index(0).fillna(0)
    found = {}
    for au, rows in truth[truth["au"].isin(model.description.outputs)].merge(scores).groupby("au"):
        present, absent = (rows[rows["present"] == side] for side in (True, False))
        auc = london.auc(present[f"{au}_r"], absent[f"{au}_r"])
        found[au] = {
            "auc": auc,
            "people": rows["person"].nunique(),
            "present": len(present),
            "events": int((present.groupby("video")["frame"].diff() != 1).sum()),
            "absent": len(absent),
            "passes": auc >= LEAST_AUC,
        }

    folders = [data / "london" / person for person in people.index[people == "test"]]
    smiling, neutral = (
        pd.concat(_measure(model, one / look, condition) for one in folders)["AU12_r"].fillna(0)
        for look in ("smiling.jpg", "neutral.jpg")
    )
    speech = scores[scores["video"].str.startswith("grid")]["AU12_r"]
    acted = scores[scores["video"].str.startswith("cremad")].groupby("video")["AU12_r"].mean()
    auc, false_smiles = london.auc(smiling, neutral), float((speech > 2).mean())
    found["AU12"] = {
        "auc": auc,
        "people": len(folders),
        "speech_above_2": false_smiles,
        "acted": acted.round(2).to_dict(),
        "passes": auc >= LEAST_AUC and false_smiles < 0.05 and "HAP" in str(acted.idxmax()),
    }
    return found
