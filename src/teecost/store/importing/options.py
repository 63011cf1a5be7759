"""What the user says of how to read the files of an import."""

from dataclasses import dataclass

from teecost.store.imports import SIDES

# The columns that a CSV can have under another name.
ROLES = ("side", "value", "case", "metric", "unit")


@dataclass(frozen=True)
class Options:
    """`names` are those of the baseline and the target."""

    format: str | None = None
    names: tuple[str, str] = SIDES
    unit: str | None = None
    decimal: str | None = None
    by: tuple[str, ...] = ()
    # Columns of a CSV, or facts of a tool's set-up.
    ignore: tuple[str, ...] = ()
    # Each is one of ROLES, and the column that has this role.
    columns: tuple[tuple[str, str], ...] = ()
