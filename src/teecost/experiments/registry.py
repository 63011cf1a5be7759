"""All experiments by name. It imports each, so no experiment, engine or parser imports it."""

from teecost.experiments.base import Experiment
from teecost.experiments.databases.plans import Plans
from teecost.experiments.databases.tpcc import Tpcc
from teecost.experiments.databases.tpch import Tpch
from teecost.experiments.databases.ycsb import Ycsb
from teecost.experiments.kernels.histogram import Histogram
from teecost.experiments.kernels.join import Join
from teecost.experiments.kernels.kernel import KernelExperiment
from teecost.experiments.kernels.numa import Numa
from teecost.experiments.kernels.patterns import Patterns
from teecost.experiments.kernels.query import Query
from teecost.experiments.kernels.random_access import RandomAccess
from teecost.experiments.kernels.scan import Scan
from teecost.experiments.network.bandwidth import Bandwidth
from teecost.experiments.network.colocated import Colocated
from teecost.experiments.network.iperf3 import Iperf3
from teecost.experiments.network.netperf import Netperf
from teecost.experiments.network.redis import Redis
from teecost.experiments.network.relayed import Proxies, Relayed
from teecost.experiments.network.roundtrip import RoundTrip, WakeUp
from teecost.experiments.own.command import Command
from teecost.experiments.own.service import Service
from teecost.experiments.own.sql import Sql
from teecost.experiments.own.transactions import Transactions
from teecost.experiments.system.boot import Boot
from teecost.experiments.system.cpu import Cpu
from teecost.experiments.system.fio import Fio
from teecost.experiments.system.memory import Memory
from teecost.experiments.system.npb import Npb
from teecost.experiments.system.sevenzip import SevenZip
from teecost.experiments.system.stream import Stream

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
        Patterns(),
        Plans(),
        Proxies(),
        Query(),
        RandomAccess(),
        Redis(),
        Relayed(),
        RoundTrip(),
        Scan(),
        Service(),
        SevenZip(),
        Sql(),
        Stream(),
        Tpcc(),
        Tpch(),
        Transactions(),
        WakeUp(),
        Ycsb(),
    )
}
# The names of these, without those that plugins and papers add to EXPERIMENTS later.
BUILT_IN = frozenset(EXPERIMENTS)
# The experiments that run the user's commands or SQL, each with the setting that has to give those.
FROM_CONFIG = {
    Command.name: "commands",
    Service.name: "services",
    Sql.name: "queries",
    Transactions.name: "scripts",
}


def is_own(name: str) -> bool:
    """Whether the workload is the user's, from the config or a plugin. `export` redacts it."""
    return name in FROM_CONFIG or name not in BUILT_IN


def runs_kernels(experiment: Experiment) -> bool:
    """Whether teecost-kernel has to be compiled for it. A plugin may run that too."""
    is_kernel = isinstance(experiment, KernelExperiment | Histogram | Numa)
    return is_kernel or experiment.name not in BUILT_IN
