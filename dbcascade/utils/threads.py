"""One level of parallelism: a thread pool in which each task has a single BLAS thread.

Multithreaded BLAS is very slow under contention on small batches, and a single BLAS thread also
makes results independent of the number of workers.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from contextvars import copy_context
from functools import cache, cached_property
from math import ceil
from threading import Event, Lock

from loky import cpu_count
from threadpoolctl import ThreadpoolController

from dbcascade.utils.deadlines import allocate_time_budget
from dbcascade.utils.progress import get_progress_listener, report_progress_to

_count_cpus = cache(cpu_count)

# Freeing one large allocation raises glibc's dynamic mmap threshold. Otherwise glibc returns the
# temporary arrays of each batch to the system and maps them again. These pages are never written.
bytes(30 * 2**20)


def resolve_n_jobs(n_jobs: int | None) -> int:
    """Return the thread count: None or -1 means all available CPUs, -2 all but one, and so on."""
    n_jobs = n_jobs or -1
    return max(1, _count_cpus() + 1 + n_jobs) if n_jobs < 0 else n_jobs


class _BlasThreadLimiter:
    """A reference-counted context manager that limits BLAS to one thread.

    The limit is process-wide. If each caller restored the thread count that it saw on entry, the
    second of two overlapping callers would restore the first one's limit of one.
    """

    def __init__(self) -> None:
        self._lock = Lock()
        self._reference_count = 0
        self._exit_stack = ExitStack()

    @cached_property
    def _controller(self) -> ThreadpoolController:
        return ThreadpoolController().select(user_api="blas")

    def __enter__(self) -> None:
        with self._lock:
            if self._reference_count == 0:
                self._exit_stack.enter_context(self._controller.limit(limits=1))
            self._reference_count += 1

    def __exit__(self, *exc_info: object) -> None:
        with self._lock:
            self._reference_count -= 1
            if self._reference_count == 0:
                self._exit_stack.close()


_blas_thread_limiter = _BlasThreadLimiter()


def limit_blas_threads() -> AbstractContextManager[None]:
    return _blas_thread_limiter


def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None
) -> list[Result]:
    """Return `[function(item) for item in items]`, started in order on up to `n_jobs` threads.

    The remaining time budget is divided evenly among the items that each thread has yet to run.
    """
    n_threads = resolve_n_jobs(n_jobs) if len(items) > 1 else 1

    def run_task(index: int) -> Result:
        remaining_tasks_per_thread = ceil((len(items) - index) / n_threads)
        with allocate_time_budget(1 / remaining_tasks_per_thread):
            return function(items[index])

    with limit_blas_threads():
        if n_threads == 1:
            return [run_task(index) for index in range(len(items))]
        return _run_in_thread_pool(run_task, len(items), n_threads)


def _run_in_thread_pool[Result](
    run_task: Callable[[int], Result], n_tasks: int, n_threads: int
) -> list[Result]:
    listener = get_progress_listener()
    cancelled = Event()

    def report_or_cancel(stage: str, n_completed: int, n_steps: int) -> None:
        # Threads cannot be killed, so after Ctrl-C each one exits at its next progress report.
        if cancelled.is_set() and n_completed < n_steps:
            raise CancelledError
        listener(stage, n_completed, n_steps)

    with report_progress_to(report_or_cancel):
        contexts = [copy_context() for _ in range(n_tasks)]
    with ThreadPoolExecutor(n_threads) as pool:
        try:
            return list(
                pool.map(lambda index: contexts[index].run(run_task, index), range(n_tasks))
            )
        finally:
            cancelled.set()
