"""The five attentions and the GRU, each written for one example and batched with ``vmap``.

Every function here is pure.
"""

from affectjax.kernels._backend import convolve, convolve_3x3, max_pool, plain_forms
from affectjax.kernels.context import ContextAttentionWeights, context_attention
from affectjax.kernels.graph import GraphAttentionWeights, graph_attention
from affectjax.kernels.label import LabelAttentionWeights, label_attention
from affectjax.kernels.recurrent import GRUWeights, gru
from affectjax.kernels.spatial import SpatialAttentionWeights, spatial_attention
from affectjax.kernels.taps import live_taps
from affectjax.kernels.temporal import TemporalAttentionWeights, temporal_attention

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
    "plain_forms",
    "spatial_attention",
    "temporal_attention",
]
