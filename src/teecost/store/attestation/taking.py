"""Takes a report through the kernel's configfs-tsm interface (Linux 6.7 and later)."""

import io
from base64 import b64decode
from functools import partial
from shlex import join

from teecost.config.model import Comparison
from teecost.errors import HostError, last_lines, say
from teecost.hosts.site import Site
from teecost.store import batches, runs
from teecost.store.pairs import replicate_of
from teecost.study import Study

TSM = "/sys/kernel/config/tsm/report"
# Gets the 64 bytes on its input. It prints the report and the certificates, one on each line.
TAKE = """entry=$0/teecost-$$
mkdir "$entry"; trap 'rmdir "$entry"' EXIT
[ "$(cat "$entry/provider")" = sev_guest ] || { echo "it is not SEV-SNP's" >&2; exit 1; }
cat >"$entry/inblob"
base64 -w 0 "$entry/outblob"; echo
base64 -w 0 "$entry/auxblob" 2>/dev/null || true"""


def _as_root(site: Site, *command: str) -> str:
    return join([*(("sudo", "-n") if site.host.spec.attest_with_sudo else ()), *command])


def find_obstacle(site: Site) -> str | None:
    start = f"no attestation report is taken on host {site.name}"
    if not site.host.exists(TSM):
        return f"{start}, which has no {TSM}. It takes Linux 6.7 and: sudo modprobe sev-guest"
    if site.host.execute(_as_root(site, "test", "-w", TSM)).status:
        return (
            f"{start}, since that takes root. Log in as root, or give the host "
            "`attest_with_sudo: true` and a sudo without a password."
        )
    return None


def take(site: Site, data: bytes) -> tuple[bytes, bytes]:
    """Give a report on these 64 bytes, and the host's table of certificates."""
    done = site.host.execute(_as_root(site, "sh", "-ec", TAKE, TSM), stdin=io.BytesIO(data))
    if done.status:
        raise HostError(f"host {site.name} gave no attestation report: {last_lines(done.stderr)}")
    report, _, table = done.stdout.partition(b"\n")
    return b64decode(report), b64decode(table)


def attest(study: Study, campaign: str, comparison: Comparison, site: Site) -> None:
    """Bind the comparison's runs that no report covers yet. A host that cannot is no failure."""
    if site.tee["kind"] != "sev-snp":
        return
    folder = study.raw / campaign
    stored = filter(None, map(batches.read, batches.files_of(folder)))
    covered = {name for batch in stored for name in batch.statement["runs"]}
    new = [
        run
        for run in runs.scan(study, campaign)[0]
        if run.manifest["comparison"] == comparison.name
        and replicate_of(run.manifest) == comparison.target.replicate
        and batches.name_of(run) not in covered
    ]
    try:
        if obstacle := site.once(TSM, partial(find_obstacle, site)):
            site.once(obstacle, partial(say, obstacle))
        elif new:
            statement = batches.make_statement(campaign, new)
            taken = take(site, batches.report_data(statement))
            batches.write(folder, batches.Batch(statement, *taken))
    except HostError as error:
        say(f"{error}. The next batch's report will cover these runs too.")
