import gc
import os
import threading
from contextlib import closing

from chainwf.service.metadata.store import Store


def test_threads_that_come_and_go_leave_no_files_open():
    """A server's idle threads end, and it seldom collects garbage."""
    gc.disable()
    try:
        with closing(Store()) as store:
            store.ping()
            before = len(os.listdir("/dev/fd"))
            for _ in range(50):
                (thread := threading.Thread(target=store.ping)).start()
                thread.join()
            assert len(os.listdir("/dev/fd")) < before + 10
    finally:
        gc.enable()
