"""One stage, on balanced batches of graphs."""

import functools
from collections.abc import Callable, Sequence
from typing import ClassVar

import jax
import jraph
import numpy as np
from jaxtyping import PRNGKeyArray

from affectjax import devices, losses
from affectjax.errors import InputError, unknown
from affectjax.labels.locate import USABLE
from affectjax.losses.objective import Loss, Variables
from affectjax.models import graphs
from affectjax.models.initialising import first_weights
from affectjax.objectives.graphs import GraphObjective, example_batch, graph_batch
from affectjax.progress import log
from affectjax.tasks.batching import examples_at
from affectjax.tasks.micro.calibration import fit_temperature
from affectjax.tasks.micro.config import MicroConfig
from affectjax.tasks.micro.examples import clips_of, record_graph, records_at, training_examples
from affectjax.tasks.micro.inference import Classifier, MicroInference
from affectjax.tasks.micro.screening import extent
from affectjax.tasks.parts import Stage, Statistics, Training, TrainingSet
from affectjax.vision.flow import PATCH

_GRAPHS_CACHED = 2048


class MicroTraining(Training[MicroConfig]):
    named_losses: ClassVar = {"cross_entropy": losses.cross_entropy}
    output_axes: ClassVar = {"params/classifier/kernel": -1, "params/classifier/bias": -1}
    network_keys: ClassVar = {"model", "graph"}
    can_borrow = True

    def __init__(self, config: MicroConfig, outputs: Sequence[str]) -> None:
        super().__init__(config, outputs)
        self._model = config.model.build(outputs)
        # Folds share their graphs.
        self._graph = functools.lru_cache(_GRAPHS_CACHED)(
            lambda data, number: record_graph(data[number], config.graph)
        )
        self._extent = functools.cache(lambda data, number: extent(data[number]))

    def fit_statistics(self, training: TrainingSet) -> Statistics:
        data, config = training.data, self.config
        if config.alpha not in data.settings["alphas"]:
            raise InputError(
                f"alpha={config.alpha:g}, but {data.folder} has {data.settings['alphas']}"
            )
        for name in set(config.borrow_classes) - set(self.outputs):
            raise InputError(f"borrow_classes: {unknown('class', name, self.outputs)}")
        examples = training_examples(training, config)
        if training.borrowed and not examples["borrowed"].any():
            log.warning("Nothing is borrowed: the other data has no clip of a rare class to lend")
        classes = data.labels_of(training.subjects).query(USABLE)["output"]
        if classes.nunique() < 2:
            raise InputError("the training subjects must have clips of at least two classes")
        own = records_at(config.alpha, data, training.subjects)
        return {
            "constant": {"label": classes.mode()[0]},
            "longest_clip": data.records["seconds"].iloc[own].max(),
            "extent": round(float(np.quantile([self._extent(data, one) for one in own], 0.95)), 2),
            "examples": examples["output"].value_counts().sort_index().to_dict(),
            "borrowed_examples": int(examples["borrowed"].sum()),
        }

    def initialise(self, key: PRNGKeyArray) -> Variables:
        return first_weights(self._model, key, jax.eval_shape(self._still_clip))

    def stages(self, loss: Loss) -> list[Stage]:
        example = example_batch(self._still_clip(), self.config.batch)
        return [Stage("gacnn", GraphObjective(self._model, loss), self._sampler, example=example)]

    def calibrate(self, training: TrainingSet, variables: Variables) -> Variables:
        """Fit a temperature on the validation subjects, if there are any."""
        clips = clips_of(training.data, training.validation, self.config.alpha)
        if clips.empty:
            return variables
        inference = MicroInference(self.config, self.outputs, training.statistics)
        classifier = Classifier(inference, self._model, jax.device_put(jax.device_get(variables)))
        records = training.data.stream(clips["record"].to_numpy())
        logits = np.stack([classifier.logits(record)[0] for record in records])
        temperature = fit_temperature(logits, clips["output"].map(self.outputs.index).to_numpy())
        return {**variables, "calibration": {"temperature": np.float32(temperature)}}

    def _still_clip(self) -> jraph.GraphsTuple:
        still = {
            "nodes": np.zeros((2, graphs.NODES, 2)),
            "flow": np.zeros((2, graphs.NODES, PATCH, PATCH, 2)),
            "mean_flow": np.zeros(2),
        }
        return record_graph(still, self.config.graph)

    def _sampler(self, training: TrainingSet, _: Variables) -> Callable[[int], losses.GraphBatch]:
        config, examples = self.config, training_examples(training, self.config)
        lender = training.borrowed or training
        sources = [(lender if lent else training).data for lent in examples["borrowed"]]
        classes = examples["output"].map(self.outputs.index).to_numpy(np.int32)

        def batch_at(step: int) -> losses.GraphBatch:
            chosen = examples_at(step, config.batch, len(examples), config.seed)
            drawn = [self._graph(sources[i], examples["record"][i]) for i in chosen]
            # Every process reads them all, since the longest share sets everyone's padding.
            return devices.own_share(graph_batch(drawn, classes[chosen], jax.device_count()))

        return batch_at
