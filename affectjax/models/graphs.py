"""A clip as one spatio-temporal graph, and batches of them padded to a few sizes. Plain NumPy."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import jraph
import numpy as np
from jaxtyping import Float, Int

NODES = 51

# Each path joins its neighbours. The numbers are those of affectjax.vision.nodes.
_PATHS = (
    range(10),  # Both brows.
    (*range(10, 16), 10),  # The eyes.
    (*range(16, 22), 16),
    (*range(22, 34), 22),  # The lips.
    range(34, 37),  # The nose.
    range(37, 47),  # The forehead,
    *((brow, 37 + brow) for brow in range(10)),  # and each point of it to the brow below.
    *((0, 10), (2, 11), (2, 12), (4, 13), (5, 16), (7, 17), (7, 18), (9, 19)),  # Brows to eyes.
    *((13, 34), (16, 36), (35, 25)),  # Eyes and lips to the nose.
    *((34, 47, 48, 22, 47), (36, 49, 50, 28, 49)),  # The cheeks.
)
FACE_EDGES = np.array([pair for path in _PATHS for pair in itertools.pairwise(path)])

_MOST_EDGES_PER_FRAME = 2 * len(FACE_EDGES) + 3 * NODES


@functools.lru_cache(maxsize=256)
def clip_edges(frames: int) -> Int[np.ndarray, "2 edges"]:
    """Senders and receivers, sorted by receiver.

    Edges run both ways along the face and from each node to itself in the next frame; and every
    node has a self-loop.
    """
    nodes = np.arange(frames * NODES).reshape(frames, NODES)
    spatial = nodes[:, FACE_EDGES].reshape(-1, 2)
    one_way = np.r_[spatial, np.c_[nodes[:-1].ravel(), nodes[1:].ravel()]]
    edges = np.r_[one_way, one_way[:, ::-1], np.c_[nodes.ravel(), nodes.ravel()]]
    return edges[np.lexsort(edges.T)].T.astype(np.int32)


def clip_graph(
    location: Float[np.ndarray, "frames 51 2"], flow: Float[np.ndarray, "frames 51 values"]
) -> jraph.GraphsTuple:
    """Its nodes hold the two streams' inputs, and ``identity``: which of the 51 each one is."""
    frames = len(location)
    senders, receivers = clip_edges(frames)
    nodes = {
        "location": location.reshape(frames * NODES, -1).astype(np.float32),
        "flow": flow.reshape(frames * NODES, -1).astype(np.float32),
        "identity": np.tile(np.arange(NODES, dtype=np.int32), frames),
    }
    counts = np.array([[frames * NODES], [len(senders)]], np.int32)
    fields = {"senders": senders, "receivers": receivers, "n_node": counts[0], "n_edge": counts[1]}
    return jraph.GraphsTuple(nodes=nodes, edges=None, globals=None, **fields)  # pyright: ignore[reportArgumentType]


def bucket(frames: int) -> int:
    """Room for ``frames``. With two sizes to each doubling, few compile and little is wasted.

    >>> sorted({bucket(frames) for frames in range(1, 100)})
    [8, 12, 16, 24, 32, 48, 64, 96, 128]
    """
    power = max(1 << (frames - 1).bit_length(), 8)
    return power * 3 // 4 if power > 8 and frames <= power * 3 // 4 else power


def frame_count(graphs: Sequence[jraph.GraphsTuple]) -> int:
    return sum(int(graph.n_node.sum()) for graph in graphs) // NODES


def padded_batch(graphs: Sequence[jraph.GraphsTuple], frames: int) -> jraph.GraphsTuple:
    """The graphs as one, with room for ``frames`` in all. One more graph holds the padding."""
    sizes = frames * NODES + 1, frames * _MOST_EDGES_PER_FRAME, len(graphs) + 1
    padded: Any = jraph.pad_with_graphs(jraph.batch_np(graphs), *sizes)
    # jraph ends every spare edge at one node, and a GPU's additions to one place wait in turn.
    nodes, edges = padded.n_node[-1], padded.n_edge[-1]
    spare = sizes[0] - nodes + np.arange(edges) * nodes // edges
    padded.senders[sizes[1] - edges :] = padded.receivers[sizes[1] - edges :] = spare
    return padded
