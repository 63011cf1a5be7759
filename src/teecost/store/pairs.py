"""Which stored runs count."""

from collections import defaultdict
from collections.abc import Iterable

from teecost.store.runs import Run


def whole_pairs(runs: Iterable[Run]) -> dict[str, list[list[Run]]]:
    """By series, the pairs whose runs all succeeded. A baseline measured alone is a pair of one.

    Runs are joined by the id that they got together, so half a pair never finds another partner.
    """
    pairs: dict[tuple[str, str], dict[str, Run]] = defaultdict(dict)
    for run in runs:
        manifest = run.manifest
        if manifest["status"] == "ok":
            pairs[manifest["series"], manifest["pair"]["id"]][manifest["side"]] = run
    whole = defaultdict(list)
    for (series, _), sides in sorted(pairs.items()):
        pair = list(sides.values())
        if len(pair) == len(pair[0].manifest["pair"]["sides"]):
            whole[series].append(pair)
    return dict(whole)
