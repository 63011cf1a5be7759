"""All that produced a run. Pairs that differ in any of it are never pooled."""

import math
import re
from shlex import quote
from typing import Any

from teecost.experiments.registry import BUILT_IN
from teecost.files import digest
from teecost.hosts.job import SETTINGS

Provenance = dict[str, str]
MACHINE = ("cpu", "cpu_model", "cpus", "kernel", "huge_pages", "disk_interface")
# In a script: the folder of one run, and that of our programs. Neither decides what is measured.
_PLACES = re.compile(r"/runs/[0-9a-f]{8}-[0-9a-f]{12}|/native-[0-9a-f]{12}")


def _scripts(manifest: dict[str, Any]) -> str:
    text = "\n".join([manifest["command"], *manifest.get("services", {}).values()])
    folders = (name for kind, name in manifest.get("identifying", ()) if kind == "folder")
    for folder in sorted(filter(None, folders), key=len, reverse=True):
        text = text.replace(quote(f"{folder} ")[1:-2], "")
    return digest(_PLACES.sub("", text).replace("'", ""))


def of_run(manifest: dict[str, Any]) -> Provenance:
    host = manifest["host"]
    found = {fact: host[fact] for fact in MACHINE if fact in host} | manifest["tools"]
    if "memory_kib" in host:  # it varies a little from boot to boot
        found["memory"] = str(round(2 * math.log2(int(host["memory_kib"])) + 0.1))
    found |= {f"setup {aspect}": value for aspect, value in manifest.get("setup", {}).items()}
    found["timed"] = manifest.get("timed", "as usual")
    found["confined"] = manifest.get("confined", "")
    if "server" in manifest:
        found["server"] = digest(manifest["server"][SETTINGS])
    # Our own experiments raise their `revision` when their commands come to measure something else.
    if manifest["experiment"] not in BUILT_IN and "anonymised" not in manifest:
        found["scripts"] = _scripts(manifest)
    return {f"{manifest['side']} {name}": value for name, value in found.items()}


def of_pair(manifests: list[dict[str, Any]]) -> Provenance:
    return {name: value for manifest in manifests for name, value in of_run(manifest).items()}


def agree(one: Provenance, other: Provenance) -> bool:
    """Runs of earlier releases record less, and what only one of two records is no difference."""
    return all(other.get(name, value) == value for name, value in one.items())
