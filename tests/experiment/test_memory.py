import time

import numpy as np

from dbcascade.experiment.memory import SAMPLING_INTERVAL_SECONDS, MemoryMonitor


def test_peak_includes_freed_memory_and_excludes_earlier_blocks():
    with MemoryMonitor() as large:
        array = np.ones(100 * 2**20, np.uint8)
        time.sleep(20 * SAMPLING_INTERVAL_SECONDS)
        del array
    with MemoryMonitor() as small:
        pass
    assert small.peak_megabytes < 10
    assert 90 < large.peak_megabytes < 120
