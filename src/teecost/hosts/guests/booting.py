"""Jobs that act on the guest under them before each run."""

import io
from dataclasses import replace
from shlex import quote
from typing import TYPE_CHECKING, cast

from teecost.errors import Unavailable
from teecost.hosts import memory
from teecost.hosts.job import Job
from teecost.hosts.site import Site

if TYPE_CHECKING:
    from teecost.hosts.guests.host import GuestHost


def awake(site: Site, job: Job, is_vm: bool) -> Job:
    """Give the job with all that a VM needs first in its reset, where that does not part a pair.

    A guest has to be woken. Any VM has to have its memory, unless the job is to boot it.
    """
    if not site.host.spec.guest and not is_vm:
        return job

    def reset() -> None:
        if job.reboots:
            site.host.run("true")
        else:
            memory.touch_once(site)
        job.reset()

    return replace(job, reset=reset)


def boot_job(site: Site) -> Job:
    """Each run boots the guest afresh, and prints what the bare-metal host saw of that, as
    {"seconds": 7.79, "resident_bytes": 1280000000}.

    Making the site took a boot, so cloud-init's work on a new disk is never timed.
    """
    if not site.host.spec.guest:
        raise Unavailable(
            f"teecost does not launch host {site.name}, so it cannot time its boot. See `guests:` "
            "in docs/sev-hosts.md."
        )
    host, path = cast("GuestHost", site.host), f"{site.host.workdir}/booted"

    def reboot() -> None:
        host.shut_down()
        host.persist(host.wake)
        host.run(f"cat >{quote(path)}", stdin=io.BytesIO(host.guest.booted.encode()))

    return Job(["cat", path], reset=reboot, reboots=True)
