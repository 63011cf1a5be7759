import numpy as np
import pytest

import teecost
from support.campaigns import snapshot, twin_case
from teecost.config.load import load_config
from teecost.config.model import Precision
from teecost.errors import ConfigError
from teecost.measure.campaign import measure
from teecost.measure.precision import settled


@pytest.mark.parametrize("skewed", [False, True])
@pytest.mark.parametrize("noise", [0.007, 0.012, 0.018])
def test_stopping_keeps_the_coverage_and_gives_the_precision(noise, skewed):
    """At this noise the rule stops early, which is where stopping does the most harm."""
    rng, hits, trials = np.random.default_rng(4), 0, 1200
    for _ in range(trials):
        draw = rng.gamma(4, noise / 2, (2, 150)) if skewed else rng.normal(0, noise, (2, 150))
        logs = (draw[1] - draw[0]).tolist()
        n = next((n for n in range(6, 150) if settled(logs[:n], 1)), 150)
        found = teecost.overhead(*np.exp(draw[:, :n]))
        assert found.high / found.ratio <= 1.01
        hits += found.low <= 1 <= found.high
    assert 0.93 <= hits / trials <= 0.97


def test_pairs_are_added_until_the_precision_or_the_budget_is_reached(study):
    def pairs():
        return teecost.load("default")["pair"].max()

    measure(study, twin_case("precision=90%", "budget=1h"))
    precise = pairs()
    assert precise >= 10
    for _ in range(2):
        before = snapshot(study)
        measure(study, twin_case("precision=0.001%", "budget=3s"))
    assert snapshot(study) == before and pairs() > precise


def test_precision_needs_its_units_and_a_budget():
    assert load_config([], ["precision=±0.5 %", "budget=1.5h"]).precision["tpch"] == Precision(
        0.5, 5400
    )
    for settings, message in [
        (["precision=1%"], "go together"),
        (["precision=0.01", "budget=1h"], "with its sign"),
        (["precision=0%", "budget=1h"], "above zero"),
        (["precision=1%", "budget=30"], "with its unit"),
    ]:
        with pytest.raises(ConfigError, match=message):
            load_config([], settings)
