"""Make the starter's clips and labels, and train it. Every label is model-labelled."""

import functools
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import affectjax
from affectjax import parallel, storage
from affectjax.runs import Run
from affectjax.vision.encoding import write_video
from affectjax.vision.footage import Footage
from affectjax.vision.tracker import track
from benchmarks.starter import faces
from benchmarks.studies import london
from data_prep.synthetic import curves, filming
from data_prep.synthetic.expressions import FPS

SPEAKERS = ("bbaf2n", "brbk7n", "lbax4n", "lwbsza", "sbia1a", "swiz3n")
"""Those of GRID who train. None of them smiles."""

OVERRIDES = {
    "loss.name": "supervised",
    "steps": 2000,
    "batch": 52,
    "segment_frames": 3,
    "checkpoint_every": 500,
    "validation_share": 0.0,
}
_FRAMES = 45
_WIDEST_GAP = 0.25


def _apart(points: np.ndarray, upper: list[int], lower: list[int]) -> np.ndarray:
    """The mean distance between pairs of landmarks in each frame, in eye spans."""
    span = np.linalg.norm(points[:, 45] - points[:, 36], axis=-1)
    return np.linalg.norm(points[:, upper] - points[:, lower], axis=-1).mean(axis=1) / span


def _lip_gap(points: np.ndarray) -> np.ndarray:
    return _apart(points, [61, 62, 63], [67, 66, 65])


def _table(video: str, subject: str, **shares: np.ndarray | float) -> pd.DataFrame:
    """``AU25`` comes as the gap between the lips. Even a narrow one counts as parted."""
    shares["AU25"] = np.sqrt(np.clip(shares["AU25"] - 0.01, 0, None) / _WIDEST_GAP)
    table = (5 * pd.DataFrame(shares).clip(0, 1)).round(1)
    return table.assign(video=video, subject=subject, frame=table.index + 1)


def _speech(data: Path, folder: Path, speaker: str) -> pd.DataFrame:
    """Real frames, labelled by their landmarks against that speaker's own rest."""
    video = Path(shutil.copyfile(data / "video/grid" / f"{speaker}.mpg", folder / f"{speaker}.mpg"))
    points = np.stack([one.faces[0].landmarks for one in track(Footage.at(video).frames())])
    chin, eyes = _apart(points, [33], [8]), _apart(points, [37, 38, 43, 44], [41, 40, 47, 46])
    return _table(
        video.name,
        f"grid-{speaker}",
        AU12=0.0,
        AU25=_lip_gap(points),
        AU26=(chin - np.quantile(chin, 0.2)) / faces.LONGEST_DROP,
        AU45=(0.9 - eyes / np.median(eyes)) / 0.6,
    )


def _performance(data: Path, folder: Path, people: tuple[str, ...], smile: float) -> pd.DataFrame:
    """One person, or a blend of two. ``smile`` is the size of theirs; at 0 they grimace instead."""
    name = "+".join(people)
    rng, video = london.random_for("starter", name, smile > 0), f"{name}-{smile > 0:d}.mp4"
    levels = {
        part: ((curves.random_curve(rng, _FRAMES, (4, 12)).values - rest) / (1 - rest)).clip(0)
        for part, rest in (("mouth", 0), ("jaw", 0.45), ("lids", 0.4))
    }
    neutral, smiling = (
        functools.reduce(faces.halfway, [london.portrait(data, one, look) for one in people])
        for look in ("neutral", "smiling")
    )
    frames = list(faces.perform(neutral, smiling, levels, not smile, rng))
    write_video(folder / video, filming.film((one.picture for one in frames), rng, FPS), FPS)
    gap = _lip_gap(np.stack([one.landmarks for one in frames])) + levels["jaw"] * faces.LONGEST_DROP
    moves = {"AU12": smile * levels["mouth"], "AU26": levels["jaw"], "AU45": levels["lids"]}
    return _table(video, f"london-{name}", AU25=gap, **moves)


def train(data: Path, out: Path, overrides: Mapping[str, Any]) -> Run:
    folder = out / "starter-clips"
    if not (labels := folder / "labels.csv").exists():
        folder.mkdir(parents=True, exist_ok=True)
        splits = london.splits(data)
        people = list(splits.index[splits != "test"])
        sizes = 0.3 + 0.7 * london.smile_sizes(data)  # The faintest smile is still one.
        pairs = [(one, people[n - apart]) for n, one in enumerate(people) for apart in (1, 2, 3)]
        takes = [((one,), size) for one in people for size in (sizes[one], 0)]
        takes += [(pair, sizes[list(pair)].mean()) for pair in pairs]
        tables = [
            *(_speech(data, folder, speaker) for speaker in SPEAKERS),
            *parallel.map_ahead(lambda take: _performance(data, folder, *take), takes, 2, ahead=4),
        ]
        storage.write_bytes(labels, pd.concat(tables).to_csv(index=False).encode())
    prepared = affectjax.prepare("au", labels, out=out / "starter-data", one_face=True)
    return affectjax.train(
        "au", prepared, out=out / "starter-run", overrides=OVERRIDES | dict(overrides)
    )
