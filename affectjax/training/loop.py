"""Run one stage: prefetch, step, log, validate, checkpoint and resume."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import jax
import orbax.checkpoint as ocp
from jaxtyping import PRNGKeyArray

from affectjax import parallel
from affectjax.config import Config
from affectjax.errors import InputError
from affectjax.losses.objective import Variables
from affectjax.progress import log, progress_bar
from affectjax.runs import Run
from affectjax.tasks.base import Stage
from affectjax.training import step as stepping
from affectjax.training.journal import Journal

Validate = Callable[[Variables], dict[str, float]]


class StageRunner:
    """A stage and its compiled step, which serves any number of runs."""

    def __init__(self, stage: Stage, config: Config) -> None:
        self.stage, self._config = stage, config
        self._shardings = stepping.Shardings.over_all_devices()
        optimizer = stepping.make_optimizer(stage.optimizer, config.steps)
        self._step = stepping.make_step(stage.objective, optimizer, self._shardings)
        self._start = jax.jit(
            lambda variables: stepping.start(variables, optimizer),
            out_shardings=self._shardings.replicated,
        )

    def __call__(
        self,
        run: Run,
        variables: Variables,
        make_batches: Callable[[], Callable[[int], Any]],
        validate: Validate | None,
        key: PRNGKeyArray,
    ) -> Variables:
        """Train to the last step. Returns the variables that validated best, or else the last."""
        params = variables["params"]
        trained = {name: params[name] for name in self.stage.trainable or params}
        frozen = {name: value for name, value in params.items() if name not in trained}
        frozen = jax.device_put(frozen, self._shardings.replicated)
        state = self._start({**variables, "params": trained})
        layout = jax.tree.map(ocp.utils.to_shape_dtype_struct, state)

        def whole(state: stepping.TrainState) -> Variables:
            return {**state.variables, "params": {**frozen, **state.variables["params"]}}

        with _checkpoints(run, self.stage.name) as saved:
            if done := saved.latest_step() or 0:
                state = _restore(saved, done, layout)
            if done < self._config.steps:
                journal = Journal(run, self.stage.name, done, self._config.steps)
                for step, batch in self._feed(make_batches(), done):
                    state, scalars = self._step(state, frozen, batch, key)
                    journal.add(step, scalars)
                    if step % self._config.checkpoint_every == 0 or step == self._config.steps:
                        journal.settle(step, state.variables)
                        scores = validate(whole(state)) if validate else {}
                        journal.publish(step, scores)
                        ranking = {"error": scores["error"] if scores else -step}
                        saved.save(step, args=ocp.args.StandardSave(state), metrics=ranking)
                saved.wait_until_finished()
            best = saved.best_step()
            if validate:
                log.info(f"{self.stage.name}: keeping step {best}, which validated best")
            return whole(_restore(saved, best, layout))

    def _feed(self, batch_at: Callable[[int], Any], done: int) -> Iterator[tuple[int, Any]]:
        """Batches, already on their devices, with the number of the step that each completes."""

        def load(step: int) -> tuple[int, Any]:
            return step + 1, jax.device_put(batch_at(step), self._shardings.batch)

        # A CPU's cores are busy training; an accelerator's host has them free to decode.
        workers = 1 if jax.default_backend() == "cpu" else min(parallel.cores(), 16)
        steps = range(done, self._config.steps)
        batches = parallel.map_ahead(load, steps, workers, ahead=workers + 1)
        options = {"iterable": batches, "initial": done, "total": self._config.steps}
        with contextlib.closing(batches), progress_bar(self.stage.name, "step", **options) as bar:
            yield from bar


def _checkpoints(run: Run, stage: str) -> ocp.CheckpointManager:
    policies = ocp.checkpoint_managers

    def merit(metrics: Any) -> float:
        return -metrics["error"]

    best = policies.BestN(get_metric_fn=merit, n=1)
    options = ocp.CheckpointManagerOptions(
        best_fn=merit,
        preservation_policy=policies.AnyPreservationPolicy([policies.LatestN(n=1), best]),
        cleanup_tmp_directories=True,
    )
    return ocp.CheckpointManager(run.checkpoints(stage), options=options)


def _restore(saved: ocp.CheckpointManager, step: int | None, layout: Any) -> Any:
    try:
        return saved.restore(step, args=ocp.args.StandardRestore(layout))
    except Exception as error:  # Orbax and TensorStore raise many kinds.
        raise InputError(
            f"the checkpoint {saved.directory / str(step)} is damaged ({str(error)[:200]}); "
            "delete it to resume from the one before, or start again with --overwrite"
        ) from error
