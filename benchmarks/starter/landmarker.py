"""Google's Face Landmarker, as a peer: its blendshape scores stand for action units."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

from affectjax.vision import mesh
from affectjax.vision.align import Landmarks
from affectjax.vision.geometry import Square
from affectjax.vision.litert import Network
from affectjax.vision.pictures import Picture

_SIZE = 256
_SCORES = {
    "AU01": "browInnerUp",
    "AU02": "browOuterUp",
    "AU04": "browDown",
    "AU05": "eyeWide",
    "AU06": "cheekSquint",
    "AU07": "eyeSquint",
    "AU09": "noseSneer",
    "AU10": "mouthUpperUp",
    "AU12": "mouthSmile",
    "AU14": "mouthDimple",
    "AU15": "mouthFrown",
    "AU17": "mouthShrugLower",
    "AU20": "mouthStretch",
    "AU26": "jawOpen",
    "AU45": "eyeBlink",
}


class Landmarker:
    def __init__(self, folder: Path) -> None:
        with zipfile.ZipFile(folder / "face_landmarker.task") as models:
            self._points = Network(models.read("face_landmarks_detector.tflite"))
            self._scores = Network(models.read("face_blendshapes.tflite"))
        self._names = json.loads((folder / "blendshapes.json").read_text())

    def _find(self, picture: Picture, square: Square) -> np.ndarray:
        points = self._points(square.cut(picture, _SIZE).astype(np.float32) / 255)[0]
        return square.to_picture(points.reshape(-1, 3)[:, :2] / _SIZE)

    def __call__(self, picture: Picture, landmarks: Landmarks) -> dict[str, float]:
        """For the face that has these ``landmarks``. AU25 has no score, so it is the lips' gap."""
        rough = self._find(picture, Square.around(landmarks, 36, 45, mesh.MARGIN))
        points = self._find(picture, mesh.square_for(rough[:468]))
        (values,) = self._scores(points[self._names["landmarks"]].astype(np.float32))
        scores = pd.Series(values, self._names["scores"])
        upper, lower, right, left = points[mesh.DLIB_68[[62, 66, 36, 45]]]
        gap = float(np.linalg.norm(upper - lower) / np.linalg.norm(left - right))
        return {"AU25": gap} | {au: scores.filter(like=name).mean() for au, name in _SCORES.items()}
