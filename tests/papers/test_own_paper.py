"""A study's own paper, the keys that join its parts, and the choice of papers."""

import re
import shutil
import subprocess
import sys

import pytest

from support import TESTS
from support.constructed import constructed, halved
from teecost import load
from teecost.analysis.campaign import Campaign
from teecost.claims.ledger import ledger
from teecost.cli import main
from teecost.config.load import load_config
from teecost.errors import ConfigError, TeecostError, describe
from teecost.measure.lifeline import interrupting
from teecost.papers import catalog
from teecost.papers.strays import strays
from teecost.published import shipped
from teecost.store import runs
from teecost.study import PROJECT

pytestmark = pytest.mark.slow


@pytest.fixture
def paper(study):
    assert main(["init", str(study.root), "--paper", "mine"]) == 0
    return study.root / "papers/mine"


def step(*words):
    """In a process of its own, since Python keeps a paper's modules."""
    command = [sys.executable, "-m", "teecost.commands.steps", "default"]
    steps = (["resolve_config", "[[], []]"], words)
    done = (subprocess.run([*command, *one], capture_output=True, text=True) for one in steps)
    return next((one.stderr for one in done if one.stderr), "")


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("paper.yaml", "caption:", "captoin:", "unknown key 'captoin'. Did you mean 'caption'"),
        ("paper.yaml", "    title: Copying by block size\n", "", "fig01 has no title"),
        ("paper.yaml", "{rate: Rate}", "[rate]", "panels has to be keys with values"),
        ("paper.yaml", "items:", "items: [", "not valid YAML"),
        ("paper.yaml", "mine-copying", "mine-copyng", "no experiment 'mine-copyng'"),
        ("paper.yaml", "work: Compute", "work: Computing", "work 'Computing'. Choose from"),
        ("readers.py", "value=", "rate=", "that is called 'value'"),
        ("claims.py", 'item="fig01"', 'item="fig02"', "no item 'fig02'"),
        ("claims.py", 'panel="Overhead"', 'panel="Rate"', "panel 'Rate'. Did you mean 'rate'"),
    ],
)
def test_a_key_that_matches_nothing_is_an_error(paper, file, old, new, cause):
    text = (paper / file).read_text()
    assert old in text
    (paper / file).write_text(text.replace(old, new))
    said = step("check_papers")
    assert cause in said and "Traceback" not in said


def test_a_new_paper_is_whole_and_files_that_nothing_uses_are_named(study, paper):
    assert step("check_papers") == "" and strays(study) == []
    names = ["papers/mine/claim.py", "papers/other/views.py", "notebooks/mine/second.ipynb"]
    names += ["notebooks/mine/items.yaml", "notebooks/theirs/a.ipynb", "data/published/mine/a.csv"]
    for name in (*names, "papers/mine/helper.py", "notebooks/scratch.ipynb"):
        (study.root / name).parent.mkdir(parents=True, exist_ok=True)
        (study.root / name).write_text("")
    with (paper / "claims.py").open("a") as file:
        file.write("from . import helper\n")
    expected = [re.sub(r"(other|theirs)/.*", r"\1", name) for name in names]
    assert sorted(one.reason.split()[0] for one in strays(study)) == sorted(expected)


def test_a_notebook_on_one_line_is_searched_for_imports_at_once(study, paper):
    (paper / "unused.py").write_text("")
    text = "from teecost.papers.mine import views; " + "f(g(1), (2)); " * 500
    (study.root / "notebooks/mine/figures.ipynb").write_text(text)
    with interrupting(20, TimeoutError()):
        assert [one.reason.split()[0] for one in strays(study)] == ["papers/mine/unused.py"]


def test_a_panels_title_is_no_part_of_any_join(study):
    def judged():
        results = constructed(halved, ["histogram", "join", "scan", "random", "query"])
        return ledger(results, ["sgx"]).drop(columns=["claim", "computation"]), results.points(
            "sgx/fig07"
        )

    before, _ = judged()
    assert (before["measured"] != "not measured").sum() > 20
    for part in ("papers/sgx", "data/published/sgx"):
        shutil.copytree(PROJECT / part, study.root / part)
    file = study.root / "papers/sgx/paper.yaml"
    head, panels, rest = re.split(r"(?m)^(?=panels:|items:)", file.read_text())
    file.write_text(head + re.sub(r'(?m)^(  [\w-]+: "?)', r"\1New ", panels) + rest)
    catalog._discover.cache_clear()
    after, points = judged()
    assert after.equals(before) and points["panel"].str.startswith("New ").all()


def test_the_library_names_no_paper():
    names = [name for name in catalog.papers() if "-" in name]
    pattern = "|".join([*names, *(f"[\"']{name}/" for name in catalog.papers()), r"papers\.sgx"])
    assert [f for f in PROJECT.glob("src/**/*.py") if re.search(pattern, f.read_text())] == []


def test_papers_chooses_what_is_measured_and_drawn(study):
    def chosen(*settings):
        config = load_config([], settings)
        return config.papers, set(config.experiments)

    assert chosen("papers=sgx") == (
        ("sgx",),
        {"histogram", "join", "numa", "query", "random", "scan"},
    )
    assert chosen("papers=nitro, sgx")[0] == ("sgx", "nitro")
    own = "experiments={tpch: {}, command: {commands: {a: 'true'}}}"
    assert chosen("papers=none", own) == ((), {"tpch", "command"})
    assert load_config([], ["papers=duckdb-sgx"]).settings["tpch"]["engines"] == ["duckdb"]
    assert "engines" not in load_config([], []).settings.get("tpch", {})
    with pytest.raises(ConfigError, match=r"no paper 'sgxx'. Did you mean 'sgx'"):
        chosen("papers=sgxx")


def test_the_duckdb_papers_totals_and_claims():
    """The four ratios are those of plain sums over the authors' files."""
    totals = shipped.statistics("duckdb-sgx").query("key == 'slowdown'")
    assert {4.56, 5.74, 1.58, 2.11} < set(totals["mean"].round(2))
    verdicts = ledger(constructed(halved, []), ["duckdb-sgx"]).set_index("id")
    assert tuple(verdicts.loc["duckdb-sgx-under-twice", ["recomputed", "verdict"]]) == (
        "1.58 ×",
        "agrees",
    )


def test_runs_that_cannot_be_read_are_counted_and_named(study, tmp_path, capsys):
    shutil.copytree(TESTS / "fixtures/format-1", study.raw)
    found = runs.scan(study, "default", "histogram")[0]
    for run in found:
        manifest = {k: v for k, v in run.manifest.items() if "checksum" not in k}
        runs.write(study, manifest | {"experiment": "lost", "series": "0" * 12}, {"stdout": b"1"})
    said = f"lost: {len(found)} runs cannot be read"
    with pytest.warns(UserWarning, match=said):
        assert "histogram" in set(load("default")["experiment"])
    assert main(["export", str(tmp_path / "a.tar.gz")]) == 0
    assert main(["import", str(tmp_path / "a.tar.gz"), "--campaign", "copy"]) == 0
    assert capsys.readouterr().out.count(said) == 2
    problems = Campaign(study, load_config([], ["campaign=copy"])).problems
    assert said in " ".join(describe(problems)["Left out"])


def test_a_view_that_merges_cases_is_told_so(study, monkeypatch):
    def merging(runs):
        return runs.assign(x=1, panel="Overhead")

    with pytest.raises(TeecostError, match=r"several values of a pair at x = 1: .*bins=.*Filter"):
        constructed(halved, ["histogram"], scale="smoke").points("sgx/fig07", measured=merging)
