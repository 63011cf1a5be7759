"""Sections 4.3 and 4.4: joins across sockets, mutexes and memory allocation."""

from teecost.claims.claim import Claim, Data, loss, share
from teecost.claims.stated import about, at_least, at_most, exactly, in_words

from ..setup import INSIDE, PLAIN


def _second_socket(data: Data, against: str) -> float:
    """The enclave on two sockets, as a share of a series on one."""
    both = data.value("fig10", INSIDE, "Two sockets, data on one", "as-described")
    return share(both, data.value("fig10", against, "One socket", "as-described"))


def _queues(data: Data, series: str) -> list[float]:
    return [data.value("fig11", series, queue) for queue in ("Mutex", "Lock-free")]


def _growing(data: Data, against: str) -> float:
    return share(data.value("fig12", x="Growing enclave"), data.value("fig12", x=against))


CLAIMS = [
    Claim(
        "two-sockets-double",
        "4.3",
        "With its tables partitioned across two sockets, a plain join doubles its throughput.",
        about("2", "×"),
        "fig10",
        "None: the files hold no run on partitioned tables.",
        note="The published bar is the one-socket bar times two, so it cannot test this.",
    ),
    Claim(
        "second-socket-slows",
        "4.3",
        "With the enclave's memory on one socket, the cores of a second socket slow the join down.",
        in_words("decreases the join throughput", at_most("100", "%")),
        "fig10",
        "Enclave throughput on 32 threads over that on 16.",
        lambda data: _second_socket(data, INSIDE),
        note="The plain join slows down too when its memory is on one socket.",
    ),
    Claim(
        "two-sockets-under-half",
        "4.3",
        "On 32 cores, the enclave join reaches under half of the best case for two sockets.",
        at_most("50", "%"),
        "fig10",
        "Enclave throughput on 32 threads over twice the plain throughput on 16.",
        lambda data: _second_socket(data, PLAIN) / 2,
        note="The best case is computed, not measured.",
    ),
    Claim(
        "mutex-plain",
        "4.4",
        "Without an enclave, the join is as fast with a mutex on its task queue as without.",
        in_words("does not cause significant throughput differences", about("100", "%")),
        "fig11",
        "Plain throughput with the mutex over that with the lock-free queue.",
        lambda data: share(*_queues(data, PLAIN)),
    ),
    Claim(
        "mutex-loss",
        "4.4",
        "In the enclave, a mutex on a contended queue costs the join 75 % of its throughput.",
        exactly("75", "%"),
        "fig11",
        "One less enclave throughput with the mutex over that with the lock-free queue.",
        lambda data: loss(*_queues(data, INSIDE)),
    ),
    Claim(
        "transition-against-critical-section",
        "4.4",
        "An enclave transition lasts orders of magnitude longer than a join's critical section.",
        in_words("orders of magnitude", at_least("100", "×")),
        "fig11",
        "None: the files time neither.",
    ),
    Claim(
        "growing-enclave-magnitude",
        "4.4",
        "Growing the enclave costs an order of magnitude more than allocating without one.",
        in_words("an order of magnitude", at_least("10", "×")),
        "fig12",
        "The join's time in a growing enclave over its plain time with allocation on demand.",
        lambda data: 100 / _growing(data, "Allocated on demand"),
    ),
    Claim(
        "growing-enclave-against-plain",
        "4.4",
        "In a growing enclave, the join has 4.6 % of the throughput of a plain one that allocates.",
        exactly("4.6", "%"),
        "fig12",
        "Throughput in the growing enclave over plain throughput with allocation on demand.",
        lambda data: _growing(data, "Allocated on demand"),
    ),
    Claim(
        "growing-enclave-against-static",
        "4.4",
        "In a growing enclave, the join has 4.1 % of its throughput in an enclave of fixed size.",
        exactly("4.1", "%"),
        "fig12",
        "Throughput in the growing enclave over that in the static one.",
        lambda data: _growing(data, "Static enclave"),
    ),
]
