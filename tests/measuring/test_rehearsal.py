"""The shipped configs at `night` and `paper`, planned against their documented machines."""

import re
import subprocess
from collections import Counter
from dataclasses import replace

import pytest

from support import enclaves, generations, rented
from support.campaigns import TWINS, cautions, twin_case
from support.constructed import constructed, halved
from support.experiments import Sleep
from teecost.analysis.cautions import SHORTENED
from teecost.cli import main
from teecost.config.load import load_config
from teecost.experiments.registry import EXPERIMENTS
from teecost.hosts.site import Site
from teecost.measure import estimate, rehearsal
from teecost.measure.campaign import measure
from teecost.measure.plan import plan
from teecost.papers import catalog
from teecost.store import runs
from teecost.store.rows import case_name
from teecost.study import PROJECT
from teecost.targets import gramine

GUIDES = {"sev": "sev-hosts", "sev-guests": "sev-hosts", "sgx": "sgx-host", "nitro": "nitro-host"}
# The paper that each config is for, and those of its items that the guide says stay empty.
PROMISED = {
    "sev": ("sev-databases", {"table3"}),
    "sev-guests": ("sev-generations", set()),
    "sgx": ("sgx", set()),
    "nitro": ("nitro", set()),
}


def load(example, scale, *settings):
    return load_config([PROJECT / f"config/{example}.yaml"], [f"scale={scale}", *settings])


def guide(example):
    return " ".join((PROJECT / f"docs/{GUIDES[example]}.md").read_text().split())


def rehearse(example, config, machine=None):
    planned, lost, disk = plan(config), {}, 0
    for target in {side for one in config.comparisons for side in (one.target, one.baseline)}:
        site = rented.site_of(example, config, target, machine)
        lost |= rehearsal.left_out(planned, target, site)
        kept = [one for one in planned if one.key not in lost]
        disk = max(disk, rehearsal.workdir_bytes(kept, site.name) / site.disk)
    return planned, lost, disk


@pytest.fixture(autouse=True)
def installed(study, monkeypatch):
    """A record has no programs, and one of its two disks attached at a time."""
    monkeypatch.setattr(gramine.Gramine, "fault", lambda *_: None)
    monkeypatch.setattr("teecost.experiments.system.fio.disks.require_alone", lambda *_: None)


@pytest.mark.parametrize("scale", ["night", "paper"])
@pytest.mark.parametrize("example", GUIDES)
def test_a_shipped_config_keeps_the_promises_of_its_guide(study, example, scale):
    config = load(example, scale)
    planned, lost, disk = rehearse(example, config)
    assert not any(one.refusal for one in planned)
    fed = rehearsal.by_figure(config, planned)
    assert [one.case for one in planned if not any(one in own for own in fed.values())] == []
    paper, empty = PROMISED[example]
    items = {item.name for item in catalog.paper(paper).items if item.experiment}
    assert items - {item.name for item in fed if item.paper == paper} == empty
    assert rehearsal.stay_empty(config, planned, lost) == []
    assert disk < 1
    parts = estimate.remaining(config, [(one, [], one.pairs) for one in planned])
    hours = (sum(parts.values()) - parts.get("compiling", 0)) / 3600
    assert hours < 10 or scale == "paper"
    names = Counter(one.experiment.name for one in planned if one.key in lost)
    left = ", ".join(f"{count} of `{name}`" for name, count in names.items()) or "none"
    assert f"| `{example}.yaml` at `{scale}` | {hours:.0f} | {len(planned)} | {left} |" in guide(
        example
    )


def test_the_guide_says_what_a_smaller_nitro_instance_loses():
    config = load("nitro", "paper")
    planned, lost, _ = rehearse("nitro", config, (16, 32, 300))
    said = f"A `c6i.4xlarge` leaves out {len(lost)} of the {len(planned)} cases at `paper`"
    assert said in guide("nitro").partition("## Steps")[0]
    assert catalog.item("sgx/fig03") in rehearsal.stay_empty(config, planned, lost)


def test_guests_run_nothing_that_only_the_other_paper_draws():
    config = replace(load("sev-guests", "paper"), papers=("sev-generations",))
    fed = {one.key for own in rehearsal.by_figure(config, plan(config)).values() for one in own}
    assert fed == {one.key for one in plan(config)}


@pytest.mark.slow
@pytest.mark.parametrize("example", ["sev", "sgx", "nitro"])
def test_a_figure_is_said_to_draw_just_the_cases_that_it_does(example):
    scale = "quick" if example == "nitro" else "night"
    names, results = {
        "sev": lambda: (generations.MICRO, generations.campaign_of("sev.yaml", 0, ["scale=night"])),
        "sgx": lambda: (
            own := ("histogram", "join", "scan", "random", "numa", "query"),
            constructed(halved, own, scale=scale, pairs=1),
        ),
        "nitro": lambda: (
            ["bandwidth"],
            enclaves.campaign(["c6a.2xlarge"], names=["bandwidth"], client=False),
        ),
    }[example]()
    config = load(example, scale, f"only={','.join(names)}")
    planned = [one for one in plan(config) if one.comparison == config.comparisons[0]]
    for item, fed in rehearsal.by_figure(config, planned).items():
        if item.id == "sgx/cost-model":
            continue
        (view,) = results.views(item.id)
        drawn = set(zip(view["experiment"], view["case"] + " ", strict=True))
        shown = [
            one.case
            for one in planned
            if any(
                name == one.experiment.name
                and set(case_name(one.case).split()) <= set(text.split())
                for name, text in drawn
            )
        ]
        assert [one.case for one in fed if one.case not in shown] == [], item.id


def test_a_night_keeps_what_the_config_sets_and_the_largest_data():
    def cases(name, scale, given="{}"):
        config = load("sev", scale, f"only={name}", f"experiments={{{name}: {given}}}")
        return [one.case for one in plan(config)]

    own = cases("tpcc", "night", "{warehouses: [5, 6], seconds: 900}")
    assert [(one["warehouses"], one["seconds"]) for one in own] == [(5, 900), (6, 900)]
    assert {one["runtime_ms"] for one in cases("fio", "night", "{seconds: 70}")} == {70_000}
    assert {one["seconds"] for one in cases("cpu", "night", "{grid: {seconds: 99}}")} == {99}
    for name, key in (
        ("ycsb", "records"),
        ("scan", "bytes"),
        ("query", "scale_factor"),
        ("join", "build_rows"),
    ):
        assert max(c[key] for c in cases(name, "night")) == max(
            c[key] for c in cases(name, "paper")
        )


def test_every_case_has_its_first_pairs_before_any_has_its_last(study):
    class Other(Sleep):
        name = "other"

    (first,) = twin_case(experiment=Sleep(), case={"seconds": 0}, scale="night", pairs=3)
    assert measure(study, [first, replace(first, experiment=Other())]) == []
    found = sorted(runs.scan(study)[0], key=lambda run: run.manifest["started"])
    assert [run.manifest["pair"]["number"] for run in found[::2]] == [1, 2, 1, 2, 3, 3]
    assert SHORTENED in cautions(found)
    assert SHORTENED not in cautions(
        [replace(r, manifest=r.manifest | {"scale": "paper"}) for r in found]
    )


def test_status_gives_hours_and_disk_by_figure_and_the_bill(capsys):
    hosts = "hosts={xeon: {ssh: xeon.example, price: 2.50}}"
    assert (
        main(
            [
                "status",
                "--configfile",
                str(PROJECT / "config/sgx.yaml"),
                "--config",
                "scale=night",
                hosts,
            ]
        )
        == 0
    )
    printed = capsys.readouterr().out
    hours, disk = re.search(r"^sgx +Figure 17 +([\d.]+) +([\d.]+)$", printed, re.M).groups()
    query = EXPERIMENTS["query"]
    case = query.cases("paper")[0]
    assert float(disk) == pytest.approx(
        sum(query.demands(case | {"scale_factor": n}).disk_bytes for n in (10, 100)) / 1e9, abs=0.1
    )
    total = float(re.search(r"left, about ([\d.]+) h", printed)[1])
    assert 1 < float(hours) < total
    bill = re.search(r"At 2.50 an hour, that costs about ([\d.]+)\.$", printed, re.M)
    assert float(bill[1]) == pytest.approx(2.5 * total, rel=0.1)


def test_doctor_names_what_the_host_cannot_hold_and_loads_nothing(study, capsys, monkeypatch):
    monkeypatch.setattr(Site, "free_disk", lambda site: 10**9)
    words = ["doctor", "--config", *TWINS, "scale=night"]
    assert main([*words, "experiments={query: {grid: {threads: 1024}}, ycsb: {}}"]) == 1
    printed = capsys.readouterr().out
    assert re.search(r"warn +query +\d+ cases would be left out: 1024 threads need", printed)
    assert re.search(r"FAIL +disk +the campaign keeps about 52.0 GB, and has room for 1.0", printed)
    assert "these would get no run: sgx Figure 17" in printed
    assert not list(study.root.rglob("template"))


def test_the_cloud_recipe_attaches_one_ssd_at_a_time_and_survives_a_restart(tmp_path):
    page = (PROJECT / "docs/sev-hosts.md").read_text().partition("## Your own guests")[0]
    script = "\n".join(
        block for block in re.findall(r"```sh\n(.*?)```", page, re.S) if "gcloud" in block
    )
    fake = 'gcloud() { echo "$@" >>calls; }\n'
    subprocess.run(["bash", "-ec", fake + script], cwd=tmp_path, check=True)
    calls = (tmp_path / "calls").read_text().splitlines()
    made = [one for one in calls if "instances create" in one]
    assert len(made) == 6
    assert all("startup-script=startup.sh" in one and one.count("pd-ssd") <= 1 for one in made)
    startup = (tmp_path / "startup.sh").read_text()
    assert all(
        word in startup for word in ("dmesg_restrict=0", "mount ", "apt-daily-upgrade.timer")
    )
    swaps = [re.search(r"(de|at)tach-disk", one)[0] for one in calls if "tach-disk" in one]
    assert swaps == ["detach-disk", "attach-disk"] * 2
