import signal

import pytest

from dbcascade.experiment.execution import _run_trials_in_pool


def test_interrupt_is_deferred_until_submit_returns():
    submitted_trials = []

    class InterruptedPool:
        def submit(self, function, trial):
            signal.raise_signal(signal.SIGINT)
            submitted_trials.append(trial)

    original_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            next(_run_trials_in_pool(InterruptedPool(), ["trial"], n_processes=1))
    finally:
        signal.signal(signal.SIGINT, original_handler)
    assert submitted_trials == ["trial"]
