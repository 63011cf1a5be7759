"""Where things are."""

import getpass
import io
import os
import sys
import sysconfig
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from teecost.errors import TeecostError

PACKAGE = Path(__file__).resolve().parent
# From a wheel, and not in a checkout.
INSTALLED = (PACKAGE / "project").is_dir()
# The folder with the workflow, the notebooks and the native sources.
PROJECT = PACKAGE / "project" if INSTALLED else PACKAGE.parents[1]
# For messages: what comes before a command, and the other way to get a tool.
RUN = "" if INSTALLED else "scripts/run "
OR_CONDA = "" if INSTALLED else ", or install micromamba and delete .environment"


def user_name() -> str:
    """A container's user may have only a number."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return str(os.getuid())


def cache_folder() -> Path:
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(base, "teecost").absolute()


BUILDS = cache_folder() / "build" if INSTALLED else PROJECT / "build"


def activate() -> None:
    """Does for the programs that an installed teecost starts what scripts/run would."""
    # Figures, configs and messages are UTF-8, also in a locale that has only ASCII.
    os.environ["PYTHONUTF8"] = "1"
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and stream.encoding.lower() != "utf-8":
            stream.reconfigure(errors="backslashreplace")
    if not INSTALLED:
        return
    if (scripts := sysconfig.get_path("scripts")) not in os.get_exec_path():
        os.environ["PATH"] = os.pathsep.join([scripts, *os.get_exec_path()])
    # The user's own kernels, start-up files and plot styles stay out of the report.
    for variable in ("IPYTHONDIR", "JUPYTER_DATA_DIR", "MPLCONFIGDIR"):
        folder = cache_folder() / variable.lower()
        with suppress(OSError):  # then they fall back on their own folders
            folder.mkdir(parents=True, exist_ok=True)
            os.environ.setdefault(variable, str(folder))


def has_workflow(folder: Path) -> bool:
    """Whether the Snakefile there is teecost's, or includes it."""
    file = folder / "Snakefile"
    return os.access(file, os.R_OK) and file.is_file() and b"from teecost" in file.read_bytes()


@dataclass(frozen=True)
class Study:
    """The folder that holds a user's data and figures: the checkout, or one from `teecost init`."""

    root: Path
    # The campaign that a job of the workflow is for. There is none by hand.
    campaign: str = ""

    @classmethod
    def find(cls) -> "Study":
        """The workflow's study inside a job; else the nearest at or above the current folder."""
        if root := os.environ.get("TEECOST_STUDY"):
            return cls(Path(root), os.environ.get("TEECOST_CAMPAIGN", ""))
        for folder in (Path.cwd(), *Path.cwd().parents):
            if INSTALLED and folder == PROJECT:
                continue
            if (folder / "data" / "raw").is_dir() or folder == PROJECT or has_workflow(folder):
                return cls(folder)
        if INSTALLED:
            raise TeecostError(
                f"there is no study at or above {Path.cwd()}. Change into one, or make one: "
                "teecost init DIR"
            )
        return cls(PROJECT)

    def notebook(self, name: str) -> Path:
        """The study's own copy if it has one, else the project's."""
        file = Path("notebooks", f"{name}.ipynb")
        return self.root / file if (self.root / file).exists() else PROJECT / file

    @property
    def raw(self) -> Path:
        return self.root / "data" / "raw"

    @property
    def derived(self) -> Path:
        return self.root / "data" / "derived"

    @property
    def rented(self) -> Path:
        """The state and keys of rented machines. They are secret, and nothing can rebuild them."""
        return self.root / "data" / "rented"

    def derived_of(self, campaign: str) -> Path:
        """Give the folder of what the workflow's stages hand each other."""
        return self.derived / "campaigns" / campaign

    @property
    def figures(self) -> Path:
        """What is drawn by hand stays apart: the report has to match the files beside it."""
        own = f"campaigns/{self.campaign}" if self.campaign else "by-hand"
        return self.root / "figures" / own
