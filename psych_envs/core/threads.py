"""Sharing work among the processor's cores, with results that do not depend on their number."""

import functools
import itertools
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

import numba

T = TypeVar("T")
_thread = threading.local()


def thread_count() -> int:
    """One for each core that this process may use, or `NUMBA_NUM_THREADS`, which joblib sets."""
    return 1 if getattr(_thread, "sharing", False) else int(numba.config.NUMBA_NUM_THREADS)


@functools.cache
def _pool(process: int, size: int) -> ThreadPoolExecutor:
    """The threads of one process. A forked child inherits a pool, but none of its threads."""
    return ThreadPoolExecutor(size, "psych_envs", setattr, (_thread, "sharing", True))


def in_ranges(work: Callable[[int, int], T], size: int, least: int = 1) -> list[T]:
    """Call `work(first, stop)` on consecutive parts of `range(size)`, at once where it pays.

    Args:
        work: It should spend its time in kernels, which release the GIL. Work that it shares out
            in turn stays on its own thread.
        size: How many items there are.
        least: The fewest items that are worth a thread.
    """
    parts = min(thread_count(), size // least)
    if parts < 2:
        return [work(0, size)]
    first, *rest = itertools.pairwise(size * part // parts for part in range(parts + 1))
    others = [_pool(os.getpid(), thread_count() - 1).submit(work, *ends) for ends in rest]
    _thread.sharing = True
    try:
        own = work(*first)
    finally:
        _thread.sharing = False
        wait(others)  # No thread may still be writing when the caller sees an error.
    return [own, *(other.result() for other in others)]
