import json
import shutil
from html import escape
from urllib.parse import urlsplit

import nbformat
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from playwright.sync_api import expect

import teecost
from support import TESTS
from support.browser import screen
from support.campaigns import alive, copy_runs, stored_runs
from support.lab import children, lab
from teecost.analysis import overheads
from teecost.errors import TeecostError
from teecost.report.explorer import Explorer, Selection, raw
from teecost.report.explorer.selection import PAGE, short_names
from teecost.store import imports
from teecost.study import PROJECT

pytestmark = pytest.mark.slow

NOTEBOOK = PROJECT / "notebooks" / "explore.ipynb"
FORMAT_1 = TESTS / "fixtures" / "format-1"
TEXT = "<b>=1+1 $x$ $\\bad$"
PATIENCE_MS = 180_000


@pytest.fixture
def stored(study):
    """Six pairs of a histogram, beside one pair of TPC-H."""
    shutil.copytree(FORMAT_1, study.raw)
    return stored_runs(study, experiment="histogram").counted


def opened(campaign=None):
    """The names that the notebook defines."""
    names = {}
    for cell in nbformat.read(NOTEBOOK, as_version=4).cells:
        if cell.cell_type == "code":
            exec(cell.source, names)
            names["campaign"] = campaign
    return names


def drawn(plot, selection):
    figure = Figure()
    plot(figure, selection)
    return figure, " ".join(" ".join(one.get_text() for one in figure.findobj(Text)).split())


def page(explorer, title, **choices):
    explorer.tabs.selected_index = list(explorer.pages).index(title)
    for name, value in choices.items():
        explorer.lists[name].value = value
    return explorer.pages[title].value


def test_the_plots_have_the_overhead_its_interval_and_each_pair(stored):
    table = teecost.load("default", experiment="histogram").query("metric == 'time'")
    sides = table.pivot(index="pair", columns="side", values="value")
    found = teecost.overhead(sides["baseline"], sides["target"])
    names = opened()
    selection = names["explorer"].selection
    ax = drawn(names["overheads"], selection)[0].axes[0]
    (mark,) = (line for line in ax.lines if line.get_marker() == "o" and len(line.get_xdata()))
    assert 1 + mark.get_xdata()[0] / 100 == pytest.approx(found.ratio)
    (interval,) = ax.collections[0].get_segments()
    assert 1 + interval[:, 0] / 100 == pytest.approx([found.low, found.high])
    values, ratios = drawn(names["pairs"], selection)[0].axes
    assert sorted(y for line in values.lines for y in line.get_ydata()) == sorted(table["value"])
    minutes, each = ratios.collections[0].get_offsets().T
    assert list(each) == list(sides["target"] / sides["baseline"])
    assert list(minutes) == sorted(set(minutes))
    firsts = [run.manifest["pair"]["sides"][0] for run in stored[::2]]
    assert list(selection.pairs["first"]) == firsts


def test_without_a_campaign_it_says_how_to_get_one(study):
    explorer = opened()["explorer"]
    assert "There is no campaign" in explorer.notes.value
    assert "nothing to plot" in page(explorer, "Pairs")
    assert "There is no run" in page(explorer, "Runs")
    with pytest.raises(TeecostError, match="there is no campaign 'typo'"):
        opened("typo")


def test_imported_numbers_are_no_experiment(study):
    (study.raw / "c" / imports.FOLDER / "one").mkdir(parents=True)
    explorer = Explorer({})
    assert explorer.lists["Experiment"].options == ()
    assert "Imported numbers" in explorer.notes.value


@pytest.mark.parametrize("lack", ["baseline alone", "under 6 pairs", "means of a fact"])
def test_what_has_no_ratio_shows_its_means(study, stored, lack):
    if lack == "baseline alone":
        copy_runs(study, stored[::2], campaign="c", pair={"sides": ["baseline"]})
    else:
        copy_runs(study, stored[:2] if lack == "under 6 pairs" else stored, campaign="c")
    names = opened("c")
    selection = names["explorer"].selection
    if lack == "means of a fact":
        facts = selection.table.assign(fact=True, value=0)
        selection.campaign.overheads = overheads.tabulate([facts])
        selection = Selection(selection.campaign, facts, selection.case)
    text = drawn(names["overheads"], selection)[1]
    assert f"no ratio ({lack})" in text
    assert f"baseline {selection.result['baseline']:.4g} s" in text
    figure, text = drawn(names["pairs"], selection)
    assert f"no ratio ({lack})" in text
    assert len(figure.axes) == 1


def test_emulated_runs_are_marked(study, stored):
    copy_runs(study, stored, campaign="c", target={"guest": {"emulated": True}})
    explorer = opened("c")["explorer"]
    assert "EMULATED" in explorer.notes.value
    assert "EMULATED" in explorer.selection.source
    explorer.lists["Campaign"].value = "default"
    assert "EMULATED" not in explorer.notes.value + explorer.selection.source


def test_runs_that_do_not_count_can_be_read(study, stored):
    failure = {"status": "failed", "error": TEXT, "files": {"stdout": b"", "stderr": b"<i>why"}}
    copy_runs(study, stored[:1], pair={"id": "failed"}, **failure)
    copy_runs(study, stored[:1], campaign="only-failed", **failure)
    (stored[0].folder / "stdout").write_text("cut short")
    explorer = Explorer({})
    for counted in ("1 failed", "1 damaged", "1 not counted"):
        assert counted in explorer.notes.value
    assert "does not match its checksum" in page(explorer, "Runs", Runs="damaged")
    assert "cut short" in page(explorer, "Runs")
    assert "&lt;i&gt;why" in page(explorer, "Runs", Runs="failed", File="stderr")
    assert escape('"status": "failed"') in page(explorer, "Runs", File="manifest.json")
    assert escape(TEXT) in page(explorer, "Runs", Campaign="only-failed")
    assert explorer.selection is None


def test_output_that_no_longer_parses_can_be_read(study, stored):
    copy_runs(study, stored[:2], {"stdout": b"nonsense"}, campaign="c")
    explorer = Explorer({}, "c")
    assert "histogram: 2 runs cannot be read" in explorer.notes.value
    assert "nonsense" in page(explorer, "Runs")


def test_a_broken_plot_gives_its_error(stored):
    explorer = Explorer({"Mine": lambda figure, selection: selection.runs["<typo>"]})
    assert escape("KeyError: '<typo>'") in page(explorer, "Mine")


def test_many_cases_come_in_pages(study, stored):
    for bins in range(2, PAGE + 3):
        copy_runs(study, stored[:2], series=f"s{bins}", parameters={"bins": bins})
    explorer = Explorer({})
    assert len(explorer.selection.overheads) == PAGE
    explorer.lists["Case"].label = f"bins={PAGE + 2}"
    assert list(explorer.selection.overheads["chosen"]) == [False, True]
    assert f"2 of {PAGE + 2} cases" in explorer.selection.scope


@pytest.mark.parametrize("cases", [[""], ["a=1"], ["a=1", "a=1 b=2"], ["a=x a=y", "a=y a=x"]])
def test_every_case_keeps_a_name_of_its_own(cases):
    names = short_names(cases)[0].values()
    assert all(names)
    assert len(set(names)) == len(cases)


def test_huge_and_binary_output_is_cut_to_size(tmp_path):
    def shown(data):
        (tmp_path / "stdout").write_bytes(data)
        return raw.excerpt(tmp_path / "stdout")

    whole = "x" * 2 * raw.END_BYTES
    assert shown(whole.encode()) == whole
    text = shown(b"first" + b"x" * 10**7 + b"last")
    assert text.startswith("first") and text.endswith("last") and len(text) < len(whole) + 100
    assert f"{10**7 + 9 - len(whole):,} bytes are left out" in text
    assert shown(b"\x7fELF\0") == "[binary, 5 bytes, which begin:]\n7f 45 4c 46 00"
    assert shown(b"\xff\x1b[0m\r\n\xc3\xa9") == "\\xff\\x1b[0m\né"


def test_in_jupyterlab_a_choice_changes_the_plot(study, stored, tmp_path):
    copy_runs(study, stored, campaign="odd", comparison=TEXT, target={"name": TEXT}, override=TEXT)
    shutil.copy(NOTEBOOK, study.root)
    addresses = []
    with lab(study.root, tmp_path / "jupyter") as server, screen(strict=False) as tab:
        tab.context.set_offline(False)
        tab.set_default_timeout(PATIENCE_MS)
        tab.on("request", lambda request: addresses.append(urlsplit(request.url).hostname))
        tab.goto(f"{server.url}lab/tree/explore.ipynb?token={server.token}")
        tab.get_by_text("| Idle").wait_for()
        tab.get_by_role("menuitem", name="Run", exact=True).click()
        tab.locator(".lm-Menu [data-command='runmenu:run-all']").click()
        plot = tab.get_by_alt_text("Overheads")
        first = plot.get_attribute("src")

        tab.get_by_label("Experiment").select_option("tpch")
        tab.wait_for_function(
            """first => [...document.images].some(
                one => one.alt == 'Overheads' && one.src != first && one.naturalWidth > 0)""",
            arg=first,
        )
        tab.get_by_label("Experiment").select_option("histogram")
        tab.wait_for_function(
            "first => [...document.images].some(one => one.src == first)", arg=first
        )

        tab.get_by_label("Campaign").select_option("odd")
        output = tab.locator(".jp-OutputArea").last
        expect(output).to_contain_text(f"Reason: {TEXT}", timeout=PATIENCE_MS)
        tab.get_by_role("tab", name="Pairs").click()
        tab.get_by_alt_text("Pairs").wait_for()
        tab.get_by_role("tab", name="Runs").click()
        tab.get_by_label("File", exact=True).select_option("manifest.json")
        expect(output.locator("pre")).to_contain_text(json.dumps(TEXT), timeout=PATIENCE_MS)
        assert output.locator("b, mjx-container").count() == 0
        kernels = children(server.pid)
    assert set(addresses) - {None} == {"127.0.0.1"}
    assert kernels
    assert not any(map(alive, [server.pid, *kernels]))
