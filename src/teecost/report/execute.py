"""Runs a notebook with papermill, so that one figure's failure costs no other."""

import tempfile
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync
from nbclient.exceptions import DeadKernelError

from teecost.errors import TeecostError, suggest


def execute(
    source: Path, executed: Path, parameters: dict[str, Any], going_on: bool = False
) -> list[str]:
    """With `going_on`, give the error of each cell that fails. Otherwise the first is raised."""
    # papermill would inject a parameter that the notebook lacks, and the notebook would go on
    # with the default of the one that was meant.
    declared = papermill.inspect_notebook(str(source))
    for name in parameters:
        if name not in declared:
            raise TeecostError(
                f"{source} has no parameter '{name}' in its cell tagged `parameters`. "
                f"{suggest(name, declared)}"
            )
    executed.parent.mkdir(parents=True, exist_ok=True)
    notebook: Any = nbformat.read(source, as_version=4)
    for cell in notebook.cells if going_on else ():
        cell.metadata["tags"] = list({*cell.metadata.get("tags", ()), "raises-exception"})
    # Unix sockets: kernels that start together would now and then pick the same TCP port.
    # Not in TMPDIR, which may be too deep for a socket's path.
    with tempfile.TemporaryDirectory(dir="/tmp") as sockets:
        kernel = AsyncKernelManager(
            kernel_name="python3",
            transport="ipc",
            ip=f"{sockets}/kernel",
            connection_file=f"{sockets}/kernel.json",
        )
        try:
            papermill.execute_notebook(
                notebook,
                str(executed),
                parameters,
                progress_bar=False,
                km=kernel,
                request_save_on_cell_execute=False,
            )
        except papermill.PapermillExecutionError as error:
            if not going_on:
                raise TeecostError(
                    f"{source} failed in cell {error.exec_count}: {error.ename}: {error.evalue}"
                ) from None
        except DeadKernelError:
            raise TeecostError(
                f"the kernel of {source} was killed, perhaps for lack of memory. Run this again, "
                "with fewer --cores if need be."
            ) from None
        finally:
            if kernel.has_kernel:
                run_sync(kernel.shutdown_kernel)(now=True)
    return [
        f"cell {cell.execution_count}: {output.ename}: {output.evalue}"
        for cell in nbformat.read(executed, as_version=4).cells
        for output in cell.get("outputs", ())
        if output.output_type == "error"
    ]
