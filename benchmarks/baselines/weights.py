"""Move weights from JAX to PyTorch."""

from collections.abc import Mapping

import numpy as np
import torch


def load_weights(model: torch.nn.Module, weights: Mapping[str, np.ndarray]) -> None:
    """Set every trainable parameter. One that is missing or left over is an error."""
    trainable = {name for name, value in model.named_parameters() if value.requires_grad}
    if unmatched := trainable.symmetric_difference(weights):
        raise KeyError(f"Unmatched weights: {sorted(unmatched)}")
    tensors = {name: torch.tensor(np.array(value)) for name, value in weights.items()}
    model.load_state_dict(tensors, strict=False)
