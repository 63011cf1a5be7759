"""One lock that keeps a second Snakemake out of a study, and ties each job to the first.

Snakemake's own lock outlives a crash, and its jobs outlive Snakemake. This one is the kernel's:
Snakemake holds it, and each job waits for it and stops when it gets it.
"""

import fcntl
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from teecost.files import take_lock
from teecost.study import Study

HELD = "TEECOST_LIFELINE"
# Longer than a job takes to stop its server.
PATIENCE = 10


def hold(study: Study) -> None:
    """Lock the study until this process ends. The lock is on its folder, which nobody deletes."""
    lock = os.open(study.root, os.O_RDONLY)
    take_lock(lock, PATIENCE, f"another Snakemake is at work in {study.root}")
    os.environ[HELD] = str(study.root)


def follow() -> None:
    """For a job: from now on it is interrupted, once, by a signal or when Snakemake lets go."""
    # Under nohup, closing the terminal is to change nothing.
    hangup = [signal.SIGHUP] * (signal.getsignal(signal.SIGHUP) != signal.SIG_IGN)
    numbers = [signal.SIGTERM, signal.SIGINT, *hangup]

    def interrupt(number: int, frame: FrameType | None) -> None:
        for one in numbers:
            signal.signal(one, lambda *_: None)  # a second one would cut the clean-up short
        raise KeyboardInterrupt

    def wait(path: str) -> None:
        fcntl.flock(os.open(path, os.O_RDONLY), fcntl.LOCK_SH)  # kept until this process ends
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)

    for number in numbers:
        signal.signal(number, interrupt)
    if path := os.environ.get(HELD):
        threading.Thread(target=wait, args=[path], daemon=True).start()


@contextmanager
def interrupting(seconds: float, error: Exception) -> Iterator[None]:
    """Raise `error` inside the block once it has taken this long. Only the main thread can."""

    def interrupt(number: int, frame: FrameType | None) -> None:
        raise error

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
