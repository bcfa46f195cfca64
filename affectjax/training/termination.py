"""Hear a scheduler's SIGTERM, so that training can save before it stops."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator

import jax
from jax.experimental import multihost_utils

EXIT_STATUS = 128 + signal.SIGTERM


@contextlib.contextmanager
def watch() -> Iterator[Callable[[int], bool]]:
    """Gives a function that says whether to stop after a step. All processes get one answer."""
    heard: list[int] = []
    if jax.process_count() > 1:
        yield multihost_utils.reached_preemption_sync_point
    elif threading.current_thread() is not threading.main_thread():
        yield lambda _: False  # Python gives signals to the main thread alone.
    else:
        previous = signal.signal(signal.SIGTERM, lambda number, _: heard.append(number))
        try:
            yield lambda _: bool(heard)
        finally:
            signal.signal(signal.SIGTERM, previous or signal.SIG_DFL)
        if heard:  # It came after the last step.
            raise SystemExit(EXIT_STATUS)
