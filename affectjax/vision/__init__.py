"""From a file to tracked, aligned faces. Pictures are RGB ``uint8``, as a player shows them."""

from affectjax.vision.align import aligned_square
from affectjax.vision.flow import flow_patches, optical_flow, select_frames
from affectjax.vision.footage import Footage
from affectjax.vision.magnification import magnify
from affectjax.vision.nodes import graph_nodes
from affectjax.vision.stabilisation import stabilise
from affectjax.vision.tracker import Tracker, track

__all__ = [
    "Footage",
    "Tracker",
    "aligned_square",
    "flow_patches",
    "graph_nodes",
    "magnify",
    "optical_flow",
    "select_frames",
    "stabilise",
    "track",
]
