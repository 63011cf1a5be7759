"""What a paper states, and which values bear it out.

The wording alone sets the tolerance, the same way for every claim. Numbers are given as text,
because their last digit counts.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Literal

Form = Literal["exactly", "about", "up to", "at most", "at least", "between", "spans"]
ROUGH = 0.1


def last_digit(number: str) -> float:
    """One unit of the last digit."""
    return float(Decimal(1).scaleb(int(Decimal(number).as_tuple().exponent)))


def _text(number: str) -> str:
    return f"{Decimal(number):,f}".replace("-", "−")


@dataclass(frozen=True)
class Stated:
    form: Form
    numbers: tuple[str, ...]
    unit: str
    # Set if the paper gives no number. The numbers above are then our test of these words.
    words: str | None = None

    def __str__(self) -> str:
        if self.words is None:
            return self.in_numbers
        return f"“{self.words}”" if self.words else "no number"

    @property
    def in_numbers(self) -> str:
        prefix = "" if self.form in ("exactly", "between", "spans") else f"{self.form} "
        return f"{prefix}{' to '.join(map(_text, self.numbers))} {self.unit}".strip()

    def ends(self, values: Sequence[float]) -> list[float]:
        """Of all the values that a claim covers, those that decide it."""
        if self.form in ("up to", "at most"):
            return [max(values)]
        return [min(values)] if self.form == "at least" else [min(values), max(values)]

    def margins(self, at_least: float = 0) -> list[float]:
        """How far from each stated number a value may be. `at_least` is a share of that number."""
        share = max(at_least, ROUGH if self.form in ("about", "up to") else 0)

        def margin(number: str) -> float:
            step, size = last_digit(number), abs(float(number))
            # A bare number may have been cut off, not rounded. That gets no more room than "about".
            cut_off = min(step, ROUGH * size) if self.form in ("exactly", "spans") else 0
            return max(step / 2, cut_off, share * size)

        return [margin(number) for number in self.numbers]

    def windows(self, at_least: float = 0) -> list[tuple[float, float]]:
        """For each of `ends`, the values that agree."""
        near = [
            (float(number) - margin * (1 + 1e-9), float(number) + margin * (1 + 1e-9))
            for number, margin in zip(self.numbers, self.margins(at_least), strict=True)
        ]
        low, high = near[0][0], near[-1][1]
        one_end = {"up to": (low, high), "at most": (-math.inf, high), "at least": (low, math.inf)}
        if self.form in one_end:
            return [one_end[self.form]]
        return near if self.form == "spans" else [(low, high)] * 2

    def holds_for(self, values: Sequence[float]) -> bool:
        return self.can_hold(values, values)

    def can_hold(self, lowest: Sequence[float], highest: Sequence[float]) -> bool:
        """Whether it can hold for values that are only known to lie within these bounds."""
        ranges = zip(self.ends(lowest), self.ends(highest), self.windows(), strict=True)
        return all(least <= high and most >= low for least, most, (low, high) in ranges)

    @property
    def tolerance(self) -> str:
        return f"± {max(self.margins()):,.6g} {self.unit}".strip()

    def show(self, ends: Sequence[float]) -> str:
        """Computed values with three digits, and at least one more than the paper gives."""
        finer = 1 - math.floor(math.log10(min(map(last_digit, self.numbers))))

        def one(value: float) -> str:
            size = math.floor(math.log10(abs(value))) if value else 0
            decimals = 0 if size >= 3 or value % 1 == 0 else min(max(2 - size, finer), finer + 2)
            return _text(f"{value:.{decimals}f}")

        return f"{' to '.join(dict.fromkeys(map(one, ends)))} {self.unit}".strip()


def exactly(number: str, unit: str) -> Stated:
    """A bare number. Every value has to be within one unit of its last digit, and about it."""
    return Stated("exactly", (number,), unit)


def about(number: str, unit: str) -> Stated:
    """A hedged number or a word such as "half". Every value has to be within a tenth of it."""
    return Stated("about", (number,), unit)


def up_to(number: str, unit: str) -> Stated:
    """The largest value has to be about that."""
    return Stated("up to", (number,), unit)


def at_most(number: str, unit: str) -> Stated:
    """Also "under" and "within". No value may exceed it by more than rounding."""
    return Stated("at most", (number,), unit)


def at_least(number: str, unit: str) -> Stated:
    return Stated("at least", (number,), unit)


def between(low: str, high: str, unit: str) -> Stated:
    """Every value has to lie in the range, give or take rounding."""
    return Stated("between", (low, high), unit)


def spans(low: str, high: str, unit: str) -> Stated:
    """The smallest and the largest value each have to be exactly that."""
    return Stated("spans", (low, high), unit)


def in_words(words: str, test: Stated) -> Stated:
    """The paper gives no number. Its `words` are shown as stated, and `test` is shown as ours.

    `words` is a quotation, or empty where there is none.
    """
    return replace(test, words=words)
