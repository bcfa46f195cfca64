"""Losses, and the terms that they are made of.

A loss is ``loss(forward, batch, key) -> dict[str, Array]``. Training minimises the sum of the
named scalars that it returns, and logs each. Its keyword-only arguments are ``loss.*`` config keys.
"""

from affectjax.losses.classification import GraphBatch, cross_entropy
from affectjax.losses.regression import TraceBatch, ccc, discordance, mse
from affectjax.losses.segments import SegmentBatch, cflf, keyframes, supervised
from affectjax.losses.terms import (
    attention_entropy,
    fused_label_error,
    masked_mean,
    ordering_penalty,
    roughness,
)

__all__ = [
    "GraphBatch",
    "SegmentBatch",
    "TraceBatch",
    "attention_entropy",
    "ccc",
    "cflf",
    "cross_entropy",
    "discordance",
    "fused_label_error",
    "keyframes",
    "masked_mean",
    "mse",
    "ordering_penalty",
    "roughness",
    "supervised",
]
