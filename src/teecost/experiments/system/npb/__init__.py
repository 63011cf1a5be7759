"""The NAS Parallel Benchmarks with OpenMP: Yan and Gopalan, section III-G.

The paper ran six benchmarks of class D, 20 to 45 minutes each on 112 vCPUs. Its text names only UA.

Each host builds with `-O3 -fopenmp`, from class C on x86-64 with `-mcmodel=medium`, and with 1970
as the compile date. Twins that differ in binary, compilers, their run-time libraries or CPUs are
refused.

Memory is not checked beforehand: a class that does not fit fails when it runs.
"""

from collections.abc import Mapping
from pathlib import Path, PurePath
from shlex import quote
from tempfile import TemporaryDirectory
from typing import Any

from teecost.config.model import Scale
from teecost.errors import BadRun, ConfigError, Unavailable
from teecost.experiments.base import ENCLAVES, Case, Experiment, Hosts, Sample
from teecost.experiments.machine import machine
from teecost.experiments.schemas import list_of
from teecost.experiments.system.npb import building, sources
from teecost.experiments.tools import npb
from teecost.hosts.job import CLIENT as CLIENT
from teecost.hosts.job import SERVER, Job
from teecost.hosts.setup import Setup
from teecost.hosts.site import Site
from teecost.study import Study

# From the smallest, each with a guess at a run's seconds on a host that is fit for it.
CLASSES = {"S": 0.2, "W": 3, "A": 15, "B": 100, "C": 400, "D": 2000, "E": 20_000, "F": 200_000}
BENCHMARKS = ["bt", "cg", "dc", "ep", "ft", "is", "lu", "mg", "sp", "ua"]
# The classes of those that lack some, as of NPB 3.4.
DEFINED = {"DC": "SWAB", "IS": "SWABCDE", "UA": "SWABCDE"}
# The paper ran six and its text names only UA. The others here are the suite's five kernels.
SIX = ["cg", "ep", "ft", "is", "mg", "ua"]
DEFAULTS = {"smoke": (["cg"], "S"), "quick": (SIX, "W"), "paper": (SIX, "D")}
# With OpenMP a routine's arrays are on the stack. Without a limit, threads would get only 2 MiB.
START = 'ulimit -s "$(ulimit -H -s)"; OMP_NUM_THREADS=$1 OMP_STACKSIZE=64M exec "$2"'


class Npb(Experiment):
    """A run has its `throughput` and its `time`."""

    name = "npb"
    not_on = ENCLAVES
    setting_schemas: Mapping[str, Any] = {
        "tarball": {
            "description": "the path of NASA's archive on this machine, such as `NPB3.4.3.tar.gz`",
            "type": "string",
            "minLength": 1,
        },
        "benchmarks": list_of({"enum": BENCHMARKS}, "ft, ua"),
        "class": {"enum": list(CLASSES)},
    }

    def cases(self, scale: Scale) -> list[Case]:
        benchmarks, size = DEFAULTS[scale]
        shared = {
            "class": self.settings.get("class", size),
            # Another release is another program.
            "tarball": PurePath(self.settings.get("tarball", "")).name,
        }
        return [
            {"benchmark": name.upper(), **shared}
            for name in self.settings.get("benchmarks", benchmarks)
        ]

    def shorten(self, cases: list[Case]) -> list[Case]:
        """Keep the one that the paper names. A run cannot be cut short, so its class is smaller."""
        smaller = {} if "class" in self.settings else {"class": "C"}
        return [
            case | smaller
            for case in cases
            if "benchmarks" in self.settings or case["benchmark"] == "UA"
        ]

    def rough_seconds(self, case: Case) -> float:
        return CLASSES[case["class"]]

    def needs(self, case: Case) -> dict[str, set[str]]:
        return {SERVER: {"fortran"}}

    def _tarball(self, study: Study) -> Path:
        if "tarball" not in self.settings:
            raise Unavailable(
                f"no tarball is named. {sources.DOWNLOAD}, and give its path in "
                "`experiments: {npb: {tarball: PATH}}`."
            )
        return sources.locate(study, self.settings["tarball"])

    def inspect(self, hosts: Hosts, case: Case) -> Setup:
        """Unpack the tarball on this machine, which shows whether it is a whole release."""
        site = hosts(SERVER)
        tarball = self._tarball(site.study)

        def unpack() -> None:
            with TemporaryDirectory() as scratch:
                sources.unpack(tarball, Path(scratch))

        site.once(("unpacks", tarball), unpack)
        return {}

    def prepare(self, site: Site, case: Case) -> Job:
        name, size = case["benchmark"], case["class"]
        if size not in DEFINED.get(name, CLASSES):
            raise ConfigError(
                f"{name} has no class {size}. Leave it out of `benchmarks:`, or choose from: "
                f"{', '.join(DEFINED[name])}."
            )
        tree = sources.place(site, self._tarball(site.study))
        program, tools = building.build(site, tree, name, size)
        threads = str(len(machine(site).cpus))
        # A benchmark takes its sizes from an input file if it finds one, and DC leaves files.
        empty = f"{site.host.workdir}/npb/run"

        def reset() -> None:
            site.host.run(f"rm -rf {quote(empty)}; mkdir {quote(empty)}", 600)

        command = ["sh", "-c", START, "sh", threads, program]
        return Job(command, cwd=empty, tools=tools | {"threads": threads}, reset=reset)

    def parse(self, stdout: str) -> list[Sample]:
        return npb.parse(stdout)

    def check(self, study: Study, case: Case, stdout: str) -> None:
        report = npb.report(stdout)
        ran, asked = (
            f"{report['Benchmark']}.{report['Class']}",
            "{benchmark}.{class}".format(**case),
        )
        if ran != asked:
            raise BadRun(f"the report is of {ran}, not {asked}")
