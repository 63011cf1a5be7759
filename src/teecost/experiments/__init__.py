"""Workloads, each with its grid, its command, its parser and the check of its answer."""

from teecost.experiments.base import Experiment
from teecost.experiments.boot import Boot
from teecost.experiments.cpu import Cpu
from teecost.experiments.fio import Fio
from teecost.experiments.histogram import Histogram
from teecost.experiments.iperf3 import Iperf3
from teecost.experiments.join import Join
from teecost.experiments.memory import Memory
from teecost.experiments.netperf import Netperf
from teecost.experiments.npb import Npb
from teecost.experiments.numa import Numa
from teecost.experiments.plans import Plans
from teecost.experiments.query import Query
from teecost.experiments.random_access import RandomAccess
from teecost.experiments.redis import Redis
from teecost.experiments.scan import Scan
from teecost.experiments.sevenzip import SevenZip
from teecost.experiments.stream import Stream
from teecost.experiments.tpcc import Tpcc
from teecost.experiments.tpch import Tpch
from teecost.experiments.ycsb import Ycsb

EXPERIMENTS: dict[str, Experiment] = {
    experiment.name: experiment
    for experiment in (
        Boot(),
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
        Query(),
        RandomAccess(),
        Redis(),
        Scan(),
        SevenZip(),
        Stream(),
        Tpcc(),
        Tpch(),
        Ycsb(),
    )
}
