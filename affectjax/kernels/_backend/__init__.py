"""Faster forms of the plain models and kernels, for a CPU or an NVIDIA GPU. Private.

Each reads the plain form's weights and gives its results. None has a ``custom_vjp``, so every JAX
transformation applies. docs/architecture.md gives what each is worth.
"""

from affectjax.kernels._backend.aggregation import weighted_sum
from affectjax.kernels._backend.dispatch import CORES, plain_forms
from affectjax.kernels._backend.examples import map_examples
from affectjax.kernels._backend.large_maps import conv_general_dilated, convolve_3x3, image_layers
from affectjax.kernels._backend.pooling import max_pool
from affectjax.kernels._backend.rows import conv_by_rows
from affectjax.kernels._backend.small_maps import convolve
from affectjax.kernels._backend.towers import resnet18, towers

__all__ = [
    "CORES",
    "conv_by_rows",
    "conv_general_dilated",
    "convolve",
    "convolve_3x3",
    "image_layers",
    "map_examples",
    "max_pool",
    "plain_forms",
    "resnet18",
    "towers",
    "weighted_sum",
]
