"""What a kind of target has to supply."""

from abc import ABC, abstractmethod

# What a host showed about the way a command ran, by the name of the file that held it.
Evidence = dict[str, str]


class Target(ABC):
    kind: str

    @abstractmethod
    def wrap(self, command: list[str], programs: str, evidence: str) -> list[str]:
        """The command that runs `command` on this kind of target.

        `programs` is the host's folder of native programs. Each file that the result writes
        into the folder `evidence` goes into the manifest.
        """

    @abstractmethod
    def objection(self, evidence: Evidence) -> str | None:
        """Why a run with this evidence was not on this kind of target, if it was not."""

    def baseline_objection(self, evidence: Evidence) -> str | None:
        """Why a run with this evidence cannot be this kind's baseline, if it cannot."""
        return None
