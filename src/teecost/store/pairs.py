"""Which stored runs count."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from teecost.store import provenance
from teecost.store.runs import Run

# Of the series that agree in these, one counts.
PLACE = ("campaign", "experiment", "scale", "comparison", "parameters")
# The parameters that only tell the versions of one of the user's workloads apart.
VERSIONS = ("content", "servers")


def place(manifest: dict[str, Any]) -> str:
    *names, case = (manifest[key] for key in PLACE)
    return repr([*names, {name: value for name, value in case.items() if name not in VERSIONS}])


def all_pairs(runs: Iterable[Run]) -> dict[str, list[list[Run]]]:
    """By series, the pairs whose runs all succeeded. A baseline measured alone is a pair of one.

    Runs are joined by the id that they got together, so half a pair never finds another partner.
    """
    pairs: dict[tuple[str, str, int], dict[str, Run]] = defaultdict(dict)
    for run in runs:
        if (manifest := run.manifest)["status"] == "ok":
            pair = manifest["pair"]
            pairs[manifest["series"], pair["id"], len(pair["sides"])][manifest["side"]] = run
    whole = defaultdict(list)
    for (series, _, count), sides in sorted(pairs.items()):
        if len(sides) == count:
            whole[series].append([sides[side] for side in sorted(sides)])
    return dict(whole)


def like_the_last(pairs: list[list[Run]]) -> list[list[Run]]:
    """Keep those that the same programs, inputs, settings and machines produced as the last."""
    made = [provenance.of_pair([run.manifest for run in pair]) for pair in pairs]
    return [pair for pair, one in zip(pairs, made, strict=True) if provenance.agree(one, made[-1])]


def whole_pairs(runs: Iterable[Run]) -> dict[str, list[list[Run]]]:
    """By series, the pairs that count."""
    return {series: like_the_last(pairs) for series, pairs in all_pairs(runs).items()}


def select_valid_runs(
    runs: Iterable[Run], defined: Mapping[tuple[str, str], object] = {}
) -> list[Run]:
    """Give the runs of whole pairs, case by case. Of several series for a case, the newest counts.

    `defined` has the config's targets by comparison and side. A series that ran on those counts
    even if another is newer, and so does one with both sides against a baseline alone.
    """

    def rank(pairs: list[list[Run]]) -> tuple[bool, bool, str]:
        last = [run.manifest for run in pairs[-1]]
        current = all(defined.get((m["comparison"], m["side"])) == m["target"] for m in last)
        return current, len(last) > 1, last[0]["started"]

    def order(pairs: list[list[Run]]) -> list[Any]:
        *names, case = (pairs[0][0].manifest[key] for key in PLACE)
        return [*names, [(name, isinstance(value, str), value) for name, value in case.items()]]

    series = sorted(whole_pairs(runs).values(), key=rank)
    latest = {place(pairs[0][0].manifest): pairs for pairs in series}
    return [run for pairs in sorted(latest.values(), key=order) for pair in pairs for run in pair]
