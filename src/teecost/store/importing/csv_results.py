"""The numbers in a CSV that has a column for each side, or a row for each number."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import chain, compress, cycle, repeat, tee
from typing import TypeVar

from teecost.errors import NotRead, TeecostError
from teecost.experiments.sample import is_rate
from teecost.experiments.tools.reading import MAKE_A_CSV
from teecost.store.importing import spreadsheet
from teecost.store.importing.options import Options
from teecost.store.imports import SIDES, Number
from teecost.store.rows import case_name

T = TypeVar("T")
MOST_CASES = 5000
# Units of which more is worse. With any other but a rate, an overhead's sign would be a guess.
COSTS = re.compile(
    r"([mnu\u00b5\u03bc]?s(ec)?|(milli|micro|nano)?seconds?|min(utes?)?|h(ours?)?"
    r"|([kKMGT]i?)?B|bytes?|cycles|[mk]?J)(/op)?"
)
SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|average|avg|(geo)?mean|median|st?d ?dev)\W*", re.I)


def _unit(row: dict[str, str], given: str | None) -> str:
    unit = row.get("unit") or given
    if not unit:
        raise TeecostError("it has no unit. Fill a column `unit`, or give one such as --unit ms")
    if given and unit != given:
        raise TeecostError(f"its unit is '{unit}', and --unit is '{given}'. Leave out --unit")
    if not (is_rate(unit) or COSTS.fullmatch(unit)):
        raise TeecostError(
            f"'{unit}' does not tell whether more is better. Use a time or size such as ms or "
            "MiB, or a rate that ends in /s or /min"
        )
    return unit


def _side(cell: str, sides: dict[str, str]) -> str:
    if cell.casefold() not in sides:
        raise TeecostError(
            f"the side '{cell}' is neither baseline nor target. Give --names BASELINE TARGET"
        )
    return sides[cell.casefold()]


def _sides(options: Options) -> dict[str, str]:
    """Give the side that each name stands for."""
    names = [name.casefold() for name in options.names]
    return dict(zip((*SIDES, *names), SIDES * 2, strict=True))


def _is_header(options: Options, cells: set[str]) -> bool:
    value = dict(options.columns).get("value", "value").casefold()
    return value in cells or {_sides(options).get(cell) for cell in cells} >= set(SIDES)


def has_header(text: str, options: Options) -> bool:
    return spreadsheet.find_header(text, partial(_is_header, options)) is not None


def _sheet(data: bytes, options: Options) -> spreadsheet.Sheet:
    """Give the table, with the columns that --columns names under the names of their roles."""
    sheet = spreadsheet.read(data, partial(_is_header, options))
    if sheet is None:
        value = dict(options.columns).get("value", "value")
        raise NotRead(
            f"it has no header with the column `{value}`, or `{options.names[0]}` and "
            f"`{options.names[1]}`. If it is a CSV, rename its columns to case, side and value, or "
            "give --columns case=COLUMN side=COLUMN value=COLUMN; with a column for each side, "
            f"give --names. If it is the output of a tool that teecost does not read, {MAKE_A_CSV}"
        )
    roles = {column.casefold(): role for role, column in options.columns}
    for column, role in roles.items():
        if column not in sheet.columns:
            raise TeecostError(f"it has no column '{column}', which --columns names")
        if role in sheet.columns and role not in roles:
            raise TeecostError(f"both '{column}' and '{role}' would be its {role}. Rename one")
    renamed = {roles.get(name, name): cells for name, cells in sheet.columns.items()}
    return replace(sheet, columns=renamed)


def _check_no_summary(sheet: spreadsheet.Sheet, labels: list[str], ignored: list[str]) -> None:
    """Refuse a row such as "Total". A case of that name is in order if it has several runs."""
    for name in (name for name in (*labels, *ignored) if name in sheet.columns):
        if not (summaries := set(filter(SUMMARY.fullmatch, set(sheet.columns[name])))):
            continue
        telling = [sheet.columns[one] for one in (name, *labels, "side") if one in sheet.columns]
        runs = Counter(zip(*telling, strict=True))
        others_repeat = max(runs.values()) > 1
        for line, row in zip(sheet.lines, zip(*telling, strict=True), strict=True):
            if row[0] in summaries and (name in ignored or (runs[row] == 1 and others_repeat)):
                raise TeecostError(f"line {line}: it sums up other rows, and is no run. Delete it")


def read(data: bytes, side: str | None, options: Options) -> Iterator[Number]:
    """`side` is None for a file that holds both."""
    sheet, sides = _sheet(data, options), _sides(options)
    long = "value" in sheet.columns
    columns = ["value"] if long else [name for name in sheet.columns if name in sides]
    if len(columns) > len(SIDES):
        raise TeecostError(f"the columns {', '.join(columns)} are more than two sides. Keep two")
    if side and not long:
        raise TeecostError("it holds both sides. Give it without --baseline and --target")
    if long and not side and "side" not in sheet.columns:
        raise TeecostError(
            "it has no column `side`. Name it with --columns side=COLUMN, or give a file for each "
            "side with --baseline and --target"
        )
    by = [name.casefold() for name in options.by]
    ignored = ["run", "note", *(name.casefold() for name in options.ignore)]
    if absent := [name for name in by if name not in sheet.columns]:
        raise TeecostError(f"it has no column '{absent[0]}', which --by names")
    labels = [name for name in ("case", "metric", *by) if name in sheet.columns]
    known = {*columns, *labels, *ignored, "unit", *(["side"] if long else [])}
    if unknown := [name for name in sheet.columns if name not in known]:
        raise TeecostError(
            f"the column '{unknown[0]}' may tell cases apart. If so give --by '{unknown[0]}', "
            f"else --ignore '{unknown[0]}'"
        )
    if (cases := len(set(zip(*(sheet.columns[one] for one in labels), strict=True)))) > MOST_CASES:
        raise TeecostError(
            f"it has {cases:,} cases, and an import may have {MOST_CASES:,}. Leave out a column "
            "that names each run, or split it"
        )
    _check_no_summary(sheet, labels, ignored)
    # The columns that say what a number is. Few rows differ in them.
    telling = [name for name in (*labels, "unit", "side") if name in sheet.columns]

    @cache
    def describe(column: str, cells: tuple[str, ...]) -> tuple[str, str, str, str]:
        row = dict(zip(telling, cells, strict=True))
        if empty := [name for name in labels if not row[name]]:
            raise TeecostError(f"`{empty[0]}` is empty. Fill it in on every row")
        own = _side(row.get("side", side or "") if long else column, sides)
        if side and own != side:
            raise TeecostError(f"it is of the {own}, in a file given as --{side}")
        case = f"{row.get('case', '')} {case_name({name: row[name] for name in by})}".strip()
        return own, case, row.get("metric", "value"), _unit(row, options.unit)

    def in_order(each: Iterable[T]) -> Iterator[T]:
        """Repeat a row's value for each of its numbers."""
        return compress(chain.from_iterable(zip(*tee(each, len(columns)), strict=True)), filled)

    every = list(chain.from_iterable(zip(*(sheet.columns[one] for one in columns), strict=True)))
    # Side by side, one column may be the shorter.
    filled = [long or bool(cell) for cell in every]
    lines, cells = list(in_order(sheet.lines)), list(compress(every, filled))
    values = spreadsheet.numbers(lines, cells, sheet.delimiter, options.decimal)
    rows = zip(*(sheet.columns[name] for name in telling), strict=True) if telling else repeat(())
    places = zip(compress(cycle(columns), filled), in_order(rows), strict=True)
    for line, cell, value, place in zip(lines, cells, values, places, strict=True):
        try:
            if not 0 < value < math.inf:
                raise TeecostError(f"a ratio needs a positive number, not '{cell}'")
            own, case, metric, unit = describe(*place)
        except TeecostError as error:
            raise TeecostError(f"line {line}: {error}") from None
        yield Number(own, case, metric, value, unit)
