"""Train CFLF with the paper's loss, on all devices: python own_loop.py DATA RUN [STEPS]"""

import functools
import sys

import jax
import numpy as np
import optax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from affectjax.training import Kit

data, run, *rest = sys.argv[1:]
steps = int(rest[0]) if rest else 10
kit = Kit("au", data, overrides={"loss.name": "cflf", "steps": steps})
optimizer = kit.optimizer  # The preset's. Any of Optax's will do.

mesh = Mesh(np.array(jax.devices()), ("batch",))
replicated = NamedSharding(mesh, PartitionSpec())
by_segment = NamedSharding(mesh, PartitionSpec("batch"))


@functools.partial(jax.jit, out_shardings=replicated, donate_argnums=(0, 1))
def step(variables, state, batch, key):
    def loss_of(params):
        return kit.loss({**variables, "params": params}, batch, key)

    (loss, outcome), gradients = jax.value_and_grad(loss_of, has_aux=True)(variables["params"])
    updates, state = optimizer.update(gradients, state, variables["params"])
    params = optax.apply_updates(variables["params"], updates)
    return {**variables, **outcome.state, "params": params}, state, loss


variables = kit.first_weights()
batch_at = kit.batches(variables)
variables, state = jax.device_put((variables, optimizer.init(variables["params"])), replicated)
for number in range(steps):
    batch = jax.make_array_from_process_local_data(by_segment, batch_at(number))
    variables, state, loss = step(variables, state, batch, jax.random.fold_in(kit.key(), number))
    if (number + 1) % 10 == 0:
        print(f"step {number + 1}: loss {loss:.3f}")

kit.save(variables, run)
