"""CFLF in PyTorch, from the paper's equations and stock layers. Like ours, it has no dead taps."""

import operator
from collections.abc import Iterator, Mapping
from typing import Any

import jax
import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.baselines.weights import load_weights


def _conv_norm(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, sizes: tuple[int, int]) -> None:
        super().__init__()
        stride = outputs // inputs
        self.first = _conv_norm(inputs, outputs, sizes[0], stride)
        self.second = _conv_norm(outputs, outputs, sizes[1])
        self.shortcut = _conv_norm(inputs, outputs, 1, 2) if stride == 2 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return (self.second(self.first(x).relu_()) + self.shortcut(x)).relu_()


class Tower(nn.Module):
    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.stem = _conv_norm(channels, width, 7, 2)
        widths = [width * factor for factor in (1, 1, 1, 2, 2, 4, 4, 8, 8)]
        # From 2x2 to 1x1 maps, two of the three taps meet them; on 1x1 maps, only the middle one.
        sizes = [(3, 3)] * 6 + [(2, 1), (1, 1)]
        self.blocks = nn.Sequential(*map(Block, widths, widths[1:], sizes))

    def forward(self, x: Tensor) -> Tensor:
        x = nn.functional.max_pool2d(self.stem(x), 3, 2, 1).relu_()
        return self.blocks(x).mean((2, 3))


class CFLF(nn.Module):
    def __init__(
        self, aus: int, channels: int, width: int, context: int, attention: int, lstm: int
    ) -> None:
        super().__init__()
        self.towers = nn.ModuleList(Tower(channels, width) for _ in range(9))
        self.contexts = nn.Embedding(aus, context)
        self.output = nn.Embedding(aus, 16 * width)
        self.fusion_context = nn.Linear(context, attention, bias=False)
        self.fusion_patch = nn.Linear(8 * width, attention, bias=False)
        self.fusion_score = nn.Linear(attention, 1, bias=False)
        self.lstm = nn.LSTM(16 * width + context, lstm, batch_first=True)
        self.readout = nn.Linear(lstm, 2, bias=False)

    def encode(self, frames: Tensor) -> Tensor:
        views = [frames[:, m].contiguous().permute(0, 3, 1, 2) for m in range(9)]  # Channels last.
        return torch.stack([tower(view) for tower, view in zip(self.towers, views, strict=True)], 1)

    def every_au(self, frames: Tensor) -> Tensor:
        h = self.encode(frames)
        patches, contexts = self.fusion_patch(h[:, 1:]), self.fusion_context(self.contexts.weight)
        a = self.fusion_score((patches[:, None] + contexts[:, None]).tanh())[..., 0].softmax(dim=2)
        f = torch.cat([a @ h[:, 1:], h[:, :1].expand(-1, len(contexts), -1)], -1)
        return (f * self.output.weight).sum(-1)

    def forward(self, images: Tensor, au: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Predictions, r and s, from images of shape [segments, time, 9, 32, 32, channels]."""
        segments, time = images.shape[:2]
        h = self.encode(images.flatten(0, 1)).unflatten(0, (segments, time))
        c = self.contexts(au)
        hidden = self.fusion_context(c)[:, None, None] + self.fusion_patch(h[:, :, 1:])
        a = self.fusion_score(hidden.tanh()).softmax(dim=2)
        f = torch.cat([(a * h[:, :, 1:]).sum(2), h[:, :, 0]], -1)
        y = (f * self.output(au)[:, None]).sum(-1)
        states, _ = self.lstm(torch.cat([f, c[:, None].expand(-1, time, -1)], -1))
        r, s = self.readout(states).softmax(dim=1).unbind(-1)
        return y, r, s


def loss(outputs: tuple[Tensor, Tensor, Tensor], labels: Tensor) -> Tensor:
    y, r, s = outputs
    l0 = ((r * y).sum(1) - labels[:, -1]) ** 2 + ((s * y).sum(1) - labels[:, 0]) ** 2
    l1 = ((r[:, :-1] - r[:, 1:]).relu() + (s[:, 1:] - s[:, :-1]).relu()).sum(1)
    l2 = 0.5 * ((r[:, 1:] - r[:, :-1]) ** 2 + (s[:, 1:] - s[:, :-1]) ** 2).sum(1)
    return (l0 + 0.1 * l1 + 0.01 * l2).mean()


def translate(params: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Our parameters, or their gradients, under PyTorch's names and layouts."""

    def conv_norm(name: str, layer: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
        yield f"{name}.0.weight", layer["kernel"].transpose(3, 2, 0, 1)
        yield f"{name}.1.weight", layer["norm"]["scale"]
        yield f"{name}.1.bias", layer["norm"]["bias"]

    state = {
        "contexts.weight": params["contexts"],
        "output.weight": params["output"],
        "fusion_context.weight": params["fusion_context"].T,
        "fusion_patch.weight": params["fusion_patch"].T,
        "fusion_score.weight": params["fusion_score"][None],
        "lstm.weight_ih_l0": np.concatenate([params["lstm_input"], params["lstm_context"]]).T,
        "lstm.weight_hh_l0": params["lstm_recurrent"].T,
        "lstm.bias_ih_l0": params["lstm_bias"],
        "readout.weight": params["lstm_readout"].T,
    }
    for m in range(9):
        tower = jax.tree.map(operator.itemgetter(m), jax.device_get(params["towers"]["backbone"]))
        state.update(conv_norm(f"towers.{m}.stem", tower["stem"]))
        for block in range(8):
            for name, layer in tower[f"block{block}"].items():
                state.update(conv_norm(f"towers.{m}.blocks.{block}.{name}", layer))
    return state


def from_params(params: Mapping[str, Any]) -> CFLF:
    """A model with the same weights as ours."""
    (aus, context), (*_, channels, width) = (
        params["contexts"].shape,
        params["towers"]["backbone"]["stem"]["kernel"].shape,
    )
    widths = len(params["fusion_score"]), len(params["lstm_recurrent"])
    model = CFLF(aus, channels, width, context, *widths)
    model.get_parameter("lstm.bias_hh_l0").requires_grad_(False).zero_()  # One bias is enough.
    load_weights(model, translate(params))
    return model.to(memory_format=torch.channels_last)  # pyright: ignore[reportCallIssue]
