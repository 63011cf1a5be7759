"""What a workload costs on each target, from the hosts' `price`."""

import math
from dataclasses import dataclass
from typing import Any

from teecost.analysis.campaign import Campaign
from teecost.analysis.capacity import Capacity, Reach
from teecost.analysis.stats import SIDES

HOURS_A_MONTH = 730
# A value with both ends of its 95 % interval.
Amount = tuple[float, float, float]


@dataclass(frozen=True)
class Offer:
    """One target under one workload."""

    name: str
    kind: str
    # The workload's row in the table of overheads. A baseline has none.
    row: Any
    # For a million transactions or requests, at the load that the target carried.
    million: Amount | None
    # For a month at the baseline's load. The upper end is infinite if that is not known.
    month: Amount | None


def _million(price: float, reach: Reach | None) -> Amount | None:
    seconds = reach and {"s": 1, "min": 60}.get(reach.row["unit"].rpartition("/")[2])
    if not (price and reach and seconds):
        return None
    cost = price / 3600 * 1e6 * seconds / reach.rate
    return cost, cost / reach.margin, cost * reach.margin


def offers(campaign: Campaign, rows: list[Any], loads: dict[str, Capacity]) -> list[Offer]:
    """Rank the targets of one workload: by the price of a million if all have one, else by time.

    `rows` has the workload's row for each comparison, and `loads` its capacity by comparison.
    """
    prices = {host.name: host.price for host in campaign.config.hosts}
    targets = {(side["comparison"], side["side"]): side["target"] for side in campaign.sides}
    found: dict[str, Offer] = {}
    for row, side in ((row, side) for row in rows for side in SIDES):
        target, load = targets[row["comparison"], side], loads.get(row["comparison"])
        price, is_baseline = prices.get(target["host"], 0), side == SIDES[0]
        machines = (1, 1, 1) if is_baseline else (load and load.machines) or (1, 1, math.inf)
        value, low, high = (HOURS_A_MONTH * price * count for count in machines)
        million = _million(price, getattr(load, side, None))
        month = (value, low, high) if price else None
        offer = Offer(target["name"], target["kind"], None if is_baseline else row, million, month)
        found.setdefault(offer.name, offer)
    if all(offer.million for offer in found.values()):
        return sorted(found.values(), key=lambda offer: offer.million or ())
    return sorted(
        found.values(), key=lambda offer: 0 if offer.row is None else offer.row["extra_time"]
    )
