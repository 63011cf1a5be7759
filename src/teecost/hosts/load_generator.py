"""A load generator's own CPU use, which tells whether a run measured it in place of the server.

It is the bottleneck if it is busy for 85 % of the CPUs that it can use, or for over half of those
that it shares with the server.
"""

import re
from dataclasses import dataclass

# Busy for this share of its CPUs, a generator lets requests wait for it.
SATURATED = 0.85
# On the server's host, it is the larger consumer above this share.
DOMINANT = 0.5
# /proc gives times in hundredths of a second. A container's quota may be below its CPUs.
WATCH = r"""threads=$1; shift
cpus=$(env -u OMP_NUM_THREADS -u OMP_THREAD_LIMIT nproc)
quota=max period=1
[ ! -r /sys/fs/cgroup/cpu.max ] || read -r quota period </sys/fs/cgroup/cpu.max
read -r began _ </proc/uptime
"$@" || exit
read -r ended _ </proc/uptime
read -r stat </proc/$$/stat
set -- ${stat##*) }
printf '\nload generator: ticks=%s from=%s to=%s cpus=%s quota=%s/%s threads=%s\n' \
    $((${14} + ${15})) "$began" "$ended" "$cpus" "$quota" "$period" "$threads"
"""
LINE = re.compile(
    r"^load generator: ticks=(\d+) from=([\d.]+) to=([\d.]+) cpus=(\d+) quota=(max|\d+)/(\d+) "
    r"threads=(\d+)\n",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Use:
    """In CPUs: how many it kept busy, how many its host offers, and its own most."""

    busy: float
    offered: float
    threads: int
    # How long it ran.
    seconds: float

    @property
    def usable(self) -> float:
        return min(self.offered, self.threads)

    def is_bottleneck(self, beside_server: bool) -> bool:
        return self.busy >= SATURATED * self.usable or (
            beside_server and self.busy > DOMINANT * self.offered
        )


def watched(command: list[str], threads: int) -> list[str]:
    """`command`, which can keep `threads` CPUs busy at most, with one more line on its stdout.

    Reports and figures take their cautions from that line; the experiment need not read it.
    """
    return ["/bin/sh", "-c", WATCH, "sh", str(threads), *command]


def use(stdout: str) -> Use | None:
    """Of the last watched command, since earlier ones warm up. None if there was none."""
    if not (lines := LINE.findall(stdout)):
        return None
    ticks, began, ended, cpus, quota, period, threads = lines[-1]
    offered = float(cpus) if quota == "max" else min(float(cpus), int(quota) / int(period))
    seconds = max(float(ended) - float(began), 0.01)
    return Use(int(ticks) / 100 / seconds, offered, int(threads), seconds)
