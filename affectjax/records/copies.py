"""Local copies of the shards in a bucket, where each record would otherwise be a request."""

import mmap
import tempfile
import threading

from affectjax import storage


class LocalCopies:
    """Fetches each file whole, on first use.

    The copies hold faces, so they are nameless temporary files, which end with the process.
    """

    def __init__(self) -> None:
        self._copies: dict[storage.AnyPath, mmap.mmap] = {}
        self._locks: dict[storage.AnyPath, threading.Lock] = {}

    def __getitem__(self, file: storage.AnyPath) -> mmap.mmap:
        with self._locks.setdefault(file, threading.Lock()):
            if file not in self._copies:
                with tempfile.TemporaryFile() as copy:
                    copy.write(file.read_bytes())
                    copy.flush()
                    self._copies[file] = mmap.mmap(copy.fileno(), 0, access=mmap.ACCESS_READ)
        return self._copies[file]

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A loader's worker process makes copies of its own."""
        return LocalCopies, ()
