"""The attentions in PyTorch, batched, on its fused layers where it has them."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.baselines.graph import layer
from benchmarks.baselines.weights import load_weights


class _Weighted(nn.Module):
    def __init__(self, weights: Any) -> None:
        super().__init__()
        named = weights._asdict().items()
        self.w = nn.ParameterDict({name: torch.tensor(value) for name, value in named})


class Context(_Weighted):
    def forward(self, patches: Tensor, context: Tensor) -> Tensor:
        hidden = (patches @ self.w["patch"] + (context @ self.w["context"])[:, None]).tanh()
        return ((hidden @ self.w["score"]).softmax(dim=1)[:, None] @ patches)[:, 0]


class SharedContext(_Weighted):
    """Every context attends to the same patches, which are projected once."""

    def forward(self, patches: Tensor, contexts: Tensor) -> Tensor:
        hidden = (patches @ self.w["patch"])[:, None] + (contexts @ self.w["context"])[:, None]
        return (hidden.tanh() @ self.w["score"]).softmax(dim=2) @ patches


class Label(nn.Module):
    def __init__(self, weights: Any) -> None:
        super().__init__()
        inputs, width = np.concatenate([weights.input, weights.context]), len(weights.recurrent)
        self.lstm = nn.LSTM(len(inputs), width, batch_first=True)
        self.readout = nn.Linear(width, 2, bias=False)
        self.get_parameter("lstm.bias_hh_l0").requires_grad_(False).zero_()
        lstm = {"weight_ih": inputs.T, "weight_hh": weights.recurrent.T, "bias_ih": weights.bias}
        named = {f"lstm.{name}_l0": value for name, value in lstm.items()}
        load_weights(self, named | {"readout.weight": weights.readout.T})

    def forward(self, features: Tensor, context: Tensor) -> Tensor:
        inputs = torch.cat([features, context[:, None].expand(-1, features.shape[1], -1)], -1)
        return self.readout(self.lstm(inputs)[0]).softmax(dim=1)[..., 0]


class Spatial(_Weighted):
    def forward(self, features: Tensor) -> Tensor:
        hidden = torch.einsum("nijc,ijch->nijh", features, self.w["hidden"]) + self.w["hidden_bias"]
        scores = hidden.tanh() @ self.w["score"] + self.w["score_bias"]
        return features * scores.sigmoid()[..., None]


class Temporal(_Weighted):
    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        hidden = (states @ self.w["hidden"] + self.w["hidden_bias"]).tanh()
        scores = (mask * (hidden @ self.w["score"] + self.w["score_bias"]).sigmoid())[..., None]
        return (scores * states).sum(1) / scores.sum(1)


class Graph(nn.Module):
    def __init__(self, weights: Any, way: str) -> None:
        super().__init__()
        self.layer = layer(way, *weights.projection.shape, bias=False)
        ends = {"att_src": weights.sender[None, None], "att_dst": weights.receiver[None, None]}
        load_weights(self.layer, ends | {"lin.weight": weights.projection.T})

    def forward(self, nodes: Tensor, senders: Tensor, receivers: Tensor) -> Tensor:
        return self.layer(nodes, torch.stack([senders, receivers]))
