"""The consistency conditions of TPC-C's clause 3.3.2."""

import re

from teecost.errors import BadRun

CONDITIONS = {
    1: "a warehouse's balance is the sum of its districts'",
    2: "a district's next order follows its last",
    3: "a district's open orders have no gap",
    4: "a district has the lines that its orders count",
    5: "an order is open exactly when it has no carrier",
    6: "an order has the lines that it counts",
    7: "a line is delivered exactly when its order has a carrier",
    8: "a warehouse's balance is the sum of its payments",
    9: "a district's balance is the sum of its payments",
    10: "a customer's balance is deliveries less payments",
    11: "a district's closed orders are the first 2,100 and its deliveries",
    12: "a customer's balance and payments add up to the deliveries",
}


CHEAP = {1, 2, 3}


def violations(text: str, cheap: bool = False) -> dict[int, int]:
    """The number of rows by violated condition, from the statement's result as CSV.

    With `cheap`, the run may have checked only those of `CHEAP`.
    """
    found = {int(one): int(rows) for one, rows in re.findall(r"^(\d+),(\d+)\r?\n", text, re.M)}
    if found.keys() != CONDITIONS.keys() and not (cheap and found.keys() == CHEAP):
        raise BadRun("the consistency check gave no whole result")
    return {number: rows for number, rows in found.items() if rows}


def require(text: str, cheap: bool = False) -> None:
    if found := violations(text, cheap):
        broken = (
            f"condition {one} ({CONDITIONS[one]}) fails in {rows:,} row{'s' * (rows > 1)}"
            for one, rows in found.items()
        )
        raise BadRun(f"the database is inconsistent: {'; '.join(broken)}")
