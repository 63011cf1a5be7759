"""Stores a report with the statement that it is bound to. docs/data.md describes the file."""

import hashlib
import json
from base64 import b64decode, b64encode
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from teecost.errors import BadRun
from teecost.experiments.registry import EXPERIMENTS
from teecost.files import atomic_write, digest
from teecost.store.runs import Run

FORMAT = 1
# In a campaign's folder. The dot keeps it from being read as an experiment.
FOLDER = ".attestation"


@dataclass(frozen=True)
class Batch:
    # The campaign's name under `campaign`, and under `runs` each run's checksums by its name.
    statement: dict[str, Any]
    report: bytes
    # The host's table of certificates. It is empty if the host gave none.
    certificates: bytes


def report_data(statement: dict[str, Any]) -> bytes:
    """Give the 64 bytes that the hardware signs for a statement."""
    return hashlib.sha512(json.dumps(statement, sort_keys=True).encode()).digest()


def name_of(run: Run) -> str:
    """Leave out the series, which an export renames."""
    return f"{run.manifest['experiment']}/{run.folder.name}"


def digest_numbers(run: Run) -> str | None:
    """Hash what the figures take from a run's output. An export changes the text and not that."""
    if run.manifest["status"] != "ok":
        return digest([])
    try:
        samples = EXPERIMENTS[run.manifest["experiment"]].parse(run.stdout)
    except (BadRun, KeyError):
        return None
    return digest([[one.metric, one.unit, one.values] for one in samples])


def digest_facts(run: Run) -> str:
    """Hash the parts of a manifest that say what a number is of, and that an export keeps."""
    manifest = run.manifest
    numbers = {k: v for k, v in manifest["parameters"].items() if not isinstance(v, str)}
    kept = [manifest[key] for key in ("scale", "side", "status", "started", "finished")]
    return digest([*kept, manifest["target"]["kind"], numbers])


def make_statement(campaign: str, runs: list[Run]) -> dict[str, Any]:
    return {
        "campaign": campaign,
        "runs": {
            name_of(run): {
                "manifest": run.manifest["manifest_checksum"],
                "stdout": run.manifest["checksums"]["stdout"],
                "facts": digest_facts(run),
                "numbers": digest_numbers(run),
            }
            for run in runs
        },
    }


def files_of(campaign: Path) -> list[Path]:
    return sorted((campaign / FOLDER).glob("[!.]*.json"))


def write(campaign: Path, batch: Batch) -> None:
    blobs = {key: b64encode(getattr(batch, key)).decode() for key in ("report", "certificates")}
    text = json.dumps({"format": FORMAT, "statement": batch.statement, **blobs}, indent=1)
    (campaign / FOLDER).mkdir(exist_ok=True)
    with atomic_write(campaign / FOLDER / f"{digest(batch.statement)[:16]}.json") as partial:
        partial.write_text(text)


def read(path: Path) -> Batch | None:
    """Give None for a file that is damaged, or of a later format."""
    try:
        found = json.loads(path.read_bytes())
        statement = found["statement"]
        whole = isinstance(statement["campaign"], str) and all(
            one.keys() >= {"manifest", "stdout", "facts", "numbers"}
            for one in statement["runs"].values()
        )
        batch = Batch(statement, b64decode(found["report"]), b64decode(found["certificates"]))
        return batch if whole and found["format"] == FORMAT else None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return None
