"""`teecost compare`: two campaigns side by side.

Each campaign's rows are those of its table of overheads, without facts and totals of one case.
Comparisons are matched by name, unless each campaign has just one. Differing comparisons,
scales and hardware are named, in the CSV under `differs_in`. Imports are matched by `--name`. An
experiment that only one campaign has is one line of the text, and whole in the CSV.
"""

from pathlib import Path

import pandas as pd

from teecost.analysis.campaign import Campaign
from teecost.analysis.compare import side_by_side
from teecost.config import plugins, resolved
from teecost.errors import LEFT_OUT, TeecostError, columns, describe, say
from teecost.report.drawing.output import csv_text, write_csv
from teecost.store import runs
from teecost.study import Study

# The kinds of problem that stand beside each number.
MARKED = ("override", "unverified", "unlike", "two-machines", "values")


def _table(study: Study, name: str) -> pd.DataFrame:
    runs.require_campaign(study, name)
    campaign = Campaign(study, resolved.read(study, name))
    for text in describe(campaign.problems).get(LEFT_OUT, ()):
        say(f"left out of '{name}': {text}")
    if (table := campaign.overheads).empty:
        raise TeecostError(f"campaign '{name}' has no results. Measure or import some first.")
    marks = ["".join(f" [{k}]" for k in MARKED if k in own.split()) for own in table["problems"]]
    table = table.assign(reading=table["reading"] + marks)
    return table[(table["cases"] != 1) & ~table["is_fact"]]


def _text(table: pd.DataFrame, a: str, b: str) -> str:
    lines = [f"A is {a}, B is {b}. Each number is the extra time, with its 95 % interval."]
    for experiment, part in table.groupby("experiment", sort=False):
        if len(words := set(part["difference"])) == 1 and (word := words.pop()).startswith("only"):
            lines += ["", f"{experiment}: {word} ({len(part)} quantities)"]
            continue
        lines += ["", str(experiment)]
        for fact in ("comparison", "scale", "hardware"):
            one, two = ("; ".join(sorted(set(part[f"{fact}_{x}"].dropna()))) for x in "ab")
            if one and two and one != two:
                lines.append(f"  Differs in {fact}: A has {one}, B has {two}.")
        part = part.assign(comparison=part["comparison_a"].fillna(part["comparison_b"]))
        renamed = part["differs_in"].fillna("").str.contains("comparison").any()
        shown = ["comparison", "reading_a", "reading_b", "difference", "metric", "case"]
        header = ["comparison", "A", "B", "difference", "metric", "case"]
        rows = [header, *part[shown].fillna("missing").to_numpy().tolist()]
        lines += [f"  {line}" for line in columns([row[int(renamed) :] for row in rows])]
    counts = ", ".join(f"{n} {word}" for word, n in table["difference"].value_counts().items())
    caution = "Of those that are resolved, up to one in twenty may be chance."
    return "\n".join([*lines, "", f"{counts}. {caution}"])


def compare(study: Study, a: str, b: str, csv: str | None) -> int:
    """`csv` is a file, or - for standard output."""
    plugins.recall(study)
    table = side_by_side(_table(study, a), _table(study, b))
    if csv is None:
        print(_text(table, a, b))
    elif csv == "-":
        print(csv_text(table), end="")
    else:
        try:
            write_csv(table, Path(csv))
        except OSError as error:
            raise TeecostError(f"cannot write {csv}: {error.strerror}.") from None
    return 0
