"""An export holds no secret of the user's commands, and no name that teecost knows."""

import json
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from shlex import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import teecost
from support import TESTS
from support.campaigns import TWINS
from teecost.cli import main
from teecost.commands import export
from teecost.config.load import load_config
from teecost.measure.campaign import measure
from teecost.measure.plan import plan
from teecost.store import archive, runs, tarball
from teecost.study import Study

SECRETS = (
    ': mysql -uapp -pSECRET1; : redis-cli -a SECRET2; : curl -u app:SECRET3 -H "X-Key: SECRET4"; '
    "MYSQL_PWD=SECRET5 true; echo SECRET6; echo SECRET7 >&2"
)
ODD = st.text(st.sampled_from(" '\"\\$&;()é日ж😀-_.%"), min_size=1, max_size=4)
# Each part of a name is a word that nothing else has, so that half a name is found too.
NAMES = st.builds("qxa{}qxb{}qxc".format, ODD, ODD)


def content(path):
    return b"".join(name.encode() + data for name, data in tarball.read(path))


def numbers(study, campaign):
    return teecost.load(campaign, root=study.root)[["case", "metric", "value", "unit"]].to_csv()


@pytest.mark.slow
def test_own_commands_and_sql_are_left_out_unless_asked_for(study):
    (study.root / "schema.sql").write_text("create table t as select 'SECRET8' as s;")
    (study.root / "q.sql").write_text("select s, 'SECRET9' from t; select 1;")
    commands = {
        "timed": f"{SECRETS}; sleep 0.1",
        "read": {
            "run": f"{SECRETS}; echo ms_per_token=12.5",
            "pattern": r"ms_per_token=([\d.]+)",
            "unit": "ms",
        },
        "failing": f"{SECRETS}; false",
    }
    sql = {"schema": "schema.sql", "queries": "q.sql", "engines": ["duckdb"]}
    (file := study.root / "own.yaml").write_text(
        json.dumps({"experiments": {"command": {"commands": commands}, "sql": sql}})
    )
    config = load_config([file], [*TWINS, "scale=smoke"])
    assert len(measure(study, [replace(one, pairs=1) for one in plan(config)])) == 1
    for name, options in (("bare", []), ("whole", ["--with-commands"])):
        assert main(["export", str(path := study.root / f"{name}.tar.gz"), *options]) == 0
        assert (b"SECRET" in content(path)) == bool(options)
        assert archive.unpack(study, path, name).runs == 9
        assert numbers(study, name) == numbers(study, "default")


@settings(max_examples=30)
@given(NAMES, NAMES, NAMES, NAMES, st.integers(0, 3))
def test_no_path_and_no_name_is_left(folder, workdir, user, host, depth):
    user, host, workdir = f"u{user}", f"h{host}", f"/srv/w{workdir}"
    with tempfile.TemporaryDirectory() as top:
        study = Study(Path(top, folder))
        for source in sorted(TESTS.glob("fixtures/format-1/default/histogram/*/*"))[:2]:
            manifest = runs.read(source).manifest
            del manifest["manifest_checksum"]
            script = (
                f"cd {quote(f'{workdir}/runs')}; cat {quote(f'{study.root}/data')} {quote(user)}"
            )
            for _ in range(depth):
                script = f"sh -c {quote(script)}"
            identifying = [("user", user), ("host", host), ("folder", workdir)]
            log = f"{user}@{host}: {workdir!r} {json.dumps([workdir, host])} {str(study.root)!a}"
            files = {"stdout": (source / "stdout").read_bytes(), "stderr": log.encode()}
            runs.write(study, manifest | {"command": script, "identifying": identifying}, files)
        export.write(study, load_config(), path := Path(top, "a.tar.gz"))
        assert b"qx" not in content(path)


@pytest.mark.slow
def test_a_real_campaign_leaves_no_part_of_its_folders(sshd, tmp_path, monkeypatch):
    study = Study(tmp_path / 'qxa\'s "qxb" é日 qxc')
    study.root.mkdir()
    monkeypatch.setenv("TEECOST_STUDY", str(study.root))
    box = sshd("qxd")
    spec = box.spec(
        workdir=str(box.folder / "qxe qxf's ж qxg"), path=(str(box.folder / "qxh bin"),)
    )
    config = load_config(
        [],
        [*TWINS, "scale=smoke", "only=histogram,tpch", "experiments={tpch: {engines: [duckdb]}}"],
    )
    (local,) = config.comparisons
    both = replace(local, target=replace(local.target, host=spec))
    planned = {
        one.experiment: replace(one, pairs=1) for one in plan(replace(config, comparisons=(both,)))
    }
    assert measure(study, list(planned.values())) == []
    shutil.rmtree(study.derived)
    assert main(["export", str(tmp_path / "a.tar.gz")]) == 0
    assert b"qx" not in content(tmp_path / "a.tar.gz")
