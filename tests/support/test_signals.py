import ctypes
import signal
import time

import pytest

from clans_env.support.signals import interrupted_by_termination


def test_a_signal_that_lands_in_a_callback_still_interrupts():
    callback = ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGTERM))
    with pytest.raises(KeyboardInterrupt), interrupted_by_termination():
        callback()
        for _ in range(1000):
            time.sleep(0.01)


def test_a_run_under_nohup_goes_on_ignoring_hang_ups():
    usual = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    with interrupted_by_termination():
        during = signal.getsignal(signal.SIGHUP)
    signal.signal(signal.SIGHUP, usual)
    assert during == signal.SIG_IGN
