"""Which clips hold a movement that the model can give a class."""

import numpy as np

from affectjax.records import Record
from affectjax.tasks.micro.config import MicroConfig
from affectjax.tasks.parts import Statistics
from affectjax.vision import excursions
from affectjax.vision.geometry import as_complex
from affectjax.vision.nodes import EYES

_OVER_NOISE = 3.0
_OVER_TRAINING = 1.5
# In pixels of the aligned clip: what a face at rest shows, whose eyes still look around.
_AT_REST = np.full(51, 0.12)
_AT_REST[EYES] = 0.6
_DRIFT_A_SECOND = 3.0


def _paths(record: Record) -> tuple[excursions.Paths, excursions.Nodes]:
    """At their true size, before magnification."""
    flow = record["flow"].astype(float).mean(axis=(2, 3))
    return as_complex(flow) / (1 + record["alpha"]), as_complex(record["nodes"][0].astype(float))


def extent(record: Record) -> float:
    """The furthest that part of the face goes from the onset, in pixels of the aligned clip."""
    moved = np.abs(excursions.less_head(*_paths(record)))
    return float(excursions.leading(np.delete(moved, EYES, axis=1)).max())


def _moves(record: Record, must_return: bool) -> bool:
    """It goes and comes back, clear of the noise; or it goes far, as up to an apex."""
    paths, nodes = _paths(record)
    times = np.linspace(0, record["seconds"], len(paths))
    fit = excursions.fit_rise_and_fall(times, paths, nodes, times[None, [0, -1]], drift=1)
    brief = fit.heights - _OVER_NOISE * fit.noise
    lasting = np.abs(excursions.less_head(paths[-1:], nodes)) - _DRIFT_A_SECOND * record["seconds"]
    moves = brief if must_return else np.r_[brief, lasting]
    return bool(excursions.leading(moves - _AT_REST).max() > 0)


def can_be_classed(record: Record, config: MicroConfig, statistics: Statistics) -> bool:
    """Not if the face is still, nor if it moves far more than in the training clips."""
    usual = statistics.get("extent", np.inf)  # A run of release 0.1.0 has none.
    return _moves(record, config.graph.detrend) and extent(record) <= _OVER_TRAINING * usual
