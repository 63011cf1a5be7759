import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import teecost
from teecost.analysis.stats import Estimate, Overhead, percent
from teecost.notebook import overheads

NOISE = {
    "lognormal": lambda rng, shape: rng.lognormal(0, 0.15, shape),
    "exponential": lambda rng, shape: 1 + rng.exponential(0.08, shape),
    "spikes": lambda rng, shape: (
        rng.lognormal(0, 0.03, shape)
        * (1 + (rng.random(shape) < 0.1) * rng.exponential(0.15, shape))
    ),
}


@pytest.mark.parametrize("noise", NOISE)
@pytest.mark.parametrize("pairs", [6, 10, 30])
def test_interval_covers_the_true_ratio(pairs, noise):
    rng, trials, ratio = np.random.default_rng(pairs), 4000, 1.07
    # The machine wanders and slows from run to run, within pairs too.
    drift = np.exp(np.cumsum(rng.normal(0.01, 0.02, (trials, 2 * pairs)), axis=1))
    times = (drift * NOISE[noise](rng, drift.shape)).reshape(trials, pairs, 2)
    times = rng.permuted(times, axis=2)
    found = (teecost.overhead(trial[:, 0], ratio * trial[:, 1]) for trial in times)
    assert 0.93 <= np.mean([one.low <= ratio <= one.high for one in found]) <= 0.97


times = st.floats(1e-6, 1e6)


@given(st.lists(st.tuples(times, times), min_size=2, max_size=30), st.floats(1e-3, 1e3))
def test_swapping_inverts_and_scaling_scales(pairs, factor):
    baseline, target = np.array(pairs).T
    found, swapped = teecost.overhead(baseline, target), teecost.overhead(target, baseline)
    assert found.low <= found.ratio <= found.high
    assert (found.ratio * swapped.ratio, found.low * swapped.high) == pytest.approx((1, 1))
    scaled = teecost.overhead(baseline, target * factor)
    assert scaled.ratio == pytest.approx(found.ratio * factor)
    # What is allowed for a clock's steps follows the values, and not their ratio.
    if not any(Estimate.paired(baseline, one).rounding for one in (target, target * factor)):
        assert scaled.high == pytest.approx(found.high * factor)


def test_agrees_with_scipy_and_pairs_by_position():
    baseline, target = [10, 11, 9, 14, 12, 10], [11, 12.5, 9.4, 15, 13.9, 10.8]
    expected = stats.ttest_rel(np.log(target), np.log(baseline)).confidence_interval()
    found = teecost.overhead(pd.Series(baseline), pd.Series(target, index=range(6, 0, -1)))
    assert [found.low, found.high] == pytest.approx(np.exp(expected))


@pytest.mark.parametrize(
    ("baseline", "target", "message"),
    [
        ([1, 2], [1], "in pairs"),
        ([1], [1], "at least 2"),
        ([1, 0], [1, 1], r"baseline\[1\] is 0"),
        ([1, 1], [float("nan"), 1], r"target\[0\] is nan"),
        (["a", "b"], [1, 1], "numbers"),
        ([[1, 2]], [[1, 2]], "flat"),
    ],
)
def test_bad_samples_are_named(baseline, target, message):
    with pytest.raises(ValueError, match=message):
        teecost.overhead(baseline, target)


def test_positive_is_worse_for_times_and_for_rates():
    assert percent(Overhead(1.25, 1.2, 1.3, 6), "s") == pytest.approx((25, 20, 30))
    assert percent(Overhead(0.8, 0.7, 0.9, 6), "ops/s") == pytest.approx((20, 10, 30))


def test_no_ratio_is_shown_from_five_pairs():
    runs = pd.DataFrame(
        {"comparison": "c", "case": n, "pair": pair, "side": side, "value": value}
        for n in (5, 6)
        for pair in range(n)
        for side, value in (("baseline", 1), ("target", 2))
    ).assign(unit="s", cpus_busy=1)
    assert overheads(runs, ["case"])["overhead"].fillna(-1).tolist() == pytest.approx([-1, 100])
