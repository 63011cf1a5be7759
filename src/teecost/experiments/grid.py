"""Another grid for any experiment, from the config's `grid:`. docs/running.md has the rules."""

import re
from collections.abc import Mapping
from decimal import Decimal
from itertools import product
from typing import Any

from teecost.config.model import SCALES
from teecost.errors import ConfigError, suggest
from teecost.experiments.base import Case, Experiment

Grid = Mapping[str, list[Any]]
NUMBER = re.compile(r"(\d[\d_]{0,20}(?:\.\d{1,9})?(?:[eE]\d{1,2})?) ?(?:([KMGT])iB)?", re.ASCII)
# A parameter that holds the whole numbers through which one run steps.
SWEEP = re.compile(r"\d+(?:([ ,])\d+)*")
LARGEST, MOST_CASES = 1 << 50, 2000


def _word(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _number(key: str, text: str, usual: list[Any]) -> float:
    found = NUMBER.fullmatch(text)
    unit = 1 << 10 * (1 + "KMGT".index(found[2])) if found and found[2] else 1
    value = Decimal(found[1].replace("_", "")) * unit if found else Decimal(-1)
    whole = all(isinstance(one, int) for one in usual)
    if not (0 < value <= LARGEST or (value == 0 and 0 in usual)) or (whole and value % 1):
        what = "a whole number" if whole else "a number"
        raise ConfigError(f"its grid has {key}: {text}. Give {what} above 0, such as {usual[-1]}.")
    # An equal value keeps its type, which is a part of the key under which its runs are stored.
    return next((one for one in usual if one == float(value)), (int if whole else float)(value))


def _usual(experiment: Experiment) -> dict[str, list[Any]]:
    """Give each parameter with its values at all scales."""
    found: dict[str, dict[Any, None]] = {}
    for case in (case for scale in SCALES for case in experiment.cases(scale)):
        for key, value in case.items():
            found.setdefault(key, {})[value] = None
    return {key: list(values) for key, values in found.items()}


def _is_sweep(usual: list[Any]) -> bool:
    return all(isinstance(one, str) and SWEEP.fullmatch(one or "0") for one in usual) and any(usual)


def _is_free(experiment: Experiment, key: str, usual: list[Any]) -> bool:
    """Whether it takes new values. Any other parameter only chooses among the cases."""
    numbers = all(type(one) in (int, float) for one in usual)
    return key not in experiment.choices and (numbers or _is_sweep(usual))


def read(experiment: Experiment, given: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Turn the config's text into values. Raises `ConfigError` for one that cannot be used."""
    known, grid = _usual(experiment), dict[str, list[Any]]()
    for key, listed in given.items():
        if key not in known:
            raise ConfigError(f"its grid has no parameter '{key}'. {suggest(key, known)}")
        texts, usual = list(map(str, listed if isinstance(listed, list) else [listed])), known[key]
        if not _is_free(experiment, key, usual):
            words = {_word(one): one for one in usual}
            for text in (text for text in texts if text not in words):
                raise ConfigError(f"its grid has {key}: {text}. {suggest(text, words)}")
            grid[key] = [words[text] for text in texts]
        elif _is_sweep(usual):
            steps = [int(step) for one in usual for step in re.findall(r"\d+", one)]
            between = "," if any("," in one for one in usual) else " "
            grid[key] = [between.join(map(str, sorted({_number(key, t, steps) for t in texts})))]
        else:
            grid[key] = [_number(key, text, usual) for text in texts]
    return grid


def changed(experiment: Experiment, cases: list[Case], grid: Grid) -> list[Case]:
    """Give the cases with the grid's values. A case that lacks a parameter is kept as it is."""
    known, found = _usual(experiment), dict[str, Case]()
    free = [key for key in grid if _is_free(experiment, key, known[key])]
    for case in cases:
        if any(case[key] not in grid[key] for key in case.keys() & grid.keys() - set(free)):
            continue
        keys = [key for key in free if case.get(key, "") != ""]
        for values in product(*(grid[key] for key in keys)):
            new = experiment.adjusted(case | dict(zip(keys, values, strict=True)), grid)
            found[repr(new)] = new
            if len(found) > MOST_CASES:
                raise ConfigError(f"its grid has over {MOST_CASES:,} cases. Give fewer values.")
    return list(found.values())
