"""What a reader should know before trusting a campaign's ratios."""

from collections import defaultdict

from teecost.hosts.record import TWIN_FACTS
from teecost.store.runs import Run


def cautions(runs: list[Run]) -> list[str]:
    by_comparison: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        by_comparison[run.manifest["comparison"]].append(run)
    return [
        f"{name}: {caution}"
        for name, group in by_comparison.items()
        for caution in (*_between_sides(group), *_between_pairs(group))
    ]


def _between_sides(runs: list[Run]) -> list[str]:
    sides = {run.manifest["side"]: run.manifest for run in runs}
    if len(sides) < 2:
        return []
    baseline, target = sides["baseline"], sides["target"]
    found = [
        f"the sides differ in {fact} ({baseline['host'].get(fact)} against "
        f"{target['host'].get(fact)}), which the ratio includes."
        for fact in TWIN_FACTS
        if baseline["host"].get(fact) != target["host"].get(fact)
    ]
    if baseline["target"]["ssh"] != target["target"]["ssh"]:
        found.append(
            "this is one pair of hosts. Its interval covers drift in time, not the difference "
            "between two machines; add comparisons on other hosts to see that."
        )
    return found


def _between_pairs(runs: list[Run]) -> list[str]:
    seen: dict[tuple[str, str, str], set[str | None]] = defaultdict(set)
    for run in runs:
        manifest = run.manifest
        facts = {fact: manifest["host"].get(fact) for fact in TWIN_FACTS} | manifest["tools"]
        for name, value in facts.items():
            seen[manifest["experiment"], manifest["side"], name].add(value)
    changed = dict.fromkeys((key[0], key[2]) for key, values in seen.items() if len(values) > 1)
    return [
        f"{name} changed between the pairs of {experiment}. A new campaign measures them alike."
        for experiment, name in changed
    ]
