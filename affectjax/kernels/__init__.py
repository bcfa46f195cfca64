"""The attentions, each written for one example and batched with ``vmap``, and fast convolutions.

Every function here is pure, and needs only JAX and jraph.
"""

from affectjax.kernels.bilinear import live_taps
from affectjax.kernels.context import ContextAttentionWeights, context_attention
from affectjax.kernels.convolution import convolve
from affectjax.kernels.graph import GraphAttentionWeights, graph_attention
from affectjax.kernels.label import LabelAttentionWeights, label_attention
from affectjax.kernels.pooling import max_pool
from affectjax.kernels.spatial import SpatialAttentionWeights, spatial_attention
from affectjax.kernels.temporal import GRUWeights, TemporalAttentionWeights, gru, temporal_attention
from affectjax.kernels.tiled import convolve_3x3

__all__ = [
    "ContextAttentionWeights",
    "GRUWeights",
    "GraphAttentionWeights",
    "LabelAttentionWeights",
    "SpatialAttentionWeights",
    "TemporalAttentionWeights",
    "context_attention",
    "convolve",
    "convolve_3x3",
    "graph_attention",
    "gru",
    "label_attention",
    "live_taps",
    "max_pool",
    "spatial_attention",
    "temporal_attention",
]
