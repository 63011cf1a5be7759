"""What can be chosen in a study, and the data of one choice. It knows no widget."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from teecost.analysis.cautions import cautions
from teecost.analysis.index import measured
from teecost.analysis.stats import overheads
from teecost.analysis.table import frame
from teecost.errors import TeecostError
from teecost.report.drawing.theme import look
from teecost.store import runs as store
from teecost.store.rows import case_name
from teecost.store.runs import Damage, Run
from teecost.study import Study

# More cases than this make a plot slow and unreadable.
PAGE = 24
EMULATED = "EMULATED: a guest ran without KVM, so these timings say nothing about any hardware."


@dataclass(frozen=True)
class LeftOut:
    """A run that is in no result."""

    why: str
    folder: Path
    label: str
    # Both are None if the run is damaged.
    scale: str | None = None
    comparison: str | None = None


def _left_out(found: Run | Damage) -> LeftOut:
    if isinstance(found, Damage):
        return LeftOut("damaged", found.folder, f"{found.folder.name}: {found.cause}")
    manifest = found.manifest
    failed = manifest["status"] != "ok"
    label = f"{manifest['started'][:19]}, {manifest['side']}, {case_name(manifest['parameters'])}"
    why = "failed" if failed else "not counted"
    return LeftOut(why, found.folder, label, manifest["scale"], manifest["comparison"])


class Stored:
    """One experiment of one campaign. Only the runs that the index lacks are read."""

    def __init__(self, study: Study, campaign: str, experiment: str) -> None:
        self.problem = ""
        try:
            self.table, left_out = measured(study, campaign, experiment)
            self.problem = " ".join(text for text in left_out if not text.startswith("left out"))
        except (TeecostError, ValueError) as error:
            self.table, self.problem = frame([]), f"The results cannot be read: {error}"
        counted = set(self.table["run"].unique())
        folder = study.raw / campaign / experiment
        prefix = folder.relative_to(study.root)
        rest = (name for name in store.run_names(folder) if f"{prefix}/{name}" not in counted)
        self.left_out = [_left_out(store.read(folder / name)) for name in rest]

    def places(self) -> list[tuple[str, str]]:
        """Each comparison and scale, be it of failed runs alone."""
        counted = self.table[["comparison", "scale"]].drop_duplicates().itertuples(index=False)
        others = [(one.comparison, one.scale) for one in self.left_out]
        return [one for one in dict.fromkeys([*map(tuple, counted), *others]) if all(one)]


def short_names(cases: list[str]) -> tuple[dict[str, str], str]:
    """Each case by the parameters that set it apart, and the parameters that all share."""
    parts = {case: re.split(r" (?=\w+=)", case) for case in cases}
    shared = [
        one for one in next(iter(parts.values()), []) if all(one in p for p in parts.values())
    ]
    names = {case: " ".join(p for p in own if p not in shared) for case, own in parts.items()}
    if not all(names.values()) or len(set(names.values())) < len(names):
        return {case: case or "(no parameters)" for case in cases}, ""
    return names, " ".join(one for one in shared if not one.endswith("="))


@dataclass(frozen=True)
class Selection:
    """One metric in one comparison, and one of its cases."""

    study: Study
    # The tidy table's rows of every case.
    table: pd.DataFrame
    case: str

    @cached_property
    def runs(self) -> pd.DataFrame:
        """The case's rows, with the `minutes` since its first run and the `series` of a legend."""
        rows = self.table[self.table["case"] == self.case]
        return rows.assign(
            minutes=(rows["started"] - rows["started"].min()).dt.total_seconds() / 60,
            series=rows["target"] + " (" + rows["side"] + ")",
        )

    @cached_property
    def _names(self) -> tuple[dict[str, str], str]:
        return short_names(list(self.table["case"].unique()))

    @cached_property
    def _all(self) -> pd.DataFrame:
        """Whether a case is resolved depends on how many others there are."""
        return overheads(self.table, ["case"])

    @cached_property
    def overheads(self) -> pd.DataFrame:
        """A row for each case of the page that has the `chosen` one, with its short `name`."""
        cases = list(self._names[0])
        first = cases.index(self.case) // PAGE * PAGE
        table = self._all[self._all["case"].isin(cases[first : first + PAGE])]
        return table.assign(
            name=table["case"].map(self._names[0]), chosen=table["case"] == self.case
        )

    @cached_property
    def result(self) -> pd.Series:
        """The case's overhead: `overhead`, `low`, `high`, `reading`, `n` and `unit`."""
        return self._all[self._all["case"] == self.case].iloc[0]

    @property
    def pairs(self) -> pd.DataFrame:
        """Each pair's `ratio` and the side that ran `first`; none where a ratio is not shown."""
        if pd.isna(self.result["overhead"]):
            return pd.DataFrame(columns=["minutes", "ratio", "first"])
        baseline, target = (
            self.runs[self.runs["side"] == side].set_index("pair")
            for side in ("baseline", "target")
        )
        columns = {
            "minutes": (baseline["minutes"] + target["minutes"]) / 2,
            "ratio": target["value"] / baseline["value"],
            "first": target["order"].map({1: "target", 2: "baseline"}),
        }
        return pd.DataFrame(columns).dropna()

    @property
    def looks(self) -> dict[str, dict[str, str]]:
        """The `palette` and `markers` of each series, for seaborn."""
        sides = self.runs.drop_duplicates("series").sort_values("side")
        kinds = list(sides["kind"].replace("", "twin"))
        if len(kinds) == 2 and kinds[0] == kinds[1]:
            kinds[1] = "twin" if kinds[0] == "plain" else f"{kinds[0]}/3"
        found = dict(zip(sides["series"], map(look, kinds), strict=True))
        return {
            "palette": {series: one.colour for series, one in found.items()},
            "markers": {series: one.marker for series, one in found.items()},
        }

    @property
    def colour(self) -> str:
        """The target's."""
        return list(self.looks["palette"].values())[-1]

    @property
    def name(self) -> str:
        """The case by what sets it apart from the others."""
        return self._names[0][self.case]

    @property
    def metric(self) -> str:
        return str(self.table["metric"].iloc[0])

    @property
    def emulated(self) -> bool:
        return bool(self.table["emulated"].eq(True).any())

    @property
    def source(self) -> str:
        """Whose numbers these are, for a figure's foot."""
        first = self.table.iloc[0]
        hardware = "; ".join(self.table["hardware"].unique())
        return (
            f"{EMULATED + ' ' if self.emulated else ''}{first['experiment']}, "
            f"{first['comparison']}, campaign {first['campaign']} at scale {first['scale']}. "
            f"Origin: {first['origin']}, on {hardware}."
        )

    @property
    def scope(self) -> str:
        """Which cases `overheads` has."""
        names, shared = self._names
        said = [f"All with {shared}."] if shared else []
        if len(names) > PAGE:
            said.append(
                f"{len(self.overheads)} of {len(names)} cases; choose a case to see others."
            )
        return " ".join(said)

    def cautions(self) -> list[str]:
        """Those of the report, for the case's runs."""
        found = (store.read(self.study.root / run) for run in self.runs["run"].unique())
        said = cautions([run for run in found if isinstance(run, Run)])
        return [EMULATED, *said] if self.emulated else said
