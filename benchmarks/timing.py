"""Wall-clock time and peak memory of function calls and dbcascade commands."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
from pyarrow import csv

from dbcascade.utils.threads import resolve_n_jobs

KIB_PER_GIB = 2**20
# The child process prints its own peak memory, because `ru_maxrss` includes the parent's peak.
CLI_SCRIPT = """
import atexit
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from dbcascade.cli import main

@atexit.register
def print_peak_memory_kib():
    print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])

main()
"""


class CommandUsage(NamedTuple):
    seconds: float
    peak_memory_gb: float


def write_csv(frame: pd.DataFrame, file_name: str) -> None:
    csv.write_csv(pa.table(frame), file_name)


def format_comparison(
    task: str, reference: str, seconds: float, reference_seconds: float
) -> list[str]:
    ratio = seconds / reference_seconds
    return [task, reference, f"{seconds:.3g}", f"{reference_seconds:.3g}", f"{ratio:.2f}"]


def time_call(function: Callable[[], object], repeats: int = 1) -> float:
    """Return the minimum duration in seconds of `repeats` calls of `function`."""
    durations = []
    for _ in range(repeats):
        start_time = perf_counter()
        function()
        durations.append(perf_counter() - start_time)
    return min(durations)


def measure_command(arguments: str) -> CommandUsage:
    """Run the dbcascade command line with the space-separated `arguments` in a new process."""
    start_time = perf_counter()
    process = subprocess.run(
        [sys.executable, "-c", CLI_SCRIPT, *arguments.split()], capture_output=True, check=True
    )
    seconds = perf_counter() - start_time
    return CommandUsage(seconds, int(process.stdout.split()[-1]) / KIB_PER_GIB)


@contextmanager
def simulate_cpu_contention() -> Iterator[None]:
    """Run one busy-loop process per core for the duration of the context."""
    command = [sys.executable, "-c", "while True: pass"]
    processes = [subprocess.Popen(command) for _ in range(resolve_n_jobs(None))]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()
