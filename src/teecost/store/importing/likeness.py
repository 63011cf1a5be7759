"""Keeps the runs of unlike work apart, so that a ratio compares like with like."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from teecost.errors import TeecostError, suggest
from teecost.experiments.tools.setups import Bounds, Setup, varying
from teecost.store.imports import SIDES, Source
from teecost.store.rows import case_name

ABSENT = "not stated"
Work = dict[str, str]


class Alignment(NamedTuple):
    # The sources, with a case for each kind of work.
    sources: list[Source]
    # The facts that vary within a side, and so tell cases apart.
    separated_by: list[str]
    # This marks the result if unlike runs are compared or pooled, and is otherwise empty.
    unlike: str


def _settle(setups: list[Setup]) -> list[Work]:
    """Give bounds that have a value in common that value, so that they compare as equal."""
    bounded = defaultdict(set)
    for setup in setups:
        for name, value in setup.items():
            if isinstance(value, Bounds):
                bounded[name].add(value)
    settled: dict[tuple[str, str | Bounds], str] = {}
    for name, left in bounded.items():
        while left:
            high = min(bounds.high for bounds in left)
            alike = {bounds for bounds in left if bounds.low <= high or bounds.high == high}
            common = Bounds(max(bounds.low for bounds in alike), high)
            settled |= {(name, bounds): str(common) for bounds in alike}
            left -= alike
    return [
        {name: settled.get((name, value), str(value)) for name, value in setup.items()}
        for setup in setups
    ]


def _differences(baseline: list[Work], target: list[Work]) -> list[str]:
    """Name each fact in which the sides differ, with its values, unless one only has more cases."""
    own = [one for one in baseline if one not in target], [o for o in target if o not in baseline]
    if not all(own):
        return []

    def values(name: str) -> list[str]:
        return [" and ".join(sorted({one.get(name, ABSENT) for one in side})) for side in own]

    names = varying([*own[0], *own[1]])
    # Each fact may have the same values on both sides, and only their combinations differ.
    names = [name for name in names if len(set(values(name))) > 1] or names
    return [f"{name} ({' against '.join(values(name))})" for name in names]


def _check_ignored(sources: list[Source], ignore: tuple[str, ...]) -> None:
    described = [setup for one in sources for setup in (one.work, *one.case_work.values())]
    known = {name.casefold() for setup in described for name in setup}
    for name in ignore:
        # A CSV has no set-up, and there the names are those of its columns.
        if known and name.casefold() not in known:
            raise TeecostError(
                f"no file reports '{name}', which --ignore names. {suggest(name, known)}"
            )


def align(sources: list[Source], allow_unlike: bool, ignore: tuple[str, ...] = ()) -> Alignment:
    """Raises `TeecostError` if the sides did unlike work. Facts in `ignore` are left out."""
    _check_ignored(sources, ignore)
    ignored = {name.casefold() for name in ignore}
    # First whole files are compared, under the key None, and then each case that has a set-up.
    groups: dict[str | None, dict[int, Setup]] = defaultdict(dict)
    for index, source in enumerate(sources):
        for case, setup in [(None, source.work), *source.case_work.items()]:
            groups[case][index] = setup
    labels: dict[tuple[int, str | None], str] = {}
    different, separated, pooled = [], [], []
    for case, group in groups.items():
        works = _settle(list(group.values()))
        pooled += [name for name in varying(works) if name.casefold() in ignored]
        works = [{k: v for k, v in work.items() if k.casefold() not in ignored} for work in works]
        by_file = dict(zip(group, works, strict=True))
        sides = [[w for index, w in by_file.items() if sources[index].side == s] for s in SIDES]
        different += _differences(*sides)
        # What varies within a side always tells cases apart.
        names = list(dict.fromkeys(name for side in sides for name in varying(side)))
        separated += names
        for index, work in by_file.items():
            labels[index, case] = case_name({name: work[name] for name in names if name in work})
    marks = [f"the sides differ in {', '.join(dict.fromkeys(different))}"] if different else []
    if different and not allow_unlike:
        raise TeecostError(
            f"{marks[0]}, so a ratio would measure that. Run the same on both and save it in the "
            "same form, or give --allow-unlike, which marks the result."
        )
    marks += [f"the runs differ in {', '.join(dict.fromkeys(pooled))}"] if pooled else []
    return Alignment(
        [_relabel(source, index, labels) for index, source in enumerate(sources)],
        list(dict.fromkeys(separated)),
        f"UNLIKE: {'; '.join(marks)}" if marks else "",
    )


def _relabel(source: Source, index: int, labels: dict[tuple[int, str | None], str]) -> Source:
    """Put the file's label before each of its cases, and the case's own after it."""
    if not labels[index, None] and not source.case_work:
        return source
    numbers = []
    for number in source.numbers:
        parts = labels[index, None], number.case, labels.get((index, number.case))
        numbers.append(number._replace(case=" ".join(filter(None, parts))))
    return replace(source, numbers=numbers)
