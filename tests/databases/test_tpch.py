import shutil
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import TESTS
from support.experiments import on_one_host
from teecost.engines.postgres import install as postgres_install
from teecost.errors import BadRun, Unavailable
from teecost.experiments.databases.tpch import Tpch, answers, dataset

pytestmark = pytest.mark.slow

CASE = {"engine": "postgres", "scale_factor": 0.01}
STORED = next((TESTS / "fixtures/format-1/default/tpch").glob("*/*/stdout"))


@pytest.mark.thorough
def test_the_queries_give_the_published_answers_at_scale_factor_1(study):
    """Both engines run the same text, so only this can catch a mistake in the text."""
    found = answers.compute(study, 1, dataset.queries(1))
    shutil.rmtree(study.derived)
    assert [len(table) - 1 for table in found.values()] == [
        *(4, 100, 10, 5, 5, 1, 4, 2, 175, 20, 1048, 2, 42, 1, 1, 18314, 1, 57, 1, 186, 100, 7)
    ]
    spots = {"Q6": 123141078.23, "Q14": 16.38, "Q17": 348406.05, "Q19": 3083843.06}
    assert {name: round(float(found[name][1][0]), 2) for name in spots} == spots


def test_a_host_without_postgresql_is_told_the_fix(site, monkeypatch):
    monkeypatch.setattr(postgres_install, "FIND", postgres_install.FIND.replace("/usr/", "/none/"))
    monkeypatch.setenv("PATH", f"{sys.prefix}/none:/usr/bin:/bin")
    with pytest.raises(Unavailable, match="apt-get install postgresql"):
        Tpch().prepare_roles(on_one_host(site), CASE)


@pytest.mark.parametrize(
    ("column", "found", "expected", "verdict"),
    [
        ("sum_qty", "100.00", "100.01", False),
        ("count_order", "7", "8", False),
        ("revenue", "1000100", "1000000", True),
        ("revenue", "1000100.01", "1000000", False),
        ("avg_price", "101.00", "100", True),
        ("avg_price", "101.01", "100", False),
        ("avg_disc", "0.0549", "0.045", True),
        ("avg_yearly", "348406.02", "348406.05", True),
        ("avg_yearly", "348606", "348406", False),
        ("promo_revenue", "17", "16.38", False),
        ("revenue", "", "0", False),
        ("revenue", "NaN", "0", False),
    ],
)
def test_tolerances(column, found, expected, verdict):
    assert answers.agrees(column, found, expected) is verdict


@pytest.mark.parametrize("found", [[], [["a"]], [["a"], ["2"], ["1"]], [["a"], ["1"], ["2", "3"]]])
def test_missing_and_misordered_rows_are_wrong(found):
    with pytest.raises(BadRun, match="wrong answer: Q1"):
        answers.compare("Q1", found, [["a"], ["1"], ["2"]])


@given(st.integers(0, len(STORED.read_text()) - 1))
def test_no_truncation_gives_a_number(end):
    with pytest.raises(BadRun, match="no result for"):
        Tpch().parse(STORED.read_text()[:end])


def test_a_long_time_is_read_in_milliseconds():
    text = STORED.read_text().rpartition("Time: ")[0] + "Time: 61234.500 ms (01:01.235)\n"
    assert Tpch().parse(text)[-1].values == [61.2345]


def test_the_first_releases_runs_have_times_and_no_plans():
    samples = Tpch().parse(STORED.read_text())
    assert [(one.labels, one.notes) for one in samples] == [
        ({"query": name}, {}) for name in dataset.QUERIES
    ]
