"""A claim differs only if no reading of its words, and no rounding of its inputs, agrees."""

from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teecost.claims import measured
from teecost.claims.claim import Claim, Data, Reading, evaluate, gain, loss
from teecost.claims.ledger import VERDICTS, check, claims, printed_data
from teecost.claims.rounding import bounds
from teecost.claims.stated import about, exactly, in_words
from teecost.papers import catalog
from teecost.published import shipped


def claim_of(paper, name):
    (claim,) = (claim for claim in claims(paper) if claim.id == name)
    return claim


def checked(paper, name):
    statistics = shipped.statistics(paper)
    authors = Data(statistics) if len(statistics) else None
    return check(claim_of(paper, name), authors, printed_data(paper))


@pytest.mark.parametrize(
    ("paper", "name", "first", "second"),
    [
        ("sgx", "histogram-phases", "3.15 ×", "215.5 %"),
        ("nitro", "round-trip-against-loopback", "3.94 to 3.97 ×", "293.7 to 296.6 %"),
        ("sgx", "random-access-cached", "61.5 %", "1.82 %"),
        ("nitro", "summary-similar-to-network", "158.2 to 160.6 %", "1.58 to 1.61 ×"),
    ],
)
def test_an_ambiguous_claim_shows_both_readings(paper, name, first, second):
    found = checked(paper, name)
    assert found["verdict"] == "ambiguous" and found["other_reading"].endswith(".")
    assert (found["recomputed"], found["other_value"]) == (first, second)


def test_no_overhead_is_not_held_to_zero():
    found = checked("sgx", "scan-cached")
    assert (found["recomputed"], found["verdict"]) == ("1.34 %", "agrees")


@pytest.mark.parametrize(
    ("paper", "name", "stated"),
    [
        ("sgx", "random-access-cached", "“no performance penalty”"),
        ("sgx", "selections-similar", "“very similar”"),
        ("nitro", "summary-similar-to-network", "“similar”"),
        ("sev-databases", "persistent-ssd-overhead", "“no overhead”"),
        ("duckdb-sgx", "numa-costs", "no number"),
    ],
)
def test_words_are_shown_as_words(paper, name, stated):
    assert str(claim_of(paper, name).stated) == stated


@pytest.mark.parametrize("paper", catalog.papers())
def test_a_bound_for_equality_or_order_is_never_given_as_the_papers(paper):
    ours = {(("0",), "%"), (("0.0",), "%"), (("100",), "%"), (("1.0",), "×")}
    stated = [claim.stated for claim in claims(paper) if claim.stated.words is None]
    assert [one for one in stated if (one.numbers, one.unit) in ours] == []


def test_rounded_inputs_allow_a_range():
    found = checked("sev-databases", "cpu-primes-20000")
    assert found["verdict"] == "consistent"
    assert found["recomputed"] == "0.0694 % (its rounded inputs allow 0 to 0.139 %)"


def test_arithmetic_that_holds_is_consistent():
    found = checked("sev-databases", "tpcc-peak-overhead")
    assert (found["recomputed"], found["verdict"]) == ("11.421 %", "consistent")


def test_a_printed_zero_at_the_end_counts_as_a_digit():
    printed = printed_data("sev-generations")
    found = bounds(lambda data: data.value("table3", "SEV-ES", "Medium"), printed)
    assert found == (pytest.approx([14.495]), pytest.approx([14.505]))


def points(**numbers):
    rows = [{"series": name, "mean": float(n), "mean_text": str(n)} for name, n in numbers.items()]
    return Data(pd.DataFrame(rows).assign(item="f", key="", x=""))


def mixed(data):
    """Results that share their inputs, and move both ways with them."""
    a, b, c = (data.value("f", name) for name in "abc")
    return [loss(a, b), gain(a, c), a - b + c, a * b / c]


@settings(derandomize=True, database=None, deadline=None, max_examples=25)
@given(st.lists(st.tuples(st.floats(1, 5000), st.integers(0, 3)), min_size=3, max_size=3))
def test_rounding_never_makes_a_true_claim_differ_and_hides_no_more(numbers):
    true = points(**{name: value for name, (value, _) in zip("abc", numbers, strict=True)})
    texts = dict(zip("abc", (f"{value:.{digits}f}" for value, digits in numbers), strict=True))
    lowest, highest = bounds(mixed, points(**texts))
    ends = [
        [float(text) + sign * 10.0**-digits / 2 for sign in (-1, 1)]
        for text, (_, digits) in zip(texts.values(), numbers, strict=True)
    ]
    corners = [mixed(points(a=a, b=b, c=c)) for a in ends[0] for b in ends[1] for c in ends[2]]
    assert lowest == pytest.approx(np.min(corners, axis=0), abs=1e-9)
    assert highest == pytest.approx(np.max(corners, axis=0), abs=1e-9)

    def verdict(value):
        stated = exactly(f"{Decimal(value):.4f}", "%")
        claim = Claim("", "", "", stated, arithmetic=lambda data: mixed(data)[0])
        return check(claim, None, points(**texts))["verdict"]

    assert verdict(evaluate(mixed, true)[0]) == "consistent"
    assert verdict(highest[0] + 0.001) == verdict(lowest[0] - 0.001) == "differs"


TWICE = Claim(
    "",
    "",
    "",
    about("2", "×"),
    compute=lambda data: data.value("f", "b") / data.value("f", "a"),
    other_reading=Reading(
        "As the time added.",
        about("200", "%"),
        lambda data: gain(data.value("f", "b"), data.value("f", "a")),
    ),
)


@pytest.mark.parametrize(("ratio", "verdict"), [(2, "agrees"), (3, "ambiguous"), (5, "differs")])
def test_the_data_decide_between_the_readings(ratio, verdict):
    assert verdict in VERDICTS
    assert check(TWICE, points(a=1, b=ratio), points(a=1))["verdict"] == verdict
    runs = pd.DataFrame(
        {"series": series, "pair": pair, "value": value}
        for pair in range(10)
        for series, value in (("a", 1), ("b", ratio))
    )
    campaign = measured.Comparison("c", runs.assign(item="f", key="", x="", unit="s"))
    assert campaign.judge(TWICE).verdict == verdict


def test_words_can_differ_too():
    claim = replace(TWICE, stated=in_words("similar", about("1.0", "×")), other_reading=None)
    assert check(claim, points(a=1, b=5), points(a=1))["verdict"] == "differs"


def test_measured_data_are_not_taken_as_rounded():
    claim = replace(TWICE, stated=exactly("2.40", "×"), other_reading=None)
    assert check(claim, points(a=1, b=2), points(a=1))["verdict"] == "differs"
