"""CFLF in PyTorch, from the paper's equations and stock layers. Like ours, it has no dead taps."""

import operator
from collections.abc import Iterator, Mapping
from typing import Any

import jax
import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.baselines.weights import load_weights


def _conv_norm(inputs: int, outputs: int, size: int, stride: int, groups: int) -> nn.Sequential:
    channels, padding = (groups * inputs, groups * outputs), (size - 1) // 2
    convolution = nn.Conv2d(*channels, size, stride, padding, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(groups * outputs))


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, sizes: tuple[int, int], groups: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.first = _conv_norm(inputs, outputs, sizes[0], stride, groups)
        self.second = _conv_norm(outputs, outputs, sizes[1], 1, groups)
        self.shortcut = _conv_norm(inputs, outputs, 1, 2, groups) if stride == 2 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return (self.second(self.first(x).relu_()) + self.shortcut(x)).relu_()


class Tower(nn.Module):
    """Or ``groups`` of them, side by side in the channels."""

    def __init__(self, channels: int, width: int, groups: int) -> None:
        super().__init__()
        self.stem = _conv_norm(channels, width, 7, 2, groups)
        widths = [width * factor for factor in (1, 1, 1, 2, 2, 4, 4, 8, 8)]
        # From 2x2 to 1x1 maps, two of the three taps meet them; on 1x1 maps, only the middle one.
        sizes = [(3, 3)] * 6 + [(2, 1), (1, 1)]
        self.blocks = nn.Sequential(
            *map(Block, widths[:-1], widths[1:], sizes, [groups] * 8, strict=True)
        )

    def forward(self, x: Tensor) -> Tensor:
        x = nn.functional.max_pool2d(self.stem(x), 3, 2, 1).relu_()
        return self.blocks(x).mean((2, 3))


class CFLF(nn.Module):
    def __init__(self, params: Mapping[str, Any], grouped: bool) -> None:
        super().__init__()
        aus, context = params["contexts"].shape
        *_, channels, width = params["towers"]["backbone"]["stem"]["kernel"].shape
        attention, lstm = len(params["fusion_score"]), len(params["lstm_recurrent"])
        self.groups = 9 if grouped else 1
        self.towers = nn.ModuleList(
            Tower(channels, width, self.groups) for _ in range(9 // self.groups)
        )
        self.contexts = nn.Embedding(aus, context)
        self.output = nn.Embedding(aus, 16 * width)
        self.fusion_context = nn.Linear(context, attention, bias=False)
        self.fusion_patch = nn.Linear(8 * width, attention, bias=False)
        self.fusion_score = nn.Linear(attention, 1, bias=False)
        self.lstm = nn.LSTM(16 * width + context, lstm, batch_first=True)
        self.readout = nn.Linear(lstm, 2, bias=False)

    def encode(self, frames: Tensor) -> Tensor:
        views = (one.permute(0, 2, 3, 1, 4).flatten(3) for one in frames.split(self.groups, dim=1))
        maps = (view.contiguous().permute(0, 3, 1, 2) for view in views)  # Channels last.
        features = torch.cat([tower(x) for tower, x in zip(self.towers, maps, strict=True)], 1)
        return features.unflatten(1, (9, -1))

    def fuse(self, h: Tensor, c: Tensor) -> Tensor:
        """[frames, contexts, features], from contexts that all the frames share, or their own."""
        hidden = self.fusion_patch(h[:, None, 1:]) + self.fusion_context(c)[..., None, :]
        pooled = self.fusion_score(hidden.tanh())[..., 0].softmax(dim=2) @ h[:, 1:]
        return torch.cat([pooled, h[:, :1].expand_as(pooled)], -1)

    def every_au(self, frames: Tensor) -> Tensor:
        return (self.fuse(self.encode(frames), self.contexts.weight) * self.output.weight).sum(-1)

    def forward(self, images: Tensor, au: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Predictions, r and s, from images of shape [segments, time, 9, 32, 32, channels]."""
        segments, time = images.shape[:2]
        c = self.contexts(au)[:, None].expand(-1, time, -1)
        f = self.fuse(self.encode(images.flatten(0, 1)), c.flatten(0, 1)[:, None])
        f = f.reshape(segments, time, -1)
        y = (f * self.output(au)[:, None]).sum(-1)
        states, _ = self.lstm(torch.cat([f, c], -1))
        r, s = self.readout(states).softmax(dim=1).unbind(-1)
        return y, r, s


def paper_loss(model: CFLF, batch: Any) -> Tensor:
    (y, r, s), labels = model(batch.images, batch.au), batch.labels
    l0 = ((r * y).sum(1) - labels[:, -1]) ** 2 + ((s * y).sum(1) - labels[:, 0]) ** 2
    l1 = ((r[:, :-1] - r[:, 1:]).relu() + (s[:, 1:] - s[:, :-1]).relu()).sum(1)
    l2 = 0.5 * ((r[:, 1:] - r[:, :-1]) ** 2 + (s[:, 1:] - s[:, :-1]) ** 2).sum(1)
    return (l0 + 0.1 * l1 + 0.01 * l2).mean()


def preset_loss(model: CFLF, batch: Any) -> Tensor:
    """The keyframes' error, and twice every AU's from its straight line. It needs no LSTM."""
    y = model.every_au(batch.images.flatten(0, 1)).unflatten(0, batch.times.shape).mT
    own = y.gather(1, batch.au.long()[:, None, None].expand(-1, 1, y.shape[2]))[:, 0]
    errors, known = (own - batch.labels).square(), batch.every_au
    line = known.valley + known.times * (known.peak - known.valley)
    off_line = ((y - line).square() * known.in_segment).sum(-1).mean()
    return (errors[:, 0] + errors[:, -1]).mean() + 2 * off_line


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


def _side_by_side(state: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    joined = {name: value for name, value in state.items() if not name.startswith("towers.")}
    for name in (name for name in state if name.startswith("towers.0.")):
        joined[name] = np.concatenate([state[name.replace("0", str(m), 1)] for m in range(9)])
    return joined


def from_params(params: Mapping[str, Any], grouped: bool = False) -> CFLF:
    """A model with the same weights as ours."""
    model, state = CFLF(params, grouped), translate(params)
    model.get_parameter("lstm.bias_hh_l0").requires_grad_(False).zero_()  # One bias is enough.
    load_weights(model, _side_by_side(state) if grouped else state)
    return model.to(memory_format=torch.channels_last)  # pyright: ignore[reportCallIssue]
