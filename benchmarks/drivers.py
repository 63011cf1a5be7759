"""Throughput through teecost, beside the same load generator run by hand.

    scripts/run python benchmarks/drivers.py [--pairs N] [pgbench] [go-tpc]

By hand, pg_ctl starts a server on a copy of the same data with the same settings, and the driver is
typed out with nothing of teecost around either. Each pair is in random order. The ratio is that of
the pairs, with its 95 % interval. The exit status is 1 if it is more than 3 % from 1.
"""

import argparse
import os
import random
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean

from support.campaigns import stored_runs
from teecost import overhead
from teecost.config.load import load_config
from teecost.engines.postgres import ycsb_scripts as scripts
from teecost.experiments.base import Case
from teecost.hosts import go
from teecost.measure.campaign import measure
from teecost.measure.plan import plan
from teecost.store.runs import Run
from teecost.study import Study

PAIRS, WITHIN, PORT = 20, 0.03, 25433
AS_OWNER = ["runuser", "-u", "nobody", "--"] if os.geteuid() == 0 else []
Shell = Callable[[str], str]


def pgbench(shell: Shell, case: Case) -> float:
    shell(f"printf %s {shlex.quote(scripts.operations()['read'])} >read")
    typed = f"pgbench -n -M prepared -c {case['clients']} -j 2 -D records={case['records']} -f read"
    shell(f"{typed} -t {case['warm_up'] // case['clients']}")
    return float(re.findall(r"^tps = (\S+)", shell(f"{typed} -T {case['seconds']}"), re.M)[-1])


def go_tpc(shell: Shell, case: Case) -> float:
    printed = shell(
        f"{shlex.quote(str(go.build()))}/go-tpc tpcc run -d postgres -H 127.0.0.1 -P {PORT} "
        f"-U teecost -D postgres --warehouses {case['warehouses']} -T {case['terminals']} "
        f"--time {case['seconds']}s --ignore-error"
    )
    return float(re.findall(r"tpmC: ([\d.]+)", printed)[-1])


# Reads alone leave the most for a harness to disturb. TPC-C covers writes.
PARTS = {"pgbench": ("ycsb", pgbench), "go-tpc": ("tpcc", go_tpc)}


def by_hand(home: Path, settings: str, drive: Callable[[Shell], float], folder: Path) -> float:
    login = {"PGHOST": "127.0.0.1", "PGPORT": str(PORT), "PGUSER": "teecost"}
    login |= {"PGDATABASE": "postgres", "PGPASSWORD": (home / "secret").read_text().strip()}
    login |= {"PGSSLMODE": "disable", "PATH": os.environ["PATH"]}

    def shell(line: str) -> str:
        done = subprocess.run(line, shell=True, cwd=folder, env=login, capture_output=True)
        if done.returncode:
            sys.exit(f"{line}\n{done.stderr.decode()}")
        return done.stdout.decode()

    own = [f"port={PORT}", "listen_addresses=127.0.0.1", "unix_socket_directories="]
    options = shlex.join(f"--{one}" for one in [*shlex.split(settings), *own])
    pg_ctl = shlex.join([*AS_OWNER, "pg_ctl", "-D", "data"])
    shell(f"rm -rf data && cp -a {shlex.quote(str(home))}/template data && sync -f .")
    shell(f"{pg_ctl} -l data/log -o {shlex.quote(options)} start")
    try:
        return drive(shell)
    finally:
        shell(f"{pg_ctl} -m immediate stop")


def compare(name: str, pairs: int, folder: Path) -> bool:
    (experiment, drive), study = PARTS[name], Study(folder / "study")
    settings = ["scale=quick", f"experiments={{{experiment}: {{clusters: [single]}}}}"]
    series = replace(
        plan(load_config([], settings))[-1], pairs=1, alone="it is held against pg_ctl"
    )
    campaigns = (f"{experiment}-{number}" for number in range(pairs + 1))

    def through_teecost() -> Run:
        campaign = next(campaigns)
        notices = measure(study, [replace(series, campaign=campaign)])
        if not (runs := stored_runs(study, campaign).counted):
            sys.exit("; ".join(notice.reason for notice in notices))
        return runs[0]

    def ours() -> float:
        samples = series.experiment.parse(through_teecost().stdout)
        return next(one.values[0] for one in samples if one.metric == "throughput")

    used = through_teecost().manifest["tools"]["postgres settings"]  # this one loads the data
    (home,) = (path.parent for path in study.root.rglob(f"{experiment}-*/template"))
    sides = {
        "teecost": ours,
        "by hand": lambda: by_hand(home, used, lambda shell: drive(shell, series.case), folder),
    }
    rates: dict[str, list[float]] = {side: [] for side in sides}
    for _ in range(pairs):
        for side in random.sample(list(sides), len(sides)):
            rates[side].append(sides[side]())
    found = overhead(rates["by hand"], rates["teecost"])
    met = abs(found.ratio - 1) <= WITHIN
    unsettled = any(found.low < limit < found.high for limit in (1 - WITHIN, 1 + WITHIN))
    print(
        f"{name:8} through teecost {geometric_mean(rates['teecost']):,.0f}, {found.ratio:.3f} × "
        f"({found.low:.3f} to {found.high:.3f}) by hand, {geometric_mean(rates['by hand']):,.0f}; "
        f"{pairs} pairs; target within {100 * WITHIN:g} %: {'met' if met else 'MISSED'}"
        f"{' (the interval crosses that limit; more pairs would settle it)' * unsettled}",
        flush=True,
    )
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all")
    parser.add_argument("--pairs", type=int, default=PAIRS, help=f"for each; by default {PAIRS}")
    given = parser.parse_args()
    if unknown := set(given.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(unknown)}. The parts are: {', '.join(PARTS)}")
    if given.pairs < 2:
        parser.error("an interval needs --pairs of 2 or more")
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        Path(name).chmod(0o711)  # under root, the server runs as nobody
        met = [
            compare(part, given.pairs, Path(name)) for part in dict.fromkeys(given.parts or PARTS)
        ]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
