"""`teecost parse`, on the real output of every tool."""

import csv
import json
import random

import pytest

from teecost.cli import main
from teecost.commands.parse import numbers
from teecost.errors import BadRun
from teecost.experiments.tools.reading import TOOLS, identify, recognise
from teecost.study import PROJECT

SHARED, FIXTURES = PROJECT.parent / "shared/tool-output", PROJECT / "tests/fixtures"
INDEX = SHARED / "index.csv"
INDEXED = list(csv.DictReader(INDEX.read_text().splitlines())) if INDEX.exists() else []
# The names of the TPC's metrics are reserved for audited results.
OUR_UNIT = {"tpmC": "New-Orders/min"}
needs_shared = pytest.mark.skipif(not INDEXED, reason="../shared/tool-output is absent")


def outputs(tool):
    folders = {root / name for root in (SHARED, FIXTURES) for name in (tool, TOOLS[tool])}
    return sorted(path for folder in folders for path in folder.glob("*") if path.suffix != ".md")


def some_outputs(tool):
    return outputs(tool) or pytest.skip(f"the only outputs of {tool} are in ../shared")


def accepted(tool, text):
    try:
        return numbers(tool, text)
    except BadRun:
        return []


def by_name(found):
    return {json.dumps(one | {"value": None}): one["value"] for one in found}


@needs_shared
@pytest.mark.parametrize("row", INDEXED, ids=lambda row: row["file"])
def test_each_public_output_gives_its_indexed_value_or_is_rejected(row, capsys):
    status = main(["parse", row["file"].partition("/")[0], str(SHARED / row["file"])])
    printed = capsys.readouterr()
    if row["headline_value"] == "REJECT":
        assert (status, printed.out) == (1, "") and "holds no result" in printed.err
    else:
        first = json.loads(printed.out)[0]
        assert first["value"] == pytest.approx(float(row["headline_value"]), rel=1e-12)
        assert first["unit"] == OUR_UNIT.get(row["unit"], row["unit"])


@pytest.mark.parametrize("tool", TOOLS)
def test_no_truncation_gives_a_wrong_number_or_a_traceback(tool):
    for path in some_outputs(tool):
        text = path.read_text()
        whole = by_name(accepted(tool, text))
        # A cut in the middle of JSON is a syntax error, wherever it is.
        cuts = range(len(text))
        if len(text) > 4000:
            cuts = [*random.Random(0).sample(cuts, 500), *cuts[-1500:]]
        for cut in cuts:
            part = by_name(accepted(tool, text[:cut]))
            assert part.items() <= whole.items(), f"{path.name}, cut at {cut}"


@pytest.mark.parametrize("tool", TOOLS)
def test_a_damaged_output_is_read_or_rejected_without_a_traceback(tool):
    chance = random.Random(1)
    for path in some_outputs(tool):
        text = path.read_text()
        for _ in range(60 if text else 0):
            start = chance.randrange(len(text))
            put = chance.choice(["", "0", ".", "-", "\n", "nan", "1e999", '"', "null"])
            damaged = text[:start] + put + text[start + chance.randrange(1, 20) :]
            if found := accepted(tool, damaged):
                json.dumps(
                    [found, list(map(str, identify(tool, damaged).values()))], allow_nan=False
                )


@pytest.mark.parametrize("tool", TOOLS)
def test_every_output_that_is_read_is_recognised(tool):
    for path in some_outputs(tool):
        if accepted(tool, text := path.read_text()):
            assert recognise(text) == [tool], path


@pytest.mark.parametrize("tool", TOOLS)
def test_the_output_of_another_tool_is_rejected(tool):
    for other in TOOLS.keys() - {tool}:
        for path in outputs(other):
            assert not accepted(tool, path.read_text()), path


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_gives_the_same(encoding, tmp_path, capsys):
    original, saved = FIXTURES / "pgbench/18-read.txt", tmp_path / "saved"
    saved.write_text(original.read_text(), encoding, newline="\r\n")
    assert main(["parse", "pgbench", str(saved)]) == 0
    printed = capsys.readouterr().out
    assert main(["parse", "pgbench", str(original)]) == 0 and capsys.readouterr().out == printed


@pytest.mark.parametrize(
    ("old", "new"), [("\n", "\r"), (" ", "\xa0"), ("\n", "\x1b[0m\r\r\n\x1b[1;32m")]
)
def test_a_copy_from_a_terminal_or_a_page_gives_the_same(old, new, tmp_path, capsys):
    text = (FIXTURES / "netperf/udp-classic.txt").read_text()
    (tmp_path / "saved").write_bytes(text.replace(old, new).encode())
    assert main(["parse", "netperf", str(tmp_path / "saved")]) == 0
    assert json.loads(capsys.readouterr().out)[0]["value"] == 1579.21


@pytest.mark.parametrize("name", ["netperf/rr-keys.txt", "pgbench/18-read.txt"])
def test_a_last_line_without_an_end_is_named(name, tmp_path, capsys):
    (tmp_path / "saved").write_text((FIXTURES / name).read_text().rstrip())
    assert main(["parse", name.partition("/")[0], str(tmp_path / "saved")]) == 1
    assert "add a newline" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("tool", "name", "cause"),
    [
        ("sysbnch", "empty", "Did you mean 'sysbench'"),
        ("fio", "absent", "No such file"),
        ("fio", "", "Is a directory"),
        ("fio", "empty", "it is empty"),
        ("fio", "/dev/zero", "over 64 MiB"),
    ],
)
def test_bad_input_is_named(tool, name, cause, tmp_path, capsys):
    (tmp_path / "empty").touch()
    assert main(["parse", tool, str(tmp_path / name)]) == 1
    assert cause in capsys.readouterr().err
