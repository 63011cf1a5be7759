"""The cost of a read and a write, by the size of their block."""

import re

from teecost.config.model import Scale
from teecost.errors import BadRun
from teecost.experiments.base import ENCLAVES, Case, Experiment, Sample
from teecost.hosts.job import Job
from teecost.hosts.site import Site
from teecost.study import Study

BLOCKS = {"smoke": 10_000, "quick": 200_000, "paper": 5_000_000}


class Syscalls(Experiment):
    name = "syscalls"
    not_on = ENCLAVES

    def cases(self, scale: Scale) -> list[Case]:
        return [{"block_bytes": size, "blocks": BLOCKS[scale]} for size in (1, 4096)]

    def rough_seconds(self, case: Case) -> float:
        return case["blocks"] / 1e6

    def prepare(self, site: Site, case: Case) -> Job:
        version = site.host.run("dd --version").splitlines()[0]
        dd = f"dd if=/dev/zero of=/dev/null bs={case['block_bytes']} count={case['blocks']} 2>&1"
        return Job(["/bin/sh", "-c", dd], tools={"dd": version})

    def parse(self, stdout: str) -> list[Sample]:
        if not (found := re.search(r"copied, (\S+) s", stdout)):
            raise BadRun("dd printed no time")
        return [Sample("time", "s", [float(found[1])])]

    def check(self, study: Study, case: Case, stdout: str) -> None:
        if f"\n{case['blocks']}+0 records out" not in stdout:
            raise BadRun("dd did not write every block")
