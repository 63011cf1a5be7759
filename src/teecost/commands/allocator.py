"""What a config needs of a Nitro parent's allocator: doctor compares, and provision writes it."""

from collections.abc import Iterator
from contextlib import suppress
from functools import reduce

from teecost.config.model import Config, EnclaveSpec, TargetSpec
from teecost.errors import HostError, Unavailable
from teecost.hosts import record
from teecost.hosts.base import Host
from teecost.hosts.job import Job
from teecost.hosts.site import Site
from teecost.measure.plan import plan
from teecost.targets import nitro_cli, nitro_pool
from teecost.targets.base import Finding
from teecost.targets.nitro_pool import PROGRAMS, Parent, Room

SERVICE = "nitro-enclaves-allocator.service"
# Gets the file, the service and the file's lines. A pool that cannot be had leaves the host none.
RESIZE = """file=$1 service=$2; shift 2
if [ -e "$file" ]; then cp "$file" "$file.before-teecost"; fi
printf "%s\\n" "$@" >"$file"
systemctl restart "$service" && exit
said=$(journalctl --unit "$service" --lines 20 --output cat | grep Error | tail -n 2)
if [ -e "$file.before-teecost" ]; then cp "$file.before-teecost" "$file"; systemctl restart "$service"; fi
echo "The allocator failed, so its former file is back. Its journal says: $said"; exit 1"""  # noqa: E501


def _demands(config: Config, target: TargetSpec, parent: Parent) -> Iterator[Room]:
    """Of each case, without preparing it."""
    spec = target.enclave or EnclaveSpec()
    for series in (one for one in plan(config) if one.comparison.target.name == target.name):
        if not series.refusal:
            job = series.experiment.demands(series.case).as_job()
            with suppress(Unavailable):  # the campaign gives the reason
                yield (
                    nitro_pool.room(spec, parent, job, nitro_pool.guess_files(job)) * job.instances
                )


def _wanted(config: Config, targets: list[TargetSpec], parent: Parent) -> tuple[Room, list[Room]]:
    """The pool, and the demands beyond half of the instance: the baseline needs as much."""
    demands = [room for target in targets for room in _demands(config, target, parent)]
    # The launch with which a campaign begins. It has what the config asks for, even beyond half.
    specs = [target.enclave or EnclaveSpec() for target in targets]
    trials = [nitro_pool.room(spec, parent, Job([]), PROGRAMS) for spec in specs]
    most = reduce(Room.__or__, trials, parent.half)
    fitting = [room for room in (*trials, *demands) if most.holds(room)]
    return reduce(Room.__or__, fitting), [room for room in demands if room not in fitting]


def findings(config: Config, target: TargetSpec, site: Site) -> list[Finding]:
    wanted, beyond = _wanted(config, [target], nitro_pool.parent(site.host, site.record))
    pool = nitro_pool.reserved(site.host)
    text = f"the allocator sets aside {pool}, and the experiments need {wanted}"
    found = [Finding(text, "" if pool.holds(wanted) else f"Run: teecost provision {site.name}")]
    if left_out := [room for room in beyond if not (pool | wanted).holds(room)]:
        most = reduce(Room.__or__, left_out)
        text = f"cases that need up to {most} are left out, as over half of the instance"
        found.append(Finding(text, "Use a larger instance."))
    return found


def steps(config: Config, targets: list[TargetSpec], host: Host) -> list[list[str]]:
    """The commands, for root, that enlarge the pool. One that works is never made smaller."""
    parent = nitro_pool.parent(host, record.collect(host))
    pool, (wanted, _) = nitro_pool.reserved(host), _wanted(config, targets, parent)
    if parent.pooled and pool.holds(wanted):
        return []
    if not parent.node.holds(wanted):
        raise HostError(
            f"host {host.spec.name}: the enclaves need {wanted}, and the allocator can give at "
            f"most {parent.node}, from one NUMA node. Lower the `enclave:`, or use a larger host."
        )
    if parent.pooled and nitro_cli.running(host):
        raise HostError(
            f"host {host.spec.name}: the allocator has to grow to {pool | wanted}, and cannot "
            "while enclaves run. See `nitro-cli describe-enclaves`, and try again after their end."
        )
    # Without CPUs in its pool, the allocator may have failed on what its file asks for.
    pool = (pool if parent.pooled else pool & parent.half) | wanted
    lines = ["---", f"memory_mib: {pool.mib}", f"cpu_count: {pool.cpus}"]
    resize = ["sh", "-c", RESIZE, "sh", nitro_pool.ALLOCATOR, SERVICE, *lines]
    return [["systemctl", "enable", SERVICE], resize]
