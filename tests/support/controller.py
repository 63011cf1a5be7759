"""A measuring job in a process of its own, which a test can kill."""

import pickle
import signal
import subprocess
import sys
from pathlib import Path

from teecost.config.model import Comparison, TargetSpec
from teecost.errors import TeecostError
from teecost.measure import lifeline, notices
from teecost.measure.campaign import measure
from teecost.measure.plan import Series


def series(experiment, baseline, target, pairs=6, client=None, scale="quick", campaign="default"):
    """Two plain targets on these hosts."""
    roles = (("client", client),) if client else ()
    sides = [TargetSpec(name, "plain", on, roles) for name, on in (("b", target), ("a", baseline))]
    return Series(
        campaign, scale, experiment, experiment.cases(scale)[0], Comparison(*sides), pairs
    )


def start(study, plan, log=None):
    process = subprocess.Popen(
        [sys.executable, "-m", "support.controller"],
        cwd=Path(__file__).parents[1],
        stdin=subprocess.PIPE,
        stderr=log,
    )
    pickle.dump((study, plan), process.stdin)
    process.stdin.close()
    return process


if __name__ == "__main__":
    try:
        signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may run under nohup
        lifeline.follow()
        study, plan = pickle.load(sys.stdin.buffer)
        notices.update(study, plan, found := measure(study, plan))
        sys.exit(len(found))
    except (KeyboardInterrupt, OSError, TeecostError) as error:
        sys.exit(f"controller: {error!r}")
