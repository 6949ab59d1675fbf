"""The CPUs and memory that are available to this process."""

import ctypes
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

from semshift.errors import require

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController


@cache
def get_cpu_count() -> int:
    """Return the usable CPU count, given affinity, container quotas and OMP_NUM_THREADS, which job launchers set."""
    import joblib

    requested_threads = os.environ.get("OMP_NUM_THREADS", "")
    return (
        min(joblib.cpu_count(), int(requested_threads))
        if requested_threads.isdigit() and int(requested_threads)
        else joblib.cpu_count()
    )


@cache
def _get_threadpool_controller() -> "ThreadpoolController":
    import scipy.linalg  # noqa: F401  (SciPy's BLAS is detected only once it is loaded)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def limit_blas_threads() -> AbstractContextManager[object]:
    """Return a context that limits BLAS to one thread, for many small products or already multithreaded work."""
    return _get_threadpool_controller().limit(limits=1, user_api="blas")


def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], thread_count: int | None = None
) -> Iterator[Result]:
    """Apply `function` to `items` in threads, and yield the results in order.

    At most `thread_count + 1` items are in flight, which bounds memory.

    Args:
        function: A function that releases the GIL.
        items: The inputs, which are consumed lazily.
        thread_count: The number of threads. The default is `get_cpu_count()`.
    """
    thread_count = thread_count or get_cpu_count()
    pool = ThreadPoolExecutor(thread_count)
    pending_futures = []
    try:
        for item in items:
            pending_futures.append(pool.submit(function, item))
            if len(pending_futures) > thread_count:
                yield pending_futures.pop(0).result()
        while pending_futures:
            yield pending_futures.pop(0).result()
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def import_in_background(module_name: str) -> Iterator[None]:
    """Import a module in a thread while the block runs native code. A failure is left for the real import to raise."""
    _get_threadpool_controller()  # scanning for libraries while another thread loads one can deadlock
    switch_interval, pool = sys.getswitchinterval(), ThreadPoolExecutor(1)
    # With the default interval, the block's threads would wait long for the GIL after each call.
    sys.setswitchinterval(switch_interval / 25)
    try:
        pool.submit(import_module, module_name).add_done_callback(lambda _: sys.setswitchinterval(switch_interval))
        yield
    finally:
        pool.shutdown()


def trim_heap() -> None:
    """Return freed memory to the system. glibc retains it per thread, so the peaks of stages would otherwise add up."""
    if psutil.LINUX and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)


def get_memory_limit() -> int:
    """Return the memory of the machine, or the limit of its container, in bytes."""
    total_bytes = psutil.virtual_memory().total
    with suppress(OSError, ValueError):
        return min(total_bytes, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total_bytes


def require_memory(
    required_bytes: int, subject: str, advice: str, library_bytes: int = 0, mapped_bytes: int = 0
) -> None:
    """Raise `SemshiftError` if an allocation would exceed the memory limit or the address space limit.

    Args:
        required_bytes: The size of the allocation.
        subject: A plural noun phrase that starts the error message.
        advice: The sentence that ends the error message.
        library_bytes: The memory of libraries that are not yet loaded. They reserve about three times as much address
            space.
        mapped_bytes: The size of memory-mapped files, which count only against the address space.
    """
    limits = [(get_memory_limit(), library_bytes)]
    if psutil.LINUX:
        limits.append((psutil.Process().rlimit(psutil.RLIMIT_AS)[0], 3 * library_bytes + mapped_bytes))
    for limit, overhead_bytes in sorted(limits):
        total_bytes = required_bytes + overhead_bytes
        message = f"{subject} need about {total_bytes / 1e9:.1f} GB of memory, and there is {limit / 1e9:.1f}."
        require(limit <= 0 or total_bytes <= limit, f"{message} {advice}")
