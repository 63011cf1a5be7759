"""The `teecost` command."""

import argparse
import os
import sys
from importlib.metadata import version

from teecost import native
from teecost.errors import TeecostError


def run_kernel(arguments: argparse.Namespace) -> None:
    program = native.build() / "bin" / "teecost-kernel"
    os.execv(program, [str(program), arguments.name, *arguments.options])


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="teecost",
        description="Measures what trusted execution costs a database. "
        "The main job is: scripts/run snakemake --cores 4 all",
    )
    parser.add_argument("--version", action="version", version=f"teecost {version('teecost')}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    kernel = commands.add_parser("kernel", help="run one native kernel on this machine")
    kernel.add_argument("name", metavar="NAME", help="histogram")
    kernel.add_argument(
        "options", metavar="OPTIONS", nargs=argparse.REMAINDER, help="see: NAME --help"
    )
    kernel.set_defaults(run=run_kernel)

    arguments = parser.parse_args()
    try:
        arguments.run(arguments)
    except TeecostError as error:
        print(f"teecost: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
