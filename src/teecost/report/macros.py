"""figures/macros.tex: every computed number, for a paper to quote by name."""

import math
import re
from collections.abc import Iterator

import pandas as pd

from teecost.papers.overview import Entry, number
from teecost.report.drawing.tables import latex_text
from teecost.study import Study

PREAMBLE = r"""% \input this file, then write \teecost{NAME}. See docs/reviewing.md.
\providecommand{\teecost}[1]{\ifcsname teecost:\detokenize{#1}\endcsname
  \csname teecost:\detokenize{#1}\expandafter\endcsname
  \else\PackageError{teecost}{There is no number \detokenize{#1}}{macros.tex lists the names.}\fi}
\providecommand{\teecostdefine}[2]{\expandafter\def\csname teecost:\detokenize{#1}\endcsname{#2}}
"""
CLAIM_COLUMNS = (
    *("stated", "recomputed", "verdict", "measured", "measurement"),
    *("our_test", "other_reading", "other_value"),
)
# The parts of a name, then the text.
Macro = tuple[tuple[str, ...], str]


def name(*parts: str) -> str:
    """Safe in TeX, and other parts never give the same."""

    def coded(match: re.Match[str]) -> str:
        return "," if match[0] == " " else "".join(f"+{byte:02X}" for byte in match[0].encode())

    return "/".join(re.sub(r"[^A-Za-z0-9._=-]", coded, part) for part in parts)


def _numbers(place: tuple[str, ...], **values: float) -> Iterator[Macro]:
    for part, value in values.items():
        if math.isfinite(value):
            yield (*place, part), number(value)


def _claims(claims: list[dict[str, str]]) -> Iterator[Macro]:
    for claim in claims:
        yield from (
            (("claim", claim["id"], one), claim[one]) for one in CLAIM_COLUMNS if claim[one]
        )


def _overview(entries: list[Entry]) -> Iterator[Macro]:
    for one in entries:
        place = ("overview", one.kind, one.benchmark, one.comparison or "published")
        yield place, one.text
        ends = {"interval_low": one.interval_low, "interval_high": one.interval_high}
        yield from _numbers(place, low=one.low, high=one.high, n=one.n, **ends)


def _overheads(table: pd.DataFrame) -> Iterator[Macro]:
    for row in table[table["ratio"].notna()].to_dict("records"):
        place = ("overhead", row["experiment"], row["comparison"], row["case"], row["metric"])
        yield place, row["reading"]
        ends = {"low": row["extra_low"], "high": row["extra_high"]}
        yield from _numbers(place, value=row["extra_time"], **ends, n=row["n"])


def write(
    study: Study, claims: list[dict[str, str]], entries: list[Entry], overheads: pd.DataFrame
) -> None:
    lines = (
        rf"\teecostdefine{{{name(*parts)}}}{{{latex_text(' '.join(text.split()))}}}" + "\n"
        for parts, text in (*_claims(claims), *_overview(entries), *_overheads(overheads))
    )
    (study.figures / "macros.tex").write_text(PREAMBLE + "".join(lines), encoding="utf-8")
