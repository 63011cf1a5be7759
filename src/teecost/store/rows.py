"""A stored run as rows of the tidy table."""

from collections.abc import Iterator
from statistics import median
from typing import Any

from teecost.experiments.registry import EXPERIMENTS
from teecost.experiments.sample import Sample
from teecost.hosts.job import UNVERIFIED
from teecost.hosts.record import hardware
from teecost.store.pairs import replicate_of
from teecost.store.runs import Run
from teecost.study import Study


def parse(run: Run) -> list[Sample]:
    """Give the samples in a run's output, which is parsed only once."""
    if "samples" not in run.computed:
        run.computed["samples"] = EXPERIMENTS[run.manifest["experiment"]].parse(run.stdout)
    return list(run.computed["samples"])


def samples(run: Run) -> Iterator[tuple[dict[str, Any], Sample]]:
    """Each sample of a run, with the parameters and labels that tell it from all others."""
    for sample in parse(run):
        yield run.manifest["parameters"] | sample.labels, sample


def case_name(parameters: dict[str, Any]) -> str:
    return " ".join(f"{name}={value}" for name, value in parameters.items())


def rows_of(study: Study, run: Run, pair: int) -> list[dict[str, Any]]:
    manifest = run.manifest
    target, usage = manifest["target"], manifest["usage"]
    shared = {
        "origin": "measured",
        "imported": False,
        **{key: manifest[key] for key in ("campaign", "scale", "experiment", "comparison")},
        "side": manifest["side"],
        "target": target["name"],
        "kind": target["kind"],
        "host": target["host"],
        "hardware": hardware(manifest["host"]),
        "override": manifest.get("override") or "",
        "guest_size": target.get("guest", {}).get("size", ""),
        "emulated": target.get("guest", {}).get("emulated", False),
        "replicate": replicate_of(manifest) + 1,
        "pair": pair,
        "order": manifest["pair"]["sides"].index(manifest["side"]) + 1,
        "cpus_busy": usage["cpu_seconds"] / usage["wall_seconds"],
        "started": manifest["started"],
        "run": str(run.folder).removeprefix(f"{study.root}/"),
    }
    if "server" in manifest:
        shared["unverified"] = UNVERIFIED in manifest["server"]
    if "locale" in manifest["tools"]:
        shared["locale"] = manifest["tools"]["locale"]
    if allowed := manifest.get("unlike", {}).get("allowed"):
        shared["unlike"] = " ".join(dict.fromkeys(one["aspect"] for one in allowed))
    if weight := manifest.get("anonymised", {}).get("weight"):
        shared["weight"] = float(weight)
    if changed := manifest.get("grid"):
        shared["grid"] = " ".join(changed)
    rows = []
    for parameters, sample in samples(run):
        measure = {"metric": sample.metric, "value": median(sample.values), "unit": sample.unit}
        rows.append(
            shared
            | {"case": case_name(parameters), "fact": sample.fact}
            | measure
            | parameters
            | sample.notes
        )
    return rows
