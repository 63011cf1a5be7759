"""One overhead for a workload, and when a load says something about capacity."""

import numpy as np
import pandas as pd
import pytest

from teecost.analysis import overall


def mix(rates, seed=1):
    """From each number of clients' throughput on the baseline and on the target."""
    rng = np.random.default_rng(seed)
    shared = {"experiment": "transactions", "metric": "throughput", "unit": "transactions/s"}
    return pd.DataFrame(
        shared
        | {"clients": clients, "case": str(clients), "pair": pair, "side": side}
        | {"value": rate * rng.lognormal(0, 0.01)}
        for clients, both in rates.items()
        for side, rate in zip(("baseline", "target"), both, strict=True)
        for pair in range(6)
    )


def test_capacity_is_given_only_where_more_clients_gave_neither_side_more():
    found, clients = overall.capacity(mix({4: (100, 50), 16: (390, 190), 64: (400, 200)}))
    assert clients == 64 and found.percent[0] == pytest.approx(100, abs=4)
    assert overall.capacity(mix({16: (390, 100), 64: (400, 200)})) is None
    assert overall.capacity(mix({60: (400, 200), 64: (400, 200)})) is None
    assert overall.capacity(mix({64: (400, 200)})) is None


def test_the_overall_interval_covers_even_if_the_cases_of_a_run_move_together():
    rng, covered = np.random.default_rng(2), 0
    runs = mix(dict.fromkeys(range(20), (100, 80)))
    for _ in range(200):
        luck = rng.lognormal(0, 0.1, 6)[runs["pair"]] ** (runs["side"] == "target")
        _, low, high = overall.slowdown(runs.assign(value=runs["value"] * luck)).percent
        covered += low <= 25 <= high
    assert 180 <= covered < 200
