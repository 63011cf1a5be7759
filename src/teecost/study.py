"""Where things are."""

import os
from dataclasses import dataclass
from pathlib import Path

# The folder with the workflow, the notebooks and the native sources.
PROJECT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Study:
    """The folder that holds a user's data and figures; by default the checkout."""

    root: Path
    # Found from the current folder, so this is no job of the workflow.
    by_hand: bool = False

    @classmethod
    def find(cls) -> "Study":
        """The workflow's study inside a job; else the nearest at or above the current folder."""
        if root := os.environ.get("TEECOST_STUDY"):
            return cls(Path(root))
        for folder in (Path.cwd(), *Path.cwd().parents):
            if (folder / "data" / "raw").is_dir() or folder == PROJECT:
                return cls(folder, by_hand=True)
        return cls(PROJECT, by_hand=True)

    @property
    def raw(self) -> Path:
        return self.root / "data" / "raw"

    @property
    def derived(self) -> Path:
        return self.root / "data" / "derived"

    @property
    def figures(self) -> Path:
        """What is drawn by hand stays apart: the report has to match the files beside it."""
        return self.root / ("figures/by-hand" if self.by_hand else "figures")
