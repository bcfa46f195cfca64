"""Which clips train a fold, and how a record becomes a graph."""

from collections.abc import Sequence

import jraph
import numpy as np
import pandas as pd

from affectjax.labels.locate import USABLE
from affectjax.models.graphs import clip_graph
from affectjax.records import Dataset, Record
from affectjax.tasks.micro.config import GraphConfig, MicroConfig
from affectjax.tasks.micro.records import SIZE
from affectjax.tasks.parts import TrainingSet
from affectjax.tasks.streams import PLACE
from affectjax.vision.flow import select_frames


def _detrended(values: np.ndarray) -> np.ndarray:
    """Less the straight line from the onset to the offset, and scaled to a mean square of 1.

    An expression comes back, so that line is the head's drift; and its class is not in its size.
    """
    left = values - np.linspace(values[0], values[-1], len(values))
    return left / (np.sqrt(np.mean(np.square(left))) + 1e-6)


def strengths(record: Record, config: GraphConfig) -> np.ndarray:
    """How far the face has moved in each frame."""
    if not config.detrend:
        return record["mean_flow"]
    flow = _detrended(record["flow"].astype(np.float32))
    return np.linalg.norm(flow, axis=-1).mean(axis=(1, 2, 3))


def chosen_frames(record: Record, config: GraphConfig) -> np.ndarray:
    moved = strengths(record, config)
    frames = select_frames(moved) if config.select_frames else np.arange(len(moved))
    if 0 < config.most_frames < len(frames):
        frames = frames[np.linspace(0, len(frames) - 1, config.most_frames).round().astype(int)]
    return frames


def record_graph(record: Record, config: GraphConfig) -> jraph.GraphsTuple:
    nodes, flow = record["nodes"], record["flow"].astype(np.float32)
    moved = nodes - nodes[0]
    if config.detrend:
        moved, flow = _detrended(moved), _detrended(flow)
    location = moved if config.location == "displacement" else 2 * nodes / SIZE - 1
    if config.flow == "magnitude":
        flow = np.hypot(flow[..., 0], flow[..., 1])
    frames = chosen_frames(record, config)
    return clip_graph(location[frames], flow[frames].reshape(len(frames), flow.shape[1], -1))


def records_at(alpha: float, data: Dataset, subjects: Sequence[str]) -> np.ndarray:
    """The numbers of the subjects' records at one magnification."""
    numbers = data.records_of(subjects)
    return numbers[data.records["alpha"].to_numpy()[numbers] == alpha]


def _copies(data: Dataset, subjects: list[str], alpha: float) -> pd.DataFrame:
    """Every record of the subjects' clips: ``record``, its class as ``output``, and ``alpha``."""
    labels = data.labels_of(subjects).query(USABLE)[[*PLACE, "output"]]
    records = data.records[[*PLACE, "alpha"]].assign(record=np.arange(len(data))).merge(labels)
    return records.assign(distance=(records["alpha"] - alpha).abs())


def clips_of(data: Dataset, subjects: Sequence[str], alpha: float) -> pd.DataFrame:
    """The ``record`` and the class, as ``output``, of each of their clips at one magnification."""
    return _copies(data, list(subjects), alpha).query("distance == 0")


def training_examples(training: TrainingSet, config: MicroConfig) -> pd.DataFrame:
    """``borrowed``, ``record`` and ``output`` of all that a fold trains on.

    That is every clip at the config's alpha; then, for the rarer classes, borrowed clips, and as
    many copies at the nearest other alphas as bring each class level with the largest.
    """
    pool = _copies(training.data, list(training.subjects), config.alpha).assign(borrowed=False)
    if training.borrowed:
        counts = pool.loc[pool["distance"] == 0, "output"].value_counts()
        counts = counts.reindex(training.data.outputs, fill_value=0)
        rare = config.borrow_classes or counts.index[counts < counts.mean()]
        lent = _copies(training.borrowed.data, list(training.borrowed.subjects), config.alpha)
        pool = pd.concat([pool, lent[lent["output"].isin(rare)].assign(borrowed=True)])
    pool = pool.sample(frac=1, random_state=0).sort_values(["distance", "alpha"], kind="stable")
    original = pool["distance"] == 0
    largest = pool.loc[original, "output"].value_counts().max() if config.balance else 0
    kept = original | (pool.groupby("output").cumcount() < largest)
    return pool.loc[kept, ["borrowed", "record", "output"]].reset_index(drop=True)
