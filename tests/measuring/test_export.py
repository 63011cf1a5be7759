"""export, its archives, the deposit and the citation."""

import gzip
import io
import ipaddress
import json
import re
import shutil
import subprocess
import tarfile
from importlib.metadata import version

import nbformat
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import teecost
from support import TESTS
from teecost.analysis.campaign import Campaign
from teecost.analysis.points import Results
from teecost.cli import main
from teecost.commands import deposit
from teecost.config.load import load_config
from teecost.errors import TeecostError
from teecost.files import digest, tree_digest
from teecost.measure import estimate
from teecost.measure.campaign import measure
from teecost.measure.plan import identity, plan
from teecost.papers import catalog
from teecost.store import archive, runs, tarball
from teecost.store.anonymise import Anonymiser
from teecost.store.scrub import Scrubber
from teecost.study import PROJECT, Study

FIXTURES = TESTS / "fixtures"
ARCHIVE = FIXTURES / "archive-1.tar.gz"
LOG = b"""Linux tiger 6.8.0-1 x86_64 \xff
alice@tiger: /home/alice/x from 10.1.2.3 port 5, fd00::7 (0a:1b:2c:3d:4e:5f) on i-0123456789abcdef0
"""
PRIVATE = (
    "tiger",
    "alice",
    "10.1.2.3",
    "fd00::7",
    "0a:1b",
    "i-0123",
    "lab.example",
    "hunter2",
    "rack7",
)


def fill(study, ssh="alice@tiger.lab.example:22", **changes):
    """The stored histograms, as if measured on another machine."""
    for folder in sorted(FIXTURES.glob("format-1/default/histogram/*/*")):
        manifest = runs.read(folder).manifest | changes
        del manifest["manifest_checksum"]
        manifest["target"] |= {"host": "rack7", "ssh": ssh}
        manifest["command"] = "PGPASSWORD=hunter2 /home/alice/.cache/teecost/run -h tiger"
        files = {"stdout": (folder / "stdout").read_bytes(), "server.log": LOG}
        runs.write(study, manifest, files)


def exported(study, *words):
    assert main(["export", str(study.root / "a.tar.gz"), *words]) == 0
    return study.root / "a.tar.gz"


def numbers(study, campaign):
    table = teecost.load(campaign, root=study.root)
    return table.drop(columns=["campaign", "host", "run"]).to_csv()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "from 10.0.0.1:5 to 10.0.0.2(5432), 10.0.0.1.",
            "from 198.18.0.1:5 to 198.18.0.2(5432), 198.18.0.1.",
        ),
        (
            "10.0.0.1-10.0.0.2 10.0.0.1->x 10.0.0.1.5201",
            "198.18.0.1-198.18.0.2 198.18.0.1->x 198.18.0.1.5201",
        ),
        (
            "[2a01:4f8::1]:22 fe80::1%eth0 fd00::2: no",
            "[2001:db8::1]:22 2001:db8::2%eth0 2001:db8::3: no",
        ),
        ("::ffff:10.0.0.1", "::ffff:198.18.0.1"),
        ("mac=52:54:00:AB:cd:ef, 52-54-00-ab-cd-00", "mac=02:00:00:00:00:01, 02:00:00:00:00:02"),
        ("ip-172-31-0-9.ec2.internal i-0123456789abcdef0-enc12ab", "host1 instance1"),
        ("postgresql://bob:p@ss@db/x", "postgresql://user:REMOVED@db/x"),
        ("PGPASSWORD='a b' x --password y", "PGPASSWORD='REMOVED' x --password REMOVED"),
        ('{"password": "a b", "n": 1}', '{"password": "REMOVED", "n": 1}'),
        (
            f"x -a {'ab' * 16} -Z {'cd' * 16} on '#{'e' * 64}'",
            "x -a REMOVED -Z REMOVED on '#REMOVED'",
        ),
        ("/Users/bob/x bob bobbin", "/Users/user1/x user1 bobbin"),
        ("/nfs/u/bob/.cache/teecost/x", "/folder1/.cache/teecost/x"),
    ],
)
def test_what_identifies_is_replaced(text, expected):
    scrubber = Scrubber()
    scrubber.learn(text)
    assert scrubber.clean(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Linux 5.15.167.4-microsoft-standard 5.15.167.4-1 v1.2.3.4 1.2.3.4.5 1.2.3.400",
        'version 1.2.3.4 "redis_version": "7.0.15.1" 3.10.0-1160.1.2.3.el7 2.1.0.7',
        "127.0.0.1 ::1 0.0.0.0 15:46:22.980 2026:12:25 0:24681184:0-1 a::b '1'::date 1049.32",
        f"read -r PGPASSWORD <secret; export PGPASSWORD @ 2.60GHz {'ab' * 32} 2026-12-25-10-11-12",
    ],
)
def test_what_only_looks_like_it_stays(text):
    scrubber = Scrubber()
    scrubber.know_versions(["BIOS 2.1.0.7"])
    scrubber.learn(text)
    assert scrubber.clean(text) == text


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.ip_addresses(network="10.0.0.0/8") | st.ip_addresses(network="2400::/6"),
    st.sampled_from(["{}", "to {}, port", '"{}"', "tcp:{} ", "[{}]:22", "host={}."]),
    st.floats(),
)
def test_any_address_goes_and_any_number_stays(address, form, number):
    new = "198.18.0.1" if isinstance(address, ipaddress.IPv4Address) else "2001:db8::1"
    assert Scrubber().clean(f"{number} {form.format(address)}") == f"{number} {form.format(new)}"


def test_an_archive_has_the_numbers_and_no_names(study, tmp_path):
    fill(study)
    before = tree_digest(study.raw)
    path, other = exported(study), Study(tmp_path)
    content = gzip.decompress(path.read_bytes())
    assert [name for name in PRIVATE if name.encode() in content] == []
    assert b"6.8.0-1 x86_64 \xff" in content and tree_digest(study.raw) == before
    assert archive.unpack(other, path).new and not archive.unpack(other, path).new
    assert archive.unpack(other, path, "copy").runs == 12
    assert numbers(other, "default") == numbers(other, "copy") == numbers(study, "default")
    assert len(teecost.load(origin="measured", root=other.root)) == 2 * len(
        teecost.load("default", root=study.root)
    )
    assert {r.manifest["anonymised"]["original_checksum"] for r in runs.scan(other)[0]} == {
        run.manifest["manifest_checksum"] for run in runs.scan(study)[0]
    }
    first = path.read_bytes()
    assert main(["export", str(path)]) == 1 and path.read_bytes() == first
    path.unlink()
    assert exported(study).read_bytes() == first


def test_a_name_that_is_a_word_of_the_results_stops_the_export_unless_it_is_kept(study, capsys):
    fill(study, ssh="seconds")
    assert main(["export", str(study.root / "a.tar.gz")]) == 1
    assert "--keep seconds" in capsys.readouterr().err and not (study.root / "a.tar.gz").exists()
    archive.unpack(study, exported(study, "--keep", "seconds"), "copy")
    assert numbers(study, "copy") == numbers(study, "default")


@pytest.mark.parametrize("example", ["sev", "sev-guests", "nitro", "sgx"])
def test_the_examples_lose_their_hosts_and_keep_them_apart(study, example):
    config = load_config([PROJECT / f"config/{example}.yaml"], [])
    targets = [side for one in config.comparisons for side in (one.baseline, one.target)]
    run = runs.read(next(FIXTURES.glob("format-1/default/tpch/*/*")))
    made = [runs.Run(run.folder, run.manifest | {"target": identity(t)}, "") for t in targets]
    copies = [manifest["target"] for manifest, _ in Anonymiser(study, made).contents()]
    hosts = {host for target in targets for host in target.hosts.values()}
    private = {name.rpartition("@")[2] for h in hosts for name in (h.ssh, h.address) if name}
    assert private and [name for name in private if name in json.dumps(copies)] == []
    assert [(c["name"], c["kind"]) for c in copies] == [(t.name, t.kind) for t in targets]
    assert len({copy["host"] for copy in copies}) == len({t.host.name for t in targets})


def test_no_archive_is_written_with_other_numbers(study, monkeypatch, capsys):
    fill(study)
    monkeypatch.setattr(Scrubber, "clean", lambda _, text, *options: text.replace("1", "2"))
    assert main(["export", str(study.root / "a.tar.gz")]) == 1
    assert "other results" in capsys.readouterr().err and not (study.root / "a.tar.gz").exists()


def test_format_1_is_drawn_under_the_default_config_and_never_measured_into(study):
    assert main(["import", str(ARCHIVE), "--campaign", "theirs"]) == 0
    shutil.copytree(FIXTURES / "format-1/default/histogram", study.raw / "default/histogram")
    theirs, ours = (
        Results(name).points("sgx/fig07").query("origin == 'measured'").dropna(subset="value")
        for name in ("theirs", "default")
    )
    assert len(theirs) and list(theirs["value"]) == list(ours["value"])
    assert not theirs["text"].astype(str).str.contains("Incomplete").any()
    config = load_config([], ["campaign=theirs"])
    table = Campaign(study, config).overheads
    assert set(table["experiment"]) == {"histogram"}
    assert table["problems"].str.contains("archived").all()
    with pytest.raises(TeecostError, match="came from an archive"):
        measure(study, plan(config))


def test_another_campaign_of_the_name_is_kept(study):
    fill(study)
    before = tree_digest(study.raw)
    with pytest.raises(TeecostError, match="--campaign"):
        archive.unpack(study, ARCHIVE)
    with pytest.raises(TeecostError, match="cannot name a campaign"):
        archive.unpack(study, ARCHIVE, "../up")
    assert tree_digest(study.raw) == before


def repacked(change=lambda files: files, **extra):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, data in change(dict(tarball.read(ARCHIVE))).items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
        if extra:
            member = tarfile.TarInfo("runs/a/b/c/d")
            for key, value in extra.items():
                setattr(member, key, value)
            buffer.write(member.tobuf())
    return gzip.compress(buffer.getvalue(), 1)


def with_index(**changes):
    def change(files):
        index = json.loads(files[archive.INDEX]) | changes
        return files | {archive.INDEX: json.dumps(index).encode()}

    return repacked(change)


def with_manifest(**changes):
    """With checksums that agree."""

    def change(files):
        name = max(name for name in files if name.endswith(runs.MANIFEST))
        manifest = json.loads(files[name]) | changes
        del manifest["manifest_checksum"]
        files[name] = json.dumps(manifest | {"manifest_checksum": digest(manifest)}).encode()
        index = json.loads(files[archive.INDEX])
        index["checksums"][name] = digest(files[name])
        return files | {archive.INDEX: json.dumps(index).encode()}

    return repacked(change)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: repacked(name="runs/../../../../out"), "escapes its folder"),
        (lambda: repacked(name="/out"), "escapes its folder"),
        (lambda: repacked(type=tarfile.SYMTYPE, linkname="x"), "a link"),
        (lambda: repacked(type=tarfile.LNKTYPE, linkname=archive.INDEX), "a link"),
        (lambda: repacked(type=tarfile.CHRTYPE), "a device"),
        (lambda: repacked(size=1 << 32), "too large"),
        (lambda: repacked(size=1 << 32, type=tarfile.XHDTYPE), "too large"),
        (lambda: repacked(size=0), "not in its index"),
        (lambda: repacked(lambda files: files | {min(files): b"1"}), "match its checksum"),
        (lambda: repacked(lambda files: dict([*files.items()][:-1])), "it lacks"),
        (lambda: repacked(lambda files: {}), "does not start with"),
        (lambda: with_index(format=2), "Update teecost"),
        (lambda: with_index(campaign="../out"), "does not start with"),
        (lambda: with_manifest(series="../../../../out"), "names another folder"),
        (lambda: with_manifest(comparison="../../out"), "names another folder"),
        (lambda: with_manifest(checksums={"../out": ""}), "not those that its manifest lists"),
        (lambda: with_manifest(usage=None), "cannot read the run"),
        (lambda: ARCHIVE.read_bytes()[:-3], "cut short"),
        (lambda: ARCHIVE.read_bytes()[:3000], "cut short"),
        (lambda: b"case,value\n", "no .tar.gz"),
    ],
)
def test_a_bad_archive_leaves_nothing(study, tmp_path, make, cause):
    (path := tmp_path / "bad.tar.gz").write_bytes(make())
    with pytest.raises(TeecostError, match=f"nothing was imported from .*{cause}"):
        archive.unpack(study, path)
    assert set(tmp_path.rglob("*")) == {path, study.root, study.raw.parent, study.raw}


def test_a_deposit_is_whole_and_reproducible(study, tmp_path):
    fill(study)
    drawn = study.root / "figures/campaigns/default"
    (drawn / "sgx").mkdir(parents=True)
    (drawn / "sgx/table1.md").write_text("a table")
    (drawn / "report.html").write_text("tiger")
    (study.root / "notebooks").mkdir()
    edited = nbformat.writes(nbformat.v4.new_notebook())
    (study.root / "notebooks/claims.ipynb").write_text(edited)
    config, first, second = load_config([], []), tmp_path / "1.tar.gz", tmp_path / "2.tar.gz"
    deposit.write(study, config, first)
    (drawn / "sgx/table1.md").touch()
    deposit.write(study, config, second)
    assert first.read_bytes() == second.read_bytes()
    subprocess.run(["tar", "-xf", first], cwd=tmp_path, check=True)
    top = tmp_path / f"teecost-{version('teecost')}"
    subprocess.run(["sha256sum", "--quiet", "-c", "SHA256SUMS"], cwd=top, check=True)
    assert (top / "scripts/run").stat().st_mode & 0o100
    assert (top / "notebooks/claims.ipynb").read_text() == edited
    assert (top / "figures/sgx/table1.md").exists() and not (top / "figures/report.html").exists()
    archive.unpack(Study(top), top / "data/default.tar.gz")
    assert numbers(Study(top), "default") == numbers(study, "default")
    if (PROJECT / ".git").exists():
        tracked = subprocess.check_output(["git", "ls-files", "-z"], cwd=PROJECT, text=True)
        assert [name for name in tracked.split("\0") if not (top / name).exists()] == []


def test_a_deposit_names_no_host_and_no_folder(study, tmp_path, monkeypatch):
    fill(study)
    assert main(["init", str(study.root)]) == 0
    host = "{ssh: heron@vault9.corp.example, workdir: /srv/heron/work}"
    (study.root / "own.yaml").write_text(f"# on vault9\nhosts: {{local: {{}}, spare: {host}}}\n")
    given = [str(study.root / "own.yaml")], [f"hosts={{local: {{}}, spare: {host}}}"]
    drawn = study.root / "figures/campaigns/default"
    printed = nbformat.v4.new_output("stream", text=f"{study.root} on vault9")
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("1", outputs=[printed])])
    nbformat.write(notebook, study.root / "notebooks/claims.ipynb")
    (drawn / "sgx").mkdir(parents=True)
    (drawn / "sgx/fig01.csv").write_text("on vault9")
    (drawn / "sgx/fig01.png").write_text("its picture")
    notes = deposit.write(study, load_config(*given), tmp_path / "a.tar.gz")
    assert "Left out: figures/sgx/fig01, which names a host. `redraw` draws it again." in notes
    with tarfile.open(tmp_path / "a.tar.gz") as tar:
        files = {one.name: tar.extractfile(one).read() for one in tar if one.isfile()}
    assert not [name for name in files if "fig01.png" in name]
    for secret in ("vault9", "heron", str(tmp_path), f"{PROJECT}/docs"):
        assert not [n for n, data in files.items() if secret.encode() in data and "tests/" not in n]
    (readme,) = (data for name, data in files.items() if re.fullmatch("[^/]+/README.md", name))
    assert b'Campaign "default"' in readme and b"./redraw" in readme


def test_a_deposit_leaves_out_the_settings_of_own_workloads(study, tmp_path):
    fill(study)
    (study.root / "q.sql").write_text("select :name")
    servers = "{plain: dbname=okapi, control: dbname=okapi}"
    sql = f"{{queries: q.sql, parameters: {{q: {{name: [zebra]}}}}, connections: {servers}}}"
    (study.root / "own.yaml").write_text(
        f"comparisons: [{{target: control, baseline: plain}}]\nexperiments: {{sql: {sql}}}\n"
    )
    for files, words in (
        ([study.root / "own.yaml"], []),
        ([], ["experiments={command: {commands: {a: echo zebra}}}"]),
    ):
        deposit.write(study, load_config(files, words), tmp_path / "a.tar.gz")
        with tarfile.open(tmp_path / "a.tar.gz") as tar:
            texts = [
                tar.extractfile(m).read() for m in tar if m.isfile() and "/tests/" not in m.name
            ]
        assert not [text for text in texts if b"zebra" in text or b"okapi" in text]


def test_the_citation_has_this_version_and_the_papers():
    cited = yaml.safe_load((PROJECT / "CITATION.cff").read_text(encoding="utf-8"))
    assert cited["version"] == version("teecost")
    texts = set()
    for one in cited["references"]:
        text = f"{', '.join(a['family-names'] for a in one['authors'])}: {one['title']}"
        texts.add(
            text + (f". {one['conference']['name']}, doi:{one['doi']}" if "doi" in one else "")
        )
    assert texts == {paper.citation for paper in catalog.papers().values()}


def test_status_estimates_more_than_the_runs(study, tmp_path, capsys):
    def parts(*words):
        config = load_config(*words)
        work = [(series, [], series.pairs) for series in plan(config)]
        return estimate.remaining(config, work), work

    found, work = parts([], ["only=tpch,plans", "comparisons=[{target: ssbd, baseline: plain}]"])
    # The two share one database, and both sides one host.
    loading = work[0][0].experiment.demands(work[0][0].case).loading_seconds
    assert loading > 0
    assert found["preparation"] == loading + 2 * estimate.PREPARING
    assert [part for part in found if part != "compiling"] == [
        "runs",
        "harness",
        "preparation",
        "drawing",
    ]
    found, work = parts([PROJECT / "config/nitro.yaml"], ["only=colocated"])
    assert found["launches"] == 10 * sum(pairs for _, _, pairs in work)
    found, work = parts([PROJECT / "config/sev-guests.yaml"], ["only=cpu"])
    assert found["launches"] == 30 * len({g for one, _, _ in work for g in one.comparison.guests})
    assert main(["status", "--config", "only=cpu"]) == 0
    assert "That is an estimate:\nruns " in capsys.readouterr().out
