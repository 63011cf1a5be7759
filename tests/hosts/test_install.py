"""The wheel and `teecost init`. `.ci/run` installs with pip, and measures and draws from there."""

import ast
import csv
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions, version

import pandas as pd
import pytest

from teecost import cli
from teecost.hosts import native
from teecost.papers import catalog
from teecost.study import PROJECT, Study

pytestmark = pytest.mark.slow

CARRIED = (
    *("LICENSE", "README.md", "Snakefile", "environment.yml", "papers", "pyproject.toml"),
    "config",
    "data/published",
    "docs",
    "envs",
    "examples",
    "native",
    "notebooks",
    "workflow",
)


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.fixture(scope="module")
def site_packages(tmp_path_factory):
    wheel = pytest.importorskip("hatchling.builders.wheel")
    folder = tmp_path_factory.mktemp("wheel")
    (built,) = wheel.WheelBuilder(str(PROJECT)).build(directory=str(folder), versions=["standard"])
    with zipfile.ZipFile(built) as archive:
        archive.extractall(folder / "site packages")
    return folder / "site packages"


@pytest.fixture
def installed(site_packages, tmp_path):
    def python(*words, cwd=tmp_path):
        environment = {"PATH": os.defpath, "HOME": tmp_path / "home", "PYTHONPATH": site_packages}
        command = [sys.executable, "-B", *words]
        return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)

    return python


def test_the_wheel_carries_the_package_and_the_project_and_nothing_else(site_packages):
    listed = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "src", *CARRIED]
    names = subprocess.check_output(listed, cwd=PROJECT, text=True).splitlines()
    assert {
        str(file.relative_to(site_packages)) for file in contents(site_packages / "teecost")
    } == {
        name.removeprefix("src/") if name.startswith("src/") else f"teecost/project/{name}"
        for name in names
        if (PROJECT / name).exists()
    }
    assert [one.name for one in site_packages.iterdir() if one.suffix != ".dist-info"] == [
        "teecost"
    ]


def test_every_import_is_a_declared_dependency():
    declared = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]["dependencies"]
    names = {re.split("[<>=]", one)[0] for one in declared}
    sources = [
        file.read_text() for file in (*PROJECT.glob("src/**/*.py"), *PROJECT.glob("papers/**/*.py"))
    ]
    for file in PROJECT.glob("notebooks/**/*.ipynb"):
        cells = json.loads(file.read_bytes())["cells"]
        sources += ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    imported = set()
    for source in sources:
        for node in ast.walk(ast.parse(re.sub(r"(?m)^%", "#", source))):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module)
    foreign = {name.partition(".")[0] for name in imported} - {"teecost", *sys.stdlib_module_names}
    owners = packages_distributions()
    assert {owners[name][0].lower().replace("_", "-") for name in foreign} - names == set()


def test_installed_it_plans_the_report_from_the_studys_notebooks(
    installed, site_packages, tmp_path
):
    before, root = contents(site_packages), tmp_path / "it's a study"
    assert installed("-c", "import sys, teecost.cli as c; c.main()", "init", root).returncode == 0
    (root / "notebooks/claims.ipynb").unlink()
    done = installed("-m", "snakemake", "--dry-run", "--cores=1", cwd=root)
    assert done.returncode == 0, done.stderr
    assert "measure_hosts" in done.stdout and "profiles/default" in done.stdout + done.stderr
    code = (
        "from teecost import study; from teecost.config.resolved import measuring_command as m; "
        "from teecost.config.load import load_config; s = study.Study.find(); "
        "command = m(s, load_config(), 'x'); "
        "print(s.notebook('sgx/joins'), s.notebook('claims'), study.BUILDS, command, sep='\\n')"
    )
    assert installed("-c", code, cwd=root / "notebooks/sgx").stdout.splitlines() == [
        f"{root}/notebooks/sgx/joins.ipynb",
        f"{site_packages}/teecost/project/notebooks/claims.ipynb",
        f"{tmp_path}/home/.cache/teecost/build",
        "snakemake --cores 4 all --config only=x",
    ]
    assert contents(site_packages) == before


@pytest.mark.thorough
def test_from_a_wheel_a_new_paper_is_measured_deposited_and_drawn_again(site_packages, tmp_path):
    tools, root = tmp_path / "bin", tmp_path / "it's a study"
    tools.mkdir()
    for name, start in (
        ("teecost", "-c 'import teecost.cli as c; exit(c.main())'"),
        ("snakemake", "-m snakemake"),
    ):
        (tools / name).write_text(f'#!/bin/sh\nexec {sys.executable} -B {start} "$@"\n')
        (tools / name).chmod(0o755)
    # The checkout's programs save compiling them again.
    shutil.copytree(
        native.build(), tmp_path / "home/.cache/teecost/build" / native.build().name, symlinks=True
    )
    environment = os.environ | {"HOME": str(tmp_path / "home"), "PYTHONPATH": str(site_packages)}
    environment |= {"PATH": f"{tools}:{os.environ['PATH']}", "XDG_CACHE_HOME": ""}

    def run(*command, cwd=root):
        done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr + done.stdout
        return done.stderr

    run("teecost", "init", root, "--paper", "my-paper", cwd=tmp_path)
    cells = json.loads((root / "notebooks/my-paper/figures.ipynb").read_bytes())["cells"]
    files = contents(root / "papers/my-paper").values()
    assert sum(text.count(b"\n") for text in files) + sum(len(c["source"]) for c in cells) < 100
    (root / "queries").mkdir()
    (root / "queries/one.sql").write_text("select 1")
    (root / "schema.sql").write_text("select 1")
    (root / "own.yaml").write_text("experiments: {sql: {schema: schema.sql, queries: queries}}")
    assert "Nothing was left out" in run(
        "snakemake", "--cores=2", "all", "--configfile", "own.yaml"
    )
    figures = root / "figures"
    # Other tests run meanwhile, which may get a caution in the last column.
    (row,) = (figures / "index.csv").read_text().splitlines()[1:]
    assert row.startswith("my-paper,fig01,Copying by block size,authors derived measured,")
    (claim,) = csv.DictReader((figures / "claims.csv").read_text().splitlines())
    # The claim is about Gramine, which a plain twin cannot judge.
    assert (claim["verdict"], claim["measured"]) == ("agrees", "not measured")
    for name in ("report.html", "macros.tex", "appendix.md"):
        assert "my-paper-costly" in (figures / name).read_text(), name

    run("snakemake", "--cores=2", "deposit", "--configfile", "own.yaml")
    (elsewhere := tmp_path / "elsewhere").mkdir()
    run("tar", "-xf", root / "data/derived/deposit.tar.gz", cwd=elsewhere)
    (top,) = elsewhere.iterdir()
    points = "my-paper/fig01.csv"
    drawn = {
        name: (figures / name).read_bytes() for name in (points, "my-paper/fig01.png", "claims.csv")
    }
    shutil.rmtree(root)
    assert json.loads((top / "teecost.json").read_bytes())["version"] == version("teecost")
    assert not (top / "study/queries/one.sql").exists() and (top / "pyproject.toml").exists()
    run("./redraw", cwd=top)
    again = {name: (top / "study/figures" / name).read_bytes() for name in drawn}
    # The points are the same, and their cautions now say where the runs came from.
    before, after = (pd.read_csv(io.BytesIO(own.pop(points))) for own in (drawn, again))
    added = "These runs came from an archive, without hosts' names."
    assert after.query("origin == 'measured'")["text"].str.contains(added, regex=False).all()
    after["text"] = after["text"].str.replace(added, "").str.strip()
    assert again == drawn and after.to_csv() == before.to_csv()


def test_installed_it_takes_the_package_for_no_study(installed, site_packages):
    code = "from teecost.study import Study; Study.find()"
    done = installed("-c", code, cwd=site_packages / "teecost/project")
    assert "there is no study" in done.stderr and "teecost init DIR" in done.stderr


def test_installed_from_git_it_knows_the_commit(installed, site_packages):
    (metadata,) = site_packages.glob("*.dist-info")
    origin = {"url": "file:///teecost", "vcs_info": {"vcs": "git", "commit_id": "ab" * 20}}
    (metadata / "direct_url.json").write_text(json.dumps(origin))
    code = "from teecost.measure.project import project_state as state; print(state()['commit'])"
    assert installed("-c", code).stdout.strip() == "ab" * 20


def test_no_message_names_the_checkouts_script_by_itself():
    files = [*PROJECT.glob("src/**/*.py"), *PROJECT.glob("workflow/report/*")]
    files += PROJECT.glob("notebooks/**/*.ipynb")
    assert [file for file in files if re.search(r"scripts/run [a-z]+ -", file.read_text())] == []


def test_init_adds_only_what_is_missing(tmp_path, monkeypatch):
    assert cli.main(["init", str(tmp_path)]) == 0
    assert all((tmp_path / f"notebooks/{name}.ipynb").is_file() for name in catalog.notebooks())
    assert "scripts/run" not in (tmp_path / "config/sev.yaml").read_text()
    (tmp_path / "config/config.yaml").write_text("campaign: mine\n")
    edited = contents(tmp_path)
    (tmp_path / "notebooks/claims.ipynb").unlink()
    assert cli.main(["init", str(tmp_path)]) == 0
    assert contents(tmp_path) == edited
    monkeypatch.delenv("TEECOST_STUDY", raising=False)
    monkeypatch.chdir(tmp_path / "notebooks/sgx")
    assert Study.find().root == tmp_path


@pytest.mark.parametrize(
    ("there", "cause"),
    [
        ("study", "study is not a folder"),
        ("study/notebooks", "notebooks is not a folder"),
        ("study/Snakefile", "is no study of teecost"),
        ("study/config/config.yaml", "is no study of teecost"),
    ],
)
def test_init_refuses_before_it_writes(tmp_path, capsys, there, cause):
    (tmp_path / there).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / there).write_text("mine")
    assert cli.main(["init", str(tmp_path / "study")]) == 1
    assert cause in capsys.readouterr().err
    assert contents(tmp_path) == {tmp_path / there: b"mine"}
