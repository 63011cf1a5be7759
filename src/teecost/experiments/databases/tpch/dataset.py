"""The tables and the 22 queries."""

import subprocess
from decimal import Decimal
from importlib.metadata import version
from pathlib import Path

from teecost.errors import TeecostError, last_lines
from teecost.files import make_once
from teecost.hosts.native import tool
from teecost.study import Study

TABLES = ("region", "nation", "part", "supplier", "partsupp", "customer", "orders", "lineitem")
QUERIES = tuple(f"Q{number}" for number in range(1, 23))


def sql(name: str) -> str:
    """A file's statements without their comments, so that rewording one reloads nothing."""
    lines = (Path(__file__).parent / f"{name}.sql").read_text().splitlines(keepends=True)
    return "".join(line for line in lines if not line.lstrip().startswith("--"))


def queries(scale_factor: float) -> dict[str, str]:
    """With the validation parameters. Only Q11's depends on the scale factor."""
    fraction = f"{Decimal('0.0001') / Decimal(str(scale_factor)):f}"
    return {
        name: sql(f"queries/q{name[1:]:0>2}").replace(":fraction", fraction) for name in QUERIES
    }


def generator() -> str:
    return version("tpchgen-cli")


def generate(study: Study, scale_factor: float) -> Path:
    """The folder with a CSV file for each table."""

    def fill(folder: Path) -> None:
        options = [f"--scale-factor={scale_factor}", f"--output-dir={folder}"]
        done = subprocess.run([tool("tpchgen-cli"), "csv", *options], capture_output=True)
        if done.returncode != 0:
            raise TeecostError(f"tpchgen-cli failed: {last_lines(done.stderr)}")

    name = f"tpch-sf{scale_factor:g}-tpchgen{generator()}"
    return make_once(study.derived / "datasets" / name, fill)
