"""Machines that run commands: this one, or one over SSH."""

from teecost.config.model import HostSpec
from teecost.hosts.base import Host
from teecost.hosts.local import LocalHost
from teecost.study import Study


def connect(spec: HostSpec, study: Study) -> Host:
    if spec.ssh is None:
        return LocalHost(spec, str(study.derived / "work"))
    # Slow to import, and most campaigns are local.
    from teecost.hosts.rented.host import RentedHost
    from teecost.hosts.ssh import SshHost

    host = RentedHost(spec, study) if spec.rented else SshHost(spec, "~/.cache/teecost")
    host.log_in()
    return host
