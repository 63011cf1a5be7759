"""The user's commands, SQL and Python files, from the examples on."""

import json
import re
import shutil
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import teecost
from support import cockroach
from support.experiments import on_one_host
from support.pages import measurements_page
from teecost import hosts
from teecost.analysis.campaign import Campaign
from teecost.analysis.stats import is_rate
from teecost.config import plugins
from teecost.config.load import load_config
from teecost.config.model import HostSpec
from teecost.errors import BadRun, ConfigError
from teecost.experiments.own import answers, sql_files
from teecost.experiments.registry import EXPERIMENTS
from teecost.files import digest
from teecost.hosts.site import Site
from teecost.measure.campaign import measure
from teecost.measure.plan import plan
from teecost.store import runs
from teecost.study import PROJECT
from teecost.targets import TARGETS

pytestmark = pytest.mark.slow

EXAMPLES = PROJECT / "examples"
ODD = "=1+1 <b>a_b% it's $(x)"


@pytest.fixture(autouse=True)
def _forget_plugins():
    before = [(one, dict(one)) for one in (EXPERIMENTS, TARGETS, plugins.LOADED)]
    yield
    for registry, content in before:
        registry.clear()
        registry.update(content)


def example(study, name):
    return shutil.copytree(EXAMPLES / name, study.root / "mine")


def configured(folder, *more, **experiments):
    """With two plain sides, which any machine has."""
    if experiments:
        (folder / "config.yaml").write_text(json.dumps({"experiments": experiments}))
    sides = "targets={plain: {host: local, kind: plain}, ssbd: {host: local, kind: plain}}"
    compared = "comparisons=[{target: ssbd, baseline: plain}]"
    return load_config([folder / "config.yaml"], ["scale=smoke", sides, compared, *more])


def measured(study, config):
    """The reasons of what failed in one pair of each case."""
    return [one.reason for one in measure(study, [replace(s, pairs=1) for s in plan(config)])]


def outputs(study, config, **wanted):
    found = runs.scan(study, config.campaign)[0]
    return [run.stdout for run in found if wanted.items() <= run.manifest["parameters"].items()]


def test_the_docs_show_the_examples_and_those_are_short():
    pages = "".join((PROJECT / f"docs/{n}.md").read_text() for n in ("own-workload", "extending"))
    shown = dict(re.findall(r"\(\.\./examples/(\S+)\):\n\n```\w+\n(.*?)```", pages, re.DOTALL))
    assert shown.keys() >= {"shop/config.yaml", "command/config.yaml", "experiment/syscalls.py"}
    assert shown == {name: (EXAMPLES / name).read_text() for name in shown}
    assert shown["shop/config.yaml"].count("\n") < 25
    assert shown["experiment/syscalls.py"].count("\n") < 60


def test_the_sql_example_runs_and_each_bad_query_is_named(study):
    folder = example(study, "sql")
    (folder / f"queries/{ODD}.sql").write_text("select E'== a\\nTime: 1.0 ms' -- ;", "utf-16")
    (folder / "queries/typo.sql").write_text("select nothing from orders")
    (folder / "queries/dice.sql").write_text("select random()")
    config = configured(folder)
    dice, typo = sorted(measured(study, config), key=lambda reason: "typo" in reason)
    assert "'dice' differs between repetitions" in dice and "`varying:`" in dice
    assert """the query 'typo' failed: ERROR:  column "nothing" does not exist""" in typo
    table = teecost.load("shop", root=study.root)
    assert sorted(table["query"]) == sorted([ODD, "best-customers", "discount"] * 2)
    # Both runs began with the loaded rows.
    total = sum(c - 100 * (c > 4000) for c in (n * 37 % 5000 for n in range(1, 20001)))
    written = outputs(study, config, query="discount")
    assert [text.count(f"total\n{total}\n") for text in written] == [1, 1]
    (case,) = (one.case for one in plan(config) if one.case["query"] == "discount")
    with pytest.raises(BadRun, match="the two sides: in column 1; the runs' output has both"):
        EXPERIMENTS["sql"].compare(case, written[0].replace(f"\n{total}\n", "\n7\n"), written[1])
    with pytest.raises(BadRun):
        EXPERIMENTS["sql"].parse(written[0][:-10])
    html = measurements_page(Campaign(study, config))
    assert "<h3>sql, ssbd-vs-plain" in html and "query==1+1 &lt;b&gt;a_b%" in html


@pytest.mark.parametrize("engine", ["postgres", "cockroach"])
def test_a_schema_loads_its_data_on_either_engine(study, tmp_path, engine):
    loading = {
        "postgres": "\\copy t from 'input/t.csv' csv header",
        "cockroach": "import into t csv data ('nodelocal://1/t.csv') with skip = '1'",
    }
    (study.root / "t.csv").write_text("n\n20\n22\n")
    (study.root / "schema.sql").write_text(f"create table t (n int);\n{loading[engine]}")
    (study.root / "q.sql").write_text("select sum(n) as s, random() as r from t")
    own = {"schema": "schema.sql", "queries": "q.sql", "data": "t.csv", "varying": ["q"]}
    (series,) = plan(configured(study.root, sql=own | {"engines": [engine]}))
    # The stand-in's DuckDB cannot work below the backslash in the study's name.
    path = (str(cockroach.install(tmp_path / "bin")),)
    host = hosts.connect(HostSpec("local", workdir=str(tmp_path / "work"), path=path), study)
    with closing(Site(host, study)) as site:
        job = series.experiment.prepare_roles(on_one_host(site), series.case)
        stdout = site.execute(job, TARGETS["plain"], 300).files["stdout"].decode()
    assert stdout.count("s,r\n42,") >= 2 and len(series.experiment.parse(stdout)[0].values) >= 3
    series.experiment.check(study, series.case, stdout)


def test_a_query_keeps_the_key_that_the_first_release_gave_it(study):
    folder = example(study, "sql")
    recipe = [sql_files.read(folder / "schema.sql"), digest({})[:16]]
    statements = sql_files.statements((folder / "queries/discount.sql").read_text())
    expected = digest([recipe, {"autovacuum": "off"}, statements, [False, False]])[:8]
    assert plan(configured(folder))[1].case["content"] == expected


def test_only_another_text_makes_another_case(study):
    folder = example(study, "sql")
    query, schema = folder / "queries/discount.sql", folder / "schema.sql"
    text, keys = query.read_text(), lambda: [one.key for one in plan(configured(folder))]
    before = keys()
    (folder / "queries/._discount.sql").write_bytes(b"\0\5")
    for encoding in ("utf-8-sig", "utf-16"):
        query.write_text(text.rstrip(";\n") + " -- it's done", encoding, newline="\r\n")
        schema.write_text((EXAMPLES / "sql/schema.sql").read_text(), encoding, newline="\r\n")
        assert keys() == before
    query.write_text(text.replace("100", "200"))
    assert [a == b for a, b in zip(keys(), before, strict=True)] == [True, False]
    schema.write_text("create table orders ()")
    assert not set(keys()) & set(before)
    for data, cause in [
        (b"select '\xe9'", "Save it as UTF-8"),
        (b"-- later", "holds no statement"),
    ]:
        query.write_bytes(data)
        with pytest.raises(ConfigError, match=f"config.yaml, line 3: .*discount.sql.*{cause}"):
            keys()


@settings(max_examples=60)
@given(st.lists(st.text("a;'\"\\-/*$\n", max_size=8), min_size=1, max_size=3))
def test_nothing_in_quotes_ends_a_statement_or_is_a_parameter(texts):
    parts = [
        f"""select '{a}', E'{b}', $q$ delete {text} $q$ as "update{c}\""""
        for text in texts
        for a, c in [(text.replace("'", "''"), text.replace('"', '""'))]
        for b in [text.replace("\\", "\\\\").replace("'", "\\'")]
    ]
    found = sql_files.statements("; /* ; /* ' */ */ -- ';\n".join(parts))
    assert found == [f"{one};\n" for one in parts]
    bound = sql_files.bind(f"{parts[0]}, :a, 1::a, ':a'", {"a": "NULL"})
    assert bound == f"{parts[0]}, NULL, 1::a, ':a'"


def test_answers_may_differ_in_order_and_rounding_alone():
    table = [["a", "b"], ["1", "0.30000000000000004"], ["10000000001", ""]]
    assert not answers.difference([table], [[table[0], table[2], ["1", "0.3"]]])
    for rows in ([["1", "0.3001"], table[2]], [table[1], ["10000000002", ""]], [table[1]]):
        assert answers.difference([table], [[table[0], *rows]])


def test_the_command_example_runs_and_a_changed_file_measures_anew(study):
    folder = example(study, "command")
    config = configured(folder)
    assert measured(study, config) == []
    table = teecost.load("tools", root=study.root)
    assert sorted(table["command"]) == ["copy", "copy", "primes", "primes"]
    timed = outputs(study, config, command="primes")[0].splitlines()
    assert json.loads(timed[0])["run"].startswith("awk") and len(timed) == 7
    (folder / "primes.awk").write_text("BEGIN {}")
    assert not {one.key for one in plan(config)} & {one.key for one in plan(configured(folder))}


def test_commands_get_fresh_files_and_fail_by_name(study):
    (study.root / "my files").mkdir()
    (study.root / "my files/n").write_text("score 12.5\r\n")
    score = {"pattern": r"score (\S+)$", "unit": "<b>", "metric": "=1+1", "better": "higher"}
    commands = {
        ODD: score | {"run": "cat 'my files/n' >&2; echo score 1 >>'my files/n'"},
        "nap": "sleep 0.11",
        "broken": "echo no luck >&2; exit 3",
        "loud": score | {"run": "echo score 1; echo oh dear; exit 4"},
    }
    config = configured(study.root, command={"commands": commands, "files": "my files"})
    broken, loud = sorted(measured(study, config), key=lambda reason: "loud" in reason)
    assert "exit status 3: no luck | the command 'broken' failed" in broken
    assert "exit status 4: score 1 | oh dear | the command 'loud' failed" in loud
    table = teecost.load("default", root=study.root).set_index("command")
    assert table.loc[ODD, "value"].tolist() == [12.5, 12.5]
    assert set(table.loc[ODD, "metric"]) == {"=1+1"} and all(map(is_rate, table.loc[ODD, "unit"]))
    assert table.loc["nap", "value"].min() >= 0.11


@pytest.mark.parametrize(
    ("experiments", "cause"),
    [
        ({"sql": None}, "sql has no queries"),
        ({"sql": {"schema": "absent.sql", "queries": "."}}, "there is no .*absent.sql"),
        ({"command": {"commands": {"a": "true"}, "files": "."}}, "the study's own results"),
        ({"command": {"commands": {"a": None}}}, "must be a shell command"),
        ({"command": {"commands": {"a": {"run": "x", "pattern": "(1)"}}}}, "but no unit"),
        ({"command": {"commands": {"a": {"run": "x", "pattern": "1", "unit": "s"}}}}, "0 groups"),
        ({"command": {"commands": {"a": {"run": "x", "pattern": "(1)", "unit": "tps"}}}}, "better"),
    ],
)
def test_a_wrong_config_names_its_cause(study, experiments, cause):
    with pytest.raises(ConfigError, match=f"line 1: .*{cause}"):
        configured(study.root, **experiments)


def test_the_example_experiment_is_measured_and_loads_without_its_config(study):
    config = configured(example(study, "experiment"))
    assert measured(study, config) == []
    assert set(Campaign(study, config).overheads["experiment"]) == {"syscalls"}
    plugins.remember(study)
    code = "import teecost; print(sorted(teecost.load('calls')['block_bytes']))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout == "[1, 1, 4096, 4096]\n", done.stderr


def test_a_plugin_adds_a_kind_of_target_and_its_faults_are_named(study):
    folder = example(study, "experiment")
    file, text = folder / "syscalls.py", (EXAMPLES / "experiment/syscalls.py").read_text()
    for wrong, cause in [
        (text.replace('"syscalls"', '"tpch"'), "'tpch' is taken"),
        (text.replace("def check", "def chek"), "abstract.*check"),
        ("\nimport absent", "syscalls.py, line 2: ModuleNotFoundError"),
        ("", "has no `Experiment`"),
    ]:
        file.write_text(wrong)
        with pytest.raises(ConfigError, match=cause):
            configured(folder)
    file.write_text(f"{text}from teecost.targets import Plain\nclass Mine(Plain): kind = 'mine'\n")
    sides = "targets={plain: {host: local, kind: plain}, ssbd: {host: local, kind: mine}}"
    assert configured(folder, sides).comparisons[0].target.kind == "mine"
