"""The key `clients` of a user's workload: a number, a list of them, or `auto`."""

from teecost.experiments.schemas import whole_number

AUTO = "auto"
# `auto` goes up these steps for as long as `measure.rising` calls for another.
STEPS = [1 << power for power in range(10)]
NUMBER = whole_number(digits=7)
SCHEMA = {
    "description": "a number of clients, a list such as `[1, 8, 32]`, or auto",
    "type": ["string", "array"],
    "pattern": f"{NUMBER['pattern']}|^{AUTO}$",
    "minItems": 1,
    "uniqueItems": True,
    "items": NUMBER,
}


def counts(given: str | list[str]) -> list[int]:
    if given == AUTO:
        return STEPS
    return sorted(map(int, [given] if isinstance(given, str) else given))
