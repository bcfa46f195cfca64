"""The attentions, each written for one example and batched with ``vmap``, and fast convolutions.

Every function here is pure, and needs only JAX.
"""

from affectjax.kernels.context import ContextAttentionWeights, context_attention
from affectjax.kernels.convolution import convolve, live_taps
from affectjax.kernels.label import LabelAttentionWeights, label_attention
from affectjax.kernels.pooling import max_pool

__all__ = [
    "ContextAttentionWeights",
    "LabelAttentionWeights",
    "context_attention",
    "convolve",
    "label_attention",
    "live_taps",
    "max_pool",
]
