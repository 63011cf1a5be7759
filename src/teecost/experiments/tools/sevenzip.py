"""The table of `7z b`, from p7zip 16.02 and from 7-Zip 22 or later."""

import re
from dataclasses import dataclass

from teecost.errors import BadRun, NotRead
from teecost.experiments.sample import Sample
from teecost.experiments.tools import setups
from teecost.experiments.tools.setups import Setup

FAULT = re.compile(r"Decoding error|CRC Error|ERROR\b[: \r\n]*.*")
NUMBERS = r"((?:[ |]+\d{1,12})+)"
FACTS = {
    "version": r"^7-Zip\b[^:\n]*? (\d+\.\d+)",
    "threads": r"# Benchmark threads: *(\d+)",
    "CPUs": r"# CPU hardware threads: *(\d+)",
    "dictionaries": r"^(\d\d): +\d",
}
# These parts of the head are measured, or describe the user's shell or a kernel that a TEE needs.
NOT_SETUP = re.compile(
    r"^.*CPU Freq.*|^Linux :.*|(?:locale=|Utf16=|OPEN_MAX:|hwcap2?:)[^\s,]*,?", re.M
)


@dataclass(frozen=True)
class Report:
    # MIPS by direction.
    ratings: dict[str, int]
    threads: int
    # It averages over a row for each size of dictionary, and this is the largest.
    dictionary_bytes: int


def _row(text: str, name: str) -> list[int]:
    rows = re.findall(rf"^{name}:{NUMBERS} *\r?$", text, re.MULTILINE)
    if len(rows) > 1:
        raise BadRun("7-Zip gave several tables. Give one run, with one number of threads")
    return [int(word) for row in rows for word in row.replace("|", " ").split()]


def read(text: str) -> Report:
    if "Break signaled" in text:
        raise BadRun("7-Zip was interrupted")
    if fault := FAULT.search(text):
        hint = ". It could not load its codecs; use 7za or 7zz" if "Codec Load" in text else ""
        raise BadRun(f"7-Zip failed: {' '.join(fault[0].split())[:200]}{hint}")
    if not text.strip():
        raise BadRun("7-Zip printed nothing")
    if re.search(r"^Method +Speed", text, re.MULTILINE):
        raise NotRead("it is the table of several methods. Run `7z b` without -mm")
    average, total = _row(text, "Avr"), _row(text, "Tot")
    if len(average) not in (6, 8) or len(total) != 3:
        raise BadRun("7-Zip's table is missing or cut off: the run did not finish")
    # A side has three numbers in 16.02 and four since 22, and its rating is the last.
    compress, decompress = average[len(average) // 2 - 1], average[-1]
    if not min(compress, decompress, total[-1]):
        raise BadRun("7-Zip measured a rating of zero")
    # The total is the mean of the two, which shows whether a last line without an end is whole.
    ended = re.search(r"^Tot:.*\n", text, re.MULTILINE)
    if not ended and abs(2 * total[-1] - compress - decompress) > 2:
        raise BadRun("7-Zip's last line is cut off")
    threads = re.search(r"# Benchmark threads: *(\d{1,6})", text)
    sizes = re.findall(r"^(\d\d): +\d", text, re.MULTILINE)
    if not threads or not sizes:
        raise BadRun("the start of 7-Zip's table is missing")
    ratings = {"total": total[-1], "compress": compress, "decompress": decompress}
    return Report(ratings, int(threads[1]), 1 << max(map(int, sizes)))


def parse(text: str) -> list[Sample]:
    report = read(text)
    return [
        *(Sample("rating", "MIPS", [mips], {"direction": d}) for d, mips in report.ratings.items()),
        Sample("threads", "count", [report.threads], fact=True),
    ]


def setup(text: str) -> Setup:
    facts = setups.search(text, FACTS)
    if head := re.search(r"^7-Zip[^\n]*\n(.*?)^RAM size", text, re.MULTILINE | re.DOTALL):
        facts["build and processor"] = " ".join(NOT_SETUP.sub("", head[1]).split())
    return facts
