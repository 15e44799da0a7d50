import multiprocessing
import os
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from psych_envs.core.threads import in_pieces, in_ranges, thread_count, unshared, using_threads


def printed(code, **environment):
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_NUM_THREADS"}
    command = [sys.executable, "-c", f"from psych_envs.core.threads import *\n{code}"]
    return subprocess.check_output(command, env=inherited | environment, text=True).strip()


def meet(threads):
    """Returns only if this many threads are at work together."""
    barrier = threading.Barrier(threads, timeout=30)
    with using_threads(threads):
        return in_pieces(lambda first, stop: barrier.wait(), threads, 1)


@given(st.integers(0, 60), st.integers(1, 20), st.integers(1, 5))
def test_every_item_is_done_once_and_comes_back_in_order(size, piece, threads):
    with using_threads(threads):
        pieces, ranges = in_pieces(range, size, piece), in_ranges(range, size, piece)
    assert pieces == [range(size)[first : first + piece] for first in range(0, size, piece)]
    assert [item for part in ranges for item in part] == list(range(size))
    assert len(ranges) <= max(min(threads, size // piece), 1)


def test_a_slow_piece_holds_up_no_other():
    last_done = threading.Event()

    def work(first, stop):
        return last_done.wait(30) if first == 0 else first < 9 or last_done.set()

    with using_threads(2):
        assert in_pieces(work, 10, 1)[0]


def test_shared_work_is_not_shared_again():
    with using_threads(3):
        assert in_pieces(lambda *_: thread_count(), 6, 1) == [1] * 6
        assert in_pieces(lambda *_: thread_count(), 6, 6) == [3]


def test_the_earliest_error_is_raised_though_it_comes_last():
    second_failed = threading.Event()

    def work(first, stop):
        second_failed.set() if first else second_failed.wait(30)
        raise ValueError(first)

    with using_threads(2), pytest.raises(ValueError, match="0"):
        in_pieces(work, 2, 1)


def test_ctrl_c_begins_no_more_pieces_and_leaves_none_running():
    begun, ended, barrier = [], [], threading.Barrier(2, timeout=30)

    def work(first, stop):
        begun.append(first)
        if first < 2:
            barrier.wait()
        if threading.current_thread() is threading.main_thread():
            raise KeyboardInterrupt
        time.sleep(0.05)
        ended.append(first)

    with using_threads(2), pytest.raises(KeyboardInterrupt):
        in_pieces(work, 200, 1)
    assert len(ended) + 1 == len(begun) < 100


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.skipif("os.name == 'nt'", reason="Windows cannot fork")
def test_a_forked_child_has_threads_of_its_own():
    assert sorted(meet(3)) == [0, 1, 2]
    with multiprocessing.get_context("fork").Pool(1) as child:
        assert sorted(child.apply(meet, [3])) == [0, 1, 2]


def test_work_is_still_done_while_python_exits():
    code = "import atexit; atexit.register(lambda: print(in_pieces(max, 3, 1), thread_count()))"
    assert printed(code, NUMBA_NUM_THREADS="37") == "[1, 2, 3] 37"


def test_the_default_keeps_to_the_limit_that_joblib_finds():
    # joblib takes the least of this variable, the affinity mask and a container's quota.
    assert printed("print(thread_count())", LOKY_MAX_CPU_COUNT="1") == "1"


def test_an_unshared_copy_is_equal_and_far_from_its_neighbours():
    original = np.arange(6.0).view([("a", "f8"), ("b", "f8")])
    copies = [unshared(original) for _ in range(20)]
    assert all(np.array_equal(copy, original) and copy.flags.aligned for copy in copies)
    assert np.diff(sorted(copy.ctypes.data for copy in copies)).min() >= original.nbytes + 128
