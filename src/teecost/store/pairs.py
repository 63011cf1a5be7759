"""Which stored runs count."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from teecost.store import provenance
from teecost.store.runs import Run

# Of the series that agree in these, one counts for each replicate.
PLACE = ("campaign", "experiment", "scale", "comparison", "parameters")
# The parameters that only tell the versions of one of the user's workloads apart.
VERSIONS = ("content", "servers")
# A comparison, one of its sides, and a replicate.
Slot = tuple[str, str, int]


def replicate_of(manifest: dict[str, Any]) -> int:
    """Give the number of a run's machines among those of its comparison, from 0."""
    return int(manifest["target"].get("replicate", 0))


def case_of(manifest: dict[str, Any]) -> str:
    """Name what all replicates of a run's case have in common."""
    *names, case = (manifest[key] for key in PLACE)
    return repr([*names, {name: value for name, value in case.items() if name not in VERSIONS}])


def place(manifest: dict[str, Any]) -> tuple[str, int]:
    return case_of(manifest), replicate_of(manifest)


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


def _made_by(pairs: list[list[Run]]) -> provenance.Provenance:
    """Give what produced a replicate, without its scripts, which name its hosts."""
    manifests = [run.manifest for run in pairs[-1]]
    made = {k: v for k, v in provenance.of_pair(manifests).items() if not k.endswith(" scripts")}
    return made | {name: str(manifests[0]["parameters"].get(name)) for name in VERSIONS}


def _most_alike(replicates: list[list[list[Run]]]) -> list[bool]:
    """Mark the largest set of replicates that are alike. Of two such sets, take the later."""
    if len(replicates) == 1:
        return [True]
    made = list(map(_made_by, replicates))
    return max(([provenance.agree(own, other) for other in made] for own in made[::-1]), key=sum)


def select_valid_runs(
    runs: Iterable[Run], defined: Mapping[Slot, object] = {}
) -> tuple[list[Run], list[Run]]:
    """Give the runs of whole pairs, case by case, and those of replicates that are unlike the rest.

    Of several series for a case, the newest counts. But one that ran on the `defined` targets
    counts even if another is newer, and so does one with both sides against a baseline alone.
    """

    def rank(pairs: list[list[Run]]) -> tuple[bool, bool, str]:
        last = [run.manifest for run in pairs[-1]]
        current = all(
            defined.get((m["comparison"], m["side"], replicate_of(m))) == m["target"] for m in last
        )
        return current, len(last) > 1, last[0]["started"]

    def order(pairs: list[list[Run]]) -> list[Any]:
        *names, case = (pairs[0][0].manifest[key] for key in PLACE)
        values = [(name, isinstance(value, str), value) for name, value in case.items()]
        return [*names, values, replicate_of(pairs[0][0].manifest)]

    cases: dict[str, dict[int, list[list[Run]]]] = defaultdict(dict)
    for pairs in sorted(whole_pairs(runs).values(), key=rank):
        cases[case_of(manifest := pairs[0][0].manifest)][replicate_of(manifest)] = pairs
    found: dict[bool, list[list[list[Run]]]] = {True: [], False: []}
    for by_replicate in cases.values():
        ranked = sorted(by_replicate.values(), key=rank)
        # The config may have had more replicates once.
        best = [pairs for pairs in ranked if rank(pairs)[:2] == rank(ranked[-1])[:2]]
        for pairs, is_alike in zip(best, _most_alike(best), strict=True):
            found[is_alike].append(pairs)
    counted, unlike = (
        [run for pairs in sorted(series, key=order) for pair in pairs for run in pair]
        for series in found.values()
    )
    return counted, unlike
