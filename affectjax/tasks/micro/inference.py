"""A class for each clip."""

import functools
from typing import Any, NamedTuple

import jax
import jraph
import numpy as np
from jaxtyping import Array

from affectjax.labels.clips import Intervals
from affectjax.losses.objective import Variables
from affectjax.models import GACNN, graphs
from affectjax.records import Record
from affectjax.tasks.micro.config import MicroConfig
from affectjax.tasks.micro.examples import record_graph
from affectjax.tasks.micro.records import ClipRecorder
from affectjax.tasks.parts import EVENTS, Inference
from affectjax.tasks.streams import Prediction, Predictor, Recorder

_LONGEST_OVER_TRAINING = 3  # An input this many times the longest training clip is not one event.
_STILL = 1e-3  # Pixels of mean flow: far below any camera's noise.


class MicroInference(Inference[MicroConfig]):
    suffix = EVENTS

    @property
    def columns(self) -> list[str]:
        return ["onset", "apex", "offset", "label", *(f"p_{name}" for name in self.outputs)]

    def recorder(self, preprocessing: Any, intervals: Intervals | None) -> Recorder:
        settings = preprocessing.model_copy(update={"alphas": (self.config.alpha,)})
        longest = _LONGEST_OVER_TRAINING * self.statistics["longest_clip"]
        return ClipRecorder(settings, "", intervals, longest if intervals is None else np.inf)

    def predictor(self, variables: Variables, live: bool = False) -> Predictor:
        return _Classifier(self, self.config.model.build(self.outputs), variables)


@functools.partial(jax.jit, static_argnums=0)
def _classify(model: GACNN, variables: Variables, graph: jraph.GraphsTuple) -> tuple[Array, Array]:
    logits, attention = model.bind(variables)(graph)
    return jax.nn.softmax(logits[0]), attention


class _Classifier(NamedTuple):
    inference: MicroInference
    model: GACNN
    variables: Variables

    def push(self, record: Record) -> list[Prediction]:
        """A clip in which nothing moves has no class."""
        if record["mean_flow"].max() < _STILL:
            return []
        graph = record_graph(record, self.inference.config.graph)
        padded = graphs.padded_batch([graph], graphs.bucket(graphs.frame_count([graph])))
        chances, attention = jax.device_get(_classify(self.model, self.variables, padded))
        onset, apex = record["frame"], record["frame"] + int(record["mean_flow"].argmax())
        label = self.inference.outputs[chances.argmax()]
        row = onset, apex, record["last_frame"], label, *chances.tolist()
        values = dict(zip(self.inference.columns, row, strict=True))
        return [Prediction.of(record, values, {"edges": attention[..., : graph.n_edge[0]]})]

    def close(self) -> list[Prediction]:
        return []
