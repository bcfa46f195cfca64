"""Losses, and the terms that they are made of.

A loss is ``loss(forward, batch, key) -> dict[str, Array]``. Training minimises the sum of the
named scalars that it returns, and logs each. Its keyword-only arguments are ``loss.*`` config keys.
One with an argument named ``context`` is also given a :class:`Context`.
"""

from affectjax.losses.classification import GraphBatch, cross_entropy
from affectjax.losses.context import Context
from affectjax.losses.regression import TraceBatch, ccc, discordance, mse
from affectjax.losses.segments import (
    EveryAU,
    SegmentBatch,
    all_keyframes,
    cflf,
    combined,
    keyframes,
    supervised,
)
from affectjax.losses.teachers import learned_curve, mean_teacher
from affectjax.losses.terms import (
    asymmetry,
    attention_entropy,
    blend_with_next,
    bounds_penalty,
    disagreement,
    feature_ranking,
    feature_roughness,
    fused_label_error,
    interpolation_error,
    masked_mean,
    monotone_fit,
    ordering_penalty,
    ramp_up,
    roughness,
    speed_error,
    squared_error,
)

__all__ = [
    "Context",
    "EveryAU",
    "GraphBatch",
    "SegmentBatch",
    "TraceBatch",
    "all_keyframes",
    "asymmetry",
    "attention_entropy",
    "blend_with_next",
    "bounds_penalty",
    "ccc",
    "cflf",
    "combined",
    "cross_entropy",
    "disagreement",
    "discordance",
    "feature_ranking",
    "feature_roughness",
    "fused_label_error",
    "interpolation_error",
    "keyframes",
    "learned_curve",
    "masked_mean",
    "mean_teacher",
    "monotone_fit",
    "mse",
    "ordering_penalty",
    "ramp_up",
    "roughness",
    "speed_error",
    "squared_error",
    "supervised",
]
