"""The microbenchmarks' items and claims, on campaigns with known values."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest

from support.constructed import put
from support.generations import GENERATIONS, LOSSES, campaign, campaign_of, guests
from teecost import notebook
from teecost.analysis.points import Results
from teecost.claims import measured
from teecost.claims.ledger import claims
from teecost.config import resolved
from teecost.config.load import load_config
from teecost.errors import Problem
from teecost.measure import notices
from teecost.measure.plan import plan
from teecost.notebook import overheads
from teecost.papers import catalog
from teecost.report.drawing import canvas
from teecost.report.drawing.output import facts_of
from teecost.report.drawing.theme import look
from teecost.study import PROJECT

pytestmark = pytest.mark.slow

DATABASES = [f"sev-databases/{name}" for name in ("table1", "table2", "table3")]
DATABASES += [f"sev-databases/fig0{number}" for number in (1, 2, 3)]
BENCHMARKS = [f"sev-generations/fig{number:02}" for number in range(6, 11)]
APART = {"client": "other"}


def own(results, item):
    return results.points(item).query("origin == 'measured'")


def judged(results, paper, items):
    found = list(measured.comparisons(catalog.paper(paper), results))
    listed = (one for one in claims(paper) if f"{paper}/{one.item}" in items and one.compute)
    return {one.id: measured.judge(one, found) for one in listed}


def verdicts(results, paper, items):
    return {name: one.verdict for name, one in judged(results, paper, items).items()}


@cache
def bare_metal():
    experiments = ("cpu", "sevenzip", "stream", "npb", "fio", "iperf3", "redis")
    comparisons = guests(sizes=("large", "medium")) + guests(sizes=("small",))[:1]
    fewer = {"fio": {"jobs": ["mix"]}, "npb": {"benchmarks": ["ua", "ft"]}}
    return campaign(comparisons, experiments, roles={"client": "metal"}, **fewer)


@cache
def cloud():
    example = load_config([str(PROJECT / "config/sev.yaml")], [])
    roles = {role: host.name for role, host in example.comparisons[0].target.roles}
    disks = {"slow": {"beside": "pd-ssd-500"}, "fast": {"beside": "local-ssd"}}
    return campaign(guests(["sev"]), roles=roles, fio={"disks": disks})


@pytest.mark.parametrize("item", BENCHMARKS)
def test_all_generations_and_sizes_share_one_panel(study, item):
    points = own(bare_metal(), item)
    assert points["source"].nunique() == 1
    assert not points.duplicated(["panel", "series", "x"]).any()
    lost = points.query("panel == 'Overhead'")
    assert list(lost["series"].unique()) == list(GENERATIONS)
    assert np.allclose(lost["value"], 100 * lost["series"].map(LOSSES))
    assert list(dict.fromkeys(x.split(", ")[-1] for x in lost["x"])) == [
        f"{size} VM" for size in ("Small", "Medium", "Large")
    ]
    # One baseline served three comparisons.
    assert set(points.query("series == 'plain' and x.str.endswith('Large VM')")["n"]) == {18}


@pytest.mark.parametrize("item", DATABASES)
def test_a_cloud_pair_fills_the_papers_places(study, item):
    points = cloud().points(item)
    paper = points.query("origin == 'printed' and style != 'plain/2'")
    paper = paper.query("panel not in ('2500 GB', 'Cache misses')")
    points = points.query("origin == 'measured'")
    places = {(one.panel, str(one.x).removesuffix(".0"), one.style) for one in points.itertuples()}
    assert set(paper[["panel", "x", "style"]].itertuples(index=False, name=None)) <= places
    assert np.allclose(points.query("panel == 'Overhead'")["value"], 9)


def test_units_are_the_papers_and_facts_may_be_zero(study):
    disk = own(cloud(), "sev-databases/table2").query("series == 'plain'")
    assert set(zip(disk["value"].round(), disk["unit"], strict=True)) == {
        (500, "MiB/s"),
        (100, "kIO/s"),
    }
    misses = own(cloud(), "sev-databases/fig01").query("unit == '%' and panel != 'Overhead'")
    assert misses["panel"].str.endswith("simulated by Cachegrind").all()
    assert set(zip(misses["x"].str[:2], misses["value"], strict=True)) == {("1 ", 0), ("64", 8)}
    loss = own(cloud(), "sev-generations/fig09").query("panel == 'UDP datagrams lost'")
    assert loss["value"].tolist() == pytest.approx([0, 1.8])
    stream = own(cloud(), "sev-generations/fig07")
    assert {"Copy", "Copy, cache rule"} <= set(stream["x"])


def test_claims_see_generations_and_sizes_at_once(study):
    found = judged(bare_metal(), "sev-generations", BENCHMARKS)
    assert [name for name, one in found.items() if not one.detail] == [
        *("redis-write-later", "redis-read-later", "npb-without-pinning")
    ]
    expected = {
        "stream-large-bandwidth": "agrees",
        "npb-sev-snp-worst": "agrees",
        "redis-write-sev": "agrees",
        "sysbench": "differs",
        "tcp": "differs",
        "disk-general-reads": "inconclusive",
    }
    assert {name: found[name].verdict for name in expected} == expected
    assert found["disk"].detail.startswith("sev-es-medium-vs-plain-medium at paper scale: 12")
    assert ": 9 to 14 %" in found["tcp"].detail.replace(".00", "").replace(".0", "")


def test_the_example_of_launched_guests_judges_every_claim_on_its_figures(study):
    found = verdicts(campaign_of("sev-guests.yaml"), "sev-generations", BENCHMARKS)
    assert [name for name in found if found[name] == "not measured"] == ["npb-without-pinning"]


def test_a_cloud_pair_judges_every_claim_of_section_5(study):
    found = verdicts(cloud(), "sev-databases", DATABASES)
    assert found.pop("network-throughput") != "not measured"
    assert found.pop("local-ssd-iops") == "inconclusive"
    assert len(found) == 12 and set(found.values()) == {"differs"}


def test_loopback_and_an_unknown_disk_keep_their_names_and_judge_nothing(study):
    results = campaign(guests(["sev"]), ["netperf", "iperf3", "redis", "fio"], "quick")
    for item in DATABASES[-2:]:
        assert own(results, item)["x"].str.startswith("Loopback").all()
    assert set(own(results, DATABASES[2])["panel"]) == {"Disk scratch", "Overhead"}
    assert set(verdicts(results, "sev-databases", DATABASES).values()) == {"not measured"}
    found = verdicts(results, "sev-generations", BENCHMARKS)
    assert all(name.startswith("disk") for name in found if found[name] != "not measured")


def test_a_client_on_another_machine_is_not_the_hosts_bridge(study):
    results = campaign(guests(["sev"], ["medium"]), ["iperf3"], roles=APART)
    assert "iPerf, TCP, network, Medium VM" in set(own(results, BENCHMARKS[3])["x"])
    assert set(verdicts(results, "sev-generations", BENCHMARKS).values()) == {"not measured"}


def test_cloud_pairs_keep_their_own_baselines_and_ssbd_is_not_shown(study):
    pairs = [("sev", "", "milan"), ("sev-snp", "", "genoa"), ("sev", "", "rome")]
    results = campaign([*pairs, *guests(["ssbd"])], ["sevenzip"])
    points = own(results, BENCHMARKS[0]).query("panel == '7-Zip'")
    blocks = [block for _, block in points.groupby("source", sort=False)]
    assert [list(block["series"]) for block in blocks] == [
        ["milan", "genoa", "sev", "sev-snp"],
        ["rome", "sev"],
    ]
    pairings = blocks[0]["setting"].str.split(", ").str[-1]
    assert set(pairings) == {"sev against milan", "sev-snp against genoa"}
    assert len({look(style).colour for style in blocks[0]["style"]}) == 4
    assert "ssbd" not in judged(results, "sev-generations", BENCHMARKS)["7-zip-sev"].detail


def test_sizes_that_an_item_does_not_tell_apart_get_a_block_each(study):
    points = own(bare_metal(), "sev-databases/table1")
    assert sorted(points.groupby("source")["series"].nunique()) == [2, 4, 4]


def test_ssbd_is_drawn_and_decides_nothing(study):
    results = campaign(guests(["ssbd"]), scale="smoke", roles=APART)
    for item in (*BENCHMARKS, "sev-databases/fig01"):
        assert np.allclose(own(results, item).query("panel == 'Overhead'")["value"], 9)
    for paper in ("sev-databases", "sev-generations"):
        assert set(verdicts(results, paper, DATABASES + BENCHMARKS).values()) == {"not measured"}
    ratings = overheads(results.runs("sevenzip").query("direction == 'total'"), [])
    assert ratings["overhead"].item() == pytest.approx(9)


@pytest.mark.parametrize(
    ("scale", "copies", "sevenzip", "fio"),
    [
        ("smoke", {"Copy, small arrays"}, "one thread, dictionary up to 0.25", "2 MiB for 0.05"),
        ("quick", {"Copy", "Copy, below the cache rule"}, "all threads", "8 MiB for 0.15 s"),
    ],
)
def test_a_small_scale_is_not_labelled_as_the_papers(study, scale, copies, sevenzip, fio):
    results = campaign(guests(["sev"]), ["stream", "sevenzip", "fio"], scale)
    assert {x for x in own(results, BENCHMARKS[1])["x"] if x.startswith("Copy")} == copies
    assert own(results, BENCHMARKS[0])["setting"].str.contains(sevenzip).all()
    assert own(results, BENCHMARKS[3])["setting"].str.contains(fio).all()


def test_redis_says_where_its_clients_ran(study):
    assert own(bare_metal(), BENCHMARKS[2])["setting"].str.endswith("own host").all()
    assert own(cloud(), BENCHMARKS[2])["setting"].isna().all()


def test_of_two_cases_in_one_place_the_newer_is_drawn(study):
    older, results = (
        campaign(guests(["sev"]), ["fio"], fio={"disks": {"a": {"folder": path}}})
        for path in ("/old", "/new")
    )
    runs = pd.concat([results.runs("fio"), older.runs("fio")], ignore_index=True)
    put(results, "fio", runs)
    new = runs["disk_path"] == "/new"
    runs["started"] = pd.to_datetime(new.astype(int), unit="s", utc=True)
    runs.loc[new, "value"] *= 2
    disk = own(results, BENCHMARKS[3]).query("panel == 'Disk' and series == 'plain'")
    assert disk["value"].tolist() == pytest.approx([200, 200])


def test_a_table_shows_the_baseline_of_ssbd_and_says_why_it_has_no_runs(study, monkeypatch):
    results = campaign(guests(["ssbd"]), ["cpu", "fio"], "smoke")
    monkeypatch.setattr(notebook, "Results", lambda *_: results)
    monkeypatch.setattr(canvas, "save", lambda *_: None)
    source = json.loads((PROJECT / "notebooks/sev-databases/microbenchmarks.ipynb").read_text())
    code = ("".join(one["source"]) for one in source["cells"] if one["cell_type"] == "code")
    exec("\n".join(code), {})
    cpu, *disks = ((study.figures / f"{item}.md").read_text() for item in DATABASES[:3])
    assert "measured (plain alone)" in cpu and "ssbd" not in cpu and "no runs" not in cpu
    assert all("the smoke scale leaves out" in text and "only=fio" in text for text in disks)


def test_an_item_names_the_command_that_installs_its_tool(study):
    item, reason = catalog.item(DATABASES[0]), "host local lacks it. Install it with: apt-get x"
    assert facts_of(item, Results().points(item.id)).missing.startswith("This campaign has no runs")
    resolved.write(study, config := load_config([], ["only=cpu"]))
    tried = plan(config)
    notices.update(
        study, tried, [Problem("unavailable", reason, "cpu", series=one.key) for one in tried]
    )
    missing = facts_of(item, Results().points(item.id)).lacking
    assert missing.startswith(f"cpu did not run: {reason}. To measure it: ")


def test_only_what_is_not_measured_says_how_to_measure_it(study):
    def missing(name, **changed):
        return facts_of(catalog.item(name), Results().points(name).assign(**changed)).lacking

    figure, tables = "sev-databases/fig01", ["sev-databases/table2", "sev-databases/table3"]
    assert missing(figure).endswith("only=memory")
    assert missing(figure, origin="measured", text=None) == catalog.item(figure).missing
    assert all(missing(name).endswith("only=fio") for name in tables)
    assert "config/sev-guests.yaml" in missing("sev-generations/table3")
    assert missing("sev-generations/table3", origin="measured", text=None) == ""
