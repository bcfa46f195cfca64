"""The micro-expression task."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

import jax
import jraph
import numpy as np
import pandas as pd
from jaxtyping import Array, PRNGKeyArray

from affectjax import devices, losses, metrics
from affectjax.errors import InputError, unknown
from affectjax.labels import clips, table
from affectjax.labels.locate import USABLE, Complain
from affectjax.labels.sheet import Sheet
from affectjax.losses.objective import Loss, Outcome, Variables
from affectjax.models import GACNN, graphs
from affectjax.progress import log
from affectjax.records import Dataset, Record, decode_crop
from affectjax.tasks import base
from affectjax.tasks.batching import examples_at
from affectjax.tasks.micro.config import MicroConfig
from affectjax.tasks.micro.examples import record_graph, training_examples
from affectjax.tasks.micro.records import PREVIEW_FRAMES, ClipRecorder, ClipRecords
from affectjax.vision.flow import PATCH

_FAR_LONGER = 3
_STILL = 1e-3  # Pixels of mean flow: far below any camera's noise.
_GRAPHS_CACHED = 2048


class MicroExpressions(base.Task[MicroConfig]):
    """Its outputs are the classes."""

    name = "micro"
    config_class = MicroConfig
    preprocessing = ClipRecords()
    coding_options = ()
    named_losses: ClassVar = {"cross_entropy": losses.cross_entropy}
    metrics: ClassVar = {"accuracy": metrics.accuracy, "uf1": metrics.uf1, "uar": metrics.uar}
    default_folds = "loso"
    suffix = base.EVENTS
    can_borrow = True
    output_axes: ClassVar = {"params/classifier/kernel": -1, "params/classifier/bias": -1}

    def __init__(self, config: MicroConfig, outputs: Sequence[str]) -> None:
        super().__init__(config, outputs)
        self.model = GACNN(len(outputs), **config.model.model_dump())
        # Folds share their graphs.
        self._graph = functools.lru_cache(_GRAPHS_CACHED)(
            lambda data, number: record_graph(data[number], config.graph)
        )

    @property
    def scored_outputs(self) -> Sequence[str]:
        return ["label"]

    @property
    def columns(self) -> list[str]:
        return ["onset", "apex", "offset", "label", *(f"p_{name}" for name in self.outputs)]

    @classmethod
    def read_labels(cls, sheet: Sheet, rows: pd.DataFrame) -> pd.DataFrame:
        return clips.read_clips(sheet, rows)

    @classmethod
    def intervals(cls, labels: pd.DataFrame) -> clips.Intervals:
        return clips.intervals_of(labels)

    @classmethod
    def examples_to_show(cls, data: Dataset) -> list[base.Strip]:
        strips = []
        for _, label in base.varied(data.labels.query(USABLE)).iterrows():
            tiles = np.hsplit(decode_crop(data[label["record"]]["preview"]), PREVIEW_FRAMES)
            numbers = np.linspace(label["frame"], label["last_frame"], PREVIEW_FRAMES).round()
            texts = [f"frame {number:.0f}" for number in numbers]
            caption = f"{label['output']}: {label['name']}"
            strips.append(base.Strip(caption, list(zip(texts, tiles, strict=True))))
        return strips

    @classmethod
    def index(
        cls, labels: pd.DataFrame, records: pd.DataFrame, coding: base.Coding, complain: Complain
    ) -> tuple[dict[str, pd.DataFrame], list[str]]:
        for column, name in (("output", "label"), ("last_frame", "offset")):
            template = f"this onset has another {name} in row {{first.row}}"
            table.complain_of_conflicts(labels, base.PLACE, column, complain, template)
        labels = labels.drop_duplicates(base.PLACE).sort_values(base.PLACE)
        counts = labels.query(USABLE)["output"].value_counts().sort_index()
        return {"labels": labels}, ["Clips: " + ", ".join(f"{k} {n}" for k, n in counts.items())]

    def fit_statistics(self, training: base.TrainingSet) -> base.Statistics:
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
        own = data.records["seconds"].iloc[self.records_of(data, training.subjects)]
        return {
            "constant": {"label": classes.mode()[0]},
            "longest_clip": own.max(),
            "examples": examples["output"].value_counts().sort_index().to_dict(),
            "borrowed_examples": int(examples["borrowed"].sum()),
        }

    def initialise(self, key: PRNGKeyArray) -> Variables:
        still = {
            "nodes": np.zeros((2, graphs.NODES, 2)),
            "flow": np.zeros((2, graphs.NODES, PATCH, PATCH, 2)),
            "mean_flow": np.zeros(2),
        }
        graph = record_graph(still, self.config.graph)
        return base.first_weights(self.model, key, jax.eval_shape(lambda: graph))

    def stages(self, loss: Loss) -> list[base.Stage]:
        objective = functools.partial(graph_objective, self.model, loss)
        return [base.Stage("gacnn", self.config.optimizer, objective, self.sampler, self.predictor)]

    def sampler(
        self, training: base.TrainingSet, _: Variables
    ) -> Callable[[int], losses.GraphBatch]:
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

    def recorder(
        self, preprocessing: Any, statistics: base.Statistics, intervals: clips.Intervals | None
    ) -> base.Recorder:
        settings = preprocessing.model_copy(update={"alphas": (self.config.alpha,)})
        longest = _FAR_LONGER * statistics["longest_clip"] if intervals is None else np.inf
        return ClipRecorder(settings, "", intervals, longest)

    def predictor(
        self, variables: Variables, statistics: base.Statistics, live: bool = False
    ) -> base.Predictor:
        return _Classifier(self, variables)

    def records_of(self, data: Dataset, subjects: Sequence[str]) -> np.ndarray:
        records = data.records
        return np.flatnonzero(
            records["subject"].isin(subjects) & (records["alpha"] == self.config.alpha)
        )

    def pair(
        self,
        data: Dataset,
        labels: pd.DataFrame,
        predictions: pd.DataFrame,
        statistics: base.Statistics,
    ) -> pd.DataFrame:
        """A clip of a class that the model lacks stays in, and counts as wrong."""
        guesses = predictions.reindex(columns=[*base.PLACE, "label"]).rename(
            columns={"label": "prediction"}
        )
        return labels.assign(value=labels["output"], output="label").merge(
            guesses, "left", base.PLACE
        )

    def details(self, pairs: pd.DataFrame) -> dict[str, Any]:
        classes, counts = metrics.confusion(
            pairs["value"].to_numpy(), pairs["prediction"].to_numpy()
        )
        return {"confusion": pd.DataFrame(counts, classes, classes).to_dict("index")}

    def validation_error(self, pairs: pd.DataFrame) -> float:
        return 1 - metrics.uf1(pairs["value"].to_numpy(), pairs["prediction"].to_numpy())


def graph_batch(
    drawn: Sequence[jraph.GraphsTuple], labels: np.ndarray, parts: int
) -> losses.GraphBatch:
    """Deal the graphs to the devices, and pad each device's share to the same bucket."""
    shares = [drawn[part::parts] for part in range(parts)]
    frames = graphs.bucket(max(map(graphs.frame_count, shares)))
    padded = [graphs.padded_batch(share, frames) for share in shares]
    dealt = np.pad(labels.reshape(-1, parts).T, ((0, 0), (0, 1)), constant_values=-1)
    stacked = jax.tree.map(lambda *arrays: np.stack(arrays), *padded)
    return losses.GraphBatch(stacked, dealt.clip(0), dealt >= 0)  # pyright: ignore[reportArgumentType]


def graph_objective(
    model: GACNN, loss: Loss, variables: Variables, batch: losses.GraphBatch, key: PRNGKeyArray
) -> Outcome:
    loss_key, dropout_key = jax.random.split(key)

    def on_device(graph: jraph.GraphsTuple, key: PRNGKeyArray) -> Array:
        return model.bind(variables, rngs={"dropout": key})(graph, train=True)[0]

    def forward(stacked: jraph.GraphsTuple) -> Array:
        return jax.vmap(on_device)(stacked, jax.random.split(dropout_key, len(batch.mask)))

    return Outcome(loss(forward, batch, loss_key), {}, {})


@functools.partial(jax.jit, static_argnums=0)
def _classify(model: GACNN, variables: Variables, graph: jraph.GraphsTuple) -> tuple[Array, Array]:
    logits, attention = model.bind(variables)(graph)
    return jax.nn.softmax(logits[0]), attention


class _Classifier(NamedTuple):
    task: MicroExpressions
    variables: Variables

    def push(self, record: Record) -> list[base.Prediction]:
        """A clip in which nothing moves has no class."""
        if record["mean_flow"].max() < _STILL:
            return []
        task, graph = self.task, record_graph(record, self.task.config.graph)
        padded = graphs.padded_batch([graph], graphs.bucket(graphs.frame_count([graph])))
        chances, attention = jax.device_get(_classify(task.model, self.variables, padded))
        onset, apex = record["frame"], record["frame"] + int(record["mean_flow"].argmax())
        row = onset, apex, record["last_frame"], task.outputs[chances.argmax()], *chances.tolist()
        edges = {"edges": attention[..., : graph.n_edge[0]]}
        return [base.Prediction.of(record, dict(zip(task.columns, row, strict=True)), edges)]

    def close(self) -> list[base.Prediction]:
        return []
