"""Whether the two sides of a comparison differ in anything but the TEE."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from shlex import quote
from statistics import median

from teecost.config.model import MIN_REPLICATES, Comparison
from teecost.errors import TeecostError
from teecost.hosts.job import SERVER
from teecost.hosts.setup import Setup, are_alike, host_setup
from teecost.hosts.site import Site
from teecost.measure.side import Sites
from teecost.targets import TARGETS

PROGRAMS, SPEED = "programs", "speed"
# Two machines are unlike if the same one is faster by more than this in every round.
MOST_SPEED_DIFFERENCE, ROUNDS = 0.03, 6
MOST_NAMED = 8


@dataclass(frozen=True)
class Difference:
    # What `allow_unlike` can name: the whole aspect, or one part of it.
    aspect: str
    part: str
    baseline: str
    target: str
    # Whose hosts differ, if not the targets' own.
    role: str = ""

    def __str__(self) -> str:
        name = " ".join(filter(None, [self.role and f"the {self.role}'s", self.aspect]))
        return f"{name} ({self.part}{': ' * bool(self.part)}{self.baseline} against {self.target})"


def compare(baseline: Setup, target: Setup, role: str = "") -> list[Difference]:
    """An aspect that only one side could report, as of a server that was not found, is left out."""
    found = []
    for aspect in (aspect for aspect in baseline if aspect in target):
        ours, theirs = baseline[aspect], target[aspect]
        found += [
            Difference(
                aspect, part, str(ours.get(part, "absent")), str(theirs.get(part, "absent")), role
            )
            for part in sorted(ours.keys() | theirs.keys())
            if not are_alike(ours.get(part), theirs.get(part))
        ]
    return found


def _time_loop(site: Site) -> float:
    return float(site.host.run(f"{quote(site.programs)}/teecost-trial --speed"))


def _compare_speed(baseline: Site, target: Site) -> list[Difference]:
    """Time a loop that stays in registers. No TEE slows it, so it shows the machines alone."""
    times = [(_time_loop(baseline), _time_loop(target)) for _ in range(ROUNDS)]
    logs, limit = [math.log(b / a) for a, b in times], math.log1p(MOST_SPEED_DIFFERENCE)
    if min(logs) <= limit and max(logs) >= -limit:
        return []
    first, second = (f"{median(side):.3g} ns" for side in zip(*times, strict=True))
    return [Difference(SPEED, "one step of a loop in registers", first, second)]


def compare_hosts(comparison: Comparison, baseline: Sites, target: Sites) -> list[Difference]:
    found = []
    for role in baseline.by_role | target.by_role:
        sites, label = (baseline[role], target[role]), "" if role == SERVER else role
        placed = ["its own host" if role in one.by_role else "none" for one in (baseline, target)]
        if placed[0] != placed[1]:
            found.append(Difference("roles", role, *placed))
        elif sites[0] is not sites[1]:
            found += compare(host_setup(sites[0].record), host_setup(sites[1].record), label)
    # Guests that teecost launches get the same memory, whatever their kernels then set aside.
    if all(side.host.guest for side in (comparison.baseline, comparison.target)):
        return [one for one in found if one.role or one.aspect != "memory"]
    if comparison.baseline.host.ssh != comparison.target.host.ssh:
        found += _compare_speed(baseline[SERVER], target[SERVER])
    return found


def judge(comparison: Comparison, found: list[Difference]) -> dict[str, list[Difference]]:
    """Sort them by why they are accepted, or that they are refused.

    The TEE forces some, and the config allows some. An interval over replicates averages out the
    machines' speed.
    """
    forced, allowed = TARGETS[comparison.target.kind].forced, set(comparison.allow_unlike)

    def classify(difference: Difference) -> str:
        if difference.aspect in forced:
            return "forced"
        if difference.aspect == SPEED and comparison.replicates >= MIN_REPLICATES:
            return "averaged"
        return "allowed" if allowed & {difference.aspect, difference.part} else "refused"

    return {
        why: [difference for difference in dict.fromkeys(found) if classify(difference) == why]
        for why in ("forced", "averaged", "allowed", "refused")
    }


def name_all(found: list[Difference]) -> str:
    """Name the first few. Each aspect gets its turn, so that many of one hide no other."""
    turns: dict[str, Iterator[int]] = defaultdict(count)
    first = sorted(found, key=lambda one: next(turns[one.aspect]))
    more = f", and {len(found) - MOST_NAMED} more" * (len(found) > MOST_NAMED)
    return ", ".join(map(str, first[:MOST_NAMED])) + more


def refusal(comparison: Comparison, refused: list[Difference]) -> TeecostError:
    aspects = ", ".join(dict.fromkeys(one.aspect for one in refused))
    return TeecostError(
        f"{comparison.baseline.name} and {comparison.target.name} differ in {name_all(refused)}, "
        f"so a ratio would measure that. Make them the same, or accept it with "
        f"`allow_unlike: [{aspects}]` on the comparison."
    )
