import ctypes
import multiprocessing
import sys
import threading
from pathlib import Path

import cv2
import numpy as np
import pytest

from streetlore.core.jit import get_kernel_threads, map_on_threads

IMAGE = np.zeros((512, 512, 3), np.uint8)  # Large enough for OpenCV to use its thread pool.


def resize_image():
    return cv2.resize(IMAGE, (400, 400), interpolation=cv2.INTER_AREA)


def check_forked_process():
    resize_image()
    assert (cv2.getNumThreads() <= 1, get_kernel_threads()) == (True, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_forked_process_does_not_use_the_parents_thread_pools():
    resize_image()
    process = multiprocessing.get_context("fork").Process(target=check_forked_process, daemon=True)
    process.start()
    process.join(timeout=60)
    assert process.exitcode == 0


def test_map_on_threads_preserves_order_when_a_later_item_finishes_first():
    is_second_done = threading.Event()

    def square_number(number):
        if number == 0:
            assert is_second_done.wait(timeout=60)
        is_second_done.set()
        return number**2

    assert list(map_on_threads(square_number, range(5), thread_count=2)) == [0, 1, 4, 9, 16]


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork and /proc")
@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_fork_waits_for_native_destructors_of_joined_threads():
    libc, key = ctypes.CDLL(None), ctypes.c_uint()
    libc.pthread_key_create(ctypes.byref(key), libc.usleep)

    def install_slow_destructor(duration_us):
        libc.pthread_setspecific(key, ctypes.c_void_p(duration_us))
        return threading.get_native_id()

    (thread_id,) = map_on_threads(install_slow_destructor, [100_000])
    process = multiprocessing.get_context("fork").Process(target=int)
    process.start()

    assert not Path(f"/proc/self/task/{thread_id}").exists()
    process.join()
