"""The explorer's lists and tabs. Each list narrows the next, and only the open tab is drawn."""

import io
import textwrap
from base64 import b64encode
from collections import Counter
from collections.abc import Callable, Iterable
from html import escape
from pathlib import Path
from typing import Any

import ipywidgets
from IPython.display import display
from matplotlib.figure import Figure

from teecost.analysis.campaign import Campaign
from teecost.analysis.table import frame
from teecost.config import plugins
from teecost.config.load import load_config
from teecost.report.drawing import theme
from teecost.report.explorer import raw
from teecost.report.explorer.selection import LeftOut, Selection, Stored, open_campaign, short_names
from teecost.store import imports
from teecost.store import runs as store
from teecost.store.runs import Damage
from teecost.study import Study

Plot = Callable[[Figure, Selection], None]

ABOVE = ("Campaign", "Experiment", "Comparison", "Metric", "Case")
OF_RUNS = ("Runs", "Run", "File")
COUNTED = "of this case"
NO_CAMPAIGN = "There is no campaign in {}. `snakemake --cores 4 all` measures one."
WIDTH_INCHES = 8
DPI = 180


def _paragraph(text: str, warn: bool = False) -> str:
    bar = "border-left: 4px solid #D55E00; padding-left: 6px;" if warn else ""
    return f'<p style="line-height: 1.4; margin: 4px 0; {bar}">{escape(text)}</p>'


def _preformatted(text: str) -> str:
    style = "line-height: 1.3; max-height: 28em; overflow: auto; padding: 6px; border: 1px solid"
    return f'<pre style="{style} #8886">{escape(text)}</pre>'


def _picture(title: str, plot: Plot, selection: Selection) -> str:
    theme.apply()
    figure = Figure(figsize=(WIDTH_INCHES, 3), layout="constrained")
    plot(figure, selection)
    figure.supxlabel(textwrap.fill(selection.source, 140), size=7, x=0.01, ha="left")
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=DPI)
    return (
        f'<img alt="{escape(title)}" style="width: {WIDTH_INCHES * 110}px; max-width: 100%" '
        f'src="data:image/png;base64,{b64encode(image.getvalue()).decode()}">'
    )


class Explorer:
    """A tab for each of `plots`, and one for the runs. `selection` has the data of the choice."""

    def __init__(self, plots: dict[str, Plot], campaign: str | None = None) -> None:
        self._study, self._plots = Study.find(), plots
        if campaign is not None:
            store.require_campaign(self._study, campaign)
        known = store.campaigns(self._study)
        self.selection: Selection | None = None
        self._held: tuple[tuple[str, str], Stored] | None = None
        self._busy = False
        self._states: dict[str, str] = {}
        plugins.recall(self._study)
        self.lists = {name: ipywidgets.Dropdown(description=name) for name in (*ABOVE, *OF_RUNS)}
        for name in ("Case", "Run"):
            self.lists[name].layout.width = "100%"  # the end of a name is what tells cases apart
        self.notes = ipywidgets.HTML()
        self.pages = {title: ipywidgets.HTML() for title in (*plots, "Runs")}
        *drawn, files = self.pages.values()
        runs = ipywidgets.VBox([self._row(OF_RUNS), files])
        self.tabs = ipywidgets.Tab([*drawn, runs], titles=list(self.pages))
        self._offer("Campaign", zip(known, known, strict=True))
        if (first := campaign or load_config().campaign) in known:
            self.lists["Campaign"].value = first
        for one in self.lists.values():
            one.observe(self._update, "value")
        self.tabs.observe(self._update, "selected_index")
        self._update()

    def _ipython_display_(self) -> None:
        display(ipywidgets.VBox([self._row(ABOVE), self.notes, self.tabs]))

    def _row(self, names: Iterable[str]) -> Any:
        return ipywidgets.Box(
            [self.lists[name] for name in names], layout={"flex_flow": "row wrap"}
        )

    def _offer(self, name: str, choices: Iterable[tuple[str, Any]]) -> Any:
        """Fills a list and gives its value, which stays if it is still on offer."""
        one, offered = self.lists[name], tuple(choices)
        if offered != tuple(one.options):
            before, values = one.value, [value for _, value in offered]
            one.index = None
            one.options = offered
            if offered:
                one.index = values.index(before) if before in values else 0
        one.disabled = not offered
        return one.value

    def _update(self, _change: Any = None) -> None:
        if self._busy:
            return
        self._busy = True
        title = list(self.pages)[self.tabs.selected_index or 0]
        try:
            notes, left_out = self._choose()
            self.notes.value = "".join(notes)
            if title not in self._plots:
                page = self._run(left_out)
            elif self.selection:
                page = _picture(title, self._plots[title], self.selection)
            else:
                page = _paragraph("No run counts here, so there is nothing to plot.")
        except Exception as error:
            # JupyterLab would put it in a log that is closed, and leave the last plot standing.
            page = _paragraph(f"{type(error).__name__}: {error}", warn=True)
        finally:
            self._busy = False
        for name, one in self.pages.items():
            one.value = page if name == title else ""

    def _open(self, scale: str | None) -> Campaign:
        name = self.lists["Campaign"].value
        if name not in self._states:
            self._states[name] = store.fingerprint(self._study, name)
        campaign = open_campaign(self._study, name, None, self._states[name])
        if scale in (None, campaign.config.scale):
            return campaign
        return open_campaign(self._study, name, scale, self._states[name])

    def _stored(self) -> Stored | None:
        campaign = self.lists["Campaign"].value
        folders = store.experiment_folders(self._study, campaign, None) if campaign else []
        names = [one.name for one in folders if one.name != imports.FOLDER]
        experiment = self._offer("Experiment", zip(names, names, strict=True))
        if experiment is None:
            return None
        if not self._held or self._held[0] != (campaign, experiment):
            self._held = (campaign, experiment), Stored(self._open(None), experiment)
        return self._held[1]

    def _choose(self) -> tuple[list[str], list[LeftOut]]:
        """Sets `selection`. Gives the notes on it, and the comparison's runs that do not count."""
        self.selection, self.notes.value = None, ""
        stored = self._stored()
        table, places = (stored.table, stored.places()) if stored else (frame([]), [])
        place = self._offer("Comparison", [(f"{one[0]} ({one[1]})", one) for one in places])
        comparison, scale = place or (None, None)
        table = table[(table["comparison"] == comparison) & (table["scale"] == scale)]
        metrics = table.sort_values("fact", kind="stable")["metric"].unique()
        table = table[table["metric"] == self._offer("Metric", [(one, one) for one in metrics])]
        names = short_names(list(table["case"].unique()))[0]
        case = self._offer("Case", [(name, case) for case, name in names.items()])
        if not stored:
            empty = (
                "This campaign has no run. Imported numbers have no pairs, and are in the report."
            )
            said = empty if self.lists["Campaign"].value else NO_CAMPAIGN.format(self._study.raw)
            return [_paragraph(said, warn=True)], []
        left_out = [
            one for one in stored.left_out if (one.comparison, one.scale) in (place, (None, None))
        ]
        warnings = [stored.problem] if stored.problem else []
        if counts := Counter(one.why for one in left_out):
            listed = ", ".join(f"{count} {why}" for why, count in counts.items())
            warnings.append(f"Runs that are in no result: {listed}. The tab Runs has them.")
        if case is not None:
            self.selection = Selection(self._open(scale), table, case)
            warnings = [*self.selection.cautions(), *warnings]
        return [_paragraph(one, warn=True) for one in warnings], left_out

    def _run(self, left_out: list[LeftOut]) -> str:
        groups: dict[str, list[tuple[str, Path]]] = {}
        for row in self.selection.runs.itertuples() if self.selection else ():
            label = f"pair {row.pair}, {row.series}: {row.value:.6g} {row.unit}"
            groups.setdefault(COUNTED, []).append((label, self._study.root / row.run))
        for one in left_out:
            # The browser tells options apart by their labels.
            number = len(groups.setdefault(one.why, [])) + 1
            groups[one.why].append((f"{number}. {one.label}", one.folder))
        group = self._offer("Runs", [(f"{why} ({len(runs)})", why) for why, runs in groups.items()])
        folder = self._offer("Run", groups.get(group, []))
        name = self._offer("File", [(one, one) for one in raw.files(folder)] if folder else [])
        if folder is None:
            return _paragraph("There is no run.")
        found = store.read(folder)
        fault = found.cause if isinstance(found, Damage) else found.manifest.get("error")
        page = [_paragraph(str(folder.relative_to(self._study.root)))]
        if fault:
            page.append(_paragraph(textwrap.shorten(fault, 2000), warn=True))
        if name:
            page.append(_preformatted(raw.excerpt(folder / name)))
        return "".join(page)
