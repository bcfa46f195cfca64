import jax
import jax.numpy as jnp
import jraph
import numpy as np
import pytest
import torch
from helpers import assert_gradients_match, random_like
from scipy.sparse import coo_array, csgraph

from affectjax import kernels, losses, models
from affectjax.models import graphs
from affectjax.objectives.graphs import GraphObjective, graph_batch
from benchmarks.baselines import gacnn as reference
from benchmarks.workloads import random_clips

KEY = jax.random.key(0)


def small(**changes):
    model = models.GACNN(**{"classes": 3, "width": 8, "dropout": 0.0} | changes)
    return model, random_like(jax.eval_shape(model.init, KEY, random_clips([2])[0]))


@pytest.mark.usefixtures("strict_broadcasting")
@pytest.mark.parametrize("frames", [3, 30], ids=["whole", "in chunks"])
def test_the_kernel_matches_jraphs_gat(frames):
    (graph,) = random_clips([frames])
    graph = jax.device_put(graph._replace(nodes=graph.nodes["location"]))
    rng = np.random.default_rng(0)
    weights = kernels.GraphAttentionWeights(
        *(jnp.asarray(rng.normal(size=shape), jnp.float32) for shape in [(2, 5), 5, 5])
    )

    def logits(sent, received, edges):
        return jax.nn.leaky_relu(sent @ weights.sender + received @ weights.receiver, 0.2)[:, None]

    expected = jraph.GAT(lambda nodes: nodes @ weights.projection, logits, lambda nodes: nodes)(
        graph
    )
    nodes, attention = kernels.graph_attention(weights, graph.nodes, graph.senders, graph.receivers)
    np.testing.assert_allclose(nodes, expected.nodes, atol=1e-5)
    np.testing.assert_allclose(np.bincount(graph.receivers, attention), 1, atol=1e-5)


@pytest.mark.parametrize("variant", [{}, {"layer": "gcn"}, {"node_identity": True}], ids=str)
def test_the_padded_network_and_its_gradients_match_pytorch_geometric(variant):
    model, variables = small(**variant)
    clips, labels = random_clips([2, 5, 3, 1]), np.array([0, 2, 1, 2], np.int32)
    batch = jax.device_put(graph_batch(clips, labels, parts=2))

    def total(params):
        outcome = GraphObjective(model, losses.cross_entropy)({"params": params}, batch, KEY)
        return outcome.terms["cross_entropy"]

    loss, gradients = jax.jit(jax.value_and_grad(total))(variables["params"])
    twin = reference.from_params(variables["params"])
    logits = twin(reference.as_tensors(jraph.batch_np(clips)))
    expected = torch.nn.functional.cross_entropy(logits, torch.tensor(labels).long())
    expected.backward()
    assert float(loss) == pytest.approx(expected.item(), rel=1e-5)
    assert_gradients_match(reference.translate(jax.device_get(gradients)), twin, 2e-3)


def test_neither_padding_nor_company_changes_a_result():
    model, variables = small(node_identity=True)
    clips, apply = random_clips([3, 7]), jax.jit(model.apply)
    alone, _ = apply(variables, clips[0])
    for batch in (graphs.padded_batch(clips[:1], 8), graphs.padded_batch(clips, 32)):
        np.testing.assert_allclose(apply(variables, batch)[0][0], alone[0], atol=1e-5)


@pytest.mark.parametrize("frames", [10, 11, 32])
def test_spare_edges_are_spread_in_order_over_the_spare_nodes(frames):
    batch = graphs.padded_batch(random_clips([3, 7]), frames)
    senders, receivers = (ends[-batch.n_edge[-1] :] for ends in (batch.senders, batch.receivers))
    assert min(senders.min(), receivers.min()) == 10 * 51
    assert receivers.max() == frames * 51
    assert np.ptp(np.bincount(receivers - 10 * 51)) <= 1
    assert (np.diff(batch.receivers) >= 0).all()


def test_a_clip_is_one_graph_whose_temporal_edges_join_a_node_to_itself():
    senders, receivers = graphs.clip_edges(4)
    edges = set(zip(senders.tolist(), receivers.tolist(), strict=True))
    assert len(edges) == len(senders)
    assert edges == {(b, a) for a, b in edges} >= {(node, node) for node in range(4 * 51)}
    assert {b - a for a, b in edges if a // 51 != b // 51} == {-51, 51}
    assert (np.diff(receivers) >= 0).all()
    assert (
        csgraph.connected_components(coo_array((np.ones(len(edges)), (senders, receivers))))[0] == 1
    )
