"""A workload derived from TPC-H, on PostgreSQL: the sev-databases paper, section 6.2."""

import csv
import io
import re
import tempfile
from pathlib import Path

from teecost.config.model import Scale
from teecost.engines import postgres
from teecost.errors import BadRun
from teecost.experiments.base import Case, Experiment, Sample
from teecost.experiments.tpch import answers, dataset
from teecost.files import digest
from teecost.hosts.job import Job
from teecost.hosts.site import Site
from teecost.study import Study

SCALE_FACTORS = {"smoke": 0.01, "quick": 0.1, "paper": 1.0}
RESULT = re.compile(r"^== (Q\d+)\n(.*?)^Time: ([\d.]+) ms[^\n]*\n", re.MULTILINE | re.DOTALL)


def settings(scale_factor: float) -> dict[str, str]:
    """One process works on data that is all in memory, and nothing else wakes up."""
    return {
        "shared_buffers": f"{max(128, round(2560 * scale_factor))}MB",
        "work_mem": "256MB",
        "maintenance_work_mem": "256MB",
        "random_page_cost": "1.1",
        "max_parallel_workers_per_gather": "0",
        "jit": "off",
        "autovacuum": "off",
    }


def load_script() -> str:
    copies = "".join(
        f"\\copy {table} from 'input/{table}.csv' with (format csv, header, freeze)\n"
        for table in dataset.TABLES
    )
    return f"begin;\n{dataset.sql('schema')}{copies}commit;\n{dataset.sql('indexes')}"


def run_script(scale_factor: float) -> str:
    """All queries once to fill the caches, then all again, timed."""
    queries = dataset.queries(scale_factor)
    timed = "".join(f"\\echo == {name}\n{text}" for name, text in queries.items())
    return f"\\o /dev/null\n{''.join(queries.values())}\\o\n\\timing on\n{timed}"


def results(stdout: str) -> dict[str, tuple[float, list[list[str]]]]:
    """Each query's seconds, and its rows below their header."""
    found = {
        name: (float(milliseconds) / 1000, list(csv.reader(io.StringIO(rows))))
        for name, rows, milliseconds in RESULT.findall(stdout)
    }
    if missing := [name for name in dataset.QUERIES if name not in found]:
        raise BadRun(f"psql printed no result for {', '.join(missing)}")
    return found


class Tpch(Experiment):
    name = "tpch"

    def cases(self, scale: Scale) -> list[Case]:
        return [{"engine": "postgres", "scale_factor": SCALE_FACTORS[scale]}]

    def rough_seconds(self, case: Case) -> float:
        return 0.3 + 45 * float(case["scale_factor"])

    def prepare(self, site: Site, case: Case) -> Job:
        scale_factor = case["scale_factor"]
        installation = postgres.find(site)
        answers.reference(site.study, scale_factor)  # now, so DuckDB is idle while we time

        scripts = {"load.sql": load_script(), "run.sql": run_script(scale_factor)}
        remote = f"{site.host.workdir}/sql-{digest(scripts)[:12]}"
        with tempfile.TemporaryDirectory() as local:
            for name, text in scripts.items():
                Path(local, name).write_text(text)
            site.host.upload(Path(local), remote)

        key = digest([installation.version, dataset.generator(), scripts["load.sql"]])[:12]
        folder = f"{site.host.workdir}/tpch-sf{scale_factor:g}-{key}"
        cluster = postgres.Cluster(site, installation, folder)
        if not cluster.loaded:
            data = dataset.generate(site.study, scale_factor)
            limit = round(600 + 3600 * scale_factor)
            cluster.load(data, f"{remote}/load.sql", settings(scale_factor), limit)
        tools = {"tpchgen-cli": dataset.generator(), "sql": digest(scripts)}
        return cluster.job(f"{remote}/run.sql", settings(scale_factor), tools)

    def parse(self, stdout: str) -> list[Sample]:
        return [
            Sample("time", "s", [seconds], {"query": name})
            for name, (seconds, _) in results(stdout).items()
        ]

    def check(self, study: Study, case: Case, stdout: str) -> None:
        reference = answers.reference(study, case["scale_factor"])
        for name, (_, rows) in results(stdout).items():
            answers.compare(name, rows, reference[name])
