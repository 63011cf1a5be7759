"""A disk's throughput and IOPS: Google's four jobs (Qiu et al., Tables 2 and 3), and the mix of
random reads and writes (Yan and Gopalan, Figure 9).

`quick` runs each for 0.15 s on 8 MiB a stream, with 2 streams of depth 4 for throughput. That shows
the cost of the path to the disk, not the disk's limits. `smoke` runs `mix` alone.

A disk has the same path on the host of every target. `beside` (`pd-ssd-500`, `pd-ssd-2500` or
`local-ssd`) names the paper's disk to show it next to. Join several devices as one RAID 0.

The columns `disk_interface` and `file_system` describe the disk. Twins that differ in either get a
caution.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from shlex import join
from typing import Any, NamedTuple

from teecost.config.model import Scale
from teecost.errors import BadRun, Unavailable, last_lines
from teecost.experiments.base import ENCLAVES, Case, Demands, Experiment, Sample
from teecost.experiments.schemas import list_of, whole_number
from teecost.experiments.system.fio import disks
from teecost.experiments.tools import fio
from teecost.hosts.job import CLIENT as CLIENT
from teecost.hosts.job import SERVER, Job
from teecost.hosts.packages import require
from teecost.hosts.site import Site
from teecost.study import Study

MIB = 1 << 20
HEADING = re.compile(r"^disk: interface (\S+), file system (.+)$", re.MULTILINE)
# Bytes a second. It only sets the time limit for writing the files.
SLOW_DISK = 2e6
# For the estimate of that time: what Google's pd-ssd of 500 GB writes.
USUAL_DISK = 480 * MIB
# Files are written anew before each run, so at `night` those of a job's many streams are smaller.
NIGHT_MILLISECONDS, NIGHT_STREAM_BYTES = 20_000, 1024 * MIB


class Pattern(NamedTuple):
    """A job as its paper ran it. Yan and Gopalan give no size for the mix."""

    rw: str
    directions: tuple[str, ...]
    block_bytes: int
    depth: int
    streams: int = 1
    file_mib: int = 10240
    seconds: int = 300


JOBS = {
    "write_throughput": Pattern("write", ("write",), MIB, 64, streams=16),
    "read_throughput": Pattern("read", ("read",), MIB, 64, streams=16),
    "write_iops": Pattern("randwrite", ("write",), 4096, 256),
    "read_iops": Pattern("randread", ("read",), 4096, 256),
    "mix": Pattern("randrw", ("read", "write"), 4096, 128, file_mib=4096, seconds=30),
}
# The MiB of a stream's file and the milliseconds of a run, below the scale of the papers.
SHORT = {"smoke": (2, 50), "quick": (8, 150)}


def options(case: Case) -> list[str]:
    depth = case["depth"]
    values = {
        "name": case["job"],
        "rw": JOBS[case["job"]].rw,
        "bs": case["block_bytes"],
        "iodepth": depth,
        "numjobs": case["streams"],
        "size": case["file_bytes"],
        "time_based": 1,
        "runtime": f"{case['runtime_ms']}ms",
        "ioengine": "libaio",
        "direct": 1,
        "verify": 0,
        "group_reporting": 1,
    }
    if case["job"] == "mix":
        values["rwmixread"] = 75
    else:
        values |= {"iodepth_batch_submit": depth, "iodepth_batch_complete_max": depth}
    if case["ramp_seconds"]:
        values["ramp_time"] = f"{case['ramp_seconds']}s"
    return ["--output-format=json", *(f"--{name}={value}" for name, value in values.items())]


class Fio(Experiment):
    name = "fio"
    not_on = ENCLAVES
    setting_schemas: Mapping[str, Any] = {
        "disks": disks.SCHEMA,
        "jobs": list_of({"enum": list(JOBS)}, "read_iops, mix"),
        "seconds": whole_number(digits=4),
        "file_mib": whole_number(digits=7),
    }

    def _sizes(self, scale: Scale, name: str) -> Case:
        job, whole = JOBS[name], scale == "paper"
        mib, milliseconds = SHORT.get(scale, (job.file_mib, 1000 * job.seconds))
        # The paper's streams keep 1 GiB in flight, which a short run would not even fill.
        streams, depth = (job.streams, job.depth) if whole or job.streams == 1 else (2, 4)
        return {
            "block_bytes": job.block_bytes,
            "depth": depth,
            "streams": streams,
            "file_bytes": int(self.settings.get("file_mib", mib)) * MIB,
            "runtime_ms": 1000 * int(self.settings.get("seconds", 0)) or milliseconds,
            "ramp_seconds": 2 if whole and name != "mix" else 0,
        }

    def cases(self, scale: Scale) -> list[Case]:
        return [
            {"disk": name, "job": job, "paper_disk": disk.paper_disk, "disk_path": disk.path}
            | self._sizes(scale, job)
            for name, disk in disks.configured(self.settings).items()
            for job in self.settings.get("jobs", ["mix"] if scale == "smoke" else JOBS)
        ]

    def shorten(self, cases: list[Case]) -> list[Case]:
        shorter = {} if "seconds" in self.settings else {"runtime_ms": NIGHT_MILLISECONDS}
        smaller = {} if "file_mib" in self.settings else {"file_bytes": NIGHT_STREAM_BYTES}
        return [case | shorter | (smaller if case["streams"] > 1 else {}) for case in cases]

    def demands(self, case: Case) -> Demands:
        return Demands(disk_bytes=case["streams"] * case["file_bytes"])

    def rough_seconds(self, case: Case) -> float:
        writing = self.demands(case).disk_bytes / USUAL_DISK * (case["job"] != "write_throughput")
        return float(0.5 + writing + case["ramp_seconds"] + case["runtime_ms"] / 1000)

    def needs(self, case: Case) -> dict[str, set[str]]:
        return {SERVER: {"fio"}}

    def rehearse(self, site: Site, case: Case) -> None:
        disks.require_alone(site, case["disk"], disks.configured(self.settings))

    def prepare(self, site: Site, case: Case) -> Job:
        tool = require(site, "fio", "fio")
        disk = disks.configured(self.settings)[case["disk"]]
        self.rehearse(site, case)

        def command(call: str) -> list[str]:
            return disk.command(site.host.workdir, case["streams"], case["file_bytes"] // MIB, call)

        if (inspected := site.host.execute(join(command("inspect")), timeout=600)).status:
            raise Unavailable(
                f"disk {case['disk']} of host {site.name}: {last_lines(inspected.stderr)}"
            )
        # A sequential write reads nothing, and Google's job starts on new files too.
        layout = Job(command(f"lay_out {'false' if case['job'] == 'write_throughput' else 'true'}"))
        limit = round(600 + case["streams"] * case["file_bytes"] / SLOW_DISK)
        return Job(
            command(f"measure {join([tool.path, *options(case)])}"),
            tools=tool.identity,
            reset=lambda: site.set_up(layout, f"preparing disk {case['disk']}", limit),
        )

    def parse(self, stdout: str) -> list[Sample]:
        heading = HEADING.search(stdout)
        notes = {"disk_interface": heading[1], "file_system": heading[2]} if heading else {}
        return [replace(sample, notes=notes) for sample in fio.parse(stdout)]

    def check(self, study: Study, case: Case, stdout: str) -> None:
        directions = tuple(
            dict.fromkeys(sample.labels["direction"] for sample in fio.parse(stdout))
        )
        if directions != JOBS[case["job"]].directions:
            raise BadRun(f"fio's job {case['job']} has results for {' and '.join(directions)}")
