"""The main job, as a user starts it."""

import json
import os
import re
import shutil
from itertools import pairwise

import nbformat
import pandas as pd
import pytest
import yaml

from support.browser import find_barriers, overflows, read_offline, screen
from support.campaigns import TWINS
from support.mitigation import FORCED, SWITCHES
from teecost.claims.ledger import VERDICTS
from teecost.errors import TeecostError
from teecost.papers import catalog
from teecost.report.execute import execute
from teecost.store.rows import case_name
from teecost.study import PROJECT

pytestmark = pytest.mark.slow

SMOKE = ("--config", "scale=smoke")
# The default target, or a plain twin where this machine cannot run that.
TARGET = "ssbd" if SWITCHES else "twin"


def succeeds(done):
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.fixture(scope="module")
def built(new_checkout):
    checkout = new_checkout()
    # A named comparison takes every experiment.
    config = checkout.root / "config/config.yaml"
    values = yaml.safe_load(config.read_text().replace("control:", "twin:"))
    values["comparisons"] = [{"target": TARGET, "baseline": "plain"}]
    # Two pairs give a figure its points. Only those whose ratios are tested need all six.
    values["experiments"] = {
        name: {"pairs": 6 if name in ("histogram", "tpch") else 2}
        for name in values["experiments"]
        if name not in ("boot", "npb", "numa")
    }
    config.write_text(yaml.safe_dump(values))
    schema = checkout.root / "workflow/schemas/config.schema.yaml"
    schema.write_text(schema.read_text().replace("minimum: 6\n", "minimum: 2\n"))
    checkout.printed = succeeds(checkout.snakemake("all", *SMOKE))
    return checkout


def test_all_measures_and_draws_every_experiment(built):
    assert re.search(r"pair \d+ of \d+, about \d+ s remaining", built.printed)
    assert "Nothing was left out of campaign 'default'.\n\nThe papers:\n" in built.printed
    assert built.printed.splitlines()[-2:] == [
        f"Summary: {built.root}/figures/summary.html",
        f"Report: {built.root}/figures/report.html",
    ]
    origins = pd.read_csv(built.root / "figures/index.csv").set_index(["paper", "item"])["origins"]
    for number in (1, 3, 4, *range(6, 10), *range(11, 16), 17):
        assert "measured" in origins["sgx", f"fig{number:02}"]
    for item in ("sgx/fig07", "sgx/fig08"):
        points = pd.read_csv(built.root / f"figures/{item}.csv").query("origin == 'measured'")
        assert set(points["series"]) == {"plain", TARGET} and set(points["n"]) == {6}
        assert (points["low"] <= points["value"]).all() and (
            points["value"] <= points["high"]
        ).all()


def test_a_plotted_point_traces_back_to_the_raw_runs(built):
    runs = pd.read_csv(built.root / "data/derived/results/default.csv")
    q6 = runs.query("query == 'Q6' and side == 'baseline'")["run"]
    pattern = re.compile(r"== Q6\n.*?Time: ([\d.]+)", re.DOTALL)
    raw = pd.Series([float(pattern.search((built.root / r / "stdout").read_text())[1]) for r in q6])
    points = pd.read_csv(built.root / "figures/sev-databases/fig06.csv")
    (value,) = points.query("panel == 'Time' and series == 'plain' and x == 'Q6'")["value"]
    assert value == pytest.approx(raw.prod() ** (1 / 6))


def test_no_other_job_ran_beside_the_measurement(built):
    first = min(pd.Timestamp(run["started"]) for run in built.manifests())
    last = max(pd.Timestamp(run["finished"]) for run in built.manifests())
    assert (
        built.root / "data/derived/campaigns/default/native.built"
    ).stat().st_mtime < first.timestamp()
    for name in catalog.notebooks():
        notebook = nbformat.read(built.root / f"figures/notebooks/{name}.ipynb", as_version=4)
        assert pd.Timestamp(notebook.metadata.papermill.start_time) > last
    spans = sorted((run["started"], run["finished"]) for run in built.manifests())
    assert all(one[1] <= following[0] for one, following in pairwise(spans))


def test_the_report_opens_offline_with_pyperfs_warnings(built):
    assert re.search(
        r"By pyperf's limits, \d+ of \d+ timings", read_offline(built.root / "figures")
    )


@pytest.mark.parametrize("width", [1366, 390])
def test_two_clicks_lead_from_a_point_to_its_evidence(built, width):
    points = pd.read_csv(built.root / "figures/sgx/fig08.csv")
    with screen(width) as page:
        page.goto((built.root / "figures/report.html").as_uri())
        assert not overflows(page)
        # Colours are the same at each width, and take most of axe-core's time.
        assert find_barriers(page, rules={"color-contrast": {"enabled": width > 400}}) == []
        page.locator("#sgx-fig08 .spot.authors").first.click()
        shown, first = page.inner_text("dialog section"), points.iloc[0]
        assert first["formula"] in shown and first["file"] in shown and not overflows(page)
        page.keyboard.press("Escape")
        page.locator("#sgx-fig08 .spot.measured").first.click()
        page.locator("dialog a", has_text="output").first.click()
        pattern = points.query("origin == 'measured'")["runs"].iloc[0].split()[0]
        (run,) = built.root.glob(pattern)
        assert page.url == (built.root / "figures/runs/histogram.html").as_uri() + f"#{run.name}"
        assert " ".join((run / "stdout").read_text().split()) in " ".join(
            page.inner_text(":target").split()
        )


def test_the_keyboard_reaches_the_contents_the_evidence_and_the_filter(built):
    with screen(390) as page:
        page.goto((built.root / "figures/report.html").as_uri())
        for key in ("Tab", "Enter", "Tab", "Tab", "Enter"):
            page.keyboard.press(key)
        page.wait_for_url("**#overview")
        assert page.locator("nav").bounding_box()["y"] == 0
        assert not page.locator("nav ul").is_visible(), "the list no longer covers the page"
        page.locator("#sgx-table2 button").press("Enter")
        assert "Formula: " in page.inner_text("dialog")
        page.keyboard.press("Escape")
        page.locator("#claims input").first.press("ArrowRight")
        for _ in range(VERDICTS.index("differs")):
            page.keyboard.press("ArrowRight")
        verdicts = page.locator("#claims .verdict:visible").all_inner_texts()
        claims = pd.read_csv(built.root / "figures/claims.csv")
        assert verdicts == ["differs"] * (claims["verdict"] == "differs").sum()
        page.emulate_media(media="print")
        assert not page.locator("nav").is_visible()


def test_v6_a_copy_of_a_campaigns_folder_has_no_dead_link(built, tmp_path):
    copy = shutil.copytree(built.root / "figures/campaigns/default", tmp_path / "elsewhere")
    for page in copy.rglob("*.html"):
        links = set(re.findall(r'<a [^>]*href="(?!https?:)([^"#]+)', page.read_text()))
        assert [link for link in links if not (page.parent / link).resolve().is_file()] == []
        assert all((page.parent / link).resolve().is_relative_to(copy) for link in links)


def test_v6_print_has_every_table_back_restores_the_filter_and_causes_can_be_clicked(built):
    with screen(390) as page:
        page.goto((built.root / "figures/report.html").as_uri())
        page.locator("#claims input[value=differs]").check()
        shown = page.locator("#claims .verdict:visible").count()
        page.locator("a[href='summary.html']").first.click()
        page.go_back()
        assert page.locator("#claims input:checked").input_value() == "differs"
        assert page.locator("#claims .verdict:visible").count() == shown
        page.locator("[data-evidence=causes] .spot").first.click()
        assert page.locator("dialog a", has_text="output").count()
        page.keyboard.press("Escape")
        page.emulate_media(media="print")
        tables = page.locator("#measurements ~ details table, #measurements details table")
        assert tables.count() and all(table.is_visible() for table in tables.all())


def test_the_terminal_and_the_first_screen_say_the_same_of_each_paper(built):
    lines = built.printed.split("The papers:\n")[1].split("\n\n")[0].splitlines()
    with screen(1366) as page:
        page.goto((built.root / "figures/report.html").as_uri())
        shown = [" ".join(text.split()) for text in page.locator("#published li").all_inner_texts()]
    assert shown == [line.removeprefix("  - ") for line in lines] and len(shown) == 5
    assert "No raw data" in shown[0] and "The authors' data bear it out." in shown[2]
    assert all("Nothing here ran on that TEE" in text for text in shown)


def test_every_measured_point_lists_runs_that_exist(built):
    points = pd.concat(map(pd.read_csv, built.root.glob("figures/*/*.csv")))
    runs = points.query("origin == 'measured' and form == 'point'")["runs"]
    stored = {f"{one.parents[1].name}/*/{one.name}" for one in built.root.glob("data/raw/*/*/*/2*")}
    assert len(runs) > 100 and runs.notna().all()
    assert {one.removeprefix("data/raw/default/") for one in " ".join(runs).split()} <= stored
    # An overhead's pairs, in the report's tables, give that overhead.
    text = (built.root / "figures/report.html").read_text()
    evidence = json.loads(re.search(r'id="evidence">(.*?)</script>', text)[1])
    for point in evidence["groups"][f"histogram {TARGET}-vs-plain"]["points"][
        1:
    ]:  # after the total
        folders = [
            built.root / evidence["runs"][row[0]] for row in evidence["traces"][point["trace"]]
        ]
        cases = [json.loads((one / "manifest.json").read_text())["parameters"] for one in folders]
        assert len(cases) == 12 and {case_name(one) for one in cases} == {point["series"]}


def test_snakemake_report_holds_the_figures(built):
    succeeds(built.snakemake("--report", "report.html", *SMOKE))
    assert "fig07.png" in (built.root / "report.html").read_text()


def test_a_second_all_measures_and_draws_nothing(built):
    raw, drawn = built.raw(), (built.root / "figures/report.html").stat().st_mtime_ns
    assert "nothing to measure" in succeeds(built.snakemake("all", *SMOKE))
    assert (built.root / "figures/report.html").stat().st_mtime_ns == drawn
    assert built.raw() == raw


def redrawn(built, target="figures"):
    """Give the rules that draw for a target, and the experiments that it tabulates."""
    printed = succeeds(built.snakemake(target, "--quiet=host", *SMOKE))
    tables = re.findall(r"^ +wildcards: campaign=default, experiment=(\w+)", printed, re.M)
    rules = re.findall(r"^Finished jobid: \d+ \(Rule: (\w+)", printed, re.M)
    return {*rules, *tables} - {
        target,
        "tabulate_experiment",
        "build_native",
        "measure_hosts",
        "finish_measuring",
    }


def test_only_what_a_change_reaches_is_drawn_again(built, tmp_path):
    assert redrawn(built) == set()
    # W4: an earlier version comes back with its earlier date, as by `cp -p`.
    notebook = built.root / "notebooks/nitro/vsock.ipynb"
    before = notebook.stat()
    notebook.write_text(notebook.read_text().replace("VSOCK", "the virtual socket", 1))
    os.utime(notebook, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert redrawn(built, "all") == {"tabulate_overheads", "execute_nitro_vsock", "write_report"}
    # To the workflow, a run that is gone is the same change as a new one.
    shutil.move(next(built.root.glob("data/raw/default/ycsb/*/2*")), tmp_path / "run")
    reading = {
        f"execute_{name}" for name in ("sev_databases_databases", "claims", "overview", "causes")
    }
    assert redrawn(built) == {
        "ycsb",
        "tabulate_overheads",
        *reading,
        "write_summary",
        "write_report",
    }


def test_nothing_that_is_derived_holds_an_absolute_path(built):
    """W3: a copy of the study has to work."""
    table = pd.read_parquet(built.root / "data/derived/tables/default/tpch.parquet")
    assert len(table) == 2 * 6 * 22
    for folder in ("figures", "data/derived/campaigns", "data/derived/results"):
        files = (file for file in (built.root / folder).rglob("*.*") if file.suffix != ".ipynb")
        assert [
            f for f in files if f.is_file() and str(built.root).encode() in f.read_bytes()
        ] == []


def test_the_rule_graph_is_as_the_manual_shows(built):
    words = ("--rulegraph", "--config", "papers=duckdb-sgx")
    printed = succeeds(built.snakemake(*words))
    assert re.search(
        r"finish_measuring.*write_report|write_report.*finish_measuring", printed, re.S
    )
    picture = (PROJECT / "docs/workflow.svg").read_text()
    assert set(re.findall(r">(\w+)</text>", picture)) == set(
        re.findall(r'label = "(\w+)"', printed)
    )
    assert picture.count('class="edge"') == printed.count(" -> ")


def test_a_notebook_runs_from_its_own_folder_without_parameters(built):
    """As JupyterLab runs it."""

    succeeds(built.run("jupyter", "execute", "notebooks/sgx/histogram.ipynb"))
    assert "measured" in set(pd.read_csv(built.root / "figures/by-hand/sgx/fig07.csv")["origin"])


@pytest.mark.thorough
def test_a_lone_baseline_and_a_failed_host_reach_the_report(new_checkout, sshd):
    checkout, server = new_checkout(), sshd("box")
    server.known_hosts.write_text("")
    (checkout.root / "two.yaml").write_text(f"""
        scale: smoke
        only: histogram,tpch
        hosts: {{local: , box: {{ssh: box, ssh_config: {server.config}}}}}
        targets:
          plain: {{host: local, kind: plain}}
          ssbd: {{host: local, kind: ssbd}}
          far: {{host: box, kind: ssbd}}
          twin: {{host: box, kind: plain}}
        comparisons: [{{target: ssbd, baseline: plain}}, {{target: far, baseline: twin}}]
    """)
    done = checkout.snakemake(
        "all", "--configfile", "two.yaml", "--config", "papers=sgx", prefix=FORCED
    )
    assert done.returncode == 1
    report = (checkout.root / "figures/report.html").read_text()
    for text in (done.stdout.partition("\nFailed:\n")[2], report):
        assert "histogram, tpch, far-vs-twin: host box: the host key" in text
        assert "histogram, tpch, ssbd-vs-plain: only plain is measured" in text
    points = pd.read_csv(checkout.root / "figures/sgx/fig08.csv").query("origin == 'measured'")
    assert set(points["series"]) == {"plain"}
    missing = pd.read_csv(checkout.root / "figures/index.csv").set_index(["paper", "item"])[
        "missing"
    ]
    assert "only plain is measured" in missing["sgx", "fig08"]


def test_no_edit_and_no_force_touches_the_raw_data(built):
    raw = built.raw()
    for name, comment in {
        "native/kernels/histogram.cc": "// reworded\n",
        "src/teecost/experiments/kernels/histogram.py": "# reworded\n",
        "src/teecost/experiments/databases/tpch/queries/q01.sql": "-- reworded\n",
        "workflow/rules/measure.smk": "# reworded\n",
        "config/config.yaml": "# reworded\n",
    }.items():
        (built.root / name).write_text(comment + (built.root / name).read_text())
    notebook = built.root / "notebooks/sgx/histogram.ipynb"
    notebook.write_text(notebook.read_text().replace("is the worst case", "is a bad case"))
    for path in built.root.rglob("*"):
        os.utime(path, follow_symlinks=False)
    shutil.rmtree(built.root / "figures")
    shutil.rmtree(built.root / "data/derived")
    # The edited kernel would be measured anew, if there were a compiler.
    done = built.snakemake("measure", "figures/sgx/fig07.pdf", "--forceall", *SMOKE, CXX="none")
    assert "there is no C++20 compiler" in succeeds(done)
    assert built.raw() == raw
    assert (
        "is a bad case"
        in (built.root / "figures/campaigns/default/notebooks/sgx/histogram.ipynb").read_text()
    )


@pytest.mark.thorough
def test_a_misspelt_parameter_fails_the_build(new_checkout):
    checkout = new_checkout()
    notebook = checkout.root / "notebooks/sgx/histogram.ipynb"
    notebook.write_text(notebook.read_text().replace("campaign = None", "campain = None"))
    done = checkout.snakemake("figures/sgx/fig07.pdf")
    assert done.returncode == 1
    assert "has no parameter 'campaign'" in done.stdout and "'campain'" in done.stdout


def test_a_parameter_that_the_notebook_lacks_is_refused(tmp_path):
    with pytest.raises(TeecostError, match="Did you mean 'scale'"):
        execute(
            PROJECT / "notebooks" / "sgx/histogram.ipynb", tmp_path / "out.ipynb", {"scael": "x"}
        )


def test_without_a_compiler_measure_says_what_it_left_out(new_checkout):
    printed = succeeds(new_checkout().snakemake("measure", *SMOKE, CXX="no-such-compiler"))
    left_out = printed.partition("\nDid not run:\n")[2]
    assert re.fullmatch(
        r"  - bandwidth, .*histogram.*: there is no C\+\+20 compiler.*\nRaw data.*\n", left_out
    )


@pytest.mark.thorough
def test_a_local_measurement_has_the_machine_to_itself(new_checkout, sshd):
    """Another host's job is ready at the same time."""
    checkout, server = new_checkout(), sshd("box")
    (checkout.root / "two.yaml").write_text(f"""
        scale: smoke
        experiments: {{histogram: {{grid: {{variant: plain}}}}}}
        hosts:
          local:
          box: {{ssh: box, ssh_config: {server.config}, workdir: {server.folder}/work}}
        targets:
          plain: {{host: local, kind: plain}}
          near: {{host: local, kind: plain}}
          far: {{host: box, kind: plain}}
          twin: {{host: box, kind: plain}}
        comparisons: [{{target: near, baseline: plain}}, {{target: far, baseline: twin}}]
    """)
    for target in ("measure", "figures/sgx/fig07.csv"):
        succeeds(checkout.snakemake(target, "--configfile", "two.yaml"))
    hosts = [
        run["target"]["host"]
        for run in sorted(checkout.manifests(), key=lambda run: run["started"])
    ]
    assert sum(one != following for one, following in pairwise(hosts)) == 1
    points = pd.read_csv(checkout.root / "figures/sgx/fig07.csv").query("origin == 'measured'")
    assert set(points["n"]) == {6} and points["source"].nunique() == 2


def test_a_ragged_campaign_is_drawn_with_no_ratio_from_too_few_pairs(built):
    """As a failure or Ctrl-C leaves it: each case has another number of pairs, down to none."""
    raw = built.root / "data/raw/default"
    for number, series in enumerate(sorted([*raw.glob("histogram/*"), *raw.glob("tpch/*")])):
        for run in sorted(series.iterdir())[2 * (number % 6) + 1 :]:
            shutil.rmtree(run)
    succeeds(built.snakemake("figures/sgx/fig07.pdf", "figures/sev-databases/fig06.csv", *SMOKE))
    points = pd.read_csv(built.root / "figures/sev-databases/fig06.csv").query(
        "origin == 'measured'"
    )
    assert set(points["panel"]) == {"Time"} and points["text"].str.contains("unfinished").all()
    notebook = nbformat.read(
        built.root / "figures/campaigns/default/notebooks/sgx/histogram.ipynb", as_version=4
    )
    assert "the plain loop has no overhead to report" in str(
        [cell.get("outputs") for cell in notebook.cells]
    )


@pytest.mark.thorough
def test_nothing_but_the_raw_data_is_state(new_checkout):
    checkout = new_checkout()
    root, only = checkout.root, ["scale=smoke", "papers=duckdb-sgx", *TWINS]

    def stored():
        return sum(one["experiment"] == "tpch" for one in checkout.manifests() if "side" in one)

    def origins():
        return set(pd.read_csv(root / "figures/duckdb-sgx/queries.csv")["origin"])

    succeeds(checkout.snakemake("all", "--config", *only))
    shutil.rmtree(root / ".snakemake")
    succeeds(checkout.snakemake("all", "--config", *only, "pairs=7"))
    assert stored() == 14 and "measured" in origins()
    whole = {file: file.read_bytes() for file in root.glob("figures/**/*.csv")}
    for file in (*whole, *root.glob("data/derived/**/*.json")):
        file.write_text("")
    succeeds(checkout.snakemake("figures", "--forceall", "--config", *only, "pairs=7"))
    assert {file: file.read_bytes() for file in whole} == whole
    shutil.rmtree(root / ".snakemake")
    succeeds(checkout.snakemake("figures", "--config", *only, "campaign=other"))
    assert "measured" not in origins()
