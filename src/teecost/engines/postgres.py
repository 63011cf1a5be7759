"""PostgreSQL in a folder of its own, reachable only through a socket in that folder."""

from dataclasses import dataclass
from pathlib import Path
from shlex import join, quote

from teecost.errors import Unavailable
from teecost.hosts.job import Job, Server
from teecost.hosts.site import Site

OLDEST = 12
FIND = """
{ echo "$PATH" | tr : '\\n'; ls -d /usr/lib/postgresql/*/bin /usr/pgsql-*/bin | sort -rV; } |
while IFS= read -r bin; do
    if [ -x "$bin/postgres" ] && [ -x "$bin/initdb" ] && [ -x "$bin/psql" ]; then
        (cd "$bin" && pwd); "$bin/postgres" --version; break
    fi
done
"""
# No PGHOST, PGOPTIONS or the like may redirect a client or change a server.
CLEAN = ["env", "-i", "LC_ALL=C", "PATH=/usr/bin:/bin"]


@dataclass(frozen=True)
class Installation:
    bin: str
    version: str


def find(site: Site) -> Installation:
    lines = site.host.execute(FIND).stdout.decode(errors="replace").splitlines()
    if len(lines) != 2:
        raise Unavailable(
            f"host {site.name} has no PostgreSQL. Install it (apt-get install postgresql), or "
            "name its bin folder in the host's `path:`."
        )
    # "postgres (PostgreSQL) 15.18 (Debian 15.18-0+deb12u1)"
    version = lines[1].partition(") ")[2]
    major = version.split(".")[0]
    if major.isdigit() and int(major) < OLDEST:
        raise Unavailable(f"host {site.name} has PostgreSQL {version}. Install {OLDEST} or later.")
    return Installation(lines[0], version)


class Cluster:
    """A data folder below `folder`, which is every command's working directory."""

    def __init__(self, site: Site, installation: Installation, folder: str) -> None:
        self.site = site
        self.installation = installation
        self.folder = folder
        site.host.run(f"mkdir -p {quote(folder)}")
        self._as_owner = self._drop_root()

    def _program(self, name: str) -> str:
        return f"{self.installation.bin}/{name}"

    def _drop_root(self) -> list[str]:
        """PostgreSQL refuses root, so under root it runs as `nobody`.

        Where that user cannot reach the files, as below /root, it gets the least capability that
        lets it. Containers often grant only the second. No folder's permissions are changed.
        """
        host = self.site.host
        if host.run("id -u") != "0":
            return []
        user, group = host.run("id -u nobody; id -g nobody").split()
        host.run(f"chown {user}:{group} {quote(self.folder)}")
        nobody = ["setpriv", f"--reuid={user}", f"--regid={group}", "--clear-groups"]
        keep = "--securebits=+no_setuid_fixup"  # or access(2) ignores the capability
        ways = [nobody] + [
            [*nobody, f"--inh-caps=+{name}", f"--ambient-caps=+{name}", keep]
            for name in ("dac_read_search", "dac_override")
        ]
        trial = f"cd {quote(self.folder)} && {quote(self._program('postgres'))} --version"
        for way in ways:
            if host.execute(join([*way, "/bin/sh", "-c", trial])).status == 0:
                return way
        raise Unavailable(
            f"host {self.site.name}: PostgreSQL refuses root, and setpriv (util-linux) cannot run "
            f"it as `nobody` in {self.folder}. Use an ordinary user, or a folder open to all."
        )

    def _client(self, program: str) -> list[str]:
        # A socket's path may have 107 bytes. Through /proc it is short however deep the folder.
        address = ["--host=/proc/self/cwd/data", "--username=teecost", "--dbname=postgres"]
        return [*CLEAN, self._program(program), *address]

    def job(self, script: str, settings: dict[str, str], tools: dict[str, str]) -> Job:
        """Starts the server with `settings`, runs a psql script from a file, and stops it."""
        settings = settings | {"listen_addresses": "", "unix_socket_directories": "/proc/self/cwd"}
        options = [f"--{name}={value}" for name, value in settings.items()]
        server = [*self._as_owner, *CLEAN, self._program("postgres"), "-D", "data", *options]
        psql = ["--no-psqlrc", "--quiet", "--csv", "--set=ON_ERROR_STOP=1", f"--file={script}"]
        return Job(
            [*self._client("psql"), *psql],
            Server(server, ready=[*self._client("psql"), "--no-psqlrc", "--command="]),
            cwd=self.folder,
            tools={"postgres": self.installation.version} | tools,
        )

    @property
    def loaded(self) -> bool:
        return self.site.host.exists(f"{self.folder}/loaded")

    def load(self, data: Path, script: str, settings: dict[str, str], limit: int) -> None:
        """Creates the database afresh by a psql `script`, which finds `data` as input/."""
        host, folder = self.site.host, quote(self.folder)
        host.run(f"cd {folder}; rm -rf loaded data input", timeout=limit)
        host.upload(data, f"{self.folder}/input")
        initdb = [self._program("initdb"), "--pgdata=data", "--username=teecost", "--auth=trust"]
        initdb += ["--locale=C", "--encoding=UTF8", "--no-sync"]
        self.site.set_up(Job([*self._as_owner, *CLEAN, *initdb], cwd=self.folder), "initdb", limit)
        fast = {"fsync": "off", "wal_level": "minimal", "max_wal_senders": "0"}
        self.site.set_up(self.job(script, settings | fast, {}), "loading PostgreSQL", limit)
        # Written back now, or the kernel would do it while something is timed.
        host.run(f"cd {folder}; rm -rf input; sync -f .; touch loaded", timeout=limit)
