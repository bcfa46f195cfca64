import os
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
from helpers import TINY_AU, assert_trees_equal

import affectjax
from affectjax import InputError
from affectjax.runs import Run
from affectjax.training import Kit

DOCS = Path(__file__).parents[1] / "docs"
EXAMPLE = DOCS / "examples" / "own_loop.py"


@pytest.fixture
def kit(au_data):
    return Kit("au", au_data, overrides=TINY_AU)


def test_the_manual_shows_the_whole_example_which_is_short():
    assert EXAMPLE.read_text() in (DOCS / "accelerators.md").read_text()
    assert len(EXAMPLE.read_text().splitlines()) <= 50


@pytest.mark.slow
@pytest.mark.parametrize("devices", ["1", "4"])
def test_the_example_gives_the_weights_of_train(au_data, clips, tmp_path, devices):
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": devices}
    train = "-m", "affectjax", "train", "au", "--set=loss.name=cflf", "--set=steps=10"
    # On a lone device, `train` would share the towers among cores, which rounds differently.
    pinned = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))] if devices == "1" else []
    for line in (
        [EXAMPLE, au_data.folder, tmp_path / "own"],
        [*train, au_data.folder, "--out", tmp_path / "train"],
    ):
        subprocess.run([*pinned, sys.executable, *line], check=True, env=environment)
    assert_trees_equal(*(Run.open(tmp_path / name).variables() for name in ("own", "train")))
    assert affectjax.evaluate(tmp_path / "own", au_data)["subjects"] == ["s4"]
    assert affectjax.predict(clips / "s4.mp4", tmp_path / "own")["AU12_r"].notna().all()


@pytest.mark.slow
def test_the_loss_depends_on_the_key_through_the_augmentation(kit):
    variables, loss = kit.first_weights(), jax.jit(kit.loss)
    batch = kit.batches(variables)(0)
    first, again, other = (loss(variables, batch, jax.random.key(n))[0] for n in (0, 0, 1))
    assert first == again != other


@pytest.mark.slow
def test_saving_replaces_nothing_unasked_and_train_does_not_adopt_it(kit, au_data, tmp_path):
    first = kit.first_weights()
    second = jax.tree.map(lambda array: array + 1, first)
    run = kit.save(first, tmp_path)
    with pytest.raises(InputError, match="overwrite=True"):
        kit.save(second, tmp_path)
    with pytest.raises(InputError, match="a loop of your own"):
        affectjax.train("au", au_data, out=tmp_path, overrides=TINY_AU)
    assert_trees_equal(run.variables(), first)
    assert_trees_equal(kit.save(second, tmp_path, overwrite=True).variables(), second)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda variables: variables["params"], "not the variables"),
        (lambda variables: jax.tree.map(lambda x: x * np.nan, variables), "not finite"),
    ],
)
def test_wrong_variables_are_not_saved(kit, tmp_path, spoil, message):
    with pytest.raises(InputError, match=message):
        kit.save(spoil(kit.first_weights()), tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("people", "message"), [((["s9"], []), "no subject s9"), ((["s0"], ["s0"]), "both")]
)
def test_subjects_must_exist_and_not_overlap(kit, people, message):
    with pytest.raises(InputError, match=message):
        kit.with_subjects(*people)
