"""The counters of a process that teecost did not start, together with all of its children."""

from typing import Any

from teecost.hosts.base import Host

# Prints the clock, the busy time of the host, and the user time, system time and faults of the
# process `top` with its children, both running and ended. /proc counts in hundredths of a second.
READ = r"""{ cat /proc/uptime; head -n 1 /proc/stat; cat /proc/[0-9]*/stat; } 2>/dev/null | awk -v top=PID '
NR == 1 { clock = $1; next }
NR == 2 { busy = $2 + $3 + $4 + $7 + $8; next }
{ pid = $1; sub(/.*\) /, "") }
pid == top || $2 == top { user += $12 + $14; kernel += $13 + $15; minor += $8 + $9; major += $10 + $11 }
END { printf "%.2f %.2f %.2f %.2f %.0f %.0f\n", clock, busy / 100, user / 100, kernel / 100, minor, major }'
"""  # noqa: E501
FIELDS = (
    *("wall_seconds", "host_busy_seconds", "user_seconds", "system_seconds"),
    *("minor_faults", "major_faults"),
)


def read(host: Host, pid: int) -> list[float]:
    return list(map(float, host.run(READ.replace("PID", str(pid))).split()))


def usage_since(host: Host, pid: int, before: list[float]) -> dict[str, Any]:
    """Give what they have used since `read` gave `before`, with the names of a run's `usage`."""
    changes = (
        max(0, round(now - then, 2)) for now, then in zip(read(host, pid), before, strict=True)
    )
    usage = dict(zip(FIELDS, changes, strict=True))
    return usage | {"cpu_seconds": usage["user_seconds"] + usage["system_seconds"]}
