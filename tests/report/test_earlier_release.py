"""What the first release laid out and documented keeps working."""

import shutil
import subprocess
import sys
import tarfile

import pandas as pd
import pytest

from support import TESTS
from teecost.papers import catalog

pytestmark = pytest.mark.slow

# All that its manual, examples and notebooks import, apart from what running them shows.
IMPORTS = """
import teecost.analysis.cost.errors, teecost.published.sgx.setup
from teecost import notebook as nb
from teecost.analysis import nitro
from teecost.analysis.kinds_of_work import FURTHER, TEES, WORK
from teecost.analysis.overview import entries, frame
from teecost.experiments.tpch import session
from teecost.report.explorer import Explorer
from teecost.published.nitro import names
from teecost.experiments.databases.tpch import session as present
assert session is present and names.MEDIAN == "Median" and WORK["OLAP"] and not hasattr(nb, "x")
"""


def python(*words, cwd):
    done = subprocess.run([sys.executable, *words], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def test_its_imports_and_modules(tmp_path):
    python("-c", IMPORTS, cwd=tmp_path)
    assert "median error" in python("-m", "teecost.analysis.cost", "none", cwd=tmp_path)


def test_its_study_measures_its_example_and_draws_with_its_own_notebooks(tmp_path):
    with tarfile.open(TESTS / "fixtures/study-1.tar.gz") as study:
        study.extractall(tmp_path, filter="data")
    shutil.copytree(TESTS / "fixtures/format-1", tmp_path / "data/raw")
    example = ["--configfile", "examples/experiment/config.yaml"]
    settings = ["--config", "scale=smoke", "campaign=default"]
    printed = python("-m", "snakemake", "--cores=4", "all", *example, *settings, cwd=tmp_path)
    assert "Not used" not in printed
    assert "nb.bars(part)" in (tmp_path / "figures/notebooks/sgx/joins.ipynb").read_text()
    assert all(
        (tmp_path / "figures" / f).exists() for i in catalog.items().values() for f in i.files
    )
    assert "measured" in set(pd.read_csv(tmp_path / "figures/sgx/fig07.csv")["origin"])
    results = pd.read_csv(tmp_path / "data/derived/results/default.csv")
    assert {"syscalls", "histogram"} <= set(results["experiment"])
