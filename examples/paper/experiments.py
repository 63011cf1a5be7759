import re

from teecost.errors import BadRun
from teecost.experiments.base import ENCLAVES, Experiment, Sample
from teecost.hosts.job import Job


class Copying(Experiment):
    name = "NAME"
    not_on = ENCLAVES

    def cases(self, scale):
        return [{"block_bytes": size, "blocks": 20_000} for size in (1, 512)]

    def rough_seconds(self, case):
        return case["blocks"] / 1e6

    def prepare(self, site, case):
        sizes = f"bs={case['block_bytes']} count={case['blocks']}"
        return Job(["/bin/sh", "-c", f'f=$(mktemp); dd if=/dev/zero of="$f" {sizes} 2>&1; rm "$f"'])

    def parse(self, stdout):
        if not (found := re.search(r"(\d+)\+0 records out\n.*copied, (\S+) s", stdout)):
            raise BadRun("dd printed no time")
        return [Sample("throughput", "blocks/s", [int(found[1]) / float(found[2])])]

    def check(self, study, case, stdout):
        if f"\n{case['blocks']}+0 records out" not in stdout:
            raise BadRun("dd did not write every block")
