"""Runs a notebook with papermill."""

import tempfile
from pathlib import Path
from typing import Any

import papermill
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync

from teecost import forking
from teecost.errors import TeecostError, suggest


def execute(source: Path, executed: Path, parameters: dict[str, Any]) -> None:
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
    # Unix sockets: kernels that start together would now and then pick the same TCP port.
    # Not in TMPDIR, which may be too deep for a socket's path.
    with tempfile.TemporaryDirectory(dir="/tmp") as sockets:
        kernel = AsyncKernelManager(
            kernel_name="python3",
            transport="ipc",
            ip=f"{sockets}/kernel",
            connection_file=f"{sockets}/kernel.json",
        )
        spec: Any = kernel.kernel_spec
        # With a parent's handle, the kernel does not print its advice for a terminal.
        words = ("-f", "{connection_file}", "--IPKernelApp.parent_handle=1")
        spec.argv = [*forking.COMMAND, "ipykernel_launcher", *words]
        try:
            papermill.execute_notebook(
                str(source),
                str(executed),
                parameters,
                progress_bar=False,
                km=kernel,
                request_save_on_cell_execute=False,
            )
        except papermill.PapermillExecutionError as error:
            raise TeecostError(
                f"{source} failed in cell {error.exec_count}: {error.ename}: {error.evalue}"
            ) from None
        finally:
            if kernel.has_kernel:
                run_sync(kernel.shutdown_kernel)(now=True)
