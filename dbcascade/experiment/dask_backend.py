"""Trial execution on a Dask cluster. Results return to the client, so no shared disk is needed."""

import logging
from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import Any

from threadpoolctl import threadpool_limits

from dbcascade.experiment.plan import Trial
from dbcascade.experiment.trial import TrialResult, run_trial
from dbcascade.io.dataset import Dataset
from dbcascade.utils.errors import InputError
from dbcascade.utils.libraries import compute_code_digest, get_library_versions

CONNECT_TIMEOUT_SECONDS = 4
WORKER_TIMEOUT_SECONDS = 30
POLL_INTERVAL_SECONDS = 4


@contextmanager
def connect_to_cluster(address: str, n_cores: int) -> Iterator[Any]:
    """Yield a client for the scheduler at `address`, after checking the cluster's versions.

    The address "local" starts a cluster of `n_cores` workers on the loopback interface.
    """
    try:
        import dask
        import distributed
    except ImportError:
        raise InputError("--scheduler requires Dask; install dbcascade's dask extra") from None
    with ExitStack() as stack:
        cluster: Any = address
        if address == "local":
            # Unlike multiprocessing, loky does not execute the user's script in each worker.
            stack.enter_context(
                dask.config.set({"distributed.worker.multiprocessing-method": "loky"})
            )
            cluster = distributed.LocalCluster(
                n_workers=n_cores,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
                memory_limit=None,
                silence_logs=logging.CRITICAL,
            )
            stack.enter_context(cluster)
        try:
            client = distributed.Client(
                cluster, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False
            )
        except OSError, ValueError:
            raise InputError(
                f"cannot connect to a Dask scheduler at {address}; start one, or use "
                "--scheduler local"
            ) from None
        stack.enter_context(client)
        _wait_for_worker(client)
        _check_cluster_versions(client)
        yield client


def _get_versions() -> dict[str, str]:
    """Return the versions that all machines must share. Python's patch level may differ."""
    versions = get_library_versions() | {"dbcascade code digest": compute_code_digest()}
    return versions | {"python": versions["python"].rpartition(".")[0]}


def _wait_for_worker(client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=WORKER_TIMEOUT_SECONDS)
    except TimeoutError:
        raise InputError(
            f"the Dask scheduler has had no worker for {WORKER_TIMEOUT_SECONDS} s; start a "
            "worker, and run again to resume"
        ) from None


def _check_cluster_versions(client: Any) -> None:
    """Check the workers, and the scheduler, which unpickles each task too."""
    try:
        scheduler_versions = client.run_on_scheduler(_get_versions)
    except Exception as error:  # whatever importing dbcascade raised there
        scheduler_versions = error
    _check_versions("the Dask scheduler", scheduler_versions)
    for worker, worker_versions in client.run(_get_versions, on_error="return").items():
        _check_versions(f"the worker {worker}", worker_versions)


def _check_versions(machine: str, versions: dict[str, str] | Exception) -> None:
    if isinstance(versions, Exception):
        raise InputError(
            f"{machine} cannot import this version of dbcascade ({versions}); install it there"
        )
    for name, expected_version in _get_versions().items():
        if versions.get(name) != expected_version:
            raise InputError(
                f"{machine} has {name} {versions.get(name)}, but this machine has "
                f"{expected_version}; install the same versions on both"
            )


def run_trials_on_cluster(
    client: Any, trials: Sequence[Trial], datasets: Mapping[str, Dataset]
) -> Generator[tuple[Trial, TrialResult]]:
    """Yield each trial with its result, in order of completion."""
    dataset_futures = {
        name: client.submit(_DatasetTask(datasets[name]), pure=False)
        for name in {trial.dataset for trial in trials}
    }
    versions = _get_versions()
    trials_by_future = {}
    for trial in trials:
        dataset = dataset_futures[trial.dataset]
        future = client.submit(_run_trial_on_worker, trial, dataset, versions, pure=False)
        trials_by_future[future] = trial
    for future in _iter_completed_futures(client, list(trials_by_future)):
        try:
            result = future.result()
        except CancelledError:
            raise InputError(
                "the connection to the Dask scheduler was lost; run again to resume"
            ) from None
        except Exception as error:  # such as a trial that kills every worker that runs it
            result = TrialResult.from_error(error)
        yield trials_by_future.pop(future), result


def _iter_completed_futures(client: Any, futures: list[Any]) -> Iterator[Any]:
    """Yield `futures` as they complete. Dask's `as_completed` hangs if the last worker dies."""
    completed: SimpleQueue[Any] = SimpleQueue()
    for future in futures:
        future.add_done_callback(completed.put)
    n_pending = len(futures)
    while n_pending:
        try:
            future = completed.get(timeout=POLL_INTERVAL_SECONDS)
        except Empty:
            with suppress(OSError):  # losing the scheduler cancels the futures
                _wait_for_worker(client)
        else:
            n_pending -= 1
            yield future


class _DatasetTask:
    """A task that returns a dataset. Unlike scattered data, it survives the loss of a worker."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset

    def __call__(self) -> Dataset:
        return self.dataset


def _run_trial_on_worker(
    trial: Trial, dataset: Dataset, expected_versions: dict[str, str]
) -> TrialResult:
    versions = _get_versions()
    if versions != expected_versions:
        raise RuntimeError(
            f"a worker that joined during the run has the versions {versions}; expected "
            f"{expected_versions}"
        )
    with threadpool_limits(1):
        return run_trial(trial, dataset, n_threads=1)
