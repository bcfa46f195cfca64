"""A class for each clip."""

import functools
from typing import Any, NamedTuple

import jax
import jraph
import numpy as np
from jaxtyping import Array
from scipy.special import softmax

from affectjax.labels.clips import Intervals
from affectjax.losses.objective import Variables
from affectjax.models import GACNN, graphs
from affectjax.records import Record
from affectjax.tasks.micro.config import MicroConfig
from affectjax.tasks.micro.examples import record_graph, strengths
from affectjax.tasks.micro.records import ClipRecorder
from affectjax.tasks.micro.screening import can_be_classed
from affectjax.tasks.parts import EVENTS, Inference, Statistics
from affectjax.tasks.streams import Prediction, Predictor, Recorder

_LONGEST_OVER_TRAINING = 3  # An input this many times the longest training clip is not one event.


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
        return Classifier(self, self.config.model.build(self.outputs), variables)

    def screened(self, predictor: Predictor) -> Predictor:
        return _Screen(predictor, self.config, self.statistics)


@functools.partial(jax.jit, static_argnums=0)
def _classify(model: GACNN, variables: Variables, graph: jraph.GraphsTuple) -> tuple[Array, Array]:
    logits, attention = model.bind(variables)(graph)
    return logits[0], attention


class Classifier(NamedTuple):
    inference: MicroInference
    model: GACNN
    variables: Variables

    def logits(self, record: Record) -> tuple[np.ndarray, np.ndarray]:
        """Uncalibrated; and each edge's attention."""
        graph = record_graph(record, self.inference.config.graph)
        padded = graphs.padded_batch([graph], graphs.bucket(graphs.frame_count([graph])))
        network = {"params": self.variables["params"]}
        logits, attention = jax.device_get(_classify(self.model, network, padded))
        return logits, attention[..., : graph.n_edge[0]]

    def push(self, record: Record) -> list[Prediction]:
        logits, attention = self.logits(record)
        chances = softmax(
            logits / float(self.variables.get("calibration", {}).get("temperature", 1))
        )
        onset, apex = (
            record["frame"],
            record["frame"] + int(strengths(record, self.inference.config.graph).argmax()),
        )
        label = self.inference.outputs[chances.argmax()]
        row = onset, apex, record["last_frame"], label, *chances.tolist()
        values = dict(zip(self.inference.columns, row, strict=True))
        return [Prediction.of(record, values, {"edges": attention})]

    def close(self) -> list[Prediction]:
        return []


class _Screen(NamedTuple):
    classifier: Predictor
    config: MicroConfig
    statistics: Statistics

    def push(self, record: Record) -> list[Prediction]:
        if can_be_classed(record, self.config, self.statistics):
            return self.classifier.push(record)
        return [
            Prediction.of(record, {"onset": record["frame"], "offset": record["last_frame"]}, {})
        ]

    def close(self) -> list[Prediction]:
        return self.classifier.close()
