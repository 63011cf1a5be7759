"""The experiment `boot`, and the items of the testbed from constructed campaigns."""

import json
from types import SimpleNamespace

import pandas as pd
import pytest

from support import sysfs
from teecost import notebook
from teecost.analysis import inventory, points
from teecost.claims.ledger import ledger
from teecost.config.load import load_config
from teecost.errors import BadRun
from teecost.experiments.registry import EXPERIMENTS
from teecost.hosts.guests.topology import parse, pin
from teecost.measure.plan import plan
from teecost.report.drawing import canvas
from teecost.store.runs import Run
from teecost.store.selection import SortedRuns
from teecost.study import PROJECT

BOOT = EXPERIMENTS["boot"]
PAPER = "sev-generations"
GIB = 1 << 30
REPORT = '{"seconds": 7.790000, "resident_bytes": 1280000000}\n'
METAL = sysfs.EPYC_7763 | {"cpu": "Constructed EPYC", "cpus": "256", "bios": "Board 2.1"}
# vCPUs, GiB, and the seconds that a plain guest takes to boot.
SIZES = {"large": (112, 120, 20), "medium": (8, 14, 11), "small": (2, 4, 10)}
ADDED = {"plain": 0, "sev": 2, "sev-es": 6.5, "sev-snp": 7.5}


def test_a_report_gives_both_metrics():
    found = [(one.metric, one.values, one.unit) for one in BOOT.parse(REPORT)]
    assert found == [("boot time", [7.79], "s"), ("resident memory", [1.28e9], "B")]


def test_a_cut_or_empty_report_is_no_number():
    wrong = ("[]", "{}", REPORT.replace("1280000000", "0"), REPORT.replace("7.790000", "NaN"))
    for text in (*wrong, *(REPORT[:length] for length in range(len(REPORT) - 1))):
        with pytest.raises(BadRun, match="the launcher"):
            BOOT.parse(text)


def test_only_launched_guests_have_a_case(tmp_path):
    config = tmp_path / "guests.yaml"
    config.write_text(
        "hosts: {local: {}}\nexperiments: [boot]\n"
        "guests: {host: local, image: /a.qcow2, kinds: [sev, sev-snp], sizes: [small]}\n"
    )
    kinds = [one.comparison.target.kind for one in plan(load_config([str(config)], []))]
    assert kinds == ["sev", "sev-snp"]
    assert not plan(load_config([], ["only=boot"]))


def run(study, size, generation, side, pair, emulated):
    vcpus, gib, seconds = SIZES[size]
    kind = generation if side == "target" else "plain"
    # Two large guests do not fit on one socket.
    avoid = range(8, 16) if (size, side) == ("large", "baseline") else ()
    pinned = pin(parse(METAL), vcpus, gib * GIB, avoid)
    guest = {"host": "metal", "size": size, "vcpus": vcpus, "memory": gib * GIB}
    name = f"{kind}-{size}"
    firmware = {"api-major": 1, "api-minor": 55, "build-id": 21, "enabled": True}
    manifest = {
        **{"campaign": "c", "scale": "quick", "experiment": "boot", "side": side},
        **{"comparison": f"{generation}-{size}-vs-plain-{size}", "series": generation + size},
        "target": {
            "name": name,
            "kind": kind,
            "host": name,
            "guest": guest | {"emulated": emulated},
        },
        "host": {"cpu": "Constructed guest", "cpus": str(vcpus), "kernel": "6.8.0"},
        "guest": {
            "command": ["qemu", "-bios", "/OVMF.fd"],
            "qemu": "QEMU emulator version 9.1.2",
            "query_sev": firmware if side == "target" else {"enabled": False},
            "pinning": {"domains": pinned.domains},
            "host": METAL,
        },
        **{"status": "ok", "tools": {}},
        "parameters": BOOT.cases("quick")[0],
        "pair": {"id": str(pair), "sides": ["baseline", "target"]},
        "usage": {"cpu_seconds": 0.001, "wall_seconds": 0.002},
        "started": f"2025-01-01T00:0{pair}:00+00:00",
    }
    report = {"seconds": seconds + ADDED[kind], "resident_bytes": GIB * (gib if ADDED[kind] else 1)}
    folder = study.root / f"{generation}{name}{pair}"
    return Run(folder, manifest, json.dumps(report))


@pytest.fixture
def campaign(study, monkeypatch):
    def make(sizes=SIZES, generations=("sev", "sev-es", "sev-snp"), emulated=False):
        runs = [
            run(study, size, generation, side, pair, emulated)
            for size in sizes
            for generation in generations
            for pair in range(6)
            for side in ("baseline", "target")
        ]

        monkeypatch.setattr(inventory, "sort_stored", lambda *_: SortedRuns(runs, [], [], [], []))
        monkeypatch.setattr(inventory, "find_gaps", lambda *_: [])
        results = points.Results(scale="quick")
        results.data.experiments = ["boot"]
        monkeypatch.setattr(notebook, "Results", lambda *_: results)
        return results

    return make


@pytest.fixture
def execute(study, monkeypatch):
    """Runs the notebook here. It gives the tables, and the boxes and words of Figure 4."""
    found = {}

    def publish_table(name, table, *more):
        found[name.split("/")[1]] = table
        real(name, table, *more)

    def save(figure, item, facts, caption):
        texts = [text for text in figure.axes[0].texts if text.get_text()]
        found[item.name] = SimpleNamespace(texts=texts, origins=facts.origins)

    def cells():
        source = json.loads((PROJECT / "notebooks" / PAPER / "testbed.ipynb").read_text())
        code = ("".join(one["source"]) for one in source["cells"] if one["cell_type"] == "code")
        exec("\n".join(code), {})
        return found

    real = notebook.publish_table
    monkeypatch.setattr(notebook, "publish_table", publish_table)
    monkeypatch.setattr(canvas, "save", save)
    return cells


def test_a_campaign_fills_the_tables_and_the_figure(study, campaign, execute):
    campaign()
    found = execute()
    testbed = found["table1"].set_index("Item")
    assert list(testbed) == ["Paper's host", "Your host metal"]
    assert testbed["Your host metal"].dropna().to_dict() == {
        **{"Processor": "Constructed EPYC", "Cores per socket": "64", "Host BIOS": "Board 2.1"},
        **{"SEV firmware": "1.55 build 21", "QEMU": "9.1.2", "OVMF": "/OVMF.fd"},
        **{"Hardware threads": "256", "Guest kernel": "6.8.0"},
    }
    sizes = found["table2"].set_index("Item")
    assert list(sizes)[3:] == ["Your Small", "Your Medium", "Your Large"]
    assert list(sizes["Your Medium"]) == ["8 vCPUs", "14 GiB", "Domain 8"]
    assert sizes.loc["Pinned to", "Your Large"] == "Domain 8–14; General VM: domain 0–6"

    boots = found["table3"].set_index(["Source", "Quantity", "VM size"])
    assert list(boots) == ["General VM", "SEV", "SEV-ES", "SEV-SNP"] and len(boots) == 12
    assert list(boots.index.get_level_values(2)) == ["Small", "Medium", "Large"] * 4
    means = boots.map(lambda cell: cell.split()[0], na_action="ignore")
    assert list(means.loc["Paper", "Host memory (GB)", "Large"])[:2] == ["≈4", "120.08"]
    assert " ".join(means.loc["Measured", "Boot time (s)", "Large"]) == "20.00 22.00 26.50 27.50"
    assert " ".join(means.loc["Measured", "Host memory (GiB)", "Small"]) == "1.00 4.00 4.00 4.00"
    assert len(pd.read_csv(study.figures / PAPER / "table3.csv").query("n >= 6")) == 24

    boxes = {}
    for text in found["fig04"].texts:
        if text.get_text().startswith("Domain "):
            lines = boxes[text.get_text()] = []
        elif boxes:
            lines.append(text.get_text())
    assert boxes["Domain 8"] == ["CPU 64–71,", "192–199", "node 8", "Small", "Medium", "Large"]
    assert [boxes[f"Domain {n}"][3:] for n in (0, 14, 15)] == [["Large*"], ["Large"], []]
    assert found["fig04"].origins == ["printed", "measured"]


def test_one_comparison_keeps_the_papers_columns(campaign, execute):
    campaign(["medium"], ["sev-snp"])
    own = execute()["table3"].query("Source == 'Measured'").dropna(axis="columns")
    assert list(own)[2:] == ["VM size", "General VM", "SEV-SNP"] and len(own) == 2


def test_emulated_guests_show_nowhere(study, campaign, execute):
    campaign(["small"], ["plain"], emulated=True)
    assert execute()["fig04"].origins == ["printed"]
    for name in ("table1", "table2", "table3"):
        assert set(pd.read_csv(study.figures / PAPER / f"{name}.csv")["origin"]) == {"printed"}


def test_the_claims_find_the_measured_values(campaign):
    found = ledger(campaign(), (PAPER,)).set_index("id")["measurement"]
    for claim, value in {
        "boot-sev-smaller": "2.00 s",
        "boot-sev-large": "2.00 s",
        "boot-sev-es": "4.50 s",
        "boot-sev-snp-large": "1.00 s",
        "boot-total-smaller": "17.5 to 18.5 s",
        "boot-total-large": "27.5 s",
        "footprint-general-smaller": "1 GB",
        "footprint-general-large": "1 GB",
        "footprint-sev": "4 to 120.000 GB",
    }.items():
        assert found[f"{PAPER}-{claim}"].endswith(f": {value}, on other hardware")
