"""sysbench's search for primes: Qiu et al. section 5.1, and Yan and Gopalan III-D."""

from teecost.config.model import Scale
from teecost.errors import BadRun
from teecost.experiments.base import ENCLAVES, Case, Experiment, Sample
from teecost.experiments.system.established import check_report, find_sysbench, threads_of
from teecost.experiments.tools import sysbench
from teecost.hosts.job import SERVER, Job
from teecost.hosts.site import Site
from teecost.study import Study

# sysbench's own, which Yan and Gopalan do not say that they changed.
DEFAULT_LIMIT = 10_000
# A time limit is in whole seconds, so a short run is a number of events for each thread.
EVENTS = {
    "smoke": {DEFAULT_LIMIT: 60},
    "quick": {5000: 1000, DEFAULT_LIMIT: 400, 20_000: 160, 50_000: 45},
}
PAPER_SECONDS = {"one": 300, "all": 30}
NIGHT_SECONDS = 15


class Cpu(Experiment):
    name = "cpu"
    not_on = ENCLAVES

    def cases(self, scale: Scale) -> list[Case]:
        events = EVENTS["quick" if scale == "paper" else scale]
        return [
            {"prime_limit": limit, "cpus": cpus}
            | ({"seconds": PAPER_SECONDS[cpus]} if scale == "paper" else {"events": events[limit]})
            for limit, cpus in [*((limit, "one") for limit in events), (DEFAULT_LIMIT, "all")]
        ]

    def shorten(self, cases: list[Case]) -> list[Case]:
        return [case | {"seconds": NIGHT_SECONDS} for case in cases]

    def rough_seconds(self, case: Case) -> float:
        return float(
            case.get("seconds") or 0.02 + case["events"] * case["prime_limit"] ** 1.35 / 8e8
        )

    def needs(self, case: Case) -> dict[str, set[str]]:
        return {SERVER: {"sysbench"}}

    def prepare(self, site: Site, case: Case) -> Job:
        tool, threads = find_sysbench(site), threads_of(site, case)
        options = [
            f"--cpu-max-prime={case['prime_limit']}",
            f"--threads={threads}",
            f"--time={case.get('seconds', 0)}",
            f"--events={case.get('events', 0) * threads}",
        ]
        return Job([tool.path, "cpu", *options, "run"], tools=tool.identity)

    def parse(self, stdout: str) -> list[Sample]:
        return sysbench.parse(stdout)

    def check(self, study: Study, case: Case, stdout: str) -> None:
        report, asked = sysbench.read(stdout), {"prime_limit": case["prime_limit"]}
        if case["cpus"] == "one":
            asked["threads"] = 1
        if "events" in case:
            asked["events"] = case["events"] * report.threads
        check_report("sysbench", report, asked)
        if report.seconds < case.get("seconds", 0):
            raise BadRun(f"sysbench stopped after {report.seconds:g} of {case['seconds']} s")
