"""Keep the memory that a training step frees, for the next step.

XLA allocates a step's scratch memory afresh each time. glibc maps so large a block from the system
and gives it back, so every page is cleared and faulted in again, in every step.
"""

import ctypes
import platform

# The numbers of mallopt's parameters, from <malloc.h>.
_TRIM_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -4, -8


def keep_freed_memory() -> None:
    """For the whole process, so only a program should call it, and before it starts threads."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_ARENA_MAX, 1)  # A thread's own arena maps large blocks whatever it is told.
        mallopt(_MMAP_MAX, 0)
        mallopt(_TRIM_THRESHOLD, -1)
