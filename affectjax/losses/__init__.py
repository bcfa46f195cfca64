"""Losses, and the terms that they are made of.

A loss is ``loss(forward, batch, key) -> dict[str, Array]``. Training minimises the sum of the
named scalars that it returns, and logs each. Its keyword-only arguments are ``loss.*`` config keys.
"""

from affectjax.losses.classification import GraphBatch, cross_entropy
from affectjax.losses.regression import TraceBatch, ccc, discordance, mse
from affectjax.losses.segments import EveryAU, SegmentBatch, cflf, combined, keyframes, supervised
from affectjax.losses.terms import (
    asymmetry,
    attention_entropy,
    blend_with_next,
    bounds_penalty,
    feature_ranking,
    feature_roughness,
    fused_label_error,
    interpolation_error,
    masked_mean,
    ordering_penalty,
    roughness,
    squared_error,
)

__all__ = [
    "EveryAU",
    "GraphBatch",
    "SegmentBatch",
    "TraceBatch",
    "asymmetry",
    "attention_entropy",
    "blend_with_next",
    "bounds_penalty",
    "ccc",
    "cflf",
    "combined",
    "cross_entropy",
    "discordance",
    "feature_ranking",
    "feature_roughness",
    "fused_label_error",
    "interpolation_error",
    "keyframes",
    "masked_mean",
    "mse",
    "ordering_penalty",
    "roughness",
    "squared_error",
    "supervised",
]
