"""A page of each experiment's runs, so that a campaign's folder holds its own evidence."""

import json
from typing import Any

from teecost.analysis.campaign import Campaign
from teecost.experiments.registry import EXPERIMENTS
from teecost.report import templates
from teecost.store import runs as store
from teecost.store.rows import case_name

# Of each end of a file. Tools put their settings first and their summary or error last.
END_CHARACTERS = 4000
# These parts of a manifest are the same in many runs, and are shown once. The scripts name the
# run's folders, and are left to the manifest itself.
SHARED, SCRIPTS = ("host", "tee", "tools", "roles", "guest"), ("command", "services", "identifying")


def _ends(text: str) -> str:
    if len(text) <= 2 * END_CHARACTERS:
        return text or "[empty]"
    return f"{text[:END_CHARACTERS]}\n\n[The middle is left out here.]\n\n{text[-END_CHARACTERS:]}"


def _describe(campaign: Campaign, run: store.Run, parts: dict[str, int]) -> dict[str, Any]:
    manifest = run.manifest
    if manifest["status"] == "ok":
        # The answers to the user's own queries are their data, and stay out of a page.
        files = {"stdout": EXPERIMENTS[manifest["experiment"]].redact(run.stdout)}
    else:
        files = {"stderr": run.read("stderr").decode(errors="replace")}
    shared = {key: json.dumps(manifest[key], indent=1) for key in SHARED if manifest.get(key)}
    return {
        "name": run.folder.name,
        "title": f"{case_name(manifest['parameters'])}, {manifest['comparison']}, "
        f"pair {manifest['pair']['number']}, {manifest['side']}",
        "folder": run.folder.relative_to(campaign.study.root),
        "files": {name: _ends(text) for name, text in files.items()},
        "manifest": json.dumps({k: v for k, v in manifest.items() if k not in SHARED + SCRIPTS}),
        "shared": {key: parts.setdefault(text, len(parts)) for key, text in shared.items()},
    }


def write_pages(campaign: Campaign) -> None:
    study = campaign.study
    (folder := study.figures / "runs").mkdir(exist_ok=True)
    for name in campaign.experiments:
        inventory, parts = campaign.inventory(name), dict[str, int]()
        shown = {
            study.root / one
            for one in (*inventory.runs, *(run["folder"] for run in inventory.failed))
        }
        stored = (run for run in store.scan(study, campaign.name, name)[0] if run.folder in shown)
        runs = [_describe(campaign, run, parts) for run in stored]
        templates.write(
            folder / f"{name}.html", "runs.html.j2", experiment=name, runs=runs, parts=parts
        )
