"""Linen modules, and the pure functions that make their inputs on the device."""

from affectjax.models.cflf import CFLF, SegmentOutputs
from affectjax.models.gacnn import GACNN
from affectjax.models.graphs import clip_graph
from affectjax.models.patches import PATCH_NAMES, cut_patches, mirror_patches
from affectjax.models.pixels import Augmentation
from affectjax.models.resnet import ResNet18
from affectjax.models.stan import STAN, cut_face
from affectjax.models.vgg import VGG16

__all__ = [
    "CFLF",
    "GACNN",
    "PATCH_NAMES",
    "STAN",
    "VGG16",
    "Augmentation",
    "ResNet18",
    "SegmentOutputs",
    "clip_graph",
    "cut_face",
    "cut_patches",
    "mirror_patches",
]
