"""The attentions as one would first write them in JAX: straight from the equations."""

from typing import Any

import jax
import jax.numpy as jnp
import jraph
from jaxtyping import Array


def context(weights: Any, patches: Array, context: Array) -> tuple[Array]:
    both = jnp.concatenate([patches, jnp.tile(context, (len(patches), 1))], axis=1)
    hidden = jnp.tanh(both @ jnp.concatenate([weights.patch, weights.context]))
    return (jnp.sum(jax.nn.softmax(hidden @ weights.score)[:, None] * patches, axis=0),)


def label(weights: Any, features: Array, context: Array) -> tuple[Array, ...]:
    matrix = jnp.concatenate(weights[:3])

    def step(state: tuple[Array, Array], frame: Array) -> tuple[tuple[Array, Array], Array]:
        cell, hidden = state
        i, f, g, o = jnp.split(jnp.concatenate([frame, context, hidden]) @ matrix + weights.bias, 4)
        cell = jax.nn.sigmoid(f) * cell + jax.nn.sigmoid(i) * jnp.tanh(g)
        hidden = jax.nn.sigmoid(o) * jnp.tanh(cell)
        return (cell, hidden), hidden @ weights.readout

    rest = jnp.zeros(len(weights.recurrent), features.dtype)
    return tuple(jax.nn.softmax(jax.lax.scan(step, (rest, rest), features)[1], axis=0).T)


def spatial(weights: Any, features: Array) -> tuple[Array]:
    def position(feature: Array, matrix: Array, bias: Array) -> Array:
        score = jnp.tanh(feature @ matrix + bias) @ weights.score + weights.score_bias
        return feature * jax.nn.sigmoid(score)

    return (jax.vmap(jax.vmap(position))(features, weights.hidden, weights.hidden_bias),)


def temporal(weights: Any, states: Array, mask: Array) -> tuple[Array]:
    hidden = jnp.tanh(states @ weights.hidden + weights.hidden_bias)
    scores = mask * jax.nn.sigmoid(hidden @ weights.score + weights.score_bias)
    return (scores @ states / scores.sum(),)


def graph(weights: Any, nodes: Array, senders: Array, receivers: Array) -> tuple[Array]:
    def logits(sent: Any, received: Any, _: Any) -> Array:
        return jax.nn.leaky_relu(sent @ weights.sender + received @ weights.receiver, 0.2)[:, None]

    layer: Any = jraph.GAT(lambda nodes: nodes @ weights.projection, logits, lambda nodes: nodes)
    counts = jnp.array([len(nodes)]), jnp.array([len(senders)])
    return (layer(jraph.GraphsTuple(nodes, None, receivers, senders, None, *counts)).nodes,)
