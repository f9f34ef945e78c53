"""Local trial execution: sequentially on all cores, or in a process pool that divides the cores."""

import os
import signal
import threading
import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager, suppress
from typing import Any

import loky
from threadpoolctl import threadpool_limits

from dbcascade.experiment.plan import Trial
from dbcascade.experiment.trial import TrialResult, run_trial
from dbcascade.io.dataset import Dataset
from dbcascade.utils.progress import ProgressListener, get_progress_listener, report_progress_to

# Worker processes take seconds to start, and each holds its own copy of the datasets.
MIN_TRIALS_FOR_PROCESS_POOL = 12
PROGRESS_INTERVAL_SECONDS = 0.2
TERMINATION_SIGNALS = (signal.SIGINT, signal.SIGTERM)

_worker_state: dict[str, Any] = {}


def run_trials_locally(
    trials: Sequence[Trial], datasets: Mapping[str, Dataset], n_cores: int
) -> Generator[tuple[Trial, TrialResult]]:
    """Yield each trial with its result, in order of completion."""
    n_processes = min(n_cores, len(trials))
    if n_processes > 1 and len(trials) >= MIN_TRIALS_FOR_PROCESS_POOL:
        queued_trials = list(reversed(trials))
        # A worker's death breaks its pool: the running trials fail, and a new pool runs the rest.
        while queued_trials:
            with _start_pool(datasets, n_processes, n_cores // n_processes) as pool:
                yield from _run_trials_in_pool(pool, queued_trials, n_processes)
        return
    with threadpool_limits(n_cores):
        for trial in trials:
            with report_progress_to(_prefix_stage_names(get_progress_listener(), trial)):
                result = run_trial(trial, datasets[trial.dataset], n_cores)
            yield trial, result


def _prefix_stage_names(listener: ProgressListener, trial: Trial) -> ProgressListener:
    return lambda stage, n_done, n_total: listener(f"{trial}: {stage}", n_done, n_total)


def _run_trials_in_pool(
    pool: Any, queued_trials: list[Trial], n_processes: int
) -> Iterator[tuple[Trial, TrialResult]]:
    """Pop and run trials from the end of `queued_trials` until it is empty or `pool` breaks."""
    running_trials: dict[Future[TrialResult], Trial] = {}
    is_broken = False
    while running_trials or (queued_trials and not is_broken):
        while queued_trials and not is_broken and len(running_trials) < n_processes:
            try:
                # An interrupt in submit can leak a lock, on which the pool's shutdown then blocks.
                with _defer_termination_signals():
                    future = pool.submit(_run_trial_in_worker, queued_trials[-1])
            except loky.BrokenProcessPool:
                is_broken = True
            else:
                running_trials[future] = queued_trials.pop()
        for future in wait(running_trials, return_when=FIRST_COMPLETED).done:
            error = future.exception()
            if isinstance(error, loky.BrokenProcessPool):
                is_broken = True
            result = TrialResult.from_error(error) if error else future.result()
            yield running_trials.pop(future), result


@contextmanager
def _defer_termination_signals() -> Iterator[None]:
    """Postpone the Python handlers of SIGINT and SIGTERM until the block exits."""
    received_signals: list[int] = []
    original_handlers = {}
    if threading.current_thread() is threading.main_thread():  # handlers run in no other thread
        for signal_number in TERMINATION_SIGNALS:
            if callable(signal.getsignal(signal_number)):
                original_handlers[signal_number] = signal.signal(
                    signal_number, lambda number, frame: received_signals.append(number)
                )
    try:
        yield
    finally:
        for signal_number, handler in original_handlers.items():
            signal.signal(signal_number, handler)
        if received_signals:
            signal.raise_signal(received_signals[0])


@contextmanager
def _start_pool(datasets: Mapping[str, Dataset], n_processes: int, n_threads: int) -> Iterator[Any]:
    """Yield a pool whose workers use `n_threads` threads each and forward their progress."""
    context = loky.backend.get_context()
    progress_queue = context.SimpleQueue()
    listener = get_progress_listener()

    def forward_progress() -> None:
        while True:
            listener(*progress_queue.get())

    threading.Thread(target=forward_progress, daemon=True).start()
    thread_limits = {f"{name}_NUM_THREADS": str(n_threads) for name in ("OMP", "OPENBLAS", "MKL")}
    pipe_reader, pipe_writer = context.Pipe(duplex=False)
    pool = loky.ProcessPoolExecutor(
        n_processes,
        initializer=_initialize_worker,
        initargs=(datasets, n_threads, progress_queue, pipe_reader),
        env=thread_limits,
    )
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)
        pipe_writer.close()
        pipe_reader.close()


def _initialize_worker(
    datasets: Mapping[str, Dataset], n_threads: int, progress_queue: Any, parent_pipe: Any
) -> None:
    def exit_with_parent() -> None:
        # Nothing is ever sent. On every platform, the pipe closes however the parent terminates.
        with suppress(EOFError, OSError):
            parent_pipe.recv()
        os._exit(1)

    for signal_number in TERMINATION_SIGNALS:  # the parent terminates its workers
        signal.signal(signal_number, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()
    _worker_state.update(datasets=datasets, n_threads=n_threads, progress_queue=progress_queue)


def _run_trial_in_worker(trial: Trial) -> TrialResult:
    reported_stages: set[str] = set()
    last_report_time = time.monotonic()

    def send_progress(stage: str, n_done: int, n_total: int) -> None:
        """Throttle the updates, but always send the end of a stage that the parent displays."""
        nonlocal last_report_time
        if n_done == n_total:
            should_send = stage in reported_stages
        else:
            should_send = time.monotonic() - last_report_time > PROGRESS_INTERVAL_SECONDS
        if should_send:
            last_report_time = time.monotonic()
            reported_stages.add(stage)
            _worker_state["progress_queue"].put((stage, n_done, n_total))

    dataset = _worker_state["datasets"][trial.dataset]
    with report_progress_to(_prefix_stage_names(send_progress, trial)):
        return run_trial(trial, dataset, _worker_state["n_threads"])
