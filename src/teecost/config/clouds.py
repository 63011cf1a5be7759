"""The clouds in envs/clouds."""

import re
from dataclasses import dataclass
from functools import cache

from teecost.config.model import RentSpec
from teecost.files import read_yaml
from teecost.study import PROJECT

MODULES = PROJECT / "envs" / "clouds"
# The keys of `rent` that identify the user. No deposit has them.
PRIVATE = ("account", "ssh_from")


@dataclass(frozen=True)
class Cloud:
    """The content of a module's cloud.yaml."""

    title: str
    # OpenTofu and the provider, as conda-forge names them.
    packages: list[str]
    # Each has the `pattern` of a value, and says what is `wanted`.
    account: dict[str, str]
    location: dict[str, str]
    # The same by kind of TEE, for the machines' type. The pattern's group is the type's size.
    types: dict[str, dict[str, str]]
    vcpus_per_size: int
    most_hours: int
    # What happens then, and what goes on being billed.
    at_deadline: str

    def count_vcpus(self, spec: RentSpec) -> int:
        (size,) = re.findall(self.types[spec.kind]["pattern"], spec.type)
        return int(size or 1) * self.vcpus_per_size


@cache
def clouds() -> dict[str, Cloud]:
    files = sorted(MODULES.glob("*/cloud.yaml"))
    return {file.parent.name: Cloud(**read_yaml(file)) for file in files}
