"""The `teecost` command."""

import argparse
import gc
import os
import sys
from dataclasses import replace
from importlib.metadata import version

from teecost.commands import init, parse, proxy
from teecost.errors import TeecostError
from teecost.experiments.tools.reading import TOOLS
from teecost.hosts import native
from teecost.measure import lifeline
from teecost.study import RUN, activate


def run_kernel(arguments: argparse.Namespace) -> None:
    program = native.build() / "bin" / "teecost-kernel"
    os.execv(program, [str(program), arguments.name, *arguments.options])


def run_with_config(arguments: argparse.Namespace) -> int:
    # Slow to import, and `kernel` needs none of them.
    from teecost.commands import doctor, provision, status
    from teecost.config.load import load_config
    from teecost.study import Study

    study, config = Study.find(), load_config(arguments.configfile, arguments.config)
    if arguments.command == "export":
        from teecost.commands.export import export

        commands = config.export_commands or arguments.with_commands
        keep = (*config.export_keep, *arguments.keep)
        config = replace(config, export_commands=commands, export_keep=keep)
        return export(study, config, arguments.file, arguments.with_attestation)
    if arguments.command == "provision":
        return provision.provision(study, config, arguments.host, arguments.yes)
    return {"doctor": doctor.doctor, "status": status.status}[arguments.command](study, config)


def add_config_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--configfile",
        metavar="FILE",
        action="append",
        default=[],
        help="a file whose keys replace those of config/config.yaml",
    )
    parser.add_argument(
        "--config",
        metavar="KEY=VALUE",
        action="extend",
        nargs="+",
        default=[],
        help="replaces a key of the config",
    )
    parser.set_defaults(run=run_with_config)


def run_import(arguments: argparse.Namespace) -> int:
    # Arrow's own allocator sets a GiB of addresses aside, and OpenBLAS some for each CPU.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from teecost.commands import importing
    from teecost.study import Study

    gc.disable()  # it would go through millions of numbers again and again
    try:
        return importing.run(Study.find(), arguments)
    finally:
        gc.enable()


def run_compare(arguments: argparse.Namespace) -> int:
    from teecost.commands.compare import compare
    from teecost.study import Study

    return compare(Study.find(), arguments.a, arguments.b, arguments.csv)


def run_check(arguments: argparse.Namespace) -> int:
    from teecost.commands.check import check
    from teecost.study import Study

    try:
        return check(Study.find(), arguments.campaign, arguments.max_overhead, arguments.json)
    except (TeecostError, OSError) as error:  # the status 1 says that the limit was passed
        print(f"teecost: {error}", file=sys.stderr)
        return 2


def run_capture(arguments: argparse.Namespace) -> int:
    from teecost.commands.capture import capture

    return capture(arguments.file, arguments.folder, arguments.database, arguments.most)


def run_verify(arguments: argparse.Namespace) -> int:
    from teecost.commands.verify import verify
    from teecost.study import Study

    return verify(Study.find(), arguments.what, arguments.certificates)


def run_rented(arguments: argparse.Namespace) -> int:
    from teecost.commands.rent import rented
    from teecost.study import Study

    return rented(Study.find(), arguments.delete)


def add_import_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", nargs="?", help="a CSV with both sides, or an exported .tar.gz")
    for option, metavar, text in (
        ("--baseline", "FILE", "the baseline's files"),
        ("--target", "FILE", "the target's files"),
        ("--by", "COLUMN", "columns of a CSV that tell cases apart"),
        ("--ignore", "NAME", "columns of a CSV, or facts of a tool's set-up, to leave out"),
        ("--columns", "ROLE=COLUMN", "which column is a CSV's side, value, case, metric or unit"),
    ):
        add(option, metavar=metavar, action="extend", nargs="+", default=[], help=text)
    add("--format", help="csv, pyperf or a tool of `parse`, if it is not recognised")
    add("--campaign", help="by default that of the config, or an archive's own")
    add("--name", help="the name of the workload (default: numbers)")
    sides = ("BASELINE", "TARGET")
    add(
        "--names",
        metavar=sides,
        nargs=2,
        default=["baseline", "target"],
        help="the names of the sides",
    )
    add("--unit", help="the unit of a CSV without that column, such as ms or requests/s")
    add("--decimal", choices=["point", "comma"], help="the decimal mark, if the numbers fit both")
    add("--allow-unlike", action="store_true", help="compare sides whose work or version differs")
    add_config_options(parser)
    parser.set_defaults(run=run_import)


def build_parser(
    parser_class: type[argparse.ArgumentParser] = argparse.ArgumentParser,
) -> argparse.ArgumentParser:
    parser = parser_class(
        prog="teecost",
        description="Measures what trusted execution costs a database. "
        f"The main job is: {RUN}snakemake --cores 4 all",
    )
    parser.add_argument("--version", action="version", version=f"teecost {version('teecost')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    new = commands.add_parser("init", help="lay out a new study folder")
    new.add_argument("folder", metavar="DIR", help="files that it already has are kept")
    new.add_argument("--paper", metavar="NAME", help="also lay out a working paper of this name")
    new.set_defaults(run=lambda given: init.init(given.folder, given.paper))

    doctor = commands.add_parser("doctor", help="check each target, and say what to fix")
    provision = commands.add_parser("provision", help="install what experiments need on a host")
    provision.add_argument("host", metavar="HOST", help="its name in the config")
    provision.add_argument("--yes", action="store_true", help="carry out the plan without asking")
    status = commands.add_parser(
        "status", help="show the runs done, failed and left, and the time remaining"
    )
    export = commands.add_parser("export", help="write a campaign as one anonymised archive")
    export.add_argument("file", metavar="FILE", nargs="?", help="by default CAMPAIGN.tar.gz")
    export.add_argument(
        "--with-commands", action="store_true", help="keep your own commands, SQL and their output"
    )
    export.add_argument(
        "--keep", metavar="NAME", action="append", default=[], help="a name that may be public"
    )
    export.add_argument(
        "--with-attestation", action="store_true", help="keep the reports, which identify the chip"
    )
    for command in (doctor, provision, status, export):
        add_config_options(command)

    rented = commands.add_parser("rented", help="list the machines that this study has rented")
    rented.add_argument("--delete", action="store_true", help="delete them")
    rented.set_defaults(run=run_rented)

    verifying = commands.add_parser("verify", help="check checksums and attestation, offline")
    verifying.add_argument("what", metavar="CAMPAIGN|FILE", help="a campaign, or an archive")
    verifying.add_argument(
        "--certificates",
        metavar="FILE",
        action="extend",
        nargs="+",
        default=[],
        help="the chip's certificate and AMD's chain, if the host gave none",
    )
    verifying.set_defaults(run=run_verify)

    parsing = commands.add_parser("parse", help="print the numbers in a tool's output as JSON")
    parsing.add_argument("tool", metavar="TOOL", help=", ".join(TOOLS))
    parsing.add_argument("file", metavar="FILE", help="the output of one run; - for standard input")
    parsing.set_defaults(run=lambda given: parse.parse(given.tool, given.file))

    add_import_options(commands.add_parser("import", help="add your own numbers, or an archive"))
    comparing = commands.add_parser("compare", help="set two campaigns side by side")
    comparing.add_argument("a", metavar="A", help="a campaign")
    comparing.add_argument("b", metavar="B", help="another campaign")
    comparing.add_argument(
        "--csv",
        metavar="FILE",
        nargs="?",
        const="-",
        help="write CSV, by default to standard output",
    )
    comparing.set_defaults(run=run_compare)

    checking = commands.add_parser(
        "check", help="exit with 0 within a limit, 1 beyond it, 3 if inconclusive, 2 on an error"
    )
    checking.add_argument("campaign", metavar="CAMPAIGN", help="its name")
    checking.add_argument(
        "--max-overhead", metavar="PERCENT", required=True, help="the most extra time, as in 10%%"
    )
    checking.add_argument("--json", action="store_true", help="print the result as JSON")
    checking.set_defaults(run=run_check)

    capturing = commands.add_parser("capture", help="make a workload of PostgreSQL's own records")
    capturing.add_argument("file", metavar="FILE", help="a log, or pg_stat_statements as CSV")
    capturing.add_argument("folder", metavar="DIR", help="a new folder for the workload")
    capturing.add_argument("--database", metavar="NAME", help="which one, if the file has several")
    capturing.add_argument(
        "--most", metavar="N", type=int, default=50, help="how many queries to keep (default: 50)"
    )
    capturing.set_defaults(run=run_capture)

    kernel = commands.add_parser("kernel", help="run one native kernel on this machine")
    kernel.add_argument(
        "name", metavar="NAME", help="histogram, join, query, random, scan or stream"
    )
    kernel.add_argument(
        "options",
        metavar="OPTIONS",
        nargs=argparse.REMAINDER,
        help="`teecost kernel NAME --help` lists them",
    )
    kernel.set_defaults(run=run_kernel)

    # Without options of its own, so that all go to the program, --help too.
    relay = commands.add_parser(
        "proxy", help="relay between TCP, Unix sockets and VSOCK", add_help=False, prefix_chars="\0"
    )
    relay.add_argument(
        "words",
        metavar="LISTEN CONNECT",
        nargs=argparse.REMAINDER,
        help="each tcp:HOST:PORT, unix:PATH or vsock:CID:PORT; --help lists the options",
    )
    relay.set_defaults(run=lambda given: proxy.proxy(given.words))
    return parser


def main(argv: list[str] | None = None) -> int:
    activate()
    arguments = build_parser().parse_args(argv)
    if argv is None:
        lifeline.follow()
    try:
        result = int(arguments.run(arguments))
        sys.stdout.flush()
        return result
    except BrokenPipeError:
        # Its reader has had enough. Python would try to write the rest as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (TeecostError, OSError) as error:
        print(f"teecost: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
