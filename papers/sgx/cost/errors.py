"""Holds the predictions against the measured times, beside two guesses that need no model."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from teecost.analysis.evidence import TRACE
from teecost.analysis.points import COLUMNS, Results

from .evidence import Evidence, authors, measured

FORMULA = "Σ over phases: baseline time + time of its accesses × (their slowdown − 1)"
# The half-width of the band that the figure draws around a right prediction.
AIM_PERCENT = 10
MODEL, MEAN, NONE = "Model", "Mean slowdown", "No slowdown"
PREDICTORS = [MODEL, MEAN, NONE]
GUESSES = {MEAN: "the mean slowdown", NONE: "no slowdown"}
BASELINE, TARGET, PREDICTED = "Baseline", "Target", "Predicted"
KINDS = {"Join": "joins", "Query": "queries"}
TIME, ERROR = "Predicted against measured", "Error of each case"


def sources(results: Results) -> list[Evidence]:
    return [authors(), *measured(results)]


def errors(evidence: Evidence) -> pd.DataFrame:
    """A row for each case: its times in ms, and each predictor's error in % of the measured one."""
    cases = [] if evidence.lacking else evidence.cases
    table = pd.DataFrame(
        [
            (
                *(case.name, case.workload, case.n, case.baseline, case.target),
                evidence.predict(case),
            )
            for case in cases
        ],
        columns=["Case", "workload", "n", BASELINE, TARGET, PREDICTED],
    )
    slowdowns = (table[TARGET] / table[BASELINE]).astype(float)
    # A case never helps to guess itself, so a single one has no such guess.
    others = (slowdowns.sum() - slowdowns) / (len(table) - 1)
    guesses = {MODEL: table[PREDICTED], MEAN: others * table[BASELINE], NONE: table[BASELINE]}
    return table.assign(**{name: 100 * (ms / table[TARGET] - 1) for name, ms in guesses.items()})


def trusted(table: pd.DataFrame) -> pd.Series:
    """Say for each row of `errors` whether the model beats both guesses on that kind of work."""
    medians = table[PREDICTORS].abs().groupby(table["workload"]).transform("median")
    return (medians[MODEL] < medians[MEAN]) & (medians[MODEL] < medians[NONE])


def _points(evidence: Evidence) -> Iterator[dict[str, Any]]:
    shared = evidence.about | {"form": "point"}
    table = errors(evidence)
    traces = {case.name: case.trace for case in evidence.cases}
    for row, shown in zip(table.to_dict("records"), trusted(table), strict=True):
        case = shared | {"x": row["Case"], "workload": row["workload"], TRACE: traces[row["Case"]]}
        derived = {"origin": "derived", "text": None, "formula": FORMULA}
        times = case | {"panel": TIME, "unit": "ms"}
        if shown:
            for side, n in zip((BASELINE, TARGET), row["n"], strict=True):
                yield times | {"series": side, "value": row[side], "n": n}
            yield times | derived | {"series": PREDICTED, "value": row[PREDICTED]}
        case |= derived | {"formula": "100 × (predicted time / measured time − 1)"}
        for name in PREDICTORS:
            yield case | {"panel": ERROR, "series": name, "value": row[name], "unit": "%"}


def points(found: Sequence[Evidence]) -> pd.DataFrame:
    """For the item "sgx/cost-model"."""
    rows = [row for evidence in found for row in _points(evidence)]
    return pd.DataFrame(rows, columns=[*COLUMNS, "workload"]).dropna(subset="value")


def lacking(evidence: Evidence) -> str:
    if not evidence.lacking:
        return ""
    return (
        f"{evidence.about['source']}. Nothing is predicted without these microbenchmarks: "
        f"{', '.join(evidence.lacking)}. Measure them with only=histogram,random,scan,patterns."
    )


def _against_guesses(sizes: pd.DataFrame) -> str:
    medians = sizes.median().dropna()
    guesses = {name: words for name, words in GUESSES.items() if name in medians}
    return " and ".join(
        f"{'better' if medians[MODEL] < medians[name] else 'no better'} than guessing {words} "
        f"({medians[name]:.1f} %)"
        for name, words in guesses.items()
    )


def finding(evidence: Evidence) -> str:
    if evidence.lacking:
        return lacking(evidence)
    table = errors(evidence)
    sizes = table[PREDICTORS].abs()
    median, worst = sizes[MODEL].median(), table.iloc[int(sizes[MODEL].argmax())]
    closer = " and ".join(
        f"than {words} in {(sizes[MODEL] < sizes[name]).sum()}"
        for name, words in GUESSES.items()
        if sizes[name].count()
    )
    kinds = sizes.groupby(table["workload"].map(KINDS))
    return " ".join(
        [
            f"{evidence.about['source']}. The model's median error is {median:.1f} % of the "
            f"measured time. That is {_against_guesses(sizes)}.",
            *(
                f"On the {kind} (n = {len(own)}) it is {own[MODEL].median():.1f} %: "
                f"{_against_guesses(own)}."
                for kind, own in kinds
                if len(kinds) > 1
            ),
            f"Of the cases (n = {len(table)}), the model is closer {closer}.",
            f"Its worst is {worst['Case']}, at {worst[MODEL]:+.1f} %.",
            *(
                f"It does not beat both guesses on the {KINDS[one]}, so it predicts none of them."
                for one in table.loc[~trusted(table), "workload"].unique()
            ),
        ]
    )


def listing(evidence: Evidence) -> pd.DataFrame:
    """`errors` for a reader."""
    table = errors(evidence).set_index("Case")
    times = table[[BASELINE, TARGET, PREDICTED]].map("{:,.2f}".format)
    times = times.assign(**{PREDICTED: times[PREDICTED].where(trusted(table), "-")})
    times = times.add_suffix(" (ms)")
    signed = table[PREDICTORS].map("{:+.1f}".format, na_action="ignore").fillna("-")
    return times.join(signed.add_suffix(": error (%)")).reset_index()
