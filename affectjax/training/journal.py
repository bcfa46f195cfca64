"""What a stage logs, and its guard against values that are not finite."""

import math
import time
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from affectjax.errors import InputError
from affectjax.losses.objective import Variables
from affectjax.losses.terms import GAP_IN_MASK
from affectjax.progress import log
from affectjax.runs import Run

_LOG_EVERY = 10


@jax.jit
def _all_finite(variables: Variables) -> jax.Array:
    """On the device, so that only one value comes back."""
    return jnp.stack([jnp.isfinite(array).all() for array in jax.tree.leaves(variables)]).all()


class Journal:
    """A stage's lines in the run's log. It reads results a step late, so the device never waits."""

    def __init__(self, run: Run, stage: str, done: int, steps: int) -> None:
        self._run, self._stage, self._steps, self._saved = run, stage, steps, done
        # Lines after the checkpoint belong to steps that are about to be taken again.
        self._lines = [x for x in run.metrics() if x["stage"] != stage or x["step"] <= done]
        self._pending: tuple[int, Any] | None = None
        self._recent: list[dict[str, float]] = []
        self._began, self._waited = time.monotonic(), 0.0
        if 0 < done < steps:
            log.info(f"{stage}: resuming from step {done}")

    def timing[T](self, batches: Iterator[T]) -> Iterator[T]:
        """Pass batches on, noting how long they keep training waiting."""
        asked = None
        for batch in batches:
            self._waited += time.monotonic() - asked if asked else 0
            yield batch
            asked = time.monotonic()

    def add(self, step: int, scalars: Any) -> None:
        self._read_pending()
        self._pending = step, scalars

    def check(self, step: int, variables: Variables) -> None:
        """Make sure that ``variables`` are fit to be saved."""
        self._read_pending()
        self._close_line(step)
        if not _all_finite(variables):
            raise self._diverged(step, "the weights")

    def publish(self, step: int, scores: dict[str, float]) -> None:
        progress = f"{self._stage}: step {step}/{self._steps}, loss {self._lines[-1]['loss']:.3f}"
        shown = "".join(f", validation {name} {value:.3f}" for name, value in scores.items())
        took = time.monotonic() - self._began
        log.info(f"{progress}{shown} ({took:.0f} s, {self._waited / took:.1%} waiting for input)")
        self._lines[-1] |= {f"validation/{name}": value for name, value in scores.items()}
        self._run.write_metrics(self._lines)
        self._saved = step

    def _read_pending(self) -> None:
        if self._pending:
            (step, scalars), self._pending = self._pending, None
            self._recent.append({k: float(v) for k, v in jax.device_get(scalars).items()})
            if not math.isfinite(self._recent[-1]["loss"]):
                # A wrong mask shows at once, where a high learning rate takes some steps.
                hint = f" ({GAP_IN_MASK})" if step == 1 else ""
                raise self._diverged(step, "the loss", hint)
            if step % _LOG_EVERY == 0:
                self._close_line(step)

    def _close_line(self, step: int) -> None:
        if recent := self._recent:
            means = {name: float(np.mean([one[name] for one in recent])) for name in recent[0]}
            self._lines.append({"stage": self._stage, "step": step, **means})
            self._recent = []

    def _diverged(self, step: int, what: str, hint: str = "") -> InputError:
        self._run.write_metrics(self._lines)
        kept = (
            f"The checkpoint of step {self._saved} is kept" if self._saved else "Nothing was saved"
        )
        return InputError(
            f"{what} stopped being finite at step {step} of {self._stage}. {kept} in "
            f"{self._run.folder}. Check the loss{hint}, or lower the learning rate"
        )
