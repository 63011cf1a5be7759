"""The CPUs and the memory that a kernel may use on a host."""

import re
from collections import Counter
from dataclasses import dataclass

from teecost.hosts.cpu_list import numbers
from teecost.hosts.site import Site

# A line for each fact. `nproc` would not do: it obeys OMP_NUM_THREADS, which Snakemake sets.
SCRIPT = r"""set +e; exec 2>/dev/null
sed -n 's/^Cpus_allowed_list:/allowed/p' /proc/self/status
sed -n 's/^MemTotal: *\([0-9]*\).*/memory \1/p' /proc/meminfo
for pages in /sys/devices/system/node/node[0-9]*/hugepages/hugepages-*kB; do
    node=${pages%/hugepages/*} size=${pages##*-}
    read -r count <"$pages/nr_hugepages" && echo "huge ${node##*node} $((count * ${size%kB}))"
done
for file in /sys/fs/cgroup/memory.max "/sys/fs/cgroup$(sed -n 's/^0:://p' /proc/self/cgroup)/memory.max"; do
    sed -n 's/^[0-9]/limit &/p' "$file"
done
for node in /sys/devices/system/node/node[0-9]*; do
    echo "node ${node##*node} $(sed -n 's/.*MemTotal: *\([0-9]*\).*/\1/p' "$node/meminfo") $(cat "$node/cpulist")"
done
cat /sys/devices/system/cpu/cpu[0-9]*/topology/thread_siblings_list | sed 's/^/core /'
"""  # noqa: E501
CACHES = r"""cd /sys/devices/system/cpu 2>/dev/null || exit 0
grep -sH . cpu[0-9]*/cache/index*/level cpu[0-9]*/cache/index*/size cpu[0-9]*/cache/index*/type \
    cpu[0-9]*/cache/index*/shared_cpu_list || true
"""


@dataclass(frozen=True)
class Node:
    number: int
    memory: int
    # One CPU of each of its cores.
    cores: list[int]


@dataclass(frozen=True)
class Machine:
    # In the order in which threads should get them: node by node, a core's second CPU last.
    cpus: list[int]
    memory: int
    # Those with both memory and CPUs that we may use.
    nodes: list[Node]


def parse(output: str) -> Machine:
    facts: dict[str, list[list[str]]] = {"limit": [], "node": [], "core": [], "huge": []}
    for name, *words in filter(None, map(str.split, output.splitlines())):
        facts.setdefault(name, []).append(words)
    allowed = set(numbers(facts["allowed"][0][0]))
    cores = [sorted(allowed.intersection(numbers(words[0]))) for words in facts["core"]]
    # The mask also lists CPUs that are offline, and those have no core.
    allowed = {cpu for core in cores for cpu in core} or allowed
    later = {cpu for core in cores for cpu in core[1:]}
    # Huge pages that are set aside, such as those of Nitro's pool, are lost to our programs.
    huge: Counter[str] = Counter()
    for node, kib in facts["huge"]:
        huge[node] += int(kib)
    total = int(facts["memory"][0][0]) - huge.total() << 10
    listed = sorted(
        (
            int(words[0]),
            int(words[1]) - huge[words[0]] << 10,
            allowed.intersection(numbers(words[2])),
        )
        for words in facts["node"]
        if len(words) == 3
    )
    home = {cpu: number for number, _, cpus in listed for cpu in cpus}
    return Machine(
        sorted(allowed, key=lambda cpu: (cpu in later, home.get(cpu, 0), cpu)),
        min([total, *(int(words[0]) for words in facts["limit"])]),
        [Node(n, size, sorted(cpus - later)) for n, size, cpus in listed if size and cpus - later],
    )


def machine(site: Site) -> Machine:
    return site.once("machine", lambda: parse(site.host.run(SCRIPT)))


def cache_bytes(output: str, cpus: list[int]) -> int:
    """The sum of the last-level caches that serve any of `cpus`, or 0 if none is listed."""
    listed: dict[tuple[int, str], dict[str, str]] = {}
    for cpu, index, name, value in re.findall(r"cpu(\d+)/cache/(\w+)/(\w+):(\S+)", output):
        listed.setdefault((int(cpu), index), {})[name] = value
    caches = {
        (int(one["level"]), one.get("shared_cpu_list", cpu)): int(one["size"].rstrip("K")) << 10
        for (cpu, _), one in listed.items()
        if cpu in cpus and one.get("type") != "Instruction" and {"level", "size"} <= one.keys()
    }
    last = max((level for level, _ in caches), default=0)
    return sum(size for (level, _), size in caches.items() if level == last)


def last_level_cache(site: Site) -> int:
    """A launched guest shows the caches of its CPU model, so its host is asked instead."""

    def read() -> int:
        if guest := getattr(site.host, "guest", None):
            return cache_bytes(guest.metal.host.run(CACHES), guest.placement.vcpus)
        return cache_bytes(site.host.run(CACHES), machine(site).cpus)

    return site.once("caches", read)
