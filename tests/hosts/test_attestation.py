"""A real SEV-SNP report, and reports that a test chain signs. No report is taken from hardware."""

import json
import shutil
import struct
import sys
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa, utils
from cryptography.hazmat.primitives.serialization import Encoding

from support.campaigns import TWINS, twin_case
from teecost.cli import main
from teecost.errors import HostError
from teecost.hosts import memory, tee
from teecost.measure.campaign import measure
from teecost.store import archive, batches, runs
from teecost.store.attestation import snp, taking
from teecost.study import PROJECT, Study

SHARED = PROJECT.parent / "shared" / "attestation"
SNP = [
    "hosts={local: {}, cvm: {}}",
    "targets={plain: {host: local, kind: plain}, snp: {host: cvm, kind: sev-snp}}",
    "comparisons=[{target: snp, baseline: plain}]",
]


@pytest.fixture(scope="module")
def real():
    if not SHARED.exists():
        pytest.skip("the real report is not beside this checkout")
    files = (SHARED / name for name in ("vcek.testcer", "milan.testcer"))
    known = [one for file in files for one in snp.read_certificates(file.read_bytes())]
    return (SHARED / "attestation.bin").read_bytes(), known


def certify(name, key, issuer, issuer_key):
    day = datetime(2020, 1, 1, tzinfo=UTC)
    builder = x509.CertificateBuilder(issuer, name, key, 1, day, day.replace(year=2045))
    scheme = padding.PSS(padding.MGF1(hashes.SHA384()), 48)
    return builder.sign(issuer_key, hashes.SHA384(), rsa_padding=scheme)


class Chain:
    """A root, a signing key and a chip, with AMD's algorithms."""

    def __init__(self):
        self.root_key = rsa.generate_private_key(65537, 2048)
        signing, self.key = (
            rsa.generate_private_key(65537, 2048),
            ec.generate_private_key(ec.SECP384R1()),
        )
        ark, ask, chip = (x509.Name.from_rfc4514_string(f"CN={n}") for n in ("ARK", "ASK", "VCEK"))
        self.certificates = [
            certify(chip, self.key.public_key(), ask, signing),
            certify(ask, signing.public_key(), ark, self.root_key),
            certify(ark, self.root_key.public_key(), ark, self.root_key),
        ]
        self.roots = {self.certificates[-1].fingerprint(hashes.SHA256()).hex(): "a test"}

    def table(self):
        blobs, entries = [one.public_bytes(Encoding.DER) for one in self.certificates], b""
        for number, blob in enumerate(blobs):
            offset = 24 * 4 + sum(map(len, blobs[:number]))
            entries += struct.pack("<16sII", bytes([number + 1]) * 16, offset, len(blob))
        return entries + bytes(24) + b"".join(blobs)

    def take(self, site, data):
        body = struct.pack("<IIQ64x64s", 2, 0, 0x30000, data).ljust(0x2A0, b"\0")
        r, s = utils.decode_dss_signature(self.key.sign(body, ec.ECDSA(hashes.SHA384())))
        signed = body + r.to_bytes(72, "little") + s.to_bytes(72, "little")
        return signed.ljust(0x4A0, b"\0"), self.table()


@pytest.fixture(scope="module")
def chain():
    return Chain()


def passed(report, known):
    return {one.name: one.passed for one in snp.check(report, known)}


def test_the_real_report_is_amds_and_allows_debugging(real):
    assert passed(*real) == {"signature": True, "chain": True, "policy": False}
    assert "0xb0000 allows debugging" in snp.check(*real)[-1].text


def test_no_signed_byte_can_change(real):
    report, known = real
    for place in range(0x2A0):
        changed = bytearray(report)
        changed[place] ^= 1 << place % 8
        found = passed(bytes(changed), known)
        assert not found["signature"] and not found["chain"], place
    assert not any(passed(report[:size], known)["signature"] for size in (0, 0x2A0, 0x49F))


def test_a_made_up_root_is_refused_under_amds_own_names(real, chain):
    report, (chip, signing, root) = real
    key = chain.root_key
    fake_root = certify(root.subject, key.public_key(), root.subject, key)
    # The real signing key, so that the real chip's certificate does lead to this root.
    fake_signing = certify(signing.subject, signing.public_key(), root.subject, key)
    for known in ([chip, fake_signing, fake_root], [chip, fake_signing, fake_root, root], [chip]):
        assert passed(report, known) == {"signature": False, "chain": False, "policy": False}
    assert not passed(chain.take(None, bytes(64))[0], [*chain.certificates, signing, root])["chain"]


def show_snp(patch, chain):
    def probe(host, programs):
        kind = "sev-snp" if host.spec.name == "cvm" else "plain"
        return {"kind": kind, "confidence": "verified", "evidence": [], "sgx_host": None}

    patch.setattr(tee, "probe", probe)
    patch.setattr(memory, "touch_once", lambda site: None)
    patch.setattr(taking, "find_obstacle", lambda site: None)
    patch.setattr(taking, "take", chain.take)


@pytest.fixture(scope="module")
def measured(tmp_path_factory, chain):
    study = Study(tmp_path_factory.mktemp("attested"))
    with pytest.MonkeyPatch.context() as patch:
        show_snp(patch, chain)
        for name, pairs in (("one", 1), ("one", 2), ("other", 1)):
            assert measure(study, twin_case(*SNP, f"campaign={name}", pairs=pairs)) == []
    return study


@pytest.fixture
def verify(study, measured, chain, monkeypatch, capsys):
    shutil.copytree(measured.raw, study.raw)
    monkeypatch.setattr(snp, "ROOTS", chain.roots)
    monkeypatch.chdir(study.root)

    def run(*words):
        capsys.readouterr()
        status, printed = main(["verify", *words]), capsys.readouterr()
        return status, printed.out + printed.err

    return run


def rewrite(run, **changes):
    """Change a run as one would who also renews its checksums."""
    files = {name: (run.folder / name).read_bytes() for name in run.manifest["checksums"]}
    files["stdout"] = changes.pop("stdout", files["stdout"])
    shutil.rmtree(run.folder)
    manifest = {k: v for k, v in run.manifest.items() if k != "manifest_checksum"}
    runs.keep(run.folder, manifest | changes, files)


def faster(run):
    lines = [json.loads(line) for line in run.stdout.splitlines()]
    return "".join(
        json.dumps(one | {"seconds": one["seconds"] / 2}) + "\n" for one in lines
    ).encode()


def test_each_batch_has_a_report_and_a_sound_campaign_passes(study, verify):
    stored = [batches.read(file) for file in batches.files_of(study.raw / "one")]
    assert [len(one.statement["runs"]) for one in stored] == [2, 2]
    status, printed = verify("one")
    assert status == 0 and "or that their timings are honest" in printed


@pytest.mark.parametrize(
    "change", ["output", "manifest", "deleted", "added", "statement", "file", "foreign"]
)
def test_a_campaign_that_was_tampered_with_is_refused(study, verify, change):
    run, (file, _) = runs.scan(study, "one")[0][0], batches.files_of(study.raw / "one")
    stored = json.loads(file.read_text())
    stored["statement"]["runs"].popitem()
    act, said = {
        "output": (lambda: rewrite(run, stdout=faster(run)), "1 runs have changed"),
        "manifest": (lambda: rewrite(run, override="trust me"), "1 runs have changed"),
        "deleted": (lambda: shutil.rmtree(run.folder), "1 runs are gone"),
        "added": (lambda: shutil.copytree(run.folder, f"{run.folder}2"), "no report covers 1 runs"),
        "statement": (lambda: file.write_text(json.dumps(stored)), "another list of runs"),
        "file": (lambda: file.write_text(file.read_text()[:99]), "is damaged"),
        "foreign": (
            lambda: shutil.copy(batches.files_of(study.raw / "other")[0], file),
            "it is for the campaign 'other'",
        ),
    }[change]
    act()
    status, printed = verify("one")
    assert status == 1 and said in printed and "honest" not in printed


def test_the_chips_certificate_may_come_from_a_file(study, verify, chain):
    (file,) = batches.files_of(study.raw / "other")
    batches.write(study.raw / "other", replace(batches.read(file), certificates=b""))
    assert "give it with --certificates" in verify("other")[1]
    chip, *rest = chain.certificates
    (study.root / "vcek").write_bytes(chip.public_bytes(Encoding.DER))
    (study.root / "chain").write_bytes(b"".join(one.public_bytes(Encoding.PEM) for one in rest))
    assert verify("other", "--certificates", "vcek", "chain")[0] == 0
    assert "holds no certificate" in verify("other", "--certificates", str(file))[1]


def test_an_archive_has_reports_only_if_asked_and_is_checked_too(study, verify, capsys, tmp_path):
    words = ["--keep", "cvm", "--config", *SNP, "campaign=one"]
    assert main(["export", "bare.tar.gz", *words]) == 0
    assert "Left out: 2 attestation reports" in capsys.readouterr().out
    status, printed = verify("bare.tar.gz")
    assert status == 0 and "There is no attestation report" in printed
    assert main(["export", "whole.tar.gz", "--with-attestation", *words]) == 0
    status, printed = verify("whole.tar.gz")
    assert status == 0 and printed.count("2 runs are as it says") == 2

    archive.unpack(copy := Study(tmp_path / "copy"), "whole.tar.gz")
    run = runs.scan(copy)[0][0]
    rewrite(run, stdout=faster(run))
    contents = [(one.manifest, {"stdout": one.stdout.encode()}) for one in runs.scan(copy)[0]]
    archive.pack(study.root / "forged.tar.gz", "one", contents, batches.files_of(copy.raw / "one"))
    status, printed = verify("forged.tar.gz")
    assert status == 1 and "1 runs have changed" in printed


def test_a_host_that_cannot_attest_measures_as_before(study, chain, monkeypatch, capsys):
    find_obstacle = taking.find_obstacle
    show_snp(monkeypatch, chain)
    monkeypatch.setattr(taking, "find_obstacle", find_obstacle)
    monkeypatch.setattr(taking, "TSM", str(study.root / "absent"))
    assert measure(study, twin_case(*SNP, pairs=1)) == []
    assert "no attestation report is taken on host cvm" in capsys.readouterr().err
    assert measure(study, twin_case(*TWINS, "campaign=plain", pairs=1)) == []
    assert not list(study.raw.rglob(batches.FOLDER))


# As configfs does: a new folder has its files, and goes with them. The report echoes its input.
CONFIGFS = """#!{python}
import pathlib, shutil, sys
entry = pathlib.Path(sys.argv[1])
if sys.argv[0].endswith("rmdir"):
    shutil.rmtree(entry)
else:
    entry.mkdir()
    (entry / "provider").write_text(entry.with_name("driver").read_text())
    (entry / "auxblob").write_bytes(b"table\\n")
    (entry / "outblob").symlink_to("inblob")
"""


def test_the_bytes_go_through_configfs_unchanged_and_leave_nothing(site, tmp_path, monkeypatch):
    for name in ("mkdir", "rmdir"):
        (tmp_path / name).write_text(CONFIGFS.format(python=sys.executable))
        (tmp_path / name).chmod(0o755)
    monkeypatch.setattr(site.host, "spec", replace(site.host.spec, path=(str(tmp_path),)))
    monkeypatch.setattr(taking, "TSM", str(tmp_path))
    (tmp_path / "driver").write_text("sev_guest\n")
    assert taking.find_obstacle(site) is None
    assert taking.take(site, bytes(range(64))) == (bytes(range(64)), b"table\n")
    (tmp_path / "driver").write_text("tdx_guest\n")
    with pytest.raises(HostError, match="not SEV-SNP's"):
        taking.take(site, bytes(64))
    assert not list(tmp_path.glob("teecost-*"))
