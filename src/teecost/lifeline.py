"""One lock that keeps a second Snakemake out of a study, and ties each job to the first.

Snakemake's own lock outlives a crash, and its jobs outlive Snakemake. This one is the kernel's:
Snakemake holds it, and each job waits for it and stops when it gets it.
"""

import fcntl
import os
import signal
import threading
import time
from collections.abc import Callable
from types import FrameType
from typing import IO

from teecost.errors import TeecostError
from teecost.study import Study

HELD = "TEECOST_LIFELINE"
# Longer than a job takes to stop its server.
PATIENCE = 10


def _cut_on(number: int, file: IO[str]) -> None:
    before = signal.getsignal(number)
    if not callable(before):
        return
    handler: Callable[[int, FrameType | None], object] = before

    def cut(number: int, frame: FrameType | None) -> None:
        file.close()
        handler(number, frame)

    signal.signal(number, cut)


def hold(study: Study) -> IO[str]:
    """For Snakemake, which has to keep the result."""
    path = study.root / ".snakemake" / "teecost.lock"
    file, deadline = path.open("w"), time.monotonic() + PATIENCE
    while True:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            break
        except BlockingIOError:
            if time.monotonic() > deadline:
                raise TeecostError(
                    f"another Snakemake is at work in {study.root}. Wait for it, or stop it."
                ) from None
            time.sleep(0.1)
    # On these, Snakemake would wait for its jobs, and one of them can take all night.
    for number in (signal.SIGTERM, signal.SIGINT):
        _cut_on(number, file)
    os.environ[HELD] = str(path)
    return file


def follow() -> None:
    """For a job: from now on it is interrupted, once, by a signal or when Snakemake lets go."""

    def interrupt(number: int, frame: FrameType | None) -> None:
        for one in (signal.SIGTERM, signal.SIGINT):
            signal.signal(one, lambda *_: None)  # a second one would cut the clean-up short
        raise KeyboardInterrupt

    def wait(path: str) -> None:
        fcntl.flock(os.open(path, os.O_RDONLY), fcntl.LOCK_SH)  # kept until this process ends
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, interrupt)
    if path := os.environ.get(HELD):
        threading.Thread(target=wait, args=[path], daemon=True).start()
