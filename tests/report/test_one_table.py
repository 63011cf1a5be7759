"""R3 and R4: whatever shows an overhead shows the table's number and the table's verdict."""

import io
import re
import shutil

import nbformat
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from support import TESTS
from support.campaigns import copy_runs, stored_runs
from teecost.cli import main
from teecost.report import macros
from teecost.report.explorer import Explorer
from teecost.study import Study

pytestmark = pytest.mark.slow


def add_borderline_pairs(study):
    """Six pairs of TPC-H whose queries are from 0 to 7 % slower, with 2 % of noise."""
    shutil.copytree(TESTS / "fixtures/format-1/default/tpch", study.raw / "default/tpch")
    for run in stored_runs(study).counted:
        for pair in range(6):
            is_target = run.manifest["side"] == "target"
            noise = np.random.default_rng([pair, is_target]).lognormal(0, 0.02, 22)
            times = iter(10 * noise * (1 + is_target * np.linspace(0, 0.07, 22)))
            text = re.sub(r"Time: [\d.]+", lambda _, t=times: f"Time: {next(t):.3f}", run.stdout)
            files = {"stdout": text.encode()}
            copy_runs(study, [run], files, pair={"id": f"2027-{pair}"})
        shutil.rmtree(run.folder)


def test_a_borderline_campaign_reads_the_same_everywhere(new_checkout, monkeypatch, capsys):
    checkout = new_checkout()
    add_borderline_pairs(Study(checkout.root))
    listing = checkout.root / "papers/sev-databases/paper.yaml"
    listing.write_text(listing.read_text().replace("related: [", "related: [ssbd, "))
    done = checkout.snakemake("figures", "--config", "scale=smoke", "papers=sev-databases")
    assert done.returncode == 0, done.stdout
    figures = checkout.root / "figures"
    table = pd.read_parquet(figures / "overheads.parquet").query("level != 'detail'")
    total, cases = table.iloc[0], table.iloc[1:].set_index("case")
    # Each interval on its own would give another answer than the table's rule.
    assert 3 < cases["resolved"].sum() < (cases["extra_low"] > 0).sum() < 20
    saved = pd.read_csv(figures / "overheads.csv").query("level != 'detail'")
    assert list(saved["verdict"]) == list(table["verdict"])
    assert list(saved["extra_time"]) == pytest.approx(list(table["extra_time"]))

    report, summary = (
        BeautifulSoup((figures / name).read_text(), "html.parser")
        for name in ("report.html", "summary.html")
    )
    finding = f"take {total['extra_time']:.1f} % more time"
    for text in (done.stdout, summary.get_text(), report.header.get_text()):
        assert finding in text.replace("\xa0", " ")
    rows = report.find(attrs={"data-evidence": "tpch ssbd-vs-plain"}).find_all("tr")[1:]
    shown = {cells[0].text: cells[4].contents[0] for cells in (row("td") for row in rows)}
    assert shown == dict(zip(table["case"], table["reading"], strict=True))

    executed = nbformat.read(figures / "notebooks/sev-databases/databases.ipynb", as_version=4)
    prose = BeautifulSoup(report.main.get_text(), "html.parser").get_text()
    assert f"{cases['resolved'].sum()} queries are slower" in str(executed.cells)
    assert f"Overhead of the total: {total['reading']}" in prose
    causes = pd.read_csv(figures / "causes.csv").query("origin == 'measured'").set_index("case")
    assert causes["resolved"].to_dict() == cases["resolved"].to_dict()
    points = pd.read_csv(figures / "sev-databases/fig06.csv").query("panel == 'Overhead'")
    drawn = points.query("origin == 'measured'").set_index("x")["value"]
    assert list(drawn[cases["label"]]) == pytest.approx(list(cases["extra_time"]))

    written = (figures / "macros.tex").read_text()
    for row in table.itertuples():
        name = macros.name("overhead", "tpch", row.comparison, row.case, row.metric)
        assert f"{{{name}}}{{{macros.latex_text(row.reading)}}}" in written

    monkeypatch.setenv("TEECOST_STUDY", str(checkout.root))
    assert main(["compare", "default", "default", "--csv"]) == 0
    printed = capsys.readouterr().out
    compared = pd.read_csv(io.StringIO(printed)).set_index("case").loc[table["case"]]
    assert list(compared["verdict_a"]) == list(table["verdict"])
    assert list(compared["overhead_b"]) == pytest.approx(list(table["extra_time"]))

    explored = Explorer({}).selection.overheads.set_index("case")
    assert explored["reading"].to_dict() == cases["reading"].to_dict()
