"""Linen modules, and the pure functions that make their inputs on the device."""

from affectjax.models.cflf import CFLF, SegmentOutputs
from affectjax.models.patches import PATCH_NAMES, cut_patches, mirror_patches
from affectjax.models.pixels import Augmentation
from affectjax.models.resnet import ResNet18

__all__ = [
    "CFLF",
    "PATCH_NAMES",
    "Augmentation",
    "ResNet18",
    "SegmentOutputs",
    "cut_patches",
    "mirror_patches",
]
