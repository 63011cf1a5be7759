"""A CSV as spreadsheets save it. What could be read in two ways is refused."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

from teecost.errors import TeecostError
from teecost.files import unicode_encoding

# For each decimal mark, what may separate thousands.
GROUPING = {".": ", '\u2019", ",": ". '\u2019"}


@dataclass(frozen=True)
class Sheet:
    delimiter: str
    header: list[str]
    # By line number.
    rows: dict[int, dict[str, str]]


def plain(text: str) -> str:
    """One spelling for what looks the same, on one line."""
    visible = re.sub("[\ufeff\u200b\u200e\u200f]", "", unicodedata.normalize("NFC", text))
    return " ".join(visible.split())


def _decode(data: bytes) -> str:
    first = unicode_encoding(data)
    for encoding in (first,) if first == "utf-16" else (first, "cp1252"):
        try:
            text = data.decode(encoding).rstrip("\x1a")
        except UnicodeError:
            continue
        if not re.search(r"[\x00-\x08\x0e-\x1f\x7f-\x9f]", text):
            return text
    raise TeecostError("it is not text in a known encoding. Save it as CSV in UTF-8")


def _records(text: str, delimiter: str) -> dict[int, list[str]]:
    """The rows that are not blank."""
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        found = [(reader.line_num, [plain(cell) for cell in row]) for row in reader]
    except csv.Error as error:
        raise TeecostError(f"line {reader.line_num}: {error}. Check its quotes") from None
    return {line: row for line, row in found if any(row)}


def _header(text: str, is_header: Callable[[set[str]], bool]) -> tuple[int, str] | None:
    """The index of its line, and its delimiter."""
    stated = re.match(r'"?sep=(.)"?[,;\t]*\r?$', text, re.IGNORECASE | re.MULTILINE)
    for index, line in enumerate(io.StringIO(text[:50_000], newline=None)):
        # A single column fits the first, which leaves its decimal commas alone.
        for delimiter in stated[1] if stated and stated[1] not in '"\r' else ";\t,|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if is_header({plain(cell).casefold() for cell in cells}):
                return index, delimiter
    return None


def read(data: bytes, is_header: Callable[[set[str]], bool], wanted: str) -> Sheet:
    """The table below the first line that `is_header`. Column names are in lower case."""
    text = _decode(data)
    if not (found := _header(text, is_header)):
        raise TeecostError(f"it has no header with {wanted}. For a tool's output, give --format")
    index, delimiter = found
    lines = io.StringIO(text, newline=None).readlines()
    records = _records("\n" * index + "".join(lines[index:]), delimiter)
    header = [name.casefold() for name in records.pop(min(records))]
    named = [name for name in header if name]
    if twice := [name for name in named if named.count(name) > 1]:
        raise TeecostError(f"the column '{twice[0]}' is there twice. Rename one")
    for number, line in enumerate(lines[:index], 1):
        cells = [cell for cell in line.split(delimiter) if cell.strip()]
        if len(cells) == len(named) and any(re.fullmatch(r'[\d\s.,"]+', cell) for cell in cells):
            raise TeecostError(f"line {number} has numbers above the header. Move or delete it")
    rows = {}
    for number, row in records.items():
        if len(row) <= header.index(named[-1]):
            raise TeecostError(
                f"line {number} has {len(row)} of {len(header)} cells. Complete or delete it"
            )
        if any(row[len(header) :]) or any(
            cell and not name for name, cell in zip(header, row, strict=False)
        ):
            raise TeecostError(
                f"line {number} has a cell under no column name. Name its column, or put quotes "
                f"around a cell that holds {delimiter!r}"
            )
        rows[number] = {name: cell for name, cell in zip(header, row, strict=False) if name}
    return Sheet(delimiter, named, rows)


def _number(cell: str, mark: str) -> float | None:
    whole = rf"\d+|[1-9]\d{{0,2}}(?P<by>[{GROUPING[mark]}])\d{{3}}(?:(?P=by)\d{{3}})*"
    pattern = rf"[+-]?(?:(?:{whole})(?:[{mark}]\d+)?|[{mark}]\d+)(?:[eE][+-]?\d+)?"
    if not re.fullmatch(pattern, cell, re.ASCII):
        return None
    return float(re.sub(f"[{GROUPING[mark]}]", "", cell).replace(mark, "."))


def numbers(cells: list[tuple[int, str]], delimiter: str, decimal: str | None) -> list[float]:
    """Reads each (line, text) with the one decimal mark that fits them all."""
    readings: dict[str, list[float]] = {mark: [] for mark in decimal or GROUPING}
    for line, cell in cells:
        for mark in list(readings):
            if (value := _number(cell, mark)) is None:
                del readings[mark]
            else:
                readings[mark].append(value)
        if readings:
            continue
        if any(_number(cell, mark) is not None for mark in GROUPING):
            other = "--decimal gives" if decimal else "the numbers before it have"
            raise TeecostError(
                f"line {line}: '{cell}' has another decimal mark than {other}. Use one throughout"
            )
        raise TeecostError(
            f"line {line}: '{cell}' is not a number. Give the bare number, or delete the row"
        )
    if delimiter == "," and "." in readings and all("." in cell for _, cell in cells):
        return readings["."]
    first, *others = readings.values()
    for other_reading in others:
        for (line, cell), one, two in zip(cells, first, other_reading, strict=True):
            if one != two:
                raise TeecostError(
                    f"line {line}: '{cell}' may be {one:g} or {two:g}. "
                    "Give --decimal point or --decimal comma"
                )
    return first
