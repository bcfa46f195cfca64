"""The angles that ``predict`` gives, in degrees: on the rig, and on real photographs."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

import affectjax
from affectjax import parallel
from affectjax.vision.encoding import write_video
from affectjax.vision.pose import ANGLES, GAZE
from benchmarks.pose import clips
from benchmarks.starter.takes import VIEWS
from data_prep.synthetic.expressions import FPS


def on_rig(data: Path, people: Sequence[str], folder: Path) -> dict[str, dict[str, float]]:
    """Over the frames whose true angles are in range; and for gaze, whose eyes are open."""

    def film(person: str) -> pd.DataFrame:
        tables = []
        for number, (pictures, truth) in enumerate(
            clips.clips_of(data, person, count=4, frames=24, pace=8)
        ):
            write_video(folder / f"{person}-{number}.mp4", pictures, FPS)
            tables.append(truth.assign(video=f"{person}-{number}", frame=truth.index + 1))
        return pd.concat(tables)

    folder.mkdir(parents=True, exist_ok=True)
    place = ["video", "frame"]
    truth = pd.concat(parallel.map_ahead(film, people, parallel.cores(), 4)).set_index(place)
    found = affectjax.predict(folder, one_face=True).set_index(place).reindex(truth.index)
    head = clips.in_range(truth[ANGLES].to_numpy())
    eyes = head & clips.in_range(truth[GAZE].to_numpy()) & ~truth["blink"].to_numpy()

    def score(given: pd.Series, name: str, rows: np.ndarray) -> dict[str, float]:
        errors = np.degrees(1) * (given - truth[name])[rows].abs()
        return {"error": errors.mean(), "frames": len(errors), "empty": int(errors.isna().sum())}

    def gain(name: str, turn: pd.Series) -> float:
        """How much of the eyes' own movement, within a clip, the measure shows."""
        both = pd.concat([truth[name] - turn, found[name] - turn], axis=1)[eyes].dropna()
        true, measured = (both - both.groupby("video").transform("mean")).to_numpy().T
        return float(true @ measured / (true @ true))

    scores = {name: score(found[name], name, head) for name in ANGLES}
    for name, angle, sign in zip(GAZE, ("pose_Ry", "pose_Rx"), (-1, 1), strict=True):
        scores[name] = score(found[name], name, eyes) | {
            "error of the head's direction": score(sign * found[angle], name, eyes)["error"],
            "gain": gain(name, sign * truth[angle]),
        }
    return scores


def on_photographs(data: Path, people: Sequence[str]) -> dict[str, dict[str, float]]:
    """The medians for each view."""
    found = {}
    for view in VIEWS:
        table = affectjax.predict([data / "london" / one / f"neutral{view}.jpg" for one in people])
        found[view.strip("_") or "front"] = table[ANGLES + GAZE].median().map(np.degrees).to_dict()
    return found
