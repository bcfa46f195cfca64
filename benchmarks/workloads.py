"""Each preset's training step, on random inputs. It needs only JAX, Flax, Optax and jraph."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import flax.linen as nn
import jax
import jraph
import numpy as np

from affectjax import losses, models, presets
from affectjax.devices import Shardings
from affectjax.losses.objective import Objective, Outcome, Variables
from affectjax.models.initialising import first_weights
from affectjax.objectives.graphs import GraphObjective, graph_batch
from affectjax.objectives.segments import SegmentObjective, Segments
from affectjax.objectives.windows import WindowObjective, Windows
from affectjax.optimizers import OptimizerConfig, make_optimizer
from affectjax.training import step as stepping
from benchmarks.timing import Program

_OUTPUTS = 5
"""As many as BP4D has AUs with intensities, and CASME II has classes."""


@dataclasses.dataclass(frozen=True)
class Workload:
    model: nn.Module
    example: tuple
    """The arguments of ``model.init``."""
    objective: Objective
    batch: Any
    optimizer: OptimizerConfig
    towers: int = 1

    @functools.cached_property
    def first_weights(self) -> Variables:
        return first_weights(self.model, jax.random.key(0), *self.example)

    def step_shapes(self) -> tuple:
        """Those of the step's arguments. No weights are drawn."""

        def arguments(key: jax.Array, example: tuple) -> tuple:
            state = stepping.start(self.model.init(key, *example), self._optimizer)
            return state, {}, self.batch, key

        return jax.eval_shape(arguments, jax.random.key(0), self.example)

    def step(self, shardings: Shardings) -> Any:
        """The step that ``train`` runs."""
        return stepping.make_step(self.objective, self._optimizer, shardings)

    def program(self) -> Program:
        """That step on what PyTorch has, one card or all the cores, with its batch in place."""
        shardings = Shardings.for_training(self.towers)
        if jax.device_count() > 1:
            shardings = Shardings.over(jax.devices()[:1])
        start = functools.partial(stepping.start, optimizer=self._optimizer)
        state = jax.jit(start, out_shardings=shardings.replicated)(self.first_weights)
        batch = jax.device_put(self.batch, shardings.batch)
        return Program(self.step(shardings), state, {}, batch, jax.random.key(0), carries=True)

    @property
    def _optimizer(self) -> Any:
        return make_optimizer(self.optimizer, steps=10_000)


def _preset(name: str, changes: Mapping[str, Any]) -> dict[str, Any]:
    values = presets.override(presets.read(name), changes)
    return values | {"optimizer": OptimizerConfig(**values["optimizer"])}


def _random_crops(count: int, frames: int, size: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    crops = rng.integers(256, size=(count, frames, size, size, 3), dtype=np.uint8)
    return crops, rng.random((count, frames, 68, 2), np.float32)


def random_segments(count: int, frames: int, aus: int, channels: int = 3) -> losses.SegmentBatch:
    rng = np.random.default_rng(0)
    images = rng.standard_normal((count, frames, 9, 32, 32, channels), np.float32)
    times = np.tile(np.linspace(0, 1, frames, dtype=np.float32), (count, 1))
    labels = np.sort(rng.uniform(0, 5, (count, frames))).astype(np.float32)
    au = rng.integers(aus, size=count, dtype=np.int32)
    nothing = np.zeros((count, aus, frames), np.float32)
    valley, peak, places = rng.random((3, *nothing.shape), np.float32)
    around = jax.device_put((nothing, nothing > 0, valley, peak, places, nothing == 0))
    own = jax.device_put((images, au, times, labels, labels >= 0))
    subject = jax.device_put(np.arange(count, dtype=np.int32))
    return losses.SegmentBatch._make([*own, losses.EveryAU(*around), subject])


def random_clips(lengths: Sequence[int]) -> list[jraph.GraphsTuple]:
    rng = np.random.default_rng(0)
    return [
        models.clip_graph(rng.normal(size=(n, 51, 2)), rng.random((n, 51, 100))) for n in lengths
    ]


def cflf(changes: Mapping[str, Any], augmented: bool = True, preset: str = "au-paper") -> Workload:
    """From crops; or else from patches that are already cut."""
    values = _preset(preset, changes)
    model, options = models.CFLF(_OUTPUTS, **values["model"]), dict(values["loss"])
    loss = functools.partial(getattr(losses, options.pop("name")), **options)
    limits = models.Augmentation(**values["augment"])
    objective = SegmentObjective(
        model, loss, limits, values["grey"], logs_attention=loss.func is losses.cflf
    )
    shape = values["batch"], values["segment_frames"]
    batch = random_segments(*shape, _OUTPUTS, channels=1 if values["grey"] else 3)
    example = (batch.images[0],)
    rest = values["optimizer"], objective.narrow_towers
    if not augmented:
        return Workload(model, example, objective.on_patches, batch, *rest)
    drawn = Segments(*_random_crops(*shape, size=128), *batch[1:])
    return Workload(model, example, objective, drawn, *rest)


def stan(changes: Mapping[str, Any], augmented: bool = True) -> Workload:
    """The first stage of ``valence-paper``, from crops; or else from faces that are already cut."""
    preset, rng = _preset("valence-paper", changes), np.random.default_rng(0)
    model, count, size = models.STAN(1, **preset["model"]), preset["batch"], preset["input"]["size"]
    images = rng.standard_normal((count, size, size, 3), np.float32)
    labels, present = rng.random((count, 1), np.float32), np.ones((count, 1), bool)
    example = images[:1, None], present[:1]

    def on_faces(variables: Variables, batch: Any, key: jax.Array) -> Outcome:
        forward: Any = functools.partial(model.apply, variables, method="frames")
        return Outcome(losses.mse(forward, batch, key), {}, {})

    if not augmented:
        batch = losses.TraceBatch(*jax.device_put((images, labels, present)))
        return Workload(model, example, on_faces, batch, preset["optimizer"])
    limits = models.Augmentation(**preset["augment"])
    objective = WindowObjective(model, losses.mse, "spatial", limits, preset["input"])
    drawn = Windows(_random_crops(count, 1, size=256), present, labels, present)
    return Workload(model, example, objective, drawn, preset["optimizer"])


def labelled_clips(count: int) -> tuple[list[jraph.GraphsTuple], np.ndarray]:
    """Of 15 to 45 frames."""
    lengths = np.linspace(15, 45, count).round().astype(int).tolist()
    return random_clips(lengths), np.arange(count, dtype=np.int32) % _OUTPUTS


def gacnn(changes: Mapping[str, Any], devices: int) -> Workload:
    """``micro-paper``, whose batch is a padded graph for each device."""
    preset = _preset("micro-paper", changes)
    model = models.GACNN(_OUTPUTS, **preset["model"])
    clips, labels = labelled_clips(preset["batch"])
    objective = GraphObjective(model, losses.cross_entropy)
    batch = graph_batch(clips, labels, devices)
    return Workload(model, (clips[0],), objective, batch, preset["optimizer"])
