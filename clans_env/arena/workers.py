"""The executors behind `--workers` and `--scheduler`."""

import multiprocessing
import os
import signal
import threading
import warnings
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager

from clans_env.errors import brief, import_extra, whole_number

MAX_WORKERS = 1024
_CONNECT_SECONDS = 10
_THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


@contextmanager
def local_workers(count: int) -> Iterator[Executor]:
    """Yield a pool of new processes, which end with the block even in the middle of a chunk."""
    count = whole_number("workers", count, 1, MAX_WORKERS)
    others = set(multiprocessing.active_children())
    # Spawned, because a fork of a process with threads (PyTorch's, say) can hang.
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _follow_parent)
    try:
        with _one_thread_each():
            yield pool
    except BaseException:
        ours = set(multiprocessing.active_children()) - others
        pool.shutdown(wait=False, cancel_futures=True)
        for process in ours:
            process.kill()
        raise
    pool.shutdown()


@contextmanager
def cluster_workers(address: str) -> Iterator[Executor]:
    """Yield the workers of a running Dask cluster, which is left running."""
    distributed = import_extra("distributed", "cluster")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OSError(
            f"Cannot reach a Dask scheduler at {brief(address)}: {error}. Pass the address "
            "that `dask scheduler` prints, such as tcp://127.0.0.1:8786."
        ) from error
    with client:
        if not client.nthreads():
            warnings.warn("The cluster has no workers yet. Waiting for one.", stacklevel=1)
        yield client.get_executor(pure=False)


@contextmanager
def _one_thread_each() -> Iterator[None]:
    """Keep new processes' matrix libraries from each taking every core, unless the user chose.

    They read these variables on import, which comes before a pool's initializer.
    """
    ours = () if any(map(os.environ.get, _THREAD_SETTINGS)) else _THREAD_SETTINGS
    os.environ.update(dict.fromkeys(ours, "1"))
    try:
        yield
    finally:
        for name in ours:
            os.environ.pop(name, None)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it is killed."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
