"""A guest's folder on the bare-metal host: its overlay, its keys and its seed.

The user's image is only read. Once a guest has been provisioned, a copy of its disk takes the
image's place under the overlays of all guests, so that they have the same programs.
"""

import io
import json
from dataclasses import dataclass
from shlex import quote

from teecost.config.model import GuestSpec
from teecost.errors import HostError
from teecost.files import digest
from teecost.hosts import packages
from teecost.hosts.guests import checks, qemu, seed
from teecost.hosts.site import Site

IMAGE_SECONDS = 3600
# A whole OVMF begins with the volume of its variables, whose header has a GUID and then its length.
SPLIT = """[ $(od -An -tx4 -j16 -N4 "$whole") = fff12b8d ] ||
    { echo "$whole has no variables. Name their file in firmware_variables:" >&2; exit 1; }
length=$(od -An -tu4 -j32 -N4 "$whole")
head -c $length "$whole" >variables.fd; tail -c +$((length + 1)) "$whole" >code.fd
"""
# Each file is renamed into place, so that an interrupted start leaves nothing half made.
KEYS = """for key in login host; do
    if [ ! -e $key ]; then
        rm -f new new.pub; ssh-keygen -q -t ed25519 -N '' -C teecost -f new
        mv new.pub $key.pub; mv new $key
    fi
    cat $key; printf '\\0'; cat $key.pub; printf '\\0'
done"""


@dataclass(frozen=True)
class Image:
    path: str
    format: str
    sha256: str
    qemu_img: str


def image(metal: Site, guest: GuestSpec) -> Image:
    def inspect() -> Image:
        path, tool = checks.file(metal, "image", guest.image), "qemu-img"
        beside = (
            guest.qemu and f"{checks.file(metal, 'qemu', guest.qemu).rpartition('/')[0]}/{tool}"
        )
        tool = beside if beside and metal.host.exists(beside) else _installed(metal)
        info = json.loads(metal.host.run(f"{quote(tool)} info --output=json {quote(path)}"))
        checksum = metal.host.run(f"sha256sum <{quote(path)}", IMAGE_SECONDS)[:64]
        if not info["virtual-size"]:
            raise HostError(f"{path} is empty. Download the image again.")
        return Image(path, info["format"], checksum, tool)

    return metal.once(("image", guest.image), inspect)


def _installed(metal: Site) -> str:
    return packages.require(metal, "qemu", "qemu-img").path


def folder_of(metal: Site, name: str, base: Image) -> str:
    """Another image gets another overlay, since the old one would be garbage on top of it."""
    return f"{metal.host.workdir}/guests/{name}-{digest([base.path, base.sha256])[:12]}"


def _provisioned(metal: Site, base: Image) -> str:
    return f"{folder_of(metal, 'provisioned', base)}.qcow2"


def discard(metal: Site, name: str, base: Image) -> None:
    """Of a guest that is down. Its console's log stays."""
    metal.host.run(f"rm -f {quote(folder_of(metal, name, base))}/disk.qcow2", IMAGE_SECONDS)


def adopt(metal: Site, name: str, base: Image) -> None:
    """Makes this guest's disk the start of all. No guest may be up."""
    before, _, after = folder_of(metal, "*", base).rpartition("*")
    # The overlays go first, since they would be garbage on top of the new disk.
    metal.host.run(
        f"umask 077; cd {quote(folder_of(metal, name, base))}\n"
        f"{quote(base.qemu_img)} convert -O qcow2 disk.qcow2 new.qcow2\n"
        f"rm -f {quote(before)}*{quote(after)}/disk.qcow2\n"
        f"mv new.qcow2 {quote(_provisioned(metal, base))}",
        IMAGE_SECONDS,
    )


def firmware_script(metal: Site, guest: GuestSpec, firmware: str) -> str:
    """Give the script that writes the files of firmware that QEMU's command line names."""
    if guest.firmware_variables:
        variables = quote(checks.file(metal, "firmware_variables", guest.firmware_variables))
        return f"cat {variables} >variables.fd; cat variables.fd {quote(firmware)} >whole.fd\n"
    return f"whole={quote(firmware)}\n{SPLIT}" if qemu.has_flash(guest) else ""


def furnish(metal: Site, name: str, guest: GuestSpec, base: Image, firmware: str) -> seed.Keys:
    """Makes what the folder lacks."""
    folder, tool = quote(folder_of(metal, name, base)), quote(base.qemu_img)
    under = _provisioned(metal, base)
    under, form = (under, "qcow2") if metal.host.exists(under) else (base.path, base.format)
    script = f"""umask 077; mkdir -p {folder}/seed; cd {folder}
if [ ! -e disk.qcow2 ]; then
    {tool} create -q -f qcow2 -F {quote(form)} -b {quote(under)} new.qcow2
    mv new.qcow2 disk.qcow2
fi
# It grows if the config asks for more, and this refuses to shrink it.
{tool} resize -q disk.qcow2 {guest.disk} 2>/dev/null || true
"""
    script += firmware_script(metal, guest, firmware)
    login, login_public, host, host_public, _ = metal.host.run(script + KEYS).split("\0")
    keys = seed.Keys(login, login_public.strip(), host, host_public.strip())
    for file, text in seed.files(name, guest, keys).items():
        # By standard input, since every user of the host can read a command line.
        metal.host.run(f"cat >{folder}/seed/{file}", stdin=io.BytesIO(text.encode()))
    return keys
