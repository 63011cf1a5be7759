"""Simulated miss rates of a command. They are found before any run, and printed by each.

Its caches are the paper's on every host, 32 KiB and 32 MiB, so both sides have the same rates.

They cover one pass over the buffer, less sysbench's start. There is no prefetcher.

A random pass also reads its generator's state, which always hits, so its rates are *below* those of
a sequential pass over 64 MiB. Compare the two by the fact `LL misses`, per KiB moved.
"""

import json
from shlex import join

from teecost.errors import BadRun, Unavailable
from teecost.experiments.tools import cachegrind
from teecost.hosts.job import Job
from teecost.hosts.packages import require
from teecost.hosts.site import Site

# Begins the line of a run's output that has the counts, or why there are none.
MARK = "cachegrind: "
# The caches of the machine in Qiu et al., so that both sides simulate the same. Left to itself,
# cachegrind takes all the L3 of an EPYC socket for one cache, in which 64 MB never miss.
CACHES = ["--I1=32768,8,64", "--D1=32768,8,64", "--LL=33554432,16,64"]
# Or Valgrind drops reads whose value is not used, and those that it keeps all miss.
EVERY_READ = "--px-file-backed=allregs-at-each-insn"
LIMIT = 900


def _counts(site: Site, valgrind: str, command: list[str]) -> dict[str, int]:
    def simulate() -> dict[str, int]:
        options = ["--tool=cachegrind", "--cache-sim=yes", "--cachegrind-out-file=/dev/null"]
        done = site.execute(Job([valgrind, *options, EVERY_READ, *CACHES, *command]), None, LIMIT)
        if done.error:
            raise BadRun(done.error)
        return cachegrind.counts(done.files["stderr"].decode(errors="replace"))

    return site.once(("cachegrind", *command), simulate)


def _simulated(site: Site, command: list[str], idle: list[str]) -> dict[str, object]:
    try:
        tool = require(site, "valgrind", "valgrind")
        whole, start = (_counts(site, tool.path, one) for one in (command, idle))
        # Two starts differ by a few misses, which may be more than the work has.
        counts = {name: max(0, whole[name] - start[name]) for name in whole}
        cachegrind.rates(counts)
    except Unavailable as error:
        return {"missing": str(error)}
    except BadRun as error:
        return {"missing": f"on host {site.name}, cachegrind failed with {error}"}
    return {"version": tool.identity["valgrind"], "command": join(command), "counts": counts}


def printing(site: Site, measured: list[str], command: list[str], idle: list[str]) -> list[str]:
    """`measured`, after a line with what `command` counts beyond `idle`, which only starts up."""
    line = MARK + json.dumps(_simulated(site, command, idle))
    return ["sh", "-c", 'printf "%s\\n" "$1"; shift; exec "$@"', "sh", line, *measured]


def split(stdout: str) -> tuple[dict[str, int], str, str]:
    """The counts, why there are none if so, and the output of the measured command."""
    line, _, rest = stdout.partition("\n")
    try:
        found = json.loads(line.removeprefix(MARK))
        if "missing" in found:
            return {}, found["missing"], rest
        return found["counts"], "", rest
    except (ValueError, KeyError, TypeError):
        raise BadRun("the output does not begin with a whole line of miss rates") from None
