"""GACNN in PyTorch."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.baselines.graph import layer
from benchmarks.baselines.weights import load_weights

_STREAMS = ("location", "flow")


def _layer(params: Mapping[str, Any], way: str) -> nn.Module:
    if "sender" in params:
        return layer(way, *params["projection"].shape)
    from torch_geometric.nn import GCNConv

    return GCNConv(*params["projection"].shape, add_self_loops=False)


class Stream(nn.Module):
    def __init__(self, params: Mapping[str, Any], way: str) -> None:
        super().__init__()
        self.layers = nn.ModuleList(_layer(params[f"layer{depth}"], way) for depth in range(3))
        self.gains = (
            nn.Embedding(*params["gains"]["embedding"].shape) if "gains" in params else None
        )
        self.dense = nn.Linear(*params["dense"]["kernel"].shape)

    def forward(
        self, x: Tensor, identity: Tensor, edges: Tensor, owner: Tensor, counts: Tensor
    ) -> Tensor:
        x = self.layers[0](x, edges)
        x = x if self.gains is None else x * self.gains(identity)
        x = self.layers[2](self.layers[1](x.relu(), edges).relu(), edges)
        totals = x.new_zeros(len(counts), x.shape[1]).index_add(0, owner, x)
        return self.dense(totals / counts[:, None]).relu()


class GACNN(nn.Module):
    """Without dropout, so that its results can be compared."""

    def __init__(self, params: Mapping[str, Any], way: str) -> None:
        super().__init__()
        self.streams = nn.ModuleDict({name: Stream(params[name], way) for name in _STREAMS})
        self.classifier = nn.Linear(*params["classifier"]["kernel"].shape)

    def forward(self, graph: Mapping[str, Tensor]) -> Tensor:
        shared = graph["identity"], graph["edges"], graph["owner"], graph["counts"]
        return self.classifier(torch.cat([self.streams[s](graph[s], *shared) for s in _STREAMS], 1))


def as_tensors(graph: Any, device: str = "cpu") -> dict[str, Tensor]:
    """An unpadded ``jraph.GraphsTuple`` as :class:`GACNN`'s input."""
    arrays = graph.nodes | {
        "edges": np.array([graph.senders, graph.receivers], np.int64),
        "counts": graph.n_node,
        "owner": np.repeat(np.arange(len(graph.n_node)), graph.n_node),
    }
    return {name: torch.tensor(array, device=device) for name, array in arrays.items()}


def translate(params: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Our parameters, or their gradients, under PyTorch's names and layouts."""
    state = {}
    denses = {f"streams.{name}.dense": params[name]["dense"] for name in _STREAMS}
    for name, dense in (denses | {"classifier": params["classifier"]}).items():
        state |= {f"{name}.weight": dense["kernel"].T, f"{name}.bias": dense["bias"]}
    for name in _STREAMS:
        if "gains" in params[name]:
            state[f"streams.{name}.gains.weight"] = params[name]["gains"]["embedding"]
        for depth in range(3):
            layer, prefix = params[name][f"layer{depth}"], f"streams.{name}.layers.{depth}"
            state |= {
                f"{prefix}.lin.weight": layer["projection"].T,
                f"{prefix}.bias": layer["bias"],
            }
            if "sender" in layer:
                state[f"{prefix}.att_src"] = layer["sender"][None, None]
                state[f"{prefix}.att_dst"] = layer["receiver"][None, None]
    return state


def from_params(params: Mapping[str, Any], way: str = "Geometric") -> GACNN:
    """A model with the same weights as ours."""
    model = GACNN(params, way)
    load_weights(model, translate(params))
    return model
