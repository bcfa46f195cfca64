"""A lone CPU shares a narrow model's towers among its cores, and keeps the memory it frees."""

import platform
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import TINY_AU

import affectjax
from affectjax import parallel
from affectjax.devices import Shardings
from affectjax.kernels._backend import map_examples

pytestmark = pytest.mark.skipif(jax.default_backend() != "cpu", reason="is about a CPU's cores")


@pytest.mark.parametrize(("cores", "used"), [(1, 1), (2, 2), (4, 3), (8, 5), (64, 9)])
def test_no_more_cores_are_used_than_shorten_the_longest_share(monkeypatch, cores, used):
    monkeypatch.setattr(parallel, "cores", lambda: cores)
    assert Shardings.for_training(towers=9).replicated.num_devices == used
    assert jax.device_count() == 1


@pytest.mark.parametrize(("cores", "examples"), [(2, 9), (3, 9), (5, 9), (5, 2), (9, 32)])
def test_examples_that_two_cores_compute_count_once_in_the_gradient(monkeypatch, cores, examples):
    monkeypatch.setattr(parallel, "cores", lambda: cores)

    def total(scale, rows):
        return map_examples(lambda row: jnp.sin(scale * row), rows).sum()

    rows = np.random.default_rng(0).random((examples, 3), np.float32)
    step = Shardings.for_training(towers=9).jit(jax.value_and_grad(total, (0, 1)))
    assert "all_gather" in step.lower(2.0, rows).as_text()
    value, (for_scale, for_rows) = step(2.0, rows)
    assert value == pytest.approx(np.sin(2 * rows).sum(), rel=1e-5)
    assert for_scale == pytest.approx((rows * np.cos(2 * rows)).sum(), rel=1e-4)
    np.testing.assert_allclose(for_rows, 2 * np.cos(2 * rows), atol=1e-5)


@pytest.mark.slow
def test_a_run_on_five_cores_is_the_run_on_one(au_data, tmp_path, monkeypatch):
    # Adam would turn the rounding in the smallest gradients into whole steps.
    # Each further step also multiplies it, since a batch this small makes the norms steep.
    changes = {"model.fusion": "attention", "optimizer.name": "sgd", "steps": 2}
    changes, runs = TINY_AU | changes | {"optimizer.learning_rate": 1e-4}, []
    for cores in (1, 5):
        monkeypatch.setattr(parallel, "cores", lambda cores=cores: cores)
        runs.append(affectjax.train("au", au_data, out=tmp_path / str(cores), overrides=changes))
    for one, five in zip(*(run.metrics() for run in runs), strict=True):
        for name in ("loss", "validation/mae"):
            assert five[name] == pytest.approx(one[name], rel=1e-3)
    for one, five in zip(*(jax.tree.leaves(run.variables()) for run in runs), strict=True):
        np.testing.assert_allclose(five, one, atol=2e-4)


FAULTS = """
import resource, sys
from affectjax import allocator
if sys.argv[1] == "kept":
    allocator.keep_freed_memory()
for _ in range(10):
    bytearray(2**26)
print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc is told to")
def test_a_large_block_is_paged_in_only_once():
    usual, kept = (
        int(subprocess.check_output([sys.executable, "-c", FAULTS, how])) for how in ("", "kept")
    )
    assert kept < usual
