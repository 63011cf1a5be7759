"""The latencies in the log that pgbench writes with --log, counted by script and value."""

import math
from collections import Counter
from dataclasses import dataclass, field

from teecost.errors import BadRun

# An awk program that makes lines of SCRIPT MICROSECONDS COUNT of a log, which can take gigabytes.
# From 10 ms on it rounds to four digits. A transaction that failed has a word in place of its time.
# At a fixed rate, pgbench counts a time from the transaction's scheduled start.
COUNT = """{ time = $3 !~ /^[0-9]+$/ ? "failed" : sprintf("%.0f", sprintf("%.3e", $3) + 0)
    seen[$4 " " time]++ }
END { for (key in seen) printf "%s %.0f\\n", key, seen[key] }"""


@dataclass
class Latencies:
    # How many transactions took each number of microseconds.
    times: Counter[int] = field(default_factory=Counter)
    errors: int = 0

    @property
    def count(self) -> int:
        return self.times.total()

    def percentile(self, percent: int) -> int:
        """Give the least time that at least this share of the transactions did not exceed."""
        left = math.ceil(self.count * percent / 100)
        return next(time for time in sorted(self.times) if (left := left - self.times[time]) <= 0)


def read(text: str, scripts: int) -> list[Latencies]:
    """Give each script's, from what COUNT printed."""
    found = [Latencies() for _ in range(scripts)]
    try:
        for script, time, count in map(str.split, text.splitlines()):
            if time == "failed":
                found[int(script)].errors += int(count)
            else:
                found[int(script)].times[int(time)] += int(count)
    except (ValueError, IndexError):
        raise BadRun("the counts of pgbench's log are damaged") from None
    return found


def merge(parts: list[Latencies]) -> Latencies:
    return Latencies(sum((one.times for one in parts), Counter()), sum(one.errors for one in parts))
