"""docs/new-paper.md, followed as its reader would."""

import re
import shutil
import subprocess
import sys

import nbformat
import pandas as pd
import pytest

import teecost
from support import TESTS
from teecost import notebook as nb
from teecost.cli import main
from teecost.errors import TeecostError
from teecost.papers import catalog
from teecost.published.summarise import find_pooled
from teecost.report.drawing.output import facts_of
from teecost.study import PROJECT

PAGE = (PROJECT / "docs/new-paper.md").read_text()


@pytest.mark.slow
def test_n9_the_page_leads_to_a_figure_a_claim_and_a_row_of_the_overview(tmp_path):
    """Every file but the experiment's is written anew from the page."""
    root = tmp_path / "my-study"
    assert main(["init", str(root), "--paper", "mine"]) == 0
    reader, *cells, claims = re.findall(r"```python\n(.*?)\n```", PAGE, re.S)
    (listing,) = re.findall(r"```yaml\n(.*?)\n```", PAGE, re.S)
    for name, text in {"readers.py": reader, "claims.py": claims, "paper.yaml": listing}.items():
        assert (root / "papers/mine" / name).read_text() == text + "\n"
    notebook = nbformat.read(root / "notebooks/mine/figures.ipynb", as_version=4)
    assert [cell.source for cell in notebook.cells[2:]] == cells
    subprocess.run([sys.executable, "-m", "snakemake", "--cores", "4", "all"], cwd=root, check=True)

    plain, gramine = (
        pd.read_csv(root / f"data/published/mine/raw/{kind}.csv")
        .eval("rate = blocks / seconds")
        .groupby("block_bytes")["rate"]
        .mean()
        for kind in ("plain", "gramine")
    )
    points = pd.read_csv(root / "figures/mine/fig01.csv").query("panel == 'Overhead'")
    assert set(points["origin"]) == {"derived", "measured"}
    lost = points.query("origin == 'derived'")["value"]
    assert list(lost) == pytest.approx(list(100 * (1 - gramine / plain)))
    (claim,) = pd.read_csv(root / "figures/claims.csv").itertuples()
    assert (claim.verdict, claim.basis) == ("agrees", "authors' data")
    (row,) = pd.read_csv(root / "figures/overview.csv").itertuples()
    extra = 100 * (plain / gramine - 1)
    assert (row.work, row.low, row.high) == (
        "Compute",
        *map(pytest.approx, (extra.min(), extra.max())),
    )
    # N8
    executed = (root / "figures/notebooks/overview.html").read_text()
    assert (executed.count("Figure size"), executed.count("<img")) == (0, 1)


@pytest.mark.slow
def test_a_paper_of_an_earlier_release_still_draws(tmp_path):
    """Its views are in a module, and its notebook gives seaborn no palette."""
    root = tmp_path / "study"
    assert main(["init", str(root)]) == 0
    shutil.copytree(TESTS / "fixtures/paper-with-views", root, dirs_exist_ok=True)
    shutil.copytree(TESTS / "fixtures/format-1", root / "data/raw")
    command = [sys.executable, "-m", "snakemake", "--cores", "1", "figures/mine/fig01.csv"]
    subprocess.run([*command, "--config", "papers=mine", "scale=smoke"], cwd=root, check=True)
    points = pd.read_csv(root / "figures/mine/fig01.csv")
    assert list(points["series"]) == ["plain", "ssbd", "ssbd"] and points["low"].notna().all()


def test_n9_measured_panels_name_their_engine(study):
    shutil.copytree(TESTS / "fixtures/format-1", study.raw)
    points = nb.Results("default").points(
        "sev-databases/fig06", measured=lambda runs: runs.assign(x=runs["query"], panel="time")
    )
    assert points.query("origin == 'measured'")["source"].str.contains("on PostgreSQL").all()


def test_n9_the_command_for_published_data_has_a_help():
    command = [sys.executable, "-m", "teecost.published", "--help"]
    assert "DIR" in subprocess.check_output(command, text=True)


def test_n5_a_wrong_campaign_raises_and_a_hint_has_the_notebooks_campaign_and_scale(study):
    shutil.copytree(TESTS / "fixtures/format-1/default", study.raw / "night-1")
    for wrong in ("nigth-1", None):
        with pytest.raises(TeecostError, match="night-1"):
            nb.Results(wrong)
    results = nb.Results("night-1", "paper")
    hint = facts_of(catalog.item("sgx/fig03"), results.points("sgx/fig03")).lacking
    assert "campaign=night-1" in hint and "scale=paper" in hint and "only=join" in hint


def test_n10_an_experiments_rows_include_the_authors(study):
    table = teecost.load(experiment="histogram")
    assert set(table["origin"]) == {"authors"} and set(table["item"]) == {"fig07", "fig08"}
    assert set(teecost.load(experiment="sevenzip")["paper"]) == {"sev-generations"}


def authors(**changed):
    rows = [
        {"target": kind, "kind": kind, "engine": engine, "x": 1, "value": value + run / 10}
        for kind, value in (("plain", 10), ("tdx", 8))
        for engine in ("a", "b")
        for run in range(3)
    ]
    return pd.DataFrame(rows).assign(**{"panel": "Overhead", "unit": "tx/s", "file": "f"} | changed)


@pytest.mark.parametrize(
    ("changed", "said"),
    [
        ({"unit": "tps"}, "whether more tps is better"),
        ({"kind": "sgx"}, "needs a baseline"),
        ({"kind": ["plain"] * 9 + ["tdx"] * 3}, "several baselines at x = 1: plain, tdx"),
    ],
)
def test_an_overhead_of_the_authors_is_not_guessed(changed, said):
    with pytest.raises(TeecostError, match=said):
        nb.summarise(authors(**changed))


def test_a_parameter_that_a_view_pools_is_named_and_a_result_is_not():
    assert find_pooled(authors(seconds=range(12))) == ["engine"]
    assert find_pooled(authors(engine="a")) == []
