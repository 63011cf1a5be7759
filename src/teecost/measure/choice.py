"""Which mechanisms of `comparisons: auto` a campaign's hosts can show. A campaign asks once."""

from dataclasses import replace
from pathlib import Path

from teecost.config.model import Comparison, Config
from teecost.errors import Unavailable
from teecost.files import digest, locked, read_json, write_json
from teecost.measure.fleet import Fleet
from teecost.measure.plan import identity
from teecost.study import Study


def _path(study: Study, config: Config) -> Path:
    # Beside the runs, since data/derived may be deleted at any time.
    return study.raw / config.campaign / ".mechanisms"


def _key(comparison: Comparison) -> str:
    return digest([identity(comparison.target), identity(comparison.baseline)])[:12]


def _stored(study: Study, config: Config) -> dict[str, str]:
    """Give each obstacle by its comparison's key. It is empty text where there is none."""
    found = read_json(_path(study, config))
    return found if isinstance(found, dict) else {}


def _with(config: Config, obstacles: dict[str, str]) -> Config:
    named = {one.name: obstacles.get(_key(one), "") for one in config.comparisons}
    return replace(config, unavailable={name: text for name, text in named.items() if text})


def recall(study: Study, config: Config) -> Config:
    """Give the config with what the campaign has found to be unavailable."""
    return config if config.pairings is None else _with(config, _stored(study, config))


def _find_obstacles(fleet: Fleet, comparisons: list[Comparison]) -> dict[str, str]:
    found = {}
    for one in comparisons:
        # What keeps every target from running is no answer about this mechanism, so it is raised.
        fleet.probe(one.baseline)
        try:
            found[_key(one)] = fleet.find_obstacle(one) or ""
        except Unavailable as error:
            found[_key(one)] = str(error)
    return found


def try_out(fleet: Fleet, config: Config) -> Config:
    """Give the config with what is unavailable now, and store nothing."""
    return _with(config, _find_obstacles(fleet, list(config.comparisons)))


def make(study: Study, config: Config, comparisons: list[Comparison], group: str) -> None:
    """Try those of the comparisons that the campaign has not tried, and store what was found."""
    if not (new := [one for one in comparisons if _key(one) not in _stored(study, config)]):
        return
    with Fleet(study, config.campaign, group, kernels=False) as fleet:
        found = _find_obstacles(fleet, new)
    with locked(study.derived_of(config.campaign) / "mechanisms.lock"):
        write_json(_path(study, config), _stored(study, config) | found)


def describe(config: Config) -> str:
    """Say in one line which mechanisms are measured, and which cannot be."""
    names = {one.name: one.target.name for one in config.comparisons if one.target.kind != "plain"}
    shown = [target for name, target in names.items() if name not in config.unavailable]
    others = [target for name, target in names.items() if name in config.unavailable]
    text = f"This machine can show {', '.join(shown) or 'no mechanism'}"
    return text + (
        f", and not {' or '.join(others)} (`teecost doctor` says why)." if others else "."
    )
