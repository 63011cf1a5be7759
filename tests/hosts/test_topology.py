"""A host's topology, and where guests are pinned."""

import os
from itertools import combinations
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import sysfs
from teecost.errors import Unavailable
from teecost.hosts.cpu_list import numbers, ranges
from teecost.hosts.guests.topology import Domain, parse, pin, topology

GIB = 1 << 30


@pytest.mark.parametrize(
    ("vcpus", "gib", "ccds", "cpus", "nodes"),
    [
        (2, 4, "8", "64-71,192-199", "8"),
        (8, 14, "8", "64-71,192-199", "8"),
        # Seven nodes have 112 GiB.
        (112, 120, "8-14", "64-119,192-247", "8-15"),
    ],
)
def test_the_papers_host_is_pinned_as_in_table_2(vcpus, gib, ccds, cpus, nodes):
    pinned = pin(parse(sysfs.EPYC_7763), vcpus, gib * GIB)
    assert [ranges(x) for x in (pinned.domains, pinned.cpus, pinned.nodes)] == [ccds, cpus, nodes]


def test_too_few_cpus_are_refused():
    with pytest.raises(Unavailable, match=r"257 vCPUs .* the host has 256\. Choose a smaller"):
        pin(parse(sysfs.EPYC_7763), 257)


def test_a_twin_can_keep_off_the_nodes_of_the_other():
    host = parse(sysfs.EPYC_7763)
    assert pin(host, 8, 14 * GIB, avoid=[8]).domains == [9]
    twin = pin(host, 112, 120 * GIB, avoid=range(8, 16))
    assert (ranges(twin.domains), ranges(twin.nodes)) == ("0-6", "0-7")
    with pytest.raises(Unavailable, match="has 128 outside NUMA node 8-15"):
        pin(host, 129, avoid=range(8, 16))


@given(st.sets(st.integers(0, 40)))
def test_a_cpu_list_reads_back(cpus):
    assert numbers(ranges(cpus)) == sorted(cpus)


@given(
    st.tuples(*(st.integers(1, most) for most in (2, 3, 4, 2, 4))),
    st.sets(st.integers(1, 47), max_size=12),
    st.integers(1, 48),
)
def test_a_guest_gets_the_fewest_whole_domains_and_their_nodes(shape, offline, vcpus):
    found = parse(sysfs.machine(*shape, offline=offline))
    online = sorted(set(range(shape[0] * shape[1] * shape[2] * shape[3])) - offline)
    assert sorted(cpu for domain in found.domains for cpu in domain.cpus) == online
    if vcpus > len(online):
        with pytest.raises(Unavailable):
            pin(found, vcpus)
        return
    pinned = pin(found, vcpus)
    chosen = [found.domains[number] for number in pinned.domains]
    assert pinned.cpus == sorted(cpu for domain in chosen for cpu in domain.cpus)
    assert pinned.nodes == sorted({node for domain in chosen for node in domain.nodes})

    def fitting(count):
        sets = combinations(found.domains, count)
        return [some for some in sets if sum(len(d.cpus) for d in some) >= vcpus]

    assert len(pinned.cpus) >= vcpus and not fitting(len(chosen) - 1)
    spans = [{domain.socket for domain in some} for some in fitting(len(chosen))]
    if single := [min(span) for span in spans if len(span) == 1]:
        assert {domain.socket for domain in chosen} == {max(single)}


def test_the_record_has_what_sysfs_shows(tmp_path):
    """Sockets take turns, CPU 4 is offline, node 1 has no memory and node 2 no CPUs."""
    files = {"cpu/cpu4/online": 0}
    for cpu, socket in enumerate(["0,2", "1,3"] * 2):
        files |= {
            f"cpu/cpu{cpu}/topology/core_siblings_list": socket,
            f"cpu/cpu{cpu}/topology/thread_siblings_list": cpu,
            f"cpu/cpu{cpu}/cache/index1/level": 2,
            f"cpu/cpu{cpu}/cache/index1/shared_cpu_list": cpu,
            f"cpu/cpu{cpu}/cache/index2/level": 3,
            f"cpu/cpu{cpu}/cache/index2/shared_cpu_list": cpu if cpu % 2 else socket,
        }
    for node, (kib, cpus) in enumerate([(1024, "0,2"), (0, "1,3"), (2048, "")]):
        files[f"node/node{node}/meminfo"] = f"Node {node} MemTotal:    {kib} kB"
        files[f"node/node{node}/cpulist"] = cpus
    found = parse(sysfs.recorded(tmp_path, files))
    assert found.domains == [
        Domain(0, 0, [0], [[0], [2]]),
        Domain(1, 1, [1], [[1]]),
        Domain(2, 1, [1], [[3]]),
    ]
    assert found.memory == {0: 1 << 20, 1: 0}
    assert (pin(found, 1).cpus, pin(found, 1).nodes) == ([1], [0])


def test_without_caches_and_nodes_a_socket_is_a_domain():
    pinned = pin(parse({"topology_sockets": "0-1 2-3", "topology_cores": "0 1 2 3"}), 1, GIB)
    assert (pinned.cpus, pinned.nodes) == ([2, 3], [])


def test_this_machine(site):
    cpus = {cpu for domain in topology(site).domains for cpu in domain.cpus}
    assert cpus >= os.sched_getaffinity(0)
    with pytest.raises(Unavailable, match="Mount sysfs"):
        topology(SimpleNamespace(name="bare", record={}))
