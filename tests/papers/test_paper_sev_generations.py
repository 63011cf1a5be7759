import pandas as pd
import pytest

from teecost.claims.claim import Data, NoData, evaluate
from teecost.claims.ledger import check, claims, printed_data
from teecost.published import shipped

PAPER = "sev-generations"
CLAIMS = {claim.id: claim for claim in claims(PAPER)}


def points(item, *rows):
    table = pd.DataFrame(rows, columns=["series", "x", "mean"])
    return Data(table.assign(item=item, key="Overhead"))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("host-cores", [128]),
        ("latency-across-sockets", [3.2]),
        ("boot-sev-smaller", [2.22, 2.77]),
        ("boot-sev-es", [4.90, 3.97, 6.11]),
        ("boot-sev-snp-large", [4.39]),
        ("boot-total-smaller", [15.97, 15.52]),
        ("disk-general-writes", [143.6 / 3]),
    ],
)
def test_arithmetic_on_printed_numbers(name, values):
    assert evaluate(CLAIMS[name].arithmetic, printed_data(PAPER)) == pytest.approx(values)


def test_only_two_boot_times_are_ambiguous_and_nothing_agrees():
    verdicts = {
        name: check(one, None, printed_data(PAPER))["verdict"] for name, one in CLAIMS.items()
    }
    assert verdicts.pop("boot-sev-es") == verdicts.pop("boot-sev-snp-large") == "ambiguous"
    assert verdicts == {
        name: "consistent" if CLAIMS[name].arithmetic else "stated only" for name in verdicts
    }


def test_the_verdict_follows_the_table():
    table = shipped.printed(PAPER).rename(columns={"value": "mean"})
    faster = Data(table.replace({"mean": {25.87: 24.5}}))
    assert check(CLAIMS["boot-sev-es"], None, faster)["verdict"] == "consistent"
    slower = Data(table.replace({"mean": {25.87: 29.0}}))
    assert check(CLAIMS["boot-sev-es"], None, slower)["verdict"] == "differs"


def test_the_figures_hold_a_value_only_where_the_text_gives_one():
    valued = shipped.printed(PAPER).query("item.str.startswith('fig')").dropna(subset="value")
    assert sorted(valued["value"]) == [8, 9, 36, 36, 36, 56, 56]


def test_a_claim_on_several_generations_takes_the_one_that_was_measured():
    measured = points("fig08", ("SEV-SNP", "Write (SET)", 13.0), ("SEV-SNP", "Read (GET)", 20.0))
    assert evaluate(CLAIMS["redis-write-later"].compute, measured) == [13.0]
    with pytest.raises(NoData):
        evaluate(CLAIMS["redis-write-sev"].compute, measured)


def test_sev_snp_has_to_cost_more_than_both_others():
    overheads = {"SEV": (1, 1), "SEV-ES": (2, 5), "SEV-SNP": (3, 4)}
    rows = [
        (generation, benchmark, value)
        for generation, values in overheads.items()
        for benchmark, value in zip(("UA", "FT"), values, strict=True)
    ]
    assert evaluate(CLAIMS["npb-sev-snp-worst"].compute, points("fig10", *rows)) == [50]
