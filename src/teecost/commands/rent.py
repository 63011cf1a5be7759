"""Renting: what it would take, measuring on rented machines, and `teecost rented`."""

import math
from contextlib import closing
from datetime import datetime
from textwrap import fill

from teecost.commands.provision import provision
from teecost.config.clouds import clouds
from teecost.config.model import Comparison, Config, RentSpec
from teecost.errors import ConfigError, Problem, TeecostError, columns, duration, say
from teecost.hosts.rented import rental, tofu
from teecost.measure import campaign, estimate, journal, lifeline, notices
from teecost.measure.plan import Series, plan
from teecost.store import archive
from teecost.study import Study

# Creating, booting and provisioning a replicate. Like the other estimates, it is a guess.
STARTING_SECONDS = 600
# No pair begins this close to the deadline.
MARGIN_SECONDS = 120


def _machines(comparison: Comparison) -> dict[str, bool]:
    """Give by name whether each has the TEE."""
    hosts = sorted(comparison.hosts, key=lambda host: host.name)
    return {host.name: host == comparison.target.host for host in hosts}


def _require_consent(spec: RentSpec) -> None:
    """No example has these, so that nothing is rented by accident."""
    wanted = {
        "account": clouds()[spec.cloud].account["wanted"],
        "ssh_from": "the public address of this machine, or its range",
        "hours": "the longest that a machine may exist",
        "price": f"what an hour of one {spec.type} costs you, with its TEE and its disk",
    }
    if lacking := [
        f"`{key}:` with {text}" for key, text in wanted.items() if not getattr(spec, key)
    ]:
        raise ConfigError(
            "this config rents machines, which costs money. Nothing is rented until you add, under "
            f"`rent:`, {'; '.join(lacking)}."
        )


def describe(config: Config, spec: RentSpec) -> str:
    """Say what would be rented, or raise if it cannot be. This asks no cloud."""
    _require_consent(spec)
    tofu.find_installer()
    cloud, first = clouds()[spec.cloud], config.comparisons[0]
    rows = [
        (name, spec.type, spec.kind if has_tee else "no TEE", f"{spec.disk_gib} GiB of disk")
        for comparison in config.comparisons
        for name, has_tee in _machines(comparison).items()
    ]
    own = (series for series in plan(config) if series.comparison == first and not series.refusal)
    parts = estimate.of_group([(series, [], series.pairs) for series in own])
    seconds = STARTING_SECONDS + sum(parts.values())
    count, most = len(rows), math.ceil(100 * len(rows) * spec.hours * spec.price - 1e-9) / 100
    lines = [
        f"Measuring rents up to {count} machine{'s' * (count > 1)} from {cloud.title}, in "
        f"{spec.location}:",
        *(f"  {line}" for line in columns(rows)),
        f"Quota there: {count * cloud.count_vcpus(spec)} vCPUs of that family, "
        f"{count * spec.disk_gib:,} GiB of SSD, {count} public address{'es' * (count > 1)} and "
        f"{spec.replicates} network{'s' * (spec.replicates > 1)}.",
        f"It costs at most {most:,.2f}: {count} × {spec.hours:g} h at a price of {spec.price:g}.",
        f"Each replicate takes an estimated {duration(seconds)}.",
        "teecost deletes them once it has measured. If it cannot, their deadline holds.",
        fill(f"After {spec.hours:g} h: {cloud.at_deadline}", 100),
    ]
    if seconds > 3600 * spec.hours:
        lines.append("Warning: that estimate is beyond `hours`, so the campaign may not finish.")
    return "\n".join(lines)


def _prepare(study: Study, config: Config, comparison: Comparison) -> None:
    from teecost.hosts.rented.host import RentedHost  # slow to import, as all of SSH is

    for spec in sorted(comparison.hosts, key=lambda host: host.name):
        with closing(RentedHost(spec, study)) as host:
            host.await_boot()
        provision(study, config, spec.name, yes=True)


def measure(study: Study, config: Config, spec: RentSpec, own: list[Series], group: str) -> None:
    """Measure one replicate on new machines, unless it lacks nothing that they could give."""
    describe(config, spec)
    archive.refuse_new_runs(study, config.campaign)
    for entry, _ in journal.entries_of(study, own):
        entry.forget(study)  # its machine is gone
    # What the last machines could not run, the next cannot run either.
    noted = notices.read(study, config.campaign)
    possible = [
        series
        for series in own
        if not series.refusal and (series.key not in noted or noted[series.key].failed)
    ]
    comparison, number = own[0].comparison, own[0].comparison.target.replicate + 1
    lacking = campaign.list_unfinished(study, own)
    if not (due := [series for series in possible if series.key in lacking]):
        say(f"replicate {number} is complete, so nothing is rented for it")
        return
    problems = None
    try:
        with rental.rent(study, spec, number, _machines(comparison)) as made:
            _prepare(study, config, comparison)
            until = datetime.fromisoformat(made.deadline).timestamp() - MARGIN_SECONDS
            notices.update(study, own, problems := campaign.measure(study, own, group, until))
    except TeecostError as error:
        say(str(error))
        if problems is None:
            found = [
                Problem("failed", str(error), one.experiment.name, comparison.name, series=one.key)
                for one in due
            ]
            notices.update(study, due, found)


def delete_all(study: Study) -> None:
    """Try each, even if another fails."""
    errors = []
    for folder in rental.list_own(study):
        try:
            rental.delete(folder)
        except TeecostError as error:
            errors.append(str(error))
    if errors:
        raise TeecostError("\n".join(errors))


def rented(study: Study, delete: bool) -> int:
    if delete and rental.list_own(study):
        lifeline.hold(study)  # a campaign that is under way deletes its own when it is stopped
        delete_all(study)
    rows = [
        (own.name, own.cloud, own.location, own.type, ", ".join(own.machines), own.deadline)
        for own in rental.list_own(study).values()
    ]
    heading = ("name", "cloud", "location", "type", "machines", "deadline")
    print("\n".join(columns([heading, *rows])) if rows else "This study has nothing rented.")
    return 0
