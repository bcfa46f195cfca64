"""STAN as one would write it in PyTorch."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.baselines.weights import load_weights

_DEPTHS = (2, 2, 3, 3, 3)


def _parameter(*shape: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(shape))


class Spatial(nn.Module):
    def __init__(self, params: Mapping[str, Any], attention_after: int) -> None:
        super().__init__()
        self.attention_after = attention_after
        self.convs = nn.ModuleDict({
            name: nn.Conv2d(layer["kernel"].shape[2], layer["kernel"].shape[3], 3, padding=1)
            for name, layer in params.items()
            if name.startswith("conv")
        })  # fmt: skip
        self.fc6, self.fc7 = (nn.Linear(*params[name]["kernel"].shape) for name in ("fc6", "fc7"))
        self.attention = nn.ParameterDict(
            {name: _parameter(*value.shape) for name, value in params["attention"].items()}
        )

    def forward(self, images: Tensor) -> Tensor:
        x = images.permute(0, 3, 1, 2)  # Channels last in memory.
        for block, depth in enumerate(_DEPTHS, start=1):
            for layer in range(1, depth + 1):
                x = self.convs[f"conv{block}_{layer}"](x)
                x = (nn.functional.max_pool2d(x, 2) if layer == depth else x).relu_()
            if block == self.attention_after:
                w = self.attention
                hidden = (torch.einsum("ncij,ijch->nijh", x, w["hidden"]) + w["hidden_bias"]).tanh()
                x = x * (hidden @ w["score"] + w["score_bias"]).sigmoid()[:, None]
        return self.fc7(self.fc6(x.permute(0, 2, 3, 1).flatten(1)).relu_()).relu_()


class Temporal(nn.Module):
    def __init__(self, params: Mapping[str, Any]) -> None:
        super().__init__()
        width, hidden = params["hidden"].shape
        self.gru = nn.GRU(len(params["project"]["kernel"]), width, batch_first=True)
        self.hidden, self.score = nn.Linear(width, hidden), nn.Linear(hidden, 1)
        self.readout = nn.Linear(*params["readout"]["kernel"].shape)

    def forward(self, features: Tensor) -> Tensor:
        states, _ = self.gru(features)
        scores = self.score(self.hidden(states).tanh()).sigmoid()
        return self.readout((scores * states).sum(1) / scores.sum(1))


class STAN(nn.Module):
    """Without dropout, so that its results can be compared."""

    def __init__(self, params: Mapping[str, Any], attention_after: int) -> None:
        super().__init__()
        self.spatial = Spatial(params["spatial"], attention_after)
        self.temporal = Temporal(params["temporal"])
        self.frame_readout = nn.Linear(*params["frame_readout"]["kernel"].shape)

    def frames(self, images: Tensor) -> Tensor:
        return self.frame_readout(self.spatial(images))

    def forward(self, images: Tensor) -> Tensor:
        return self.temporal(self.spatial(images.flatten(0, 1)).unflatten(0, images.shape[:2]))


def translate(params: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Our parameters, or their gradients, under PyTorch's names and layouts."""
    spatial, temporal = params["spatial"], params["temporal"]
    state = {f"spatial.attention.{name}": value for name, value in spatial["attention"].items()}
    layers = {
        "frame_readout": params["frame_readout"],
        "temporal.readout": temporal["readout"],
        "temporal.hidden": {"kernel": temporal["hidden"], "bias": temporal["hidden_bias"]},
        "temporal.score": {
            "kernel": temporal["score"][:, None],
            "bias": temporal["score_bias"][None],
        },
        **{f"spatial.{name}": spatial[name] for name in ("fc6", "fc7")},
        **{f"spatial.convs.{name}": spatial[name] for name in spatial if name.startswith("conv")},
    }
    for name, layer in layers.items():
        kernel = np.asarray(layer["kernel"])
        state[f"{name}.weight"] = kernel.T if kernel.ndim == 2 else kernel.transpose(3, 2, 0, 1)
        state[f"{name}.bias"] = layer["bias"]
    return state | {
        "temporal.gru.weight_ih_l0": temporal["project"]["kernel"].T,
        "temporal.gru.bias_ih_l0": temporal["project"]["bias"],
        "temporal.gru.weight_hh_l0": temporal["recurrent"].T,
        "temporal.gru.bias_hh_l0": temporal["recurrent_bias"],
    }


def from_params(params: Mapping[str, Any], attention_after: int) -> STAN:
    """A model with the same weights as ours."""
    model = STAN(params, attention_after)
    load_weights(model, translate(params))
    model.spatial.convs.to(memory_format=torch.channels_last)  # pyright: ignore[reportCallIssue]
    return model
