"""Work ahead on threads. Decoders and LiteRT release the GIL, so threads do run in parallel."""

import collections
import contextlib
import itertools
import os
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor

_worker = threading.local()


def cores() -> int:
    """The cores that this process may use, which under a scheduler is not all of them."""
    return os.process_cpu_count() or 1


def map_ahead[T, U](
    function: Callable[[T], U], items: Iterable[T], workers: int, ahead: int
) -> Generator[U]:
    """``map``, in order, with at most ``ahead`` results waiting: memory stays bounded."""
    abandoned = threading.Event()
    pool = ThreadPoolExecutor(workers, initializer=lambda: setattr(_worker, "abandoned", abandoned))
    pending: collections.deque[Future[U]] = collections.deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def read_ahead[T](items: Iterable[T], ahead: int) -> Generator[T]:
    """The same items, none of which is None, drawn early on another thread."""
    source = iter(items)
    early = map_ahead(lambda _: next(source, None), itertools.count(), workers=1, ahead=ahead)
    with contextlib.closing(early):
        while (item := next(early)) is not None:
            yield item


def consume_behind[T](function: Callable[[T], object], items: Iterable[T]) -> None:
    """Call ``function`` on each item in order, on another thread, while this one draws the next."""
    for _ in map_ahead(function, items, workers=1, ahead=4):
        pass


def interruptible[T](items: Iterable[T]) -> Iterator[T]:
    """For a worker's long loop: end it once nobody waits for the result, as after Ctrl-C."""
    for item in items:
        if hasattr(_worker, "abandoned") and _worker.abandoned.is_set():
            raise CancelledError
        yield item
