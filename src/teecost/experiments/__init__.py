"""Workloads, each with its grid, its command, its parser and the check of its answer."""

from teecost.experiments.bandwidth import Bandwidth
from teecost.experiments.base import Experiment
from teecost.experiments.boot import Boot
from teecost.experiments.colocated import Colocated
from teecost.experiments.cpu import Cpu
from teecost.experiments.fio import Fio
from teecost.experiments.histogram import Histogram
from teecost.experiments.iperf3 import Iperf3
from teecost.experiments.join import Join
from teecost.experiments.memory import Memory
from teecost.experiments.netperf import Netperf
from teecost.experiments.npb import Npb
from teecost.experiments.numa import Numa
from teecost.experiments.own.command import Command
from teecost.experiments.own.sql import Sql
from teecost.experiments.plans import Plans
from teecost.experiments.query import Query
from teecost.experiments.random_access import RandomAccess
from teecost.experiments.redis import Redis
from teecost.experiments.relayed import Proxies, Relayed
from teecost.experiments.roundtrip import RoundTrip, WakeUp
from teecost.experiments.scan import Scan
from teecost.experiments.sevenzip import SevenZip
from teecost.experiments.stream import Stream
from teecost.experiments.tpcc import Tpcc
from teecost.experiments.tpch import Tpch
from teecost.experiments.ycsb import Ycsb

EXPERIMENTS: dict[str, Experiment] = {
    experiment.name: experiment
    for experiment in (
        Bandwidth(),
        Boot(),
        Colocated(),
        Command(),
        Cpu(),
        Fio(),
        Histogram(),
        Iperf3(),
        Join(),
        Memory(),
        Netperf(),
        Npb(),
        Numa(),
        Plans(),
        Proxies(),
        Query(),
        RandomAccess(),
        Redis(),
        Relayed(),
        RoundTrip(),
        Scan(),
        SevenZip(),
        Sql(),
        Stream(),
        Tpcc(),
        Tpch(),
        WakeUp(),
        Ycsb(),
    )
}
