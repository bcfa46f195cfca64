"""A backbone for each patch."""

import flax.linen as nn
from jaxtyping import Array, Float

from affectjax.kernels import _backend


class Towers(nn.Module):
    """Copies of ``network`` with weights of their own, which are stacked along a first axis."""

    network: nn.Module
    """From ``(images, train)`` to a vector for each image."""

    @nn.compact
    def __call__(
        self, images: Float[Array, "batch patches side side channels"], train: bool
    ) -> Float[Array, "batch patches features"]:
        # A copy keeps its variables here, whichever module the original was given to.
        return _together(self.network.copy(name="backbone"), images, train)


@_backend.towers
def _together(backbone: nn.Module, images: Array, train: bool) -> Array:
    for_each_patch = nn.vmap(
        lambda tower, patch: tower(patch, train),
        variable_axes={True: 0},
        split_rngs={True: True},
        in_axes=1,
        out_axes=1,
    )
    return for_each_patch(backbone, images)
