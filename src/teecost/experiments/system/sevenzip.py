"""The LZMA benchmark of 7-Zip: Yan and Gopalan, section III-D."""

from teecost.config.model import Scale
from teecost.errors import Unavailable
from teecost.experiments.base import ENCLAVES, Case, Experiment, Sample
from teecost.experiments.machine import machine
from teecost.experiments.system.established import check_report, threads_of
from teecost.experiments.tools import sevenzip
from teecost.hosts.job import SERVER, Job
from teecost.hosts.packages import require
from teecost.hosts.site import Site
from teecost.study import Study

PAPER_DICTIONARY = 32 << 20
# 7-Zip always begins by timing the CPU for seconds, and three times over if it has several threads.
CASES: dict[str, Case] = {
    "smoke": {"cpus": "one", "dictionary_bytes": 256 << 10},
    "quick": {"cpus": "all", "dictionary_bytes": 1 << 20},
    "paper": {"cpus": "all", "dictionary_bytes": PAPER_DICTIONARY},
}
# By its own count, 882 MiB for four threads with the paper's dictionary.
DICTIONARIES_PER_THREAD = 7


class SevenZip(Experiment):
    name = "sevenzip"
    not_on = ENCLAVES

    def cases(self, scale: Scale) -> list[Case]:
        return [dict(CASES[scale])]

    def rough_seconds(self, case: Case) -> float:
        if case["dictionary_bytes"] == PAPER_DICTIONARY:
            return 50
        return 4 if case["cpus"] == "all" else 2

    def needs(self, case: Case) -> dict[str, set[str]]:
        return {SERVER: {"7zip"}}

    def rehearse(self, site: Site, case: Case) -> None:
        threads, memory = threads_of(site, case), machine(site).memory
        if (needed := DICTIONARIES_PER_THREAD * threads * case["dictionary_bytes"]) > memory:
            raise Unavailable(
                f"7-Zip needs {needed >> 20} MiB for {threads} threads, and host {site.name} has "
                f"{memory >> 20} MiB. Use a smaller scale or a larger host."
            )

    def prepare(self, site: Site, case: Case) -> Job:
        # `7z` with its codecs built in. The `7z` of conda-forge lacks the library that has them.
        tool = require(site, "7zip", "7za", version="")
        threads, dictionary = threads_of(site, case), case["dictionary_bytes"]
        self.rehearse(site, case)
        command = [tool.path, "b", f"-mmt{threads}", f"-md{dictionary.bit_length() - 1}"]
        # A quarter of a second in each direction, in place of several seconds.
        brief = [] if dictionary == PAPER_DICTIONARY else ["-mtime=0"]
        return Job(command + brief, tools=tool.identity)

    def parse(self, stdout: str) -> list[Sample]:
        return sevenzip.parse(stdout)

    def check(self, study: Study, case: Case, stdout: str) -> None:
        """7-Zip itself compares what it unpacks with what it packed."""
        asked = {"dictionary_bytes": case["dictionary_bytes"]}
        if case["cpus"] == "one":
            asked["threads"] = 1
        check_report("7-Zip", sevenzip.read(stdout), asked)
