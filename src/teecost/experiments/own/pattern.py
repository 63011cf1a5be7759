"""Takes a number from a command's output by the user's pattern: all of it, or none."""

import re
from collections.abc import Mapping

from teecost.errors import BadRun, ConfigError, last_lines
from teecost.experiments.own import inputs
from teecost.experiments.sample import is_cost, is_rate

SCHEMAS = {
    "pattern": {"description": "a regular expression in single quotes", "type": "string"},
    "unit": inputs.text_schema("a unit such as ms or MB/s"),
    "better": {"enum": ["higher", "lower"]},
}
NUMBER = re.compile(r"\+?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?", re.ASCII)
_TIME = r"(?:d|h|m|min|s|ms|[uµμ]s|ns)"
_GAP = r"[ \u00a0\u202f\u2009]"
# What comes before the rest of a number: a digit, a separator, a minus sign, or an exponent.
DIGITS_BEFORE = re.compile(r"(\d[,'\u2019_]?|\.|(?<!\w)[-\u2212]|\de[-+]?)\Z")
DIGITS_AFTER = re.compile(r"[.,'\u2019_]?\d|[eE][-+]?\d")
# The same with spaces between the thousands.
THOUSANDS_BEFORE = re.compile(rf"(?<![\w.])\d{{1,3}}{_GAP}\Z")
THOUSANDS_AFTER = re.compile(rf"{_GAP}\d{{3}}(?!\d)")
# The other parts of a time such as 1m30.5s, 2s500ms or 1:30.5. Those that are zero do no harm.
TIME_BEFORE = re.compile(
    rf"((?<![\d.])0*[1-9]\d* ?{_TIME} ?|(?<![\w.])0*[1-9]\d*:)(0+( ?{_TIME}|:) ?)*\Z"
)
TIME_AFTER = re.compile(rf" ?{_TIME} ?\d+(\.\d+)? ?{_TIME}\b|:\d\d")
# A word after a number that says how large it is, such as k, GiB/s, Mbits/sec or ms.
SCALE = re.compile(
    r" ?((?:[kKMGT]i?)(?:B|[bB]ytes|bits?|bps|ops|IOPS)?|B|[mµμun]?s(?:ecs?|econds?)?|m|min|h)"
    r"(?![A-Za-z])"
)
# Such as `.*` right before the number's group, which may take the number's start.
WILDCARD = re.compile(r"((?<!\\)\.|\\[DSW]|\[\^[^]]*\])[*+]\??\((?!\?)")
# How much of a number's surroundings is looked at.
NEAR = 40


def count_groups(name: str, pattern: str) -> int:
    try:
        return re.compile(pattern).groups
    except (re.error, OverflowError, RecursionError) as error:
        raise ConfigError(f"the pattern of '{name}' is no regular expression: {error}.") from None


def read(name: str, given: Mapping[str, str]) -> dict[str, str]:
    """Check a pattern of the config, and give it with a unit that says whether more is better."""
    if (groups := count_groups(name, given["pattern"])) != 1:
        raise ConfigError(
            f"the pattern of '{name}' has {groups} groups. Put just the number in brackets, "
            r"as in 'took ([\d.]+) ms', and write other groups as (?:...)."
        )
    unit = given["unit"]
    if "better" in given:
        unit += f" ({given['better']} is better)"
    elif not (is_rate(unit) or is_cost(unit)):
        raise ConfigError(f"'{name}' counts in {unit}. Add `better: higher` or `better: lower`.")
    return {"pattern": given["pattern"], "unit": unit}


def _short(unit: str) -> str:
    """Give the start of a unit in one spelling."""
    word = re.sub(r"sec(ond)?s?$", "s", re.split(r"[/ ]", unit)[0].replace("K", "k"))
    return re.sub(r"^[µμ]", "u", re.sub("[bB]ytes$", "B", word))


def _is_part(pattern: str, found: re.Match[str]) -> bool:
    """Whether the group holds only some of a number's digits, or one part of a time."""
    (start, end), text = found.span(1), found.string
    before, after = text[max(0, start - NEAR) : start], text[end : end + NEAR]
    # A pattern that spells out the number's neighbours has told them from it.
    open_before = start == found.start() or WILDCARD.search(pattern)
    whole = found[1].strip().partition(".")[0]
    return bool(
        (open_before and DIGITS_BEFORE.search(before))
        or (open_before and len(whole) == 3 and THOUSANDS_BEFORE.search(before))
        or (end == found.end() and DIGITS_AFTER.match(after))
        or (end >= found.end() - 1 and len(found[1]) <= 3 and THOUSANDS_AFTER.match(after))
        or (TIME_BEFORE.search(before) and (before[-1] == ":" or re.match(f" ?{_TIME}", after)))
        or TIME_AFTER.match(after)
    )


def _other_scale(pattern: str, found: re.Match[str], unit: str) -> str:
    """Give a scale after the number that is neither the unit nor spelt out in the pattern."""
    if not (scale := SCALE.match(found.string, found.end(1))):
        return ""
    spelt = rf"\)(?: |\\s)?[*+?]?{re.escape(scale[1])}(?![?*|])"
    return "" if _short(scale[1]) == _short(unit) or re.search(spelt, pattern) else scale[1]


def _find(pattern: str, output: str) -> re.Match[str]:
    """Give the pattern's one match, whose group is a number."""
    matches = list(re.finditer(pattern, output, re.MULTILINE))
    if not matches:
        raise BadRun(f"the pattern '{pattern}' is not in the output: {last_lines(output.encode())}")
    if len(matches) > 1:
        raise BadRun(f"the pattern '{pattern}' matches {len(matches)} times. Make it match once")
    if not NUMBER.fullmatch((matches[0][1] or "").strip()):
        raise BadRun(f"{_describe(matches[0])}. It has to take a positive number such as 1234.5")
    return matches[0]


def _describe(found: re.Match[str]) -> str:
    around = found.string[max(0, found.start() - 20) : found.end() + 20].strip()
    return f"the pattern '{found.re.pattern}' takes {found[1]!r} from {around!r}"


def number(pattern: str, output: str) -> float:
    return float(_find(pattern, output)[1])


def require_whole(pattern: str, output: str, unit: str) -> None:
    """Raise `BadRun` if the pattern takes only a part of the quantity that was printed."""
    found = _find(pattern, output)
    if _is_part(pattern, found):
        raise BadRun(
            f"{_describe(found)}, which is only a part of the quantity. Let the command print "
            "one plain number, such as 1234.5"
        )
    if scale := _other_scale(pattern, found, unit):
        raise BadRun(
            f"{_describe(found)}, and leaves out its '{scale}'. Let the command print a plain "
            f"number, or put {scale} into the pattern and give the `unit` that goes with it"
        )
