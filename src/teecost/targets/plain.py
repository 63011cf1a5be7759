"""An ordinary process."""

from teecost.targets.base import Evidence, Target


class Plain(Target):
    kind = "plain"
    # Off is asked for, since a process inherits the mitigation from its parent.
    ssbd = "off"
    launch_options: tuple[str, ...] = ()

    def wrap(self, command: list[str], programs: str, evidence: str) -> list[str]:
        launch = [f"{programs}/teecost-launch", "--ssbd", self.ssbd, *self.launch_options]
        return [*launch, "--report", f"{evidence}/store_bypass", "--", *command]

    def objection(self, evidence: Evidence) -> str | None:
        return None if evidence.get("store_bypass") else "the launcher reported nothing"
