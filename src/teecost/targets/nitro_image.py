"""An enclave's image: the host's own files at their own paths, so that twins run one binary."""

import json
from dataclasses import dataclass
from pathlib import Path
from shlex import join, quote
from typing import TYPE_CHECKING

from teecost.errors import Unavailable
from teecost.files import digest
from teecost.hosts import linking
from teecost.hosts.base import quote_path
from teecost.study import PROJECT
from teecost.targets import nitro_cli

if TYPE_CHECKING:
    from teecost.hosts.site import Site

DOCKERFILE = PROJECT / "envs/enclave.Dockerfile"
LAUNCH = nitro_cli.FUNCTIONS + Path(__file__).with_name("nitro_launch.sh").read_text()
OURS = ("teecost-accept.so", "teecost-agent", "teecost-net", "teecost-proxy")
SYSTEM = ("/bin/sh", "/usr/bin/env")
# An enclave's init mounts over these. It does over /tmp too, which the agent undoes.
HIDDEN = ("/dev/", "/proc/", "/run/", "/sys/")
BLOBS = '"${NITRO_CLI_BLOBS:-/usr/share/nitro_enclaves/blobs}"'
BUILD_SECONDS = 3600
BUILD = r"""[ ! -d {folder} ] || exit 0
partial={folder}.partial-$$; trap 'rm -rf "$partial"' EXIT; trap 'exit 1' HUP INT TERM PIPE
mkdir -p "$partial/evidence" "$partial/work/context/root" "$partial/work/artifacts"; cd "$partial"
root=$PWD/work/context/root
for file in {files}; do
    mkdir -p "$root${{file%/*}}"; [ -e "$root$file" ] || cp -RL "$file" "$root$file"
done
{links}
cp {agent} "$root/teecost-agent"
# The agent runs a database as this user.
mkdir -p "$root/etc"; echo nobody:x:65534:65534::/:/bin/sh >"$root/etc/passwd"
chmod -R a+rX "$root"
printf %s {dockerfile} >work/context/Dockerfile
export NITRO_CLI_ARTIFACTS="$PWD/work/artifacts"
cli work/built '"PCR0"' build-enclave --docker-uri teecost-enclave:{tag} \
    --docker-dir work/context --output-file teecost.eif
for n in 0 1 2; do field PCR$n work/built >evidence/pcr$n; done
wc -c <teecost.eif >evidence/image_bytes
echo {version} >evidence/nitro_cli
printf %s {launch} >launch
rm -rf work; mv -T "$partial" {folder} 2>/dev/null || [ -d {folder} ]
"""


@dataclass(frozen=True)
class Contents:
    # Files and folders; and the names of programs that are links, with the files that they mean.
    files: tuple[str, ...]
    links: tuple[tuple[str, str], ...]
    size: int


def contents(site: "Site", programs: tuple[str, ...], inputs: tuple[str, ...]) -> Contents:
    def look() -> Contents:
        ours = [*OURS, *["teecost-kernel"] * site.has_kernels]
        named = [*SYSTEM, *(f"{site.programs}/{name}" for name in ours), *programs]
        found = {path: linking.inspect(site, path) for path in named}
        files = {file for own in found.values() for file in (own.file, *own.libraries)}
        files |= {folder.rstrip("/") for folder in inputs}
        if site.host.exists(cache := "/etc/ld.so.cache"):
            files.add(cache)
        if hidden := sorted(file for file in (*files, *named) if file.startswith(HIDDEN)):
            raise Unavailable(
                f"an enclave cannot have {hidden[0]}, since it mounts over that folder. Move it, "
                f"or give host {site.name} another `workdir:`."
            )
        sizes = site.host.run(f"find -L {join(files)} -type f -printf '%s\\n'").split()
        links = sorted((path, own.file) for path, own in found.items() if path != own.file)
        return Contents(tuple(sorted(files)), tuple(links), sum(map(int, sizes)))

    return site.once(("image", programs, inputs), look)


def build(site: "Site", inside: Contents, blobs: str | None) -> str:
    """The host's folder with teecost.eif, the script `launch`, and `evidence` of the image."""

    def make() -> str:
        choice = ""
        if blobs:
            if site.host.execute(f"test -d {quote_path(blobs)}").status != 0:
                raise Unavailable(
                    f"host {site.name} has no folder {blobs}. Put the enclave's kernel there, or "
                    "correct the target's `blobs:`."
                )
            choice = f'export NITRO_CLI_BLOBS="$(readlink -e {quote_path(blobs)})"\n'
        sums = site.host.run(
            f"{choice}find -L {join(inside.files)} {BLOBS} -type f -exec sha256sum {{}} + | sort",
            BUILD_SECONDS,
        )
        command = ["/teecost-agent", "serve", nitro_cli.address(None, nitro_cli.AGENT_PORT)]
        dockerfile = f"{DOCKERFILE.read_text()}CMD {json.dumps(command)}\n"
        version = nitro_cli.version(site)
        tag = digest([BUILD, LAUNCH, dockerfile, version, sums, inside.links])[:12]
        folder = f"{site.host.workdir}/eif-{tag}"
        links = (
            f'mkdir -p "$root"{quote(path.rpartition("/")[0])}; '
            f'ln -sf {quote(file)} "$root"{quote(path)}'
            for path, file in inside.links
        )
        script = BUILD.format(
            folder=quote(folder),
            files=join(inside.files),
            links="\n".join(links),
            agent=quote(f"{site.programs}/teecost-agent"),
            dockerfile=quote(dockerfile),
            tag=tag,
            version=quote(version),
            launch=quote(LAUNCH),
        )
        nitro_cli.run(site.host, choice + script, BUILD_SECONDS)
        return folder

    return site.once((inside, blobs), make)
