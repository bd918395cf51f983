"""Keeps a process's memory, and the audio in it, off the disk."""

import ctypes
import resource
import sys

_MCL_CURRENT_FUTURE_ONFAULT = 1 | 2 | 4


def keep_audio_off_the_disk() -> None:
    """No core dump, and no swapping where the unit allows locked memory.

    Raspberry Pi OS boots without the memory controller that `MemorySwapMax=` needs. A lock does
    not pass to a child process, so each process that holds audio calls this.
    """
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    may_lock = resource.getrlimit(resource.RLIMIT_MEMLOCK)[0] == resource.RLIM_INFINITY
    if may_lock and sys.platform == "linux":
        ctypes.CDLL(None).mlockall(_MCL_CURRENT_FUTURE_ONFAULT)
