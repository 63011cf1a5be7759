"""`teecost compare`: two campaigns side by side.

An experiment is taken at the largest scale that both campaigns have, or else at the largest of
each. Comparisons are matched by name, unless each campaign has just one. Differing comparisons,
scales and hardware are named, in the CSV under `differs_in`. Imports are matched by `--name`. An
experiment that only one campaign has is one line of the text, and whole in the CSV.
"""

from pathlib import Path

import pandas as pd

from teecost.analysis.compare import side_by_side
from teecost.analysis.guests import without_emulated
from teecost.analysis.imported import joined, tabulate_imports
from teecost.analysis.table import holdings, tabulate
from teecost.errors import TeecostError, columns, say, suggest
from teecost.report.drawing.output import csv_text, write_csv
from teecost.store import imports, runs
from teecost.study import Study


def _table(study: Study, campaign: str) -> pd.DataFrame:
    if campaign not in (known := runs.campaigns(study)):
        raise TeecostError(f"there is no campaign '{campaign}'. {suggest(campaign, known)}")
    held, (imported, damaged) = holdings(study, campaign), imports.scan(study, campaign)
    for damage in held.damaged + damaged:
        say(f"left out {damage.folder}: {damage.cause}")
    real = without_emulated(held.counted)
    if emulated := len(held.counted) - len(real):
        say(f"left out {emulated} runs of '{campaign}' on emulated guests")
    if not real and not imported:
        raise TeecostError(f"campaign '{campaign}' has no results. Measure or import some first.")
    return joined(tabulate(study, real), tabulate_imports(study, imported))


def _text(table: pd.DataFrame, a: str, b: str) -> str:
    lines = [f"A is {a}, B is {b}. Positive overheads are worse; intervals are 95 %."]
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
