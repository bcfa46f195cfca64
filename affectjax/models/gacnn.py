"""GACNN: two streams of graph attention over a clip's landmarks (Kumar and Bhanu, 2021)."""

from typing import Any, Literal

import flax.linen as nn
import jax.numpy as jnp
import jraph
from jaxtyping import Array, Float

from affectjax import kernels
from affectjax.models.graphs import NODES

Layer = Literal["gat", "gcn"]

STREAMS = ("location", "flow")
_DEPTH = 3


class GraphLayer(nn.Module):
    width: int
    kind: Layer

    @nn.compact
    def __call__(
        self, nodes: Float[Array, "nodes inputs"], graph: Any
    ) -> tuple[Float[Array, "nodes features"], Float[Array, " edges"]]:
        """The new features, and each edge's attention; a GCN has none, and gives ones."""
        shape = nodes.shape[-1], self.width
        projection = self.param("projection", nn.initializers.lecun_normal(), shape)
        if self.kind == "gat":
            small = nn.initializers.normal(self.width**-0.5)
            ends = (self.param(name, small, (self.width,)) for name in ("sender", "receiver"))
            weights = kernels.GraphAttentionWeights(projection, *ends)
            nodes, attention = kernels.graph_attention(
                weights, nodes, graph.senders, graph.receivers
            )
        else:
            convolve: Any = jraph.GraphConvolution(update_node_fn=lambda nodes: nodes)
            nodes, attention = (
                convolve(graph._replace(nodes=nodes @ projection)).nodes,
                jnp.ones(len(graph.senders)),
            )
        return nodes + self.param("bias", nn.initializers.zeros, (self.width,))[None], attention


class Stream(nn.Module):
    width: int
    layer: Layer
    node_identity: bool
    dropout: float

    @nn.compact
    def __call__(
        self, nodes: Float[Array, "nodes inputs"], graph: Any, train: bool
    ) -> tuple[Float[Array, "graphs features"], Float[Array, "layers edges"]]:
        attentions = []
        for depth in range(_DEPTH):
            nodes, attention = GraphLayer(self.width, self.layer, name=f"layer{depth}")(
                nodes, graph
            )
            attentions.append(attention)
            if depth == 0 and self.node_identity:
                # A gain, not a bias: it says where a movement is, and is silent without one.
                gains = nn.Embed(
                    NODES, self.width, embedding_init=nn.initializers.normal(1), name="gains"
                )
                nodes *= gains(graph.nodes["identity"])
            nodes = nn.relu(nodes) if depth < _DEPTH - 1 else nodes
        graphs = len(graph.n_node)
        owner = jnp.repeat(jnp.arange(graphs), graph.n_node, total_repeat_length=len(nodes))
        pooled = jraph.segment_sum(nodes, owner, graphs, indices_are_sorted=True)
        pooled /= jnp.maximum(graph.n_node, 1)[:, None]
        pooled = nn.Dropout(self.dropout, deterministic=not train)(pooled)
        return nn.relu(nn.Dense(self.width, name="dense")(pooled)), jnp.stack(attentions)


class GACNN(nn.Module):
    """Class logits for each graph of a batch of ``clip_graph``. The defaults are the paper's."""

    classes: int
    width: int = 64
    layer: Layer = "gat"
    node_identity: bool = False
    dropout: float = 0.5

    @nn.compact
    def __call__(
        self, graph: jraph.GraphsTuple, train: bool = False
    ) -> tuple[Float[Array, "graphs classes"], Float[Array, "streams layers edges"]]:
        inputs: Any = graph.nodes
        options = self.width, self.layer, self.node_identity, self.dropout
        streams = [Stream(*options, name=name)(inputs[name], graph, train) for name in STREAMS]
        features, attention = zip(*streams, strict=True)
        logits = nn.Dense(self.classes, name="classifier")(jnp.concatenate(features, axis=-1))
        return logits, jnp.stack(attention)
