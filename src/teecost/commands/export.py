"""`teecost export`."""

from pathlib import Path

from teecost.commands.exporting import write
from teecost.config.model import Config
from teecost.errors import TeecostError
from teecost.study import Study


def export(study: Study, config: Config, file: str | None, attestation: bool = False) -> int:
    path = Path(file or f"{config.campaign}.tar.gz")
    if path.exists():
        raise TeecostError(f"{path} exists. Delete it, or name another file.")
    print(*write(study, config, path, attestation), f"Archive: {path}", sep="\n")
    return 0
