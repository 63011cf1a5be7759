"""What can be chosen in a study, and the data of one choice. It knows no widget."""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import pandas as pd

from teecost.analysis.campaign import Campaign
from teecost.analysis.overheads import COLUMNS, name_cases
from teecost.analysis.table import frame
from teecost.config import resolved
from teecost.errors import CAUTION, LEFT_OUT, TeecostError, describe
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


@cache
def open_campaign(study: Study, name: str, scale: str | None, state: str) -> Campaign:
    """`state` changes with its runs."""
    config = resolved.read(study, name)
    return Campaign(study, resolved.changed(config, scale=scale) if scale else config)


class Stored:
    """One experiment of one campaign."""

    def __init__(self, campaign: Campaign, experiment: str) -> None:
        study, self.problem = campaign.study, ""
        try:
            rows = campaign.all_rows(experiment)
            self.table = rows.assign(case=name_cases(rows))
            unreadable = (
                p for p in campaign.inventory(experiment).problems if p.kind == "unreadable"
            )
            self.problem = " ".join(describe(unreadable).get(LEFT_OUT, ()))
        except (TeecostError, ValueError) as error:
            self.table, self.problem = frame([]), f"The results cannot be read: {error}"
        counted = set(self.table["run"].unique())
        folder = study.raw / campaign.name / experiment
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

    campaign: Campaign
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
        """Its rows of the table of overheads. A case that is in no result gets an empty one."""
        keys = ["comparison", "experiment", "scale", "case", "metric", "unit"]
        rows = self.table[keys].drop_duplicates().merge(self.campaign.overheads, how="left")
        why = "emulated" if self.emulated else "of another grid than the config's"
        return rows[COLUMNS].fillna({"reading": f"no ratio ({why})", "n": 0}).astype({"n": int})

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
        """The case's row of the table of overheads."""
        return self._all[self._all["case"] == self.case].iloc[0]

    @property
    def pairs(self) -> pd.DataFrame:
        """Each pair's `ratio` and the side that ran `first`; none where a ratio is not shown."""
        if pd.isna(self.result["ratio"]):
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
        """Those of the report, for this experiment and comparison."""
        place = (self.table[name].unique() for name in ("experiment", "comparison"))
        said = describe(self.campaign.problems_of(*place)).get(CAUTION, [])
        return [EMULATED, *said] if self.emulated else said
