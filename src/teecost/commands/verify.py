"""Checks a campaign or an archive offline. docs/method.md says what `teecost verify` proves."""

import tempfile
from pathlib import Path
from typing import Any

from cryptography import x509

from teecost.errors import TeecostError, suggest
from teecost.store import archive, batches, imports, runs
from teecost.store.attestation import snp
from teecost.store.attestation.snp import Check
from teecost.store.runs import Run
from teecost.study import Study

PROVES = (
    "An SEV-SNP guest on an AMD chip, closed to debugging, asked for a signature on these runs' "
    "checksums, and the runs have not changed since. That does not show that they ran in that "
    "guest, what software it ran, or that their timings are honest."
)
MOST_CERTIFICATE_BYTES = 1 << 20


def _read_certificates(files: list[str]) -> list[x509.Certificate]:
    found = []
    for name in files:
        with Path(name).open("rb") as file:
            data = file.read(MOST_CERTIFICATE_BYTES)
        try:
            found += snp.read_certificates(data)
        except ValueError:
            raise TeecostError(
                f"{name} holds no certificate in PEM or DER. Give the chip's VCEK and AMD's chain."
            ) from None
    return found


def _is_bound(run: Run, bound: dict[str, Any]) -> bool:
    manifest = run.manifest
    if "anonymised" not in manifest:
        return bool(manifest["manifest_checksum"] == bound["manifest"])
    # An export rewrites the manifest and the output, so what it has to keep is compared.
    same_output = manifest["checksums"]["stdout"] == bound["stdout"]
    return batches.digest_facts(run) == bound["facts"] and (
        same_output or batches.digest_numbers(run) == (bound["numbers"] or "unknown")
    )


def _check_binding(batch: batches.Batch, campaign: str, found: dict[str, Run]) -> Check:
    bound = batch.statement["runs"]
    archived = any("anonymised" in run.manifest for run in found.values())
    absent = sorted(bound.keys() - found.keys())
    changed = [name for name in bound if name in found and not _is_bound(found[name], bound[name])]
    faults = {
        "the report is for another list of runs": (
            batch.report[snp.REPORT_DATA] != batches.report_data(batch.statement)
        ),
        f"it is for the campaign {batch.statement['campaign']!r}": (
            batch.statement["campaign"] != campaign or len(absent) == len(bound)
        ),
        f"{len(changed)} runs have changed, such as {min(changed, default='')}": changed,
        f"{len(absent)} runs are gone, such as {min(absent, default='')}": absent and not archived,
    }
    if fault := next((text for text, holds in faults.items() if holds), None):
        return Check("binding", False, fault)
    left_out = f"; the archive leaves out {len(absent)} more" if absent else ""
    return Check("binding", True, f"{len(bound) - len(absent)} runs are as it says{left_out}")


def _check(study: Study, campaign: str, given: list[x509.Certificate]) -> list[Check]:
    whole, damaged = runs.scan(study, campaign, afresh=True)
    imported, more_damaged = imports.scan(study, campaign)
    checks = [
        Check("checksums", False, f"{one.folder}: {one.cause}") for one in (*damaged, *more_damaged)
    ]
    checks.append(Check("checksums", True, f"{len(whole) + len(imported)} runs and imports match"))
    found, covered = {batches.name_of(run): run for run in whole}, set[str]()
    if len(found) < len(whole):
        copy = next(run for run in whole if found[batches.name_of(run)] is not run)
        text = f"a run is stored twice: {batches.name_of(copy)}. Remove the copy from data/raw"
        checks.append(Check("checksums", False, text))
    for file in (files := batches.files_of(study.raw / campaign)):
        if not (batch := batches.read(file)):
            checks.append(Check("report", False, f"{file.name} is damaged, or of a later teecost"))
            continue
        known = [*snp.read_table(batch.certificates), *given]
        own = [_check_binding(batch, campaign, found), *snp.check(batch.report, known)]
        checks += [Check(one.name, one.passed, f"{file.stem}: {one.text}") for one in own]
        covered |= batch.statement["runs"].keys()
    uncovered = [
        name
        for name, run in found.items()
        if name not in covered
        and "sev-snp" in (run.manifest["target"]["kind"], run.manifest.get("baseline_of"))
    ]
    if files and uncovered:
        text = f"no report covers {len(uncovered)} runs on SEV-SNP, such as {uncovered[0]}"
        checks.append(Check("binding", False, text))
    return checks


def verify(study: Study, what: str, certificates: list[str]) -> int:
    """`what` is the name of a campaign or the path of an archive."""
    given, known = _read_certificates(certificates), runs.campaigns(study)
    if what in known:
        checks = _check(study, what, given)
    elif Path(what).is_file():
        with tempfile.TemporaryDirectory() as folder:
            scratch = Study(Path(folder))
            checks = _check(scratch, archive.unpack(scratch, what).campaign, given)
    else:
        raise TeecostError(f"'{what}' is no campaign here and no file. {suggest(what, known)}")
    for one in checks:
        print(f"  {'ok' if one.passed else 'FAIL':<5} {one.name:<10} {one.text}")
    if failed := sum(not one.passed for one in checks):
        print(f"Not verified. Failed checks: {failed}.")
    elif any(one.name == "signature" for one in checks):
        print(PROVES)
    else:
        print("There is no attestation report. Checksums show damage, and not who made the runs.")
    return int(failed > 0)
