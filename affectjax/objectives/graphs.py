"""GACNN's objective, on one padded graph for each device."""

import dataclasses
from collections.abc import Sequence

import jax
import jraph
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from affectjax.losses import GraphBatch
from affectjax.losses.objective import Loss, Outcome, Variables
from affectjax.models import GACNN, graphs
from affectjax.objectives.running import run_loss


def graph_batch(drawn: Sequence[jraph.GraphsTuple], labels: np.ndarray, parts: int) -> GraphBatch:
    """Deal the graphs to the devices, and pad each device's share to the same bucket."""
    shares = [drawn[part::parts] for part in range(parts)]
    frames = graphs.bucket(max(map(graphs.frame_count, shares)))
    padded = [graphs.padded_batch(share, frames) for share in shares]
    dealt = np.pad(labels.reshape(-1, parts).T, ((0, 0), (0, 1)), constant_values=-1)
    stacked = jax.tree.map(lambda *arrays: np.stack(arrays), *padded)
    return GraphBatch(stacked, dealt.clip(0), dealt >= 0)  # pyright: ignore[reportArgumentType]


def example_batch(clip: jraph.GraphsTuple, count: int) -> GraphBatch:
    """For one device, so that a loss's fingerprint is the same on any number of them."""
    return graph_batch([clip] * count, np.zeros(count, np.int32), parts=1)


@dataclasses.dataclass(frozen=True)
class GraphObjective:
    model: GACNN
    loss: Loss

    def __call__(self, variables: Variables, batch: GraphBatch, key: PRNGKeyArray) -> Outcome:
        loss_key, dropout_key = jax.random.split(key)

        def apply(
            variables: Variables, stacked: jraph.GraphsTuple, train: bool
        ) -> tuple[Array, Variables]:
            def on_device(graph: jraph.GraphsTuple, key: PRNGKeyArray) -> Array:
                return self.model.bind(variables, rngs={"dropout": key})(graph, train=train)[0]

            return jax.vmap(on_device)(stacked, jax.random.split(dropout_key, len(batch.mask))), {}

        return run_loss(self.loss, apply, variables, batch, loss_key)[0]
