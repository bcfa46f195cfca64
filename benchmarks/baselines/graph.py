"""A layer of graph attention, in each way that PyTorch offers."""

from typing import Any

import torch
from torch import Tensor, nn


class GAT(nn.Module):
    """With the parameters of PyTorch Geometric's ``GATConv``. Like ours, it sums the narrower side.

    ``sparse`` takes the sum as a sparse matrix product, by way of ``embedding_bag``.
    """

    def __init__(self, inputs: int, features: int, bias: bool, sparse: bool) -> None:
        super().__init__()
        self.lin, self.sparse = nn.Linear(inputs, features, bias=False), sparse
        self.att_src, self.att_dst = (nn.Parameter(torch.empty(1, 1, features)) for _ in range(2))
        self.bias = nn.Parameter(torch.empty(features)) if bias else 0

    def forward(self, x: Tensor, edges: Tensor) -> Tensor:
        senders, receivers = edges
        ends = x @ (torch.cat([self.att_src[0], self.att_dst[0]]) @ self.lin.weight).T
        scores = ends[:, 0].index_select(0, senders) + ends[:, 1].index_select(0, receivers)
        logits, zeros = nn.functional.leaky_relu(scores, 0.2), scores.new_zeros(len(x))
        highest = zeros.scatter_reduce(0, receivers, logits.detach(), "amax", include_self=False)
        shares = (logits - highest[receivers]).exp()
        shares = shares / zeros.index_add(0, receivers, shares).index_select(0, receivers)
        if self.lin.in_features < self.lin.out_features:
            return self.lin(self._sum(x, shares, senders, receivers)) + self.bias
        return self._sum(self.lin(x), shares, senders, receivers) + self.bias

    def _sum(self, x: Tensor, shares: Tensor, senders: Tensor, receivers: Tensor) -> Tensor:
        if self.sparse:
            return _sparse_sum(x, shares, senders, receivers)
        messages = shares[:, None] * x.index_select(0, senders)
        return torch.zeros_like(x).index_add(0, receivers, messages)


def _sparse_sum(x: Tensor, shares: Tensor, senders: Tensor, receivers: Tensor) -> Tensor:
    # Not by searchsorted, which gave a wrong result when PyTorch 2.11 compiled it for CUDA.
    counts = receivers.new_zeros(len(x)).index_add(0, receivers, torch.ones_like(receivers))
    starts = counts.cumsum(0) - counts
    return nn.functional.embedding_bag(senders, x, starts, mode="sum", per_sample_weights=shares)


def layer(way: str, inputs: int, features: int, bias: bool = True) -> Any:
    if way != "Geometric":
        return GAT(inputs, features, bias, sparse=way == "sparse")
    from torch_geometric.nn import GATConv

    # The graphs come with their self-loops, which spares PyTorch Geometric adding them.
    return GATConv(inputs, features, add_self_loops=False, bias=bias)
