"""A CSV as spreadsheets save it. What could be read in two ways is refused."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice, takewhile, zip_longest

from teecost.errors import TeecostError
from teecost.files import decode

# For each decimal mark, what may separate thousands.
GROUPING = {".": ", '\u2019", ",": ". '\u2019"}
MOST_ROWS = 2_000_000


@dataclass(frozen=True)
class Sheet:
    delimiter: str
    # The number of each row's line, and by a column's name its cells.
    lines: list[int]
    columns: dict[str, list[str]]


def plain(text: str) -> str:
    """One spelling for what looks the same, on one line."""
    if not text.isascii():
        text = re.sub("[\ufeff\u200b\u200e\u200f]", "", unicodedata.normalize("NFC", text))
    return " ".join(text.split())


def _records(text: str, skipped: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Give the number and the cells of each row that is not blank."""
    lines = islice(io.StringIO(text, newline=None), skipped, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    # Without quotes, spaces and other scripts, every cell is plain as it is.
    bare = text.isascii() and not re.search(
        r'[" \v\f]' if delimiter == "\t" else r'[" \t\v\f]', text
    )
    try:
        for row in reader:
            if any(cells := row if bare else list(map(plain, row))):
                yield skipped + reader.line_num, cells
    except csv.Error as error:
        raise TeecostError(f"line {skipped + reader.line_num}: {error}. Check its quotes") from None


def find_header(text: str, is_header: Callable[[set[str]], bool]) -> tuple[int, str] | None:
    """The index of its line, and its delimiter."""
    stated = re.match(r'"?sep=(.)"?[,;\t]*\r?$', text, re.IGNORECASE | re.MULTILINE)
    for index, line in enumerate(io.StringIO(text[:50_000], newline=None)):
        # A single column fits the first, which leaves its decimal commas alone.
        for delimiter in stated[1] if stated and stated[1] not in '"\r' else ";\t,|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if is_header({plain(cell).casefold() for cell in cells}):
                return index, delimiter
    return None


def read(data: bytes, is_header: Callable[[set[str]], bool]) -> Sheet | None:
    """The table below the first line that `is_header`, with its names in lower case, or None."""
    text = decode(data)[0].rstrip("\x1a")
    if re.search(r"[\x00-\x08\x0e-\x1f\x7f-\x9f]", text):
        raise TeecostError("it is not text in a known encoding. Save it as CSV in UTF-8")
    if max(text.count("\n"), text.count("\r")) > MOST_ROWS + 100:
        raise TeecostError(f"it has over {MOST_ROWS:,} rows. Give a row for each run, or split it")
    if not (found := find_header(text, is_header)):
        return None
    index, delimiter = found
    lines = io.StringIO(text[:50_000], newline=None).readlines()
    records = _records(text, index, delimiter)
    header = [name.casefold() for name in next(records)[1]]
    named = [name for name in header if name]
    if twice := [name for name in named if named.count(name) > 1]:
        raise TeecostError(f"the column '{twice[0]}' is there twice. Rename one")
    for number, line in enumerate(lines[:index], 1):
        cells = [cell for cell in line.split(delimiter) if cell.strip()]
        if len(cells) == len(named) and any(re.fullmatch(r'[\d\s.,"]+', cell) for cell in cells):
            raise TeecostError(f"line {number} has numbers above the header. Move or delete it")
    sheet = Sheet(delimiter, [], {name: [] for name in named})
    places = [(header.index(name), column) for name, column in sheet.columns.items()]
    for number, row in records:
        if len(row) <= places[-1][0]:
            raise TeecostError(
                f"line {number} has {len(row)} of {len(header)} cells. Complete or delete it"
            )
        if len(row) > len(named) and any(
            cell and not name for name, cell in zip_longest(header, row)
        ):
            raise TeecostError(
                f"line {number} has a cell under no column name. Name its column, or put quotes "
                f"around a cell that holds {delimiter!r}"
            )
        sheet.lines.append(number)
        for place, column in places:
            column.append(row[place])
    return sheet


@cache
def _pattern(mark: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}(?P<by>[{GROUPING[mark]}])\d{{3}}(?:(?P=by)\d{{3}})*"
    return re.compile(
        rf"[+-]?(?:(?:{whole})(?:[{mark}]\d+)?|[{mark}]\d+)(?:[eE][+-]?\d+)?", re.ASCII
    )


def _read_numbers(cells: Sequence[str], mark: str) -> list[float]:
    """Give the numbers before the first cell that is none with this decimal mark."""
    text = "\n".join(takewhile(_pattern(mark).fullmatch, cells))
    bare = text.translate(str.maketrans(mark, ".", GROUPING[mark]))
    return list(map(float, bare.split()))


def numbers(
    lines: Sequence[int], cells: Sequence[str], delimiter: str, decimal: str | None
) -> list[float]:
    """Read the cells, which are on these lines, with the one decimal mark that fits them all."""
    tried = {mark: _read_numbers(cells, mark) for mark in decimal or GROUPING}
    readings = {mark: found for mark, found in tried.items() if len(found) == len(cells)}
    if not readings:
        place = max(map(len, tried.values()))
        line, cell = lines[place], cells[place]
        if any(_pattern(mark).fullmatch(cell) for mark in GROUPING):
            other = "--decimal gives" if decimal else "the numbers before it have"
            raise TeecostError(
                f"line {line}: '{cell}' has another decimal mark than {other}. Use one throughout"
            )
        raise TeecostError(
            f"line {line}: '{cell}' is not a number. Give the bare number, or delete the row"
        )
    if delimiter == "," and "." in readings and all("." in cell for cell in cells):
        return readings["."]
    first, *others = readings.values()
    for other_reading in others:
        for line, cell, one, two in zip(lines, cells, first, other_reading, strict=True):
            if one != two:
                raise TeecostError(
                    f"line {line}: '{cell}' may be {one:g} or {two:g}. "
                    "Give --decimal point or --decimal comma"
                )
    return first
