"""What TPC-C needs of each engine's load generator."""

from abc import ABC, abstractmethod
from pathlib import Path

from teecost.engines.base import Client
from teecost.experiments.sample import Case, Sample


def count_loaded(case: Case) -> int:
    """Give the warehouses in the case's database, of which a run may use only some."""
    return int(max(case["warehouses"], case.get("loaded", 0)))


class Driver(ABC):
    """A case has `warehouses`, `terminals`, `waits` (keying and think times) and `seconds`."""

    # The warehouses at the scale `paper`.
    sweep: tuple[int, ...]
    # Whether that sweep reaches the server's limit with keying and think times, and so has them.
    saturates_with_waits = False
    # Whether a run can use a part of the warehouses. Its case then has the number that is `loaded`.
    sweeps_one_load = False
    # Bytes on a node's disk for each warehouse, and of the first node's memory for each terminal.
    warehouse_bytes: int
    terminal_bytes = 0
    # As its schema names that table.
    orders = "orders"

    def conditions(self) -> str:
        """Give the statement that counts the rows that violate each consistency condition."""
        text = Path(__file__).with_name("tpcc_conditions.sql").read_text()
        return text.replace("{orders}", self.orders)

    def check(self, client: Client, case: Case) -> str:
        """Give the script that prints the result of `conditions` after a run."""
        return client.sql(client.file(self.conditions()))

    def require_here(self, architecture: str) -> None:  # noqa: B027
        """Raise `Unavailable` if this machine cannot supply the load generator for such a host."""

    @abstractmethod
    def tools(self, client: Client) -> dict[str, str]: ...

    @abstractmethod
    def recipe(self) -> object:
        """All but the warehouses that decides what `load` leaves."""

    @abstractmethod
    def load(self, client: Client, warehouses: int) -> str:
        """The script that fills the empty database."""

    @abstractmethod
    def settings(self, case: Case) -> dict[str, str]:
        """The engine's."""

    @abstractmethod
    def run(self, client: Client, case: Case) -> str:
        """The script of one run. Its measured command has to be `load_generator.watched`."""

    @abstractmethod
    def parse(self, text: str, case: Case) -> list[Sample]:
        """With the metrics of `tools.go_tpc`, from what that script printed."""
