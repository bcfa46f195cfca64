"""Keep other processes out of a folder, in a way that a dead one cannot block."""

import _thread
import contextlib
import errno
from collections.abc import Iterator
from pathlib import Path

import filelock

from affectjax.errors import BusyError
from affectjax.progress import log

FILES = LOCK, LEASE = ".lock", ".lease"
LEASE_SECONDS = 30.0

_NO_FLOCK = {errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP}


def _stop(_: object) -> None:
    log.error("This process stalled, and another has taken over its folder; stopping")
    _thread.interrupt_main()


def _acquire(folder: Path, wait: bool) -> filelock.AcquireReturnProxy:
    try:
        return filelock.FileLock(folder / LOCK, fallback_to_soft=False).acquire(blocking=wait)
    except OSError as error:
        if error.errno not in _NO_FLOCK:
            raise
    # No node can see whether a process on another is alive, so the holder keeps renewing a lease.
    if (folder / LEASE).exists():
        log.info(f"Waiting to see whether the process that holds {folder} is alive")
    lease = filelock.SoftFileLease(
        folder / LEASE, lease_duration=LEASE_SECONDS, on_compromise=_stop
    )
    return lease.acquire(timeout=-1 if wait else 1.5 * LEASE_SECONDS)


@contextlib.contextmanager
def held(folder: Path, wait: bool = False) -> Iterator[None]:
    try:
        lock = _acquire(folder, wait)
    except filelock.Timeout:
        raise BusyError(f"{folder} is being written by another process") from None
    with lock:
        yield
