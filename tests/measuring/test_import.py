"""`teecost import` and `teecost compare`. All numbers here are constructed."""

import csv
import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyperf
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_ind

import teecost
from support import TESTS
from support.campaigns import snapshot, stored_runs
from support.pages import measurements_page
from teecost.analysis import overheads
from teecost.analysis.campaign import Campaign
from teecost.analysis.compare import side_by_side
from teecost.analysis.points import Results
from teecost.analysis.stats import Estimate
from teecost.cli import main
from teecost.commands import steps
from teecost.config.load import load_config
from teecost.errors import TeecostError
from teecost.store import imports
from teecost.store.importing import formats, spreadsheet

FIXTURES = TESTS / "fixtures"
MS = formats.Options(unit="ms")


def sheet(folder, factor=2, cases=("a",), runs=6):
    path = folder / "times.csv"
    rows = [f"{case},{100 + n},{factor * (100 + n)}\n" for case in cases for n in range(runs)]
    path.write_text("case,baseline,target\n" + "".join(rows))
    return str(path)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("case,baseline,target\ncafé,1234.5,2000\n", "utf-8-sig"),
        ('case,baseline,target\r\ncafé,"1,234.50","2,000"', "utf-8"),
        ("Case;Baseline;Target;\r\n;;;\r\ncafé;1.234,5;2.000;\r\n\r\n", "cp1252"),
        ("case\tbaseline\ttarget\ncafé\t1\u202f234,5\t2\xa0000\n", "utf-16"),
        ("sep=|\nMy runs\n\ntarget|case|baseline\n2E+03|cafe\u0301|1'234.5\n", "utf-8"),
        ("case, side, value\rcafé, Baseline, 1234.5\rcafé, target, 2000\r", "utf-8"),
    ],
)
def test_each_way_to_save_a_sheet_gives_the_same_numbers(text, encoding):
    found = formats.read(text.encode(encoding), None, MS)
    assert sorted(found, key=lambda one: one.side) == [
        imports.Number("baseline", "café", "value", 1234.5, "ms"),
        imports.Number("target", "café", "value", 2000, "ms"),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("baseline;target\n1.234;2.345", "line 2: '1.234' may be 1.234 or 1234"),
        ('baseline,target\n"1,234",900', "may be 1234 or 1.234"),
        ("baseline,target\n1.234,900", "--decimal"),
        ("baseline;target\n1.5;2,5", "another decimal mark"),
        ("baseline,target\n1,5,2,5", "line 2 has a cell under no column"),
        ("baseline,target\n1,2\n3", "line 3 has 1 of 2 cells"),
        ("baseline,target\n1,#N/A", "'#N/A' is not a number"),
        ("baseline,target\n1,0", "positive"),
        ("baseline,target\n1,1e999", "positive"),
        ('baseline,target\n1,"2', "quotes"),
        ("3,4\nbaseline,target\n1,2", "above the header"),
        ("threads,baseline,target\n1,2,3", "--by 'threads'"),
        ("run,baseline,target\n1,2,3\nAverage,2,3", "line 3: it sums up"),
        ("case,baseline,target\na,2,3\na,2,3\nTotal,4,6", "line 4: it sums up"),
        ("case,baseline,target\na,2,3\n,2,3", "`case` is empty"),
        ("baseline,target,target\n1,2,3", "twice"),
        ("side,value\nsev,2", "--names"),
        ("side,value,unit\ntarget,2,s", "--unit is 'ms'"),
        ("baseline,target\n", "no numbers"),
        ("", "no header"),
        ("PK\x03\x04", "Save it as CSV"),
    ],
)
def test_what_is_ambiguous_or_broken_is_refused(text, cause):
    with pytest.raises(TeecostError, match=cause):
        formats.read(text.encode(), None, MS)


def test_a_case_with_several_runs_may_be_named_total():
    found = formats.read(b"case,baseline,target\na,2,3\na,2,3\ntotal,4,6\ntotal,5,7", None, MS)
    assert [one.value for one in found if one.case == "total"] == [4, 6, 5, 7]


def test_options_settle_what_is_ambiguous():
    data = b"Threads;who;plain;sev\n4;me;1.234;2.345\n4;me;1.000;\n"
    options = formats.Options(None, ("plain", "sev"), "tx/s", ",", ("threads",), ("who",))
    assert [(one.side, one.case, one.value) for one in formats.read(data, None, options)] == [
        ("baseline", "threads=4", 1234),
        ("target", "threads=4", 2345),
        ("baseline", "threads=4", 1000),
    ]
    with pytest.raises(TeecostError, match="whether more is better"):
        formats.read(b"value\n1\n", "target", formats.Options(unit="tps"))


@given(
    st.lists(st.integers(1, 10**9), min_size=1, max_size=4),
    st.integers(0, 4),
    st.sampled_from([(".", ","), (".", ""), (".", "'"), (",", "."), (",", " "), (",", "")]),
)
def test_a_number_is_read_rightly_or_not_at_all(wholes, digits, marks):
    values = [whole / 10**digits for whole in wholes]
    spelling = str.maketrans(dict(zip(".,", marks, strict=True)))
    cells = [f"{value:,.{digits}f}".translate(spelling) for value in values]
    assert spreadsheet.numbers([1] * len(cells), cells, ";", marks[0]) == values
    try:
        found = spreadsheet.numbers([1] * len(cells), cells, ";", None)
    except TeecostError:
        assert digits in (0, 3)
    else:
        assert found == values


def test_columns_of_other_names_are_read_as_the_refusal_advises(study, tmp_path, capsys):
    rows = [
        f"link,{side},{factor * (500 + n)}\n"
        for side, factor in (("vm", 1), ("sev", 1.25))
        for n in range(6)
    ]
    (tmp_path / "a.csv").write_text("Step,Host,Took\n" + "".join(rows))
    command = ["import", str(tmp_path / "a.csv"), "--names", "vm", "sev", "--unit", "ms"]
    assert main(command) == 1
    said = capsys.readouterr().err
    assert "--columns case=COLUMN side=COLUMN value=COLUMN" in said and "--format" not in said
    for columns, cause in [
        (["took"], "ROLE=COLUMN"),
        (["value=took", "side=took"], "twice"),
        (["value=took", "side=machine"], "no column 'machine'"),
        (["value=took", "side=host"], "--by 'step'"),
    ]:
        assert main([*command, "--columns", *columns]) == 1
        assert cause in capsys.readouterr().err
    assert main([*command, "--columns", "case=step", "side=Host", "value=took"]) == 0
    assert "+25.0 %" in capsys.readouterr().out
    assert set(teecost.load("default")["case"]) == {"link"}


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("[OVERALL], Throughput(ops/sec), 988.9\n", []),
        ('{"metrics": {"http_reqs": {"rate": 91.5}}}\n', []),
        ('{"context": {}, "benchmarks": [{"real_time": 3.5}]}\n', []),
        ('[{"primaryMetric": {"score": 3.5}}]\n', []),
        ("Requests per second:    91.50 [#/sec] (mean)\n", ["--format", "ab"]),
        ("Requests per second:    91.50 [#/sec] (mean)\n", ["--format", "wrk"]),
    ],
)
def test_a_form_that_is_not_read_leads_to_a_csv(study, tmp_path, text, options, capsys):
    (tmp_path / "a").write_text(text)
    (tmp_path / "b").write_text(text + "\n")
    assert (
        main(["import", *options, "--baseline", f"{tmp_path}/a", "--target", f"{tmp_path}/b"]) == 1
    )
    said = capsys.readouterr().err
    assert "a CSV with the columns side, value and unit" in said and "--format" not in said
    assert len(formats.read(b"side,value,unit\ntarget,91.5,ops/s\n", None, formats.Options())) == 1


def test_a_pyperf_process_is_one_run(tmp_path):
    metadata = {"name": "q", "unit": "second"}
    runs = [
        pyperf.Run(values, warmups=[(1, 50.0)], metadata=metadata, collect_metadata=False)
        for values in ([], [1.0, 2.0, 9.0], [4.0])
    ]
    pyperf.Benchmark(runs).dump(str(tmp_path / "q.json"))
    data = (tmp_path / "q.json").read_bytes()
    found = formats.read(data, "target", formats.Options())
    assert [(one.case, one.value, one.unit) for one in found] == [("q", 2, "s"), ("q", 4, "s")]
    with pytest.raises(TeecostError, match="no whole pyperf file"):
        formats.read(data[:-9], "target", formats.Options())


def test_tool_output_is_imported_unless_failed_or_given_twice(study, tmp_path, capsys):
    good, failed = (FIXTURES / "sysbench" / f"1.0-{name}.txt" for name in ("cpu", "fatal"))
    (other := tmp_path / "other").write_bytes(good.read_bytes() + b"\n")
    command = ["import", "--format", "sysbench", "--baseline", str(good), "--target"]
    assert main([*command, str(failed)]) == main([*command, str(good)]) == 1
    assert "is a copy of" in capsys.readouterr().err
    assert not study.raw.exists()
    assert main([*command, str(other)]) == 0
    said = capsys.readouterr().out
    assert "no ratio (under 6 runs a side)" in said and "imported, unverified" in said
    rates = teecost.load("default").query("unit == 'events/s'")["value"]
    assert len(rates) == 2
    assert f"events per second: {rates.iloc[0]:8.2f}" in good.read_text()


def test_an_import_is_kept_untouched_once_and_verified(study, tmp_path, capsys):
    command = ["import", sheet(tmp_path), "--unit", "ms"]
    assert main(command) == 0
    before = snapshot(study)
    (kept,) = study.raw.rglob("both-1")
    assert kept.read_bytes() == Path(command[1]).read_bytes()
    assert main(command) == 0
    sheet(tmp_path, factor=3)
    assert main(command) == 1
    assert "another --name" in capsys.readouterr().err
    assert snapshot(study) == before
    stamp = imports.fingerprint(study, "default")
    kept.write_text("changed")
    with pytest.warns(UserWarning, match="both-1 does not match its checksum"):
        assert teecost.load("default").empty
    assert imports.fingerprint(study, "default") != stamp


def test_format_1_stays_readable(study):
    shutil.copytree(FIXTURES / "imports-1", study.raw)
    table = teecost.load(experiment="imported:numbers")
    assert list(table["value"][:2]) == [10.5, 21]
    assert set(zip(table["origin"], table["imported"], strict=True)) == {("measured", True)}


def test_imports_reach_the_report_as_text_and_no_figure_or_claim(study, tmp_path):
    shutil.copytree(FIXTURES / "format-1", study.raw)
    before = stored_runs(study), Results("default").runs("histogram")
    file = sheet(tmp_path, cases=("=1+1", "<b>", "a_b%"))
    for name in ("histogram", "<i>"):
        assert main(["import", file, "--unit", "s", "--name", name, "--names", "@x", "<u>"]) == 0
    assert stored_runs(study) == before[0]
    pd.testing.assert_frame_equal(Results("default").runs("histogram"), before[1])
    table = teecost.load()
    assert set(table[table["imported"]]["experiment"]) == {"imported:histogram", "imported:<i>"}
    config = load_config([], [])
    html = measurements_page(Campaign(study, config))
    assert html.count("<td>+100.0 % (+95.4 to +104.8)</td>") == 6
    assert html.count("(imported, unverified)") == 2
    assert "<td>&lt;b&gt;</td>" in html
    assert not any(tag in html for tag in ("<td><b>", "<i>", "<u>"))
    for name in ("histogram", "tpch"):
        steps.tabulate_experiment(study, config, name)
    steps.tabulate_overheads(study, config)
    saved = pd.read_csv(study.derived / "results" / "default.csv").query("imported")
    assert set(saved["case"]) == {"'=1+1", "<b>", "a_b%"}
    assert set(saved["target"]) == {"'@x", "<u>"}


@pytest.mark.parametrize(("n", "m", "spread"), [(6, 6, 0.1), (6, 30, 0.01), (30, 6, 0.5)])
def test_the_unpaired_interval_is_welchs_and_covers(n, m, spread):
    rng, covered = np.random.default_rng(1), 0
    for _ in range(8000):
        baseline, target = rng.lognormal(0, 0.1, n), 1.2 * rng.lognormal(0, spread, m)
        _, low, high = (Estimate.of(target) - Estimate.of(baseline)).ratio()
        covered += low <= 1.2 <= high
    assert 0.94 < covered / 8000 < 0.96
    welch = ttest_ind(np.log(target), np.log(baseline), equal_var=False).confidence_interval()
    assert [low, high] == pytest.approx(np.exp(welch))


def test_compare_resolves_only_what_differs(study, tmp_path, capsys):
    for campaign, factor, cases in (("a", 2, ("=1+1", "x")), ("b", 3, ("=1+1", "y"))):
        options = ["--unit", "ms", "--campaign", campaign]
        assert main(["import", sheet(tmp_path, factor, cases), *options]) == 0
        assert main(["import", sheet(tmp_path), *options, "--name", "same"]) == 0
    capsys.readouterr()
    assert main(["compare", "a", "b", "--csv"]) == 0
    rows = {row["case"]: row for row in csv.DictReader(io.StringIO(capsys.readouterr().out))}
    assert {case: row["difference"] for case, row in rows.items()} == {
        "'=1+1": "resolved",
        "x": "only in A",
        "y": "only in B",
        "a": "not resolved",
    }
    found = [float(rows["'=1+1"][name]) for name in ("overhead_a", "overhead_b", "change")]
    assert found == pytest.approx([100, 200, 1.5])
    assert main(["compare", "a", "b"]) == 0
    assert "+200.0 % (+193.0 to +207.1) [unverified]  resolved" in capsys.readouterr().out
    assert main(["compare", "a", "c"]) == 1


def judged(runs):
    return overheads.tabulate(rows for _, rows in runs.groupby("experiment")).query("cases != 1")


def test_compare_keeps_the_pairing_and_names_what_else_differs(study):
    shutil.copytree(FIXTURES / "format-1", study.raw)
    a = teecost.load("default")
    b = a.assign(hardware="other", scale="quick", comparison="sev-vs-plain")
    b.loc[b["side"] == "target", "value"] *= 2
    table = side_by_side(judged(a), judged(b))
    assert set(table["differs_in"]) == {"comparison scale hardware"}
    assert set(table.query("experiment == 'tpch'")["difference"]) == {"no interval"}
    row = table.query("experiment == 'histogram'").iloc[0]
    sides = a.query("experiment == 'histogram'").pivot(index="pair", columns="side", values="value")
    logs = np.log(sides["target"] / sides["baseline"])
    expected = np.exp(ttest_ind(logs + np.log(2), logs, equal_var=False).confidence_interval())
    assert [row["change_low"], row["change_high"]] == pytest.approx(expected)


def test_an_archive_is_unpacked(study, tmp_path):
    shutil.copytree(FIXTURES / "format-1", study.raw)
    path = str(tmp_path / "a.tar.gz")
    assert main(["export", path]) == 0
    assert main(["import", path, "--unit", "ms"]) == 1
    assert main(["import", path, "--campaign", "copy"]) == 0
    table = side_by_side(judged(teecost.load("default")), judged(teecost.load("copy")))
    assert list(table["change"].dropna()) == [1]
