"""What a loss may ask of training, and how an edited loss is told from the old one."""

import argparse
import functools
import json
import types

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from helpers import TINY_AU, assert_trees_equal, interrupted_at
from test_released import RELEASED, SMALLEST

import affectjax
from affectjax import InputError, losses, storage
from affectjax.losses.context import Context, at_first_step
from affectjax.objectives.running import run_loss
from affectjax.tasks.parts import Stage
from affectjax.training import Kit, bytecode, loss_fingerprint, loss_state

KEY = jax.random.key(0)
X = jnp.array([1.0, 2.0])


def scale(variables, inputs, train):
    """A model that multiplies by its one weight, and adds 100 while it trains."""
    return variables["params"]["w"] * inputs + 100 * train, {}


def stages_of(loss):
    def objective(variables, batch, key):
        return run_loss(loss, scale, variables, batch, key, view=lambda key: batch[0])[0]

    return [Stage("toy", objective, None, example=(X,))]


def test_the_teacher_is_the_mean_so_far_and_then_a_moving_average():
    def loss(forward, batch, key, context):
        return {"taught": context.teacher(decay=0.75)(batch[0])[0], "progress": context.progress}

    (stage,) = stages_of(loss)
    variables, found = loss_state.begin(stage, {"params": {"w": 50.0}}, 10, KEY), []
    for weight in [2.0, 4, 6, 8, 9, 2]:
        outcome = stage.objective({**variables, "params": {"w": weight}}, (X,), KEY)
        variables = {**variables, **outcome.state}
        found.append([outcome.terms["taught"], outcome.terms["progress"]])
    np.testing.assert_allclose(np.transpose(found), [[2, 3, 4, 5, 6, 5], np.arange(6) / 10], 1e-6)


def test_evaluation_mode_has_a_gradient_and_a_teacher_has_none():
    def both(weight):
        context = Context(at_first_step({"params": {"w": weight}}, 1), KEY, scale, {})
        return context.evaluate(X)[1], context.teacher()(X)[1]

    assert jax.jvp(both, (3.0,), (1.0,)) == ((6, 6), (2, 0))


def test_mistakes_with_a_context_are_explained():
    context = Context(at_first_step({"params": {"w": 1.0}}, 1), KEY, scale, {})
    context.teacher()
    with pytest.raises(InputError, match="asks twice"):
        context.teacher(0.5)
    with pytest.raises(InputError, match="no pictures"):
        context.unlabelled()
    with pytest.raises(InputError, match=r"Kit\.begin"):
        run_loss(losses.mean_teacher, scale, {"params": {"w": 1.0}}, (X,), KEY)


def fingerprint(loss):
    return loss_fingerprint.fingerprint(loss, stages_of, {"params": {"w": 1.0}})


def reversed_by(factor):
    """The same value for every factor, with another gradient."""
    function = jax.custom_vjp(lambda x: x)
    function.defvjp(lambda x: (x, None), lambda _, gradient: (-factor * gradient,))
    return function


def jitted_table(value):
    table = np.zeros(5000, np.float32)
    table[2500] = value
    return jax.jit(lambda x: x * (x[0] * table).sum())


EDITS = {
    "an attribute": lambda n: (lambda args: lambda x, _: args.w * x)(argparse.Namespace(w=n)),
    "a last digit": lambda n: lambda x, _: (1 + n * 2e-7) * x,
    "another module": lambda n: (lambda other: lambda x, _: other.term(x))(
        types.SimpleNamespace(term=[jnp.sin, jnp.cos][n])
    ),
    "a large array under jit": lambda n: lambda x, _: jitted_table(n)(x),
    "a gradient's rule": lambda n: lambda x, _: reversed_by(1.0 + n)(x),
    "a key": lambda n: lambda x, _: x * jax.random.normal(jax.random.key(n)),
    "a branch": lambda n: lambda x, c: jax.lax.cond(c.step > 1, lambda: x + n, lambda: x),
    "a teacher's decay": lambda n: lambda x, c: x - c.teacher(0.9 + n / 100)(X),
    "teacher or student": lambda n: lambda x, c: [c.teacher(), c.evaluate][n](X),
    "first parameters": lambda n: lambda x, c: x * c.param("p", lambda _: jnp.full(2, 1.0 + n)),
    "augmentation": lambda n: lambda x, c: c.evaluate(c.view(KEY if n else None)),
}


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_a_loss_is_known_by_what_it_computes(edit):
    def version(number):
        def loss(forward, batch, key, context):
            return {"term": edit(number)(forward(batch[0]), context).sum()}

        return fingerprint(loss)

    assert version(0) == version(0) != version(1)


def test_names_and_layout_are_no_edit():
    def one(forward, batch, key):
        return {"term": jax.jit(lambda x: 2 * x)(forward(batch[0])).sum()}

    @jax.jit
    def double(values):
        return 2 * values

    def other(model, examples, _):
        outputs = model(examples[0])
        return {"term": double(outputs).sum()}

    assert fingerprint(one) == fingerprint(other)


ARGS = argparse.Namespace(w=1.0)


def weighted(forward, batch, key):
    return {"labels": ARGS.w * losses.keyframes(forward, batch, key)["labels"]}


@pytest.mark.slow
def test_a_run_is_not_reused_after_an_edit_nor_lost_for_its_old_fingerprint(
    au_data, tmp_path, monkeypatch
):
    train = functools.partial(
        affectjax.train, "au", au_data, out=tmp_path, overrides=TINY_AU, loss=weighted
    )
    with interrupted_at("cflf", 4):
        train()
    stored = json.loads((tmp_path / "run.json").read_text())
    old = bytecode.fingerprint(functools.partial(weighted))
    storage.write_json(tmp_path / "run.json", stored | {"loss_code": old})
    assert train().description.loss_code == stored["loss_code"] != old
    monkeypatch.setattr(ARGS, "w", 2.0)
    with pytest.raises(InputError, match="loss_code was"):
        train()


def with_everything(forward, batch, key, context):
    features = forward(batch.images).features
    taught = context.teacher(0.5)(context.unlabelled(key)).features.mean(axis=1, keepdims=True)
    gap = context.module("head", nn.Dense(features.shape[-1]))(features) - taught
    return {
        **losses.keyframes(forward, batch, key),
        "gap": losses.ramp_up(context.progress, 0.5) * jnp.square(gap).mean(),
        "offset": jnp.square(context.param("offset", lambda _: jnp.ones(()))),
    }


@pytest.mark.slow
def test_a_loss_with_state_resumes_exactly_and_leaves_none_in_the_model(au_data, au_run, tmp_path):
    train = functools.partial(
        affectjax.train, "au", au_data, overrides=TINY_AU, loss=with_everything
    )
    whole = train(out=tmp_path / "whole")
    with interrupted_at("cflf", 4):
        train(out=tmp_path / "stopped")
    resumed = train(out=tmp_path / "stopped")
    assert_trees_equal(resumed.variables(), whole.variables())
    assert resumed.metrics() == whole.metrics()
    assert whole.metrics()[-1]["loss/offset"] < whole.metrics()[0]["loss/offset"] < 1
    assert jax.tree.structure(whole.variables()) == jax.tree.structure(au_run.variables())

    kit = Kit("au", au_data, overrides=TINY_AU, loss=with_everything)
    variables = kit.first_weights()
    _, outcome = jax.jit(kit.loss)(variables, kit.batches(variables)(0), KEY)
    assert outcome.state["loss"]["step"] == 1
    assert "loss" not in kit.save({**variables, **outcome.state}, tmp_path / "own").variables()


@pytest.mark.slow
def test_the_wrong_mask_stops_training_and_is_named(au_data, tmp_path):
    def mistaken(forward, batch, key):
        drops = losses.ordering_penalty(forward(batch.images).predictions, batch.mask)
        return {"order": drops.mean()}

    with pytest.raises(InputError, match=r"step 1 .* mask marks padding"):
        affectjax.train("au", au_data, out=tmp_path, overrides=TINY_AU, loss=mistaken)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["mean_teacher", "learned_curve"])
def test_the_teachers_losses_train(au_data, tmp_path, name):
    run = affectjax.train("au", au_data, out=tmp_path, overrides=TINY_AU | {"loss.name": name})
    terms = [value for key, value in run.metrics()[-1].items() if key.startswith("loss/")]
    assert len(terms) == 2
    assert min(terms) > 0


def against_a_teacher(forward, batch, key, context):
    outputs = forward(batch[0])
    gap = context.module("head", nn.Dense(outputs.shape[-1]))(outputs) - context.teacher()(batch[0])
    return {"error": jnp.square(outputs - 0.5).mean(), "gap": jnp.square(gap).mean()}


@pytest.mark.slow
@pytest.mark.parametrize("task", ["valence", "micro"])
def test_every_stage_of_the_other_tasks_takes_a_context(task, tmp_path):
    data, changes = RELEASED / "2" / task / "data", {"steps": 2, "batch": 2, **SMALLEST[task]}
    run = affectjax.train(task, data, out=tmp_path, overrides=changes, loss=against_a_teacher)
    assert len(run.metrics()) == {"valence": 2, "micro": 1}[task]
    assert all(line["loss/gap"] > 0 for line in run.metrics())
    assert "loss" not in {*run.variables(), *run.variables()["params"]}


@pytest.fixture
def prepare_with(au_table, clips, tmp_path):
    """s0 trains and s4 tests. The other videos are given without labels."""
    au_table.query("subject in ['s0', 's4']").to_csv(tmp_path / "labels.csv", index=False)

    def prepare(subjects, **columns):
        videos = [clips / f"{name}.mp4" for name in subjects]
        table = pd.DataFrame({"video": videos, "subject": list(subjects.values()), **columns})
        table.to_csv(more := tmp_path / "more.csv", index=False)
        return affectjax.prepare("au", tmp_path / "labels.csv", unlabelled=more, out=tmp_path / "d")

    return prepare


def test_unlabelled_video_is_drawn_unless_it_shows_a_test_person(prepare_with):
    data = prepare_with({"s1": "new", "s2": "s4"})
    assert "Unlabelled: 80 records, of 2 videos" in data.summary
    assert data.subjects() == ["s0", "s4"]
    kit = Kit("au", data, overrides=TINY_AU | {"loss.name": "mean_teacher"})
    whose = {
        record["landmarks"].tobytes(): subject
        for record, subject in zip(data, data.records["subject"], strict=False)
    }
    runs = np.concatenate([batch.unlabelled[1] for batch in map(kit.batches({}), range(20))])
    drawn = {tuple(whose[face.tobytes()] for face in run) for run in runs}
    assert drawn == {("s0", "s0"), ("new", "new")}
    assert (kit.description.train_subjects, len(kit.description.videos)) == (["s0", "new"], 2)
    plain = Kit("au", data, overrides=TINY_AU)
    assert plain.batches({})(0).unlabelled is None
    assert (plain.description.train_subjects, len(plain.description.videos)) == (["s0"], 1)


@pytest.mark.parametrize(
    ("subjects", "columns", "message"),
    [
        ({"s1": "S04"}, {}, "row 2: subject 'S04' is written 's4'"),
        ({"s1": "new"}, {"split": "test"}, "is in test only here"),
        ({"s4": "new"}, {}, "is subject s4 in the labels"),
    ],
)
def test_unlabelled_video_cannot_leak_a_test_person(prepare_with, subjects, columns, message):
    with pytest.raises(InputError, match=message):
        prepare_with(subjects, **columns)
