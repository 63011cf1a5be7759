"""The command lines of CockroachDB's clients."""

from dataclasses import dataclass
from shlex import join, quote

from teecost.engines.base import Client, Endpoint

# No COCKROACH_URL or the like may redirect a client or change a node, and none calls its makers.
CLEAN = [
    *("env", "-i", "LC_ALL=C", "PATH=/usr/bin:/bin", "COCKROACH_CRASH_REPORTS="),
    *("COCKROACH_SKIP_ENABLING_DIAGNOSTIC_REPORTING=true", "COCKROACH_SKIP_UPDATE_CHECK=true"),
]
# Relative, because cockroach expands what looks like a variable in this path.
CERTS = "--certs-dir=certs"
TLS = (
    "sslmode=verify-full&sslrootcert=certs/ca.crt"
    "&sslcert=certs/client.root.crt&sslkey=certs/client.root.key"
)
# The tool serves these on every interface, and has no flag for an address. With a port that
# cannot exist it logs an error and goes on.
NO_PORTS = ["--pprofport=-1", "--prometheus-port=-1"]
# A node that has not yet counted its ranges reports none as lacking a replica.
WHOLE = """NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i; next }
$at["is_live"] == "true" && $at["ranges"] + 0 > 0 &&
    $at["ranges_unavailable"] == "0" && $at["ranges_underreplicated"] == "0" { whole++ }
END { exit whole != nodes }"""


def address(endpoint: Endpoint) -> str:
    host = f"[{endpoint.host}]" if ":" in endpoint.host else endpoint.host
    return f"{host}:{endpoint.port}"


def command(client: Client, *words: str) -> str:
    """A shell command that talks to the first node."""
    connection = [CERTS, f"--host={address(client.endpoints[0])}"]
    return join([client.program("cockroach"), *words, *connection])


@dataclass(frozen=True)
class CockroachClient(Client):
    # The folder on its host that holds certs/.
    folder: str

    def sql(self, path: str) -> str:
        options = [f"--database={self.database}", "--format=csv", "--set=errexit=true"]
        return command(self, "sql", *options, f"--file={path}")

    def shell(self, script: str) -> list[str]:
        """Runs `script` in the current folder."""
        start = f'export HOME="$PWD"; ln -s {quote(self.folder)}/certs certs\n'
        return [*CLEAN, "/bin/sh", "-e", "-c", start + script]

    def replicated(self, seconds: int) -> str:
        """A script that waits until every node is live and every range has its replicas."""
        if len(self.endpoints) == 1:
            return ""
        status = command(self, "node", "status", "--ranges", "--format=tsv")
        return f"""deadline=$(($(date +%s) + {seconds}))
until {status} >output/nodes.tsv &&
    awk -F '\\t' -v nodes={len(self.endpoints)} {quote(WHOLE)} output/nodes.tsv; do
    [ "$(date +%s)" -lt $deadline ] || {{
        echo "after {seconds} s a node is not live, or a range lacks a replica" >&2; exit 1
    }}
    sleep 0.5
done
"""


def workload(client: Client, verb: str, name: str, options: list[str], seed: int = 1) -> list[str]:
    """`cockroach workload VERB NAME`. Only a run takes several nodes."""
    endpoints = client.endpoints if verb == "run" else client.endpoints[:1]
    urls = [f"postgresql://{client.user}@{address(one)}?{TLS}" for one in endpoints]
    # The seed is random unless given, and twins need the same data.
    common = [f"--db={client.database}", f"--seed={seed}"]
    common += NO_PORTS if verb in ("init", "run") else []
    return [client.program("cockroach"), "workload", *verb.split(), name, *common, *options, *urls]
