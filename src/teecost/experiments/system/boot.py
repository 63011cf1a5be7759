"""Boot time and host memory of a launched guest: Table III of Yan and Gopalan.

Only where teecost launches both guests. Each run boots its guest afresh. Metrics: `boot time`, from
the QEMU command to the guest's UDP packet, and QEMU's `resident memory` at that moment. A disk's
first boot is not timed.
"""

import json
import math

from teecost.config.model import Comparison, Scale
from teecost.errors import BadRun
from teecost.experiments.base import Case, Experiment, Sample
from teecost.hosts.guests.booting import boot_job
from teecost.hosts.job import Job
from teecost.hosts.site import Site
from teecost.study import Study

# By the key in the launcher's report, the metric and its unit.
METRICS = {"seconds": ("boot time", "s"), "resident_bytes": ("resident memory", "B")}


class Boot(Experiment):
    name = "boot"
    how_to_get_cases = (
        "It times guests that teecost launches on an SEV host: fill in config/sev-guests.yaml, "
        "and run `snakemake --cores 4 all --configfile config/sev-guests.yaml --config only=boot`."
    )

    def cases(self, scale: Scale) -> list[Case]:
        # The guest's size and generation belong to the comparison.
        return [{"until": "packet"}]

    def grid(self, scale: Scale, comparison: Comparison) -> list[Case]:
        launched = comparison.target.host.guest and comparison.baseline.host.guest
        return super().grid(scale, comparison) if launched else []

    def rough_seconds(self, case: Case) -> float:
        return 30

    def prepare(self, site: Site, case: Case) -> Job:
        return boot_job(site)

    def parse(self, stdout: str) -> list[Sample]:
        try:
            report = json.loads(stdout)
            values = {key: float(report[key]) for key in METRICS}
        except (ValueError, LookupError, TypeError):
            raise BadRun(f"the launcher's report of the boot is incomplete: {stdout!r}") from None
        for key, value in values.items():
            if not 0 < value < math.inf:
                raise BadRun(f"the launcher reports a {METRICS[key][0]} of {value:g}")
        return [Sample(*METRICS[key], [value]) for key, value in values.items()]

    def check(self, study: Study, case: Case, stdout: str) -> None:
        """A boot has no answer. The launcher has checked its packet and the guest's kind."""
