"""Lets Python import the papers' folders, and the modules that have moved by their old paths."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

_GROUPS = {
    "kernels": "histogram join kernel numa query random_access scan",
    "system": "boot cpu established fio memory miss_rates npb sevenzip stream",
    "network": "bandwidth colocated iperf3 links netbench netperf proxies redis relayed roundtrip "
    "routes",
    "databases": "database plans tpcc tpch ycsb",
}
MOVED = {
    "teecost.analysis.kinds_of_work": "teecost.papers.kinds_of_work",
    "teecost.analysis.overview": "teecost.papers.overview",
    "teecost.config.load": "teecost.config.load",
    **{
        f"teecost.experiments.{name}": f"teecost.experiments.{group}.{name}"
        for group, names in _GROUPS.items()
        for name in names.split()
    },
}


def present_path(name: str) -> str | None:
    """Give today's import path for one of an earlier release, or for anything below that."""
    papers = import_module("teecost.papers.catalog").papers().values()
    moved = MOVED | {old: f"{p.package}.{new}" for p in papers for old, new in p.formerly.items()}
    old = max((one for one in moved if f"{name}.".startswith(f"{one}.")), key=len, default=None)
    return old and moved[old] + name.removeprefix(old)


class _Alias(Loader):
    def __init__(self, present: str) -> None:
        self._present = present

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(self._present)


class Finder(MetaPathFinder):
    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith("teecost."):
            return None
        parent, _, last = name.rpartition(".")
        if parent == "teecost.papers":
            paper = import_module("teecost.papers.catalog").papers().get(last.replace("_", "-"))
            if not paper:
                return None
            spec = ModuleSpec(name, None, is_package=True)
            spec.submodule_search_locations = [str(paper.folder)]
            return spec
        found = PathFinder.find_spec(name, path) if sys.modules[parent].__name__ == parent else None
        # An upgrade may leave a folder behind that holds only Python's caches.
        if found and found.origin:
            return found
        present = present_path(name)
        if present is None or name.endswith(".__main__"):
            return None
        return ModuleSpec(name, _Alias(present), is_package=True)
