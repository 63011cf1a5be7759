"""Machines that run commands: this one, or one over SSH."""

from teecost.config.model import HostSpec
from teecost.hosts.base import Host
from teecost.hosts.local import LocalHost
from teecost.study import Study


def connect(spec: HostSpec, study: Study) -> Host:
    if spec.ssh is None:
        return LocalHost(spec, str(study.derived / "work"))
    from teecost.hosts.ssh import SshHost  # slow to import, and most campaigns are local

    host = SshHost(spec, "~/.cache/teecost")
    host.log_in()
    return host
