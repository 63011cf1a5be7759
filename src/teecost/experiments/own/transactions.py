"""The user's mix of pgbench scripts: throughput, errors and latencies from the same run.

Each run starts from a fresh copy of the database, and gives `throughput`, `errors`, `p50`, `p95`
and `p99` for each `script` and for `(all)`. They come from pgbench's log of every transaction, to
four digits; a log of up to 2 MiB is stored. A percentile needs ten transactions beyond it, so p99
needs 1,000. Errors are deadlocks and serialisation failures, from PostgreSQL 15 on; where both
sides have some, their `error rate` gets a ratio. Any other error fails the run.
"""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from shlex import join, quote
from typing import Any

from teecost.config.model import Scale
from teecost.config.syntax import amount
from teecost.engines.base import PRIVATE, SINGLE, Client
from teecost.engines.engine import Engine
from teecost.engines.postgres import waits
from teecost.engines.postgres.ycsb import threads
from teecost.errors import BadRun, ConfigError, TeecostError
from teecost.experiments.base import Case, Find, Hosts, Sample
from teecost.experiments.databases.database import venue_of
from teecost.experiments.own import database, inputs, loads, read_only, sql_files
from teecost.experiments.own.database import POSTGRES
from teecost.experiments.schemas import whole_number
from teecost.experiments.tools import pgbench, pgbench_log
from teecost.files import digest
from teecost.hosts import load_generator
from teecost.hosts.job import Job
from teecost.study import Study

# The label of all scripts together.
TOTAL = "(all)"
PERCENTILES = (50, 95, 99)
# A percentile is shown only with at least so many transactions beyond it.
LEAST_BEYOND = 10
# pgbench takes no more scripts. Its log is stored with the run up to this size.
MOST_SCRIPTS, MOST_LOG = 128, 2 << 20
READ_ONLY_SESSION = 'PGOPTIONS="${PGOPTIONS:-} -c default_transaction_read_only=on"'
# Reads the smallest tables, as far as the server's buffers hold them.
READ_TABLES = """do $$ declare name regclass; begin
    for name in select oid from (
        select oid, sum(pg_relation_size(oid)) over (order by pg_relation_size(oid), oid) as bytes
        from pg_class where relkind = 'r' and oid >= 16384 and has_table_privilege(oid, 'select')
            and has_schema_privilege(relnamespace, 'usage') and not relrowsecurity
    ) as tables where bytes <= pg_size_bytes(current_setting('shared_buffers'))
    loop execute format('select count(*) from only %s', name); end loop;
end $$;
"""
BEGIN, END = "\n== latencies\n", "== end\n"
NUMBER = whole_number(digits=7)


def _find_write(script: str, settings: Mapping[str, Any]) -> str | None:
    protocol = settings.get("protocol", "simple")
    return read_only.find_write_in_script(script, settings.get("variables", {}), protocol)


def _samples(name: str, log: pgbench_log.Latencies, per_second: float) -> list[Sample]:
    labels = {"script": name}
    samples = [Sample("throughput", "transactions/s", [per_second], labels)] if log.count else []
    samples += [
        Sample(f"p{percent}", "ms", [log.percentile(percent) / 1000], labels)
        for percent in PERCENTILES
        if log.count * (100 - percent) >= 100 * LEAST_BEYOND
    ]
    # Only what is not zero can have a ratio.
    if log.errors:
        share = 100 * log.errors / (log.errors + log.count)
        samples.append(Sample("error rate", "%", [share], labels))
    counts = {"transactions": log.count, "errors": log.errors}
    return samples + [Sample(key, "count", [n], labels, fact=True) for key, n in counts.items()]


class Transactions(database.OwnDatabase):
    name = "transactions"
    drivers = (POSTGRES,)
    private = False
    setting_schemas: Mapping[str, Any] = {
        **database.SCHEMAS,
        "scripts": {
            "description": "pgbench's scripts with weights, as in `{buy.sql: 1, look.sql: 9}`",
            "type": "object",
            "minProperties": 1,
            "maxProperties": MOST_SCRIPTS,
            "additionalProperties": NUMBER,
        },
        "clients": loads.SCHEMA,
        "duration": inputs.TIME,
        "rate": NUMBER,
        "protocol": {"enum": ["simple", "extended", "prepared"]},
        "variables": database.SETTINGS | {"description": "names with values, as in `{scale: 10}`"},
    }

    def driver_needs(self, engine: Engine) -> tuple[str, ...]:
        return ("pgbench",)

    def read_settings(self, given: Mapping[str, Any], find: Find) -> dict[str, Any]:
        given, scripts = super().read_settings(given, find), dict[str, Any]()
        for file, weight in given["scripts"].items():
            if (name := Path(file).stem) in (*scripts, TOTAL) or not name.isprintable():
                raise ConfigError(f"the script {file!r} needs a printable name of its own.")
            scripts[name] = sql_files.read(find(file)), int(weight)
            if (write := _find_write(scripts[name][0], given)) and database.is_guarded(given):
                raise ConfigError(f"the script '{name}' may write by {write}. {database.READ_ONLY}")
        used = {name for text, _ in scripts.values() for name in re.findall(r":(\w+)", text)}
        for name in given.get("variables", {}).keys() - used:
            raise ConfigError(f"no script has the variable :{name}. Use it, or remove it.")
        if "rate" in given and given.get("clients") == loads.AUTO:
            raise ConfigError(
                "a fixed `rate` cannot rise with `clients: auto`. Remove one of them."
            )
        return given | {"scripts": scripts}

    def workloads(self, engine: Engine, scale: Scale) -> list[Case]:
        if not (settings := self.settings):
            return []
        keys = ("scripts", "protocol", "variables", "search_path", POSTGRES)
        content = digest([settings["recipes"][POSTGRES], *map(settings.get, keys)])[:8]
        shared = {"seconds": max(1, math.ceil(amount(settings.get("duration", "10s"))))}
        shared |= {"rate": int(settings["rate"])} if "rate" in settings else {}
        counts = loads.counts(settings.get("clients", "8"))
        return [{"clients": count, **shared, "content": content} for count in counts]

    def is_rising(self, case: Case) -> bool:
        return self.settings.get("clients") == loads.AUTO

    def _warm_up(self, case: Case) -> int:
        return math.ceil(int(case["seconds"]) / 10)

    def rough_seconds(self, case: Case) -> float:
        return float(1 + case["seconds"] + self._warm_up(case))

    def _start(self, client: Client) -> tuple[str, list[str]]:
        """Give the lines that fetch the scripts, and pgbench's command.

        Each script is the file NUMBER.sql. If it may only read, NUMBER.guarded keeps it to that.
        """
        protocol, files = self.settings.get("protocol", "simple"), {}
        for number, (text, _) in enumerate(self.settings["scripts"].values()):
            if not _find_write(text, self.settings):
                files[f"{number}.guarded"] = read_only.for_pgbench(text, protocol)
            files[f"{number}.sql"] = files[f"{number}.guarded"] if self.is_guarded else text
        copies = "".join(f"cp {quote(client.file(text))} {name}\n" for name, text in files.items())
        command = [client.program("pgbench"), "--no-vacuum", f"--protocol={protocol}"]
        command += [f"--define={k}={v}" for k, v in self.settings.get("variables", {}).items()]
        return self.session_settings + copies, command

    def _try(self, hosts: Hosts, case: Case) -> list[int]:
        """Run each script once, so that a wrong one fails before any pair.

        Give the numbers of those that only read. The others are not tried on the user's server.
        """
        nodes = self.cluster(hosts, case, PRIVATE, dict(self.settings.get(POSTGRES, {})))
        client, names = nodes.client, list(self.settings["scripts"])
        script, command = self._start(client)
        once = f"{join(command)} --transactions=1 --file=$file -- {quote(client.database)}"
        once += " >/dev/null 2>output/errors"
        if self.is_guarded:
            as_writer = "false"
        elif self.is_running:
            as_writer = f"[ ! -e $file ] || grep -q {quote(read_only.REFUSED)} output/errors"
        else:
            as_writer = f"{{ file=$number.sql; {once}; }}"
        script += f"""for number in $(seq 0 {len(names) - 1}); do
    file=$number.guarded
    if [ -e $file ] && {READ_ONLY_SESSION} {once}; then echo $number
    elif ! {{ {as_writer}; }}; then
        {{ echo $number\n{database.advising(client, "output/errors")}}} >output/failed; exit
    fi
done
"""

        def execute() -> list[int]:
            done = client.site.execute(nodes.job(script, {}), None, self.time_limit)
            if done.error:
                raise TeecostError(f"trying the scripts failed: {done.error}")
            if failed := done.files.get("failed", b"").decode(errors="replace").splitlines():
                cause = pgbench.first_error(done.files["errors"].decode(errors="replace"))
                refused = read_only.REFUSED in cause and self.is_guarded
                parts = [cause, *failed[1:], *[database.READ_ONLY] * refused]
                raise TeecostError(
                    f"the script '{names[int(failed[0])]}' failed: {'. '.join(parts)}"
                )
            return list(map(int, done.files["stdout"].split()))

        return client.site.once(("trial", case["content"], client.database), execute)

    def prepare_roles(self, hosts: Hosts, case: Case) -> Job:
        readers = self._try(hosts, case)
        settings = {"max_connections": str(max(100, case["clients"] + 10))}
        settings |= self.settings.get(POSTGRES, {})
        nodes = self.cluster(hosts, case, SINGLE, settings, venue_of(hosts.target, case))
        client, scripts = nodes.client, self.settings["scripts"]
        start, command = self._start(client)
        command += [f"--client={case['clients']}", f"--jobs={threads(case)}"]
        command += [f"--rate={case['rate']}"] if "rate" in case else []
        weights = [weight for _, weight in scripts.values()]

        def lasting(seconds: int, seed: int, options: list[str]) -> list[str]:
            # Twins get the same requests, unless the database keeps the keys that they insert.
            seeding = f"--random-seed={'rand' if self.is_running and not self.is_guarded else seed}"
            return [*command, f"--time={seconds}", seeding, *options, "--", client.database]

        # The warm-up only reads, so that the counted run begins with the rows as they were loaded.
        warm_up, tools = [], {"pgbench": client.installation.version}
        if len(readers) < len(scripts):
            tools["pgbench"] += ", warmed up by reading"
            warm_up += [] if self.is_running else [client.sql(client.file(READ_TABLES))]
        if readers:
            files = [f"--file={number}.guarded@{weights[number]}" for number in readers]
            # A script that writes only now and then fails here, which just ends the warm-up.
            reading = join(lasting(self._warm_up(case), 1, files))
            # pgbench counts in whole seconds, and a short run needs less than one.
            reading = (
                f"timeout {case['seconds'] / 10} {reading}" if case["seconds"] < 10 else reading
            )
            warm_up.append(f"{READ_ONLY_SESSION} {reading} >output/warm-up.log 2>&1 || true")
        if self.is_guarded:
            tools["pgbench"] += ", guarded"
        files = [f"--file={number}.sql@{weight}" for number, weight in enumerate(weights)]
        counted = lasting(case["seconds"], 2, [*files, "--log", "--log-prefix=latency"])
        watched = join(load_generator.watched(counted, threads(case)))
        # `parse` sees no settings, so the output begins with the scripts' names.
        script = f"""{start}printf '%s\\n' {quote(json.dumps(list(scripts)))}
[ "$(ulimit -n)" -gt {case["clients"] + 100} ] || ulimit -S -n {case["clients"] + 100}
{"; ".join(warm_up)}
{waits.sampling(client, case["seconds"], watched)}
printf %s {quote(BEGIN)}; awk {quote(pgbench_log.COUNT)} latency.*; printf %s {quote(END)}
[ "$(cat latency.* | wc -c)" -gt {MOST_LOG} ] || cat latency.* >output/pgbench.log
"""
        time_limit = self.time_limit + round(self.rough_seconds(case))
        job = replace(nodes.job(script, tools), time_limit=time_limit)
        return self.completed(job, hosts, case, len(readers) == len(scripts))

    def parse(self, stdout: str) -> list[Sample]:
        header, _, rest = stdout.partition("\n")
        printed, _, counted = rest.partition(BEGIN)
        if not counted.endswith(END):
            raise BadRun("pgbench's output is cut short")
        names, report = json.loads(header), pgbench.read(printed)
        scripts = pgbench_log.read(counted.removesuffix(END), len(names))
        total = pgbench_log.merge(scripts)
        if total.count != report.transactions:
            raise BadRun(
                f"pgbench logged {total.count:,} of its {report.transactions:,} transactions"
            )
        parts = {TOTAL: total} | (dict(zip(names, scripts, strict=True)) if names[1:] else {})
        return [
            sample
            for name, log in parts.items()
            for sample in _samples(name, log, report.per_second * log.count / total.count)
        ]

    def check(self, study: Study, case: Case, stdout: str) -> None:
        """There is no answer to check. pgbench itself fails at any error but a conflict."""
