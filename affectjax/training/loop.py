"""Run one stage: prefetch, step, log, validate, checkpoint and resume."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import jax
import optax
from jaxtyping import PRNGKeyArray

from affectjax import devices, parallel
from affectjax.config import Config
from affectjax.losses.context import OWN, model_only
from affectjax.losses.objective import Variables
from affectjax.progress import log, progress_bar
from affectjax.runs import Run
from affectjax.tasks.parts import Stage
from affectjax.training import step as stepping
from affectjax.training import termination
from affectjax.training.checkpoints import UNRANKED, Checkpoints
from affectjax.training.journal import Journal

MakeBatches = Callable[[], Callable[[int], Any]]
Validate = Callable[[Variables], dict[str, float]]


class StageRunner:
    """A stage and its compiled step, which serves any number of runs."""

    def __init__(
        self, stage: Stage, optimizer: optax.GradientTransformation, config: Config
    ) -> None:
        self.stage, self._config = stage, config
        self._shardings = devices.Shardings.for_training(stage.towers)
        self._step = stepping.make_step(stage.objective, optimizer, self._shardings)
        self._start = jax.jit(
            lambda variables: stepping.start(variables, optimizer),
            out_shardings=self._shardings.replicated,
        )

    def __call__(
        self,
        run: Run,
        variables: Variables,
        make_batches: MakeBatches,
        validate: Validate | None,
        key: PRNGKeyArray,
        choose: bool = True,
    ) -> Variables:
        """Train to the last step. Returns the variables that validated best, or else the last.

        Without ``choose``, validation is only logged.
        """
        replicate = self._shardings.replicate
        variables, key = jax.device_get(variables), replicate(key)
        params = variables["params"]
        names = [*(self.stage.trainable or params), OWN]
        trained = {name: value for name, value in params.items() if name in names}
        frozen = replicate({name: value for name, value in params.items() if name not in trained})
        state = self._start({**variables, "params": trained})

        def all_variables(state: stepping.TrainState) -> Variables:
            params = {**frozen, **state.variables["params"]}
            weights = model_only({**state.variables, "params": params})
            return self._shardings.on_local_devices(weights)

        last, every = self._config.steps, self._config.checkpoint_every
        saved = Checkpoints(run, self.stage.name)
        with termination.watch() as must_stop, contextlib.closing(saved):
            if done := saved.latest:
                state = replicate(saved.restore(done, like=state))
            journal = Journal(run, self.stage.name, done, last)
            for step, batch in journal.timing(self._feed(make_batches, done)):
                state, scalars = self._step(state, frozen, batch, key)
                journal.add(step, scalars)
                due, stopping = step % every == 0 or step == last, must_stop(step)
                if due or stopping:
                    journal.check(step, state.variables)
                    scores = validate(all_variables(state)) if validate and due else {}
                    journal.publish(step, scores)
                    # Where nothing chooses, the latest is best.
                    error = scores["error"] if scores and choose else -step
                    saved.save(step, state, error if due else UNRANKED)
                if stopping:
                    log.warning(f"Stopped by SIGTERM at step {step}; run it again to resume")
                    raise SystemExit(termination.EXIT_STATUS)
            best = saved.best()
            if validate and choose:
                log.info(f"{self.stage.name}: keeping step {best}, which validated best")
            if best != last:
                state = replicate(saved.restore(best, like=state))
            return all_variables(state)

    def _feed(self, make_batches: MakeBatches, done: int) -> Iterator[tuple[int, Any]]:
        """Batches, already on their devices, with the number of the step that each completes."""
        if done == self._config.steps:
            return
        batch_at, sharding = make_batches(), self._shardings.batch

        def load(step: int) -> tuple[int, Any]:
            return step + 1, jax.make_array_from_process_local_data(sharding, batch_at(step))

        # A CPU's cores are busy training; an accelerator's host has them free to decode.
        workers = 1 if jax.default_backend() == "cpu" else min(parallel.cores(), 16)
        steps = range(done, self._config.steps)
        batches = parallel.map_ahead(load, steps, workers, ahead=workers + 1)
        options = {"iterable": batches, "initial": done, "total": self._config.steps}
        with contextlib.closing(batches), progress_bar(self.stage.name, "step", **options) as bar:
            yield from bar
