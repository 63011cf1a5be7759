"""`teecost provision`: installs what experiments need. The only command that changes a system."""

import sys
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from itertools import product
from shlex import join, quote
from typing import Any

from teecost import hosts
from teecost.commands import allocator
from teecost.config.model import Config, GuestSpec, HostSpec, sizes_of
from teecost.engines.postgres.install import FIND
from teecost.errors import ConfigError, HostError, Unavailable, last_lines, suggest
from teecost.experiments.base import with_settings
from teecost.experiments.registry import EXPERIMENTS
from teecost.hosts import programs, record
from teecost.hosts.base import Host
from teecost.hosts.job import SERVER
from teecost.hosts.packages import catalogue, locate
from teecost.measure.fleet import Fleet
from teecost.measure.plan import needs_kernels
from teecost.study import Study

STEP_SECONDS = 1800
# A new cloud machine is often busy with its own updates, and holds the lock.
APT = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-o", "DPkg::Lock::Timeout=300"]
APT_INSTALL = [*APT, "install", "--yes", "--no-install-recommends"]
# Without this, Debian's package creates a cluster and starts it, now and at each boot.
NO_CLUSTER = [
    *("pg_conftool", "/etc/postgresql-common/createcluster.conf"),
    *("set", "create_main_cluster", "false"),
]
INSTALLED = {
    "apt": "dpkg-query --show --showformat='${{db:Status-Status}}' {} | grep -qx installed",
    "dnf": "rpm --query --quiet {}",
}
UPGRADERS = "apt-daily-upgrade.timer 'dnf-automatic*.timer'"


def needed(config: Config) -> dict[tuple[str, str], dict[str, set[str]]]:
    """By a target's name and one of its roles: each need, with the experiments that have it."""
    found: dict[tuple[str, str], dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for name in config.experiments:
        experiment = with_settings(EXPERIMENTS[name], config.settings.get(name, {}))
        for comparison in config.comparisons_of(name):
            cases = experiment.grid(sizes_of(config.scale), comparison)
            cases = [case for case in cases if not experiment.refusal(case, comparison.target.kind)]
            for role, needs in (pair for case in cases for pair in experiment.needs(case).items()):
                for target, need in product((comparison.baseline, comparison.target), needs):
                    found[target.name, role if role in target.hosts else SERVER][need].add(name)
    return found


def _has(host: Host, need: dict[str, Any]) -> bool:
    folder = ""
    if need.get("beside_postgres"):
        folder = host.execute(FIND).stdout.decode(errors="replace").partition("\n")[0]
        if not folder:
            return False
    paths = (f"{folder}/{program}" if folder else program for program in need["programs"])
    return all(locate(host, path) for path in paths)


def lacking(host: Host, needs: set[str]) -> dict[str, Any]:
    """Those of `needs` that the host does not meet."""
    known = catalogue()["needs"] | catalogue()["by_hand"]
    return {name: need for name, need in known.items() if name in needs and not _has(host, need)}


def _unmet(host: Host, foreign: bool, wanted: set[str], section: str = "needs") -> dict[str, Any]:
    """`wanted` holds the names of needs, and the kinds of the host's targets."""
    return {
        name: need
        for name, need in catalogue()[section].items()
        if need.get("always")
        or (foreign and need.get("other_architecture"))
        or {name, *need.get("kinds", ())} & wanted
        if not _has(host, need)
    }


def _manager(host: Host, unmet: dict[str, Any]) -> str:
    lines = host.execute("cat /etc/os-release").stdout.decode(errors="replace").splitlines()
    release = {key: text.strip("\"'") for key, _, text in (one.partition("=") for one in lines)}
    manager = catalogue()["distributions"].get(release.get("ID"))
    # Amazon Linux 2 has no dnf, and its glibc is too old for the programs.
    if manager is None or (release["ID"], release.get("VERSION_ID")) == ("amzn", "2"):
        raise Unavailable(
            f"host {host.spec.name} runs {release.get('PRETTY_NAME', 'an unknown system')}, and "
            "provision knows Debian, Ubuntu and Amazon Linux 2023. Install by hand: "
            f"{_programs(unmet)}."
        )
    return str(manager)


def _programs(needs: dict[str, Any]) -> str:
    return ", ".join(program for need in needs.values() for program in need["programs"])


def _steps(host: Host, unmet: dict[str, Any]) -> list[list[str]]:
    manager = _manager(host, unmet)
    # By package, whether it is in a part of the distribution that may not be switched on.
    packages = {
        package: "apt_note" in need
        for need in unmet.values()
        for package in need.get(manager, ())
        if host.execute(INSTALLED[manager].format(quote(package))).status != 0
    }
    if not packages:
        return []
    if manager == "dnf":
        return [["dnf", "install", "--assumeyes", *packages]]
    first = [[*APT_INSTALL, "postgresql-common"], NO_CLUSTER] if "postgresql" in packages else []
    units = [unit for package, unit in catalogue()["units"].items() if package in packages]
    if units and locate(host, "systemctl"):
        first.append(["systemctl", "mask", *units])
    # Those come last and alone, so that the rest is installed without them.
    groups = [[name for name, apart in packages.items() if apart == last] for last in (False, True)]
    return [[*APT, "update"], *first, *([*APT_INSTALL, *group] for group in groups if group)]


def _list_units(host: Host, state: str, patterns: str) -> list[str]:
    units = host.execute(f"systemctl list-units --state={state} --plain --no-legend {patterns}")
    return [line.split()[0] for line in units.stdout.decode(errors="replace").splitlines()]


def service_warning(host: Host) -> str | None:
    """A server that was there before us may hold someone's data, so we never stop it."""
    if names := _list_units(host, "running", "'postgresql*'"):
        return (
            "the system's PostgreSQL is running, and would compete with measurements. "
            f"If nobody needs it: sudo systemctl stop {join(names)}"
        )
    return None


def upgrade_warning(host: Host) -> str | None:
    """Cloud images upgrade themselves daily, which costs the pair under way and splits a series."""
    if names := _list_units(host, "active", UPGRADERS):
        return (
            "the host upgrades its packages by itself, which would change versions between pairs. "
            f"Run: sudo systemctl disable --now {join(names)}"
        )
    return None


def _agreed() -> bool:
    if not sys.stdin.isatty():
        print("Nothing was changed. Add --yes to carry out this plan.")
        return False
    try:
        answer = input("Go ahead? [y/N] ")
    except EOFError:
        answer = ""
    if answer.strip().lower() in ("y", "yes"):
        return True
    print("Nothing was changed.")
    return False


def _conclude(host: Host, foreign: bool, wanted: set[str], then: str) -> int:
    """Whose software a system trusts is its owner's choice, so we add no repository."""
    by_hand = _unmet(host, foreign, wanted, "by_hand")
    for name, need in by_hand.items():
        print(f"Host {host.spec.name} lacks {name}, which provision does not install.")
        print(need["steps"], end="")
    if not by_hand:
        print(f"Host {host.spec.name} has all that it needs. {then}")
    return int(bool(by_hand))


def _carry_out(host: Host, steps: list[list[str]], needs: dict[str, Any], yes: bool) -> int | None:
    """The exit status, if the steps were not taken."""
    name = host.spec.name
    prefix = [] if host.run("id -u") == "0" else ["sudo", "-n"]
    allowed = not prefix or host.execute("sudo -n true").status == 0
    commands = [join([*prefix, *step] if allowed else step) for step in steps]
    print(f"Plan for host {name} ({', '.join(needs)}):", *commands, sep="\n  ", flush=True)
    if not allowed:
        print("There is no sudo without a password. Ask an administrator to run these as root.")
        return 1
    if not (yes or _agreed()):
        return 0
    for command in commands:
        print(f"Running {command}", flush=True)
        done = host.execute(f"{command} </dev/null 2>&1", STEP_SECONDS)
        if done.status != 0:
            notes = [need.get("apt_note") for key, need in needs.items() if key in command]
            raise HostError(
                f"host {name}: `{command}` failed: {last_lines(done.stdout)}. "
                + "".join(f"{note}. " for note in notes if note)
                + "It is safe to run provision again."
            )
    return None


def _provide(
    host: Host, wanted: set[str], yes: bool, pool: Callable[[], list[list[str]]] = list
) -> int:
    """`pool` gives the steps that size Nitro's allocator, once that is installed."""
    name, foreign = host.spec.name, programs.is_foreign(record.collect(host))
    if warning := service_warning(host):
        print(f"Warning: {warning}")
    if not (unmet := _unmet(host, foreign, wanted)) and not pool():
        return _conclude(host, foreign, wanted, "Nothing to do.")
    steps = _steps(host, unmet) if unmet else []
    if steps and (stopped := _carry_out(host, steps, unmet, yes)) is not None:
        return stopped
    if unmet := _unmet(host, foreign, wanted):
        manager = _manager(host, unmet)
        if unpackaged := {key: need for key, need in unmet.items() if manager not in need}:
            raise HostError(
                f"host {name} lacks {_programs(unpackaged)}, of which {manager} has no package. "
                "Build them and name their folder in the host's `path:`, or leave out their "
                "experiments."
            )
        raise HostError(
            f"host {name} has the packages for {_programs(unmet)}, but not all of these programs "
            "are found. Name their folder in the host's `path:`."
        )
    steps = pool()
    if steps and (stopped := _carry_out(host, steps, {"allocator": {}}, yes)) is not None:
        return stopped
    return _conclude(host, foreign, wanted, "Next: teecost doctor")


def _provide_guests(
    fleet: Fleet, spec: HostSpec, guest: GuestSpec, wanted: set[str], yes: bool
) -> int:
    metal = fleet.metal(guest.metal)
    host = metal.afresh(spec)
    before = _unmet(host, False, wanted)
    status = _provide(host, wanted, yes)
    if _unmet(host, False, wanted) != before:
        metal.adopt(spec)
        print(f"All guests of {guest.image} now have these programs. That file is unchanged.")
    metal.dismiss()
    return status


def provision(study: Study, config: Config, name: str, yes: bool) -> int:
    specs = {host.name: host for comparison in config.comparisons for host in comparison.hosts}
    guests = [host.guest for host in specs.values() if host.guest]
    specs |= {guest.metal.name: guest.metal for guest in guests}
    if name not in specs:
        raise ConfigError(f"no comparison uses a host '{name}'. {suggest(name, specs)}")
    targets = [side for one in config.comparisons for side in (one.baseline, one.target)]
    wanted = {target.kind for target in targets if target.host.name == name}
    if config.pairings is not None:
        wanted.discard("gramine")  # `auto` measures it only where it is installed
    needs = needed(config)
    for target in targets:
        for role in (role for role, host in target.hosts.items() if host.name == name):
            wanted.update(needs[target.name, role])
    if any(guest.metal.name == name and not guest.qemu for guest in guests):
        wanted.add("qemu")
    if guest := specs[name].guest:
        with Fleet(study, config.campaign, "teecost provision", needs_kernels(config)) as fleet:
            return _provide_guests(fleet, specs[name], guest, wanted, yes)
    with closing(hosts.connect(replace(specs[name], patience=0), study)) as host:
        nitro = [one for one in targets if (one.kind, one.host.name) == ("nitro", name)]
        return _provide(
            host, wanted, yes, lambda: allocator.steps(config, nitro, host) if nitro else []
        )
