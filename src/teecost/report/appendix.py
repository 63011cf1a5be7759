"""figures/appendix.md and .tex: for each claim, how to test it and what to expect."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from teecost.claims.ledger import claims as claims_of
from teecost.config.load import load_config
from teecost.config.model import Config
from teecost.errors import duration
from teecost.measure.estimate import measuring
from teecost.measure.plan import Series, plan
from teecost.papers import catalog
from teecost.report.drawing.tables import latex_text, markdown_table, markdown_text
from teecost.study import PROJECT, RUN, Study

SNAKEMAKE = f"{RUN}snakemake --cores 4"
INTRODUCTION = (
    f"Any Linux machine recomputes the claims from the published data, without a TEE: {SNAKEMAKE} "
    "figures. That has to give the recomputed values and verdicts below. Measuring them again "
    "takes the hardware of each section, with your hosts in its config.",
    "Times and disk are estimates, not measurements. A time adds up a guess at each run of that "
    "config, without building, booting and loading data. Disk is the data of the largest case on a "
    "measured host, without programs and guest images. On other hardware only ratios can be "
    "expected to hold.",
)
# A heading with its level, a paragraph, or a table with its header.
Block = tuple[int, str] | str | list[list[str]]


@cache
def _plan(paper: str, file: Path, scale: str) -> list[Series]:
    names = ",".join(catalog.paper(paper).experiments)
    return plan(
        load_config([file], [f"scale={scale}", f"papers={paper}", f"only={names}"], PROJECT)
    )


def _time(planned: list[Series]) -> str:
    return duration(sum(sum(measuring((one, [], one.pairs)).values()) for one in planned))


def _disk(planned: list[Series]) -> str:
    most = max((one.experiment.demands(one.case).disk_bytes for one in planned), default=0)
    return f"{most / 1e9:,.{0 if most >= 1e10 else 1}f} GB" if most else "no data set"


def _experiments(study: Study, paper: catalog.Paper) -> list[list[str]]:
    """A paper that names no config of its own is measured by the study's."""
    rows = [["Experiment", "Fills", "Command", "Estimated time", "Estimated disk"]]
    file = paper.setup.get("config", "config/config.yaml")
    path = next(
        (root / file for root in (paper.root, PROJECT) if (root / file).exists()), study.root / file
    )
    chosen = f"papers={paper.name} " * bool(paper.settings)
    for name in dict.fromkeys(one for item in paper.items for one in item.experiments):
        full, night, quick = (
            [one for one in _plan(paper.name, path, scale) if one.experiment.name == name]
            for scale in ("paper", "night", "quick")
        )
        rows.append(
            [
                name,
                ", ".join(item.label for item in paper.items if name in item.experiments),
                f"{SNAKEMAKE} all --configfile {file} --config {chosen}only={name}",
                f"{_time(full)} ({_time(night)} with scale=night, {_time(quick)} with scale=quick)",
                _disk(full),
            ]
        )
    return rows


def _expected(claim: dict[str, str]) -> str:
    """The verdict with its value, and with both readings where it rests on two."""
    if not claim["recomputed"]:
        return claim["verdict"]
    parts = [f"{claim['verdict']}: {claim['recomputed']} ({claim['basis']})"]
    if claim["our_test"]:
        parts.append(f"Our own test: {claim['our_test']}")
    if claim["other_reading"]:
        parts += [
            f"First reading: {claim['computation'].removesuffix('.')}",
            f"Second reading, which gives {claim['other_value']}: {claim['other_reading']}",
        ]
    return ". ".join(parts)


def _claims(paper: catalog.Paper, ledger: list[dict[str, str]]) -> list[list[str]]:
    testable = {f"{paper.name}-{one.id}" for one in claims_of(paper.name) if one.compute}
    rows = [["Id", "Claim", "Item", "Experiment", "Stated", "Expected result", "Your campaign"]]
    for claim in (one for one in ledger if one["paper"] == paper.name):
        item = catalog.item(f"{paper.name}/{claim['item']}") if claim["item"] else None
        experiments = item.experiments if item and claim["id"] in testable else []
        rows.append(
            [
                claim["id"],
                claim["claim"],
                item.label if item else f"Section {claim['section']}",
                ", ".join(experiments) or "none of its own",
                claim["stated"],
                _expected(claim),
                " ".join(filter(None, [claim["measured"], claim["measurement"]])),
            ]
        )
    return rows


def _blocks(study: Study, config: Config, ledger: list[dict[str, str]]) -> Iterator[Block]:
    yield 1, "Artifact appendix"
    yield from INTRODUCTION
    for paper in map(catalog.paper, config.papers):
        yield 2, paper.title
        if hardware := paper.setup.get("hardware"):
            yield f"Hardware needed: {hardware} The paper's: {paper.hardware or 'not stated'}."
        if untried := paper.setup.get("untried"):
            yield f"What teecost has not run on real hardware: {untried}"
        yield 3, "Experiments"
        yield _experiments(study, paper)
        yield 3, "Claims"
        yield _claims(paper, ledger)


def _markdown(block: Block) -> str:
    if isinstance(block, tuple):
        return f"{'#' * block[0]} {markdown_text(block[1])}\n"
    return f"{markdown_text(block)}\n" if isinstance(block, str) else markdown_table(block, [])


def _latex(block: Block) -> str:
    if isinstance(block, tuple):
        return rf"\{'sub' * (block[0] - 1)}section{{{latex_text(block[1])}}}" + "\n"
    if isinstance(block, str):
        return f"{latex_text(block)}\n"
    # A list breaks across pages and columns, which a table does not.
    (_, *header), *rows = block
    lines = [r"\begin{itemize}\small\raggedright"]
    for first, *cells in rows:
        facts = (
            rf"\emph{{{key}:}} {latex_text(cell.removesuffix('.'))}."
            for key, cell in zip(header, cells, strict=True)
        )
        lines.append(rf"\item \textbf{{{latex_text(first)}}}. {' '.join(facts)}")
    return "\n".join([*lines, r"\end{itemize}", ""])


def write(study: Study, config: Config, ledger: list[dict[str, str]]) -> None:
    blocks = list(_blocks(study, config, ledger))
    for name, form in (("appendix.md", _markdown), ("appendix.tex", _latex)):
        (study.figures / name).write_text("\n".join(map(form, blocks)), encoding="utf-8")
