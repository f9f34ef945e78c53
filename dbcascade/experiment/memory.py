"""The peak resident memory that a block of code adds to the current process."""

import ctypes
import sys
import threading
from typing import Self

import psutil

SAMPLING_INTERVAL_SECONDS = 0.01
BYTES_PER_MEGABYTE = 2**20


class MemoryMonitor:
    """A context manager that samples memory in a thread, and sets `peak_megabytes`.

    A process runs many trials, so its total would charge each trial for the earlier ones.
    """

    def __enter__(self) -> Self:
        _release_free_memory()
        self.peak_megabytes = 0.0
        self._process = psutil.Process()
        self._initial_bytes = self._process.memory_info().rss
        self._is_finished = threading.Event()
        self._thread = threading.Thread(target=self._sample_until_finished, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *exception_info: object) -> None:
        self._is_finished.set()
        self._thread.join()

    def _sample_until_finished(self) -> None:
        is_finished = False
        while not is_finished:
            is_finished = self._is_finished.wait(SAMPLING_INTERVAL_SECONDS)
            added_bytes = self._process.memory_info().rss - self._initial_bytes
            self.peak_megabytes = max(self.peak_megabytes, added_bytes / BYTES_PER_MEGABYTE)


def _release_free_memory() -> None:
    """Return glibc's free heap to the system, or a block could reuse it without being charged."""
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)
