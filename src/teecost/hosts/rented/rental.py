"""One replicate's machines, from their creation to their deletion.

Its folder, data/rented/NUMBER, has the module, the state and the keys, and exists for as long as
anything may exist in the cloud. Only keeper.sh runs OpenTofu there, while it holds the lock.
"""

import json
import re
import secrets
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from teecost.config.clouds import PRIVATE, clouds
from teecost.config.model import RentSpec
from teecost.errors import TeecostError, last_lines, say
from teecost.files import atomic_write, locked, read_json, write_json
from teecost.hosts.rented import tofu
from teecost.study import Study

KEEPER = Path(__file__).with_name("keeper.sh")
RECORD, VARIABLES = "rental.json", "terraform.tfvars.json"


@dataclass(frozen=True)
class Rental:
    # It begins the name of everything in the cloud.
    name: str
    cloud: str
    location: str
    type: str
    machines: list[str]
    deadline: str
    packages: list[str]
    # Where its folder was made, which tells a copy of the study from the study.
    folder: str


def read(folder: Path) -> Rental | None:
    saved = read_json(folder / RECORD)
    return Rental(**saved) if saved else None


def _is_copy(folder: Path, rental: Rental) -> bool:
    original = Path(rental.folder)
    return read(original) == rental and not original.samefile(folder)


def list_own(study: Study) -> dict[Path, Rental]:
    """Give by folder what this study has rented, and not yet deleted."""
    found = {folder: read(folder) for folder in sorted(study.rented.glob("[0-9]*"))}
    return {folder: own for folder, own in found.items() if own and not _is_copy(folder, own)}


def _lock(folder: Path) -> Path:
    return folder.with_name(f".lock-{folder.name}")


def _start_keeper(folder: Path, rental: Rental, lock: int) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        ["/bin/sh", KEEPER, tofu.install(rental.packages)],
        bufsize=0,
        cwd=folder,
        env=tofu.environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        pass_fds=[lock],
        start_new_session=True,
    )


def _quote_error(folder: Path) -> str:
    """Give OpenTofu's last error, without the account, since reports show it."""
    log = (folder / "tofu.log").read_text(errors="replace")
    found = re.findall(r"^Error: .*?(?=^Error: |\Z)", log, re.MULTILINE | re.DOTALL)
    said = " ".join((found[-1] if found else last_lines(log.encode())).split())
    for key in PRIVATE:
        said = said.replace(read_json(folder / VARIABLES)[key], f"(your {key})")
    return said[:700]


def _await_deletion(folder: Path, rental: Rental, keeper: subprocess.Popen[bytes]) -> None:
    say(f"{rental.name}: deleting {', '.join(rental.machines)}")
    keeper.communicate()
    if read(folder):
        raise TeecostError(
            f"{rental.name} could not be deleted, and may still be billed. Run `teecost rented "
            f"--delete`, or delete all of that name in the cloud's console and then {folder}. "
            f"OpenTofu said: {_quote_error(folder)}"
        )
    say(f"{rental.name}: deleted")


def _clear(folder: Path, lock: int) -> None:
    """Delete what an earlier command has left. A copy of another study's folder is only removed."""
    if (rental := read(folder)) and not _is_copy(folder, rental):
        _await_deletion(folder, rental, _start_keeper(folder, rental, lock))
    shutil.rmtree(folder, ignore_errors=True)


def delete(folder: Path) -> None:
    with locked(_lock(folder)) as lock:
        _clear(folder, lock)


def _lay_out(folder: Path, spec: RentSpec, machines: dict[str, bool]) -> Rental:
    from teecost.hosts.rented import host  # slow to import, as all of SSH is

    deadline = datetime.now(UTC) + timedelta(hours=spec.hours)
    rental = Rental(
        f"teecost-{secrets.token_hex(4)}",
        *(spec.cloud, spec.location, spec.type),
        list(machines),
        f"{deadline:%Y-%m-%dT%H:%M:%SZ}",
        clouds()[spec.cloud].packages,
        str(folder),
    )
    given = ("account", "location", "kind", "type", "disk_gib", "ssh_from")
    with atomic_write(folder, exclusive=True) as partial:
        partial.mkdir(mode=0o700)
        tofu.copy_module(spec.cloud, partial)
        variables = {key: getattr(spec, key) for key in given} | {
            "name": rental.name,
            "machines": machines,
            "seconds": round(3600 * spec.hours),
            "deadline": rental.deadline,
            "login": host.make_keys(partial),
            "cloud_config": json.dumps(host.cloud_config(spec.cloud, partial)),
        }
        write_json(partial / VARIABLES, variables)
        write_json(partial / RECORD, asdict(rental))
    return rental


@contextmanager
def rent(study: Study, spec: RentSpec, number: int, machines: dict[str, bool]) -> Iterator[Rental]:
    """Create the machines of one replicate, and delete them however the block ends.

    `machines` says by name whether each has the TEE.
    """
    tofu.install(clouds()[spec.cloud].packages)  # before the hours begin
    folder = study.rented / str(number)
    with locked(_lock(folder)) as lock:
        (study.rented / ".gitignore").write_text("*\n")
        _clear(folder, lock)
        keeper = _start_keeper(folder, rental := _lay_out(folder, spec, machines), lock)
        assert keeper.stdin and keeper.stdout
        try:
            say(f"{rental.name}: creating {', '.join(machines)}, until {rental.deadline}")
            # The network comes first and alone, so that the state has it even after a power cut.
            for option in (b"-var=machines={}", b""):
                keeper.stdin.write(option + b"\n")
                if keeper.stdout.readline() != b"0\n":
                    title = clouds()[spec.cloud].title
                    raise TeecostError(f"nothing was rented from {title}. {_quote_error(folder)}")
            yield rental
        finally:
            _await_deletion(folder, rental, keeper)
