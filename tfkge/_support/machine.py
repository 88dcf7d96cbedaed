"""What this process has to work with."""

import concurrent.futures
import ctypes
import functools
import gc
import os
import platform
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import psutil

from tfkge._support.errors import InputError

#: From so many, memory is saved at some cost in time.
MANY_FACTS = 2_000_000
_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def side_by_side[Result](work: Callable[[Any], Result], items: Sequence[Any]) -> list[Result]:
    """`work` for each item, on a thread for each core."""
    if min(len(items), cores()) < 2:
        return list(map(work, items))
    with concurrent.futures.ThreadPoolExecutor(cores()) as pool:
        return list(pool.map(work, items))


def memory() -> int:
    """The bytes that the machine has, or the container's limit if that is less."""
    limits = (path.read_text().strip() for path in map(Path, _CONTAINER_LIMITS) if path.exists())
    return min([psutil.virtual_memory().total, *map(int, filter(str.isdigit, limits))])


def require_memory(needed: float, what: str) -> None:
    if needed > memory():
        raise InputError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory, and this machine has "
            f"{memory() / 1e9:,.1f} GB."
        )


def release_memory(facts: int) -> None:
    """Frees a finished run's weights and tables, which Keras holds in cycles, if they are large."""
    if facts < MANY_FACTS:
        return
    gc.collect()
    if arrow := sys.modules.get("pyarrow"):
        arrow.default_memory_pool().release_unused()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


@functools.cache
def keep_freed_memory() -> None:
    """Stops glibc from handing each step's buffers back to the kernel.

    XLA allocates them anew for every call, and faulting their pages in again can take as long as
    the arithmetic. A process that tunes malloc through its environment is left alone.
    """
    if platform.libc_ver()[0] == "glibc" and "MALLOC_TRIM_THRESHOLD_" not in os.environ:
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TOP_PAD, 64 << 20)
        mallopt(_M_TRIM_THRESHOLD, 512 << 20)
