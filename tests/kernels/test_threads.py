import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from hopsage.kernels.threads import meanwhile, spread, spread_products, thread_count, using_threads


@pytest.mark.parametrize("threads", [1, 2, None])
def test_tiles_cover_the_range_once_whatever_the_threads(threads):
    tiles = []
    with using_threads(threads):
        spread(lambda lo, hi: tiles.append((lo, hi)), 25, tile=10)
    assert sorted(tiles) == [(0, 10), (10, 20), (20, 25)]


def test_a_tile_may_spread_work_of_its_own():
    done = []
    spread(lambda lo, _: spread(lambda inner, _: done.append((lo, inner)), 8, tile=1), 8, tile=1)
    assert len(set(done)) == 64


def test_an_error_in_any_tile_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        spread(lambda lo, _: 1 / (lo - 7), 20, tile=1)


@pytest.mark.parametrize("threads", [1, None])
def test_work_for_meanwhile_is_done_once_even_if_every_thread_is_busy(threads):
    release, done = threading.Event(), []
    with using_threads(threads):
        blockers = [meanwhile(lambda: release.wait(30)) for _ in range(thread_count())]
        assert meanwhile(lambda: done.append(threading.current_thread()) or 5)() == 5
        release.set()
        assert all(blocker() for blocker in blockers)
    assert done == [threading.current_thread()]


def test_products_that_overlap_leave_the_matrix_library_as_they_found_it():
    inside, first_done = threading.Event(), threading.Event()
    with threadpool_limits(2, "blas"), using_threads(1), ThreadPoolExecutor(1) as other:
        before, later = threadpool_info(), []

        def first(lo, hi):
            if not lo:
                later.append(other.submit(spread_products, lambda *_: (inside.set(), first_done.wait(30)), 2, 1))
            assert inside.wait(30)

        spread_products(first, 2, 1)
        first_done.set()
        later[0].result()
        assert threadpool_info() == before


def test_work_is_done_after_the_main_thread_has_ended():
    program = """
import atexit
from hopsage.kernels.threads import meanwhile, spread
atexit.register(lambda: (spread(print, 2, tile=1), print(meanwhile(lambda: 5)())))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("0 1\n1 2\n5\n", "")
