"""A strict stand-in for the `cockroach` command, from its documented interface.

Nodes listen where they are told, and answer SQL through DuckDB. Workloads do no work, and every
time, rate and size that it prints is made up. It refuses what CockroachDB refuses, and also what
CockroachDB would take in silence to our harm.
"""

import csv
import json
import os
import re
import site
import socket
import sys
import time
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

CLIENT = "certs-dir host insecure!"
NODE = (
    "certs-dir insecure! store listen-addr advertise-addr http-addr pid-file cache "
    "max-sql-memory max-tsdb-memory"
)
SHARED = "db seed pprofport prometheus-port"
RUN = f"{SHARED} duration ramp max-ops concurrency tolerate-errors! display-every histograms"
# A flag that ends in ! takes a value only after an equals sign.
FLAGS = {
    "version": "build-tag!",
    "cert create-ca": "certs-dir ca-key",
    "cert create-node": "certs-dir ca-key",
    "cert create-client": "certs-dir ca-key",
    "start-single-node": NODE,
    "start": f"{NODE} join",
    "init": CLIENT,
    "sql": f"{CLIENT} database format set file execute",
    "node status": f"{CLIENT} ranges! format",
    "nodelocal upload": CLIENT,
    "workload fixtures import tpcc": "db seed warehouses checks!",
    "workload init ycsb": f"{SHARED} workload insert-count data-loader drop!",
    "workload run tpcc": f"{RUN} warehouses active-warehouses wait! workers conns",
    "workload run ycsb": f"{RUN} workload insert-count",
}
TOTALS = (
    "_elapsed___errors_____ops(total)___ops/sec(cum)__avg(ms)__p50(ms)__p95(ms)__p99(ms)_pMax(ms)"
)
SUMMARY = "_elapsed_______tpmC____efc__avg(ms)__p50(ms)__p90(ms)__p95(ms)__p99(ms)_pMax(ms)"
# The histogram's slot for each transaction. The makers' docs print these as 39.8 to 130.0 ms.
SLOTS = {"delivery": 126, "newOrder": 105, "orderStatus": 98, "payment": 112, "stockLevel": 118}
# The least that meets the consistency conditions.
TPCC = """
create table warehouse as select 0 w_id, 10.00 w_ytd;
create table district as select 1 d_id, 0 d_w_id, 10.00 d_ytd, 2102 d_next_o_id;
create table customer as select 1 c_id, 1 c_d_id, 0 c_w_id, -10.00 c_balance,
    10.00 c_ytd_payment, 0 c_delivery_cnt;
create table history as select 1 h_c_id, 1 h_c_d_id, 0 h_c_w_id, 1 h_d_id, 0 h_w_id, 10.00 h_amount;
create table "order" as select range o_id, 1 o_d_id, 0 o_w_id, 1 o_c_id, 1 o_ol_cnt,
    if(range < 2101, 1, null) o_carrier_id from range(1, 2102);
create table new_order as select 2101 no_o_id, 1 no_d_id, 0 no_w_id;
create table order_line as select o_id ol_o_id, 1 ol_d_id, 0 ol_w_id, 0.00 ol_amount,
    if(o_id < 2101, date '2006-01-02', null) ol_delivery_d from "order"
"""


class Refusal(Exception):
    pass


def need(condition, message):
    if not condition:
        raise Refusal(message)


def install(folder, version="v23.1.1"):
    """A file of a fault's name in `folder` brings it about: see the calls of `fault`."""
    folder.mkdir(exist_ok=True)
    (folder / "version").write_text(version)
    (folder / "cockroach").write_text(
        f"#!{sys.executable} -IS\nimport sys\nsys.path[:0] = [{str(Path(__file__).parent)!r}]\n"
        "import cockroach\nsys.path.pop(0)\ncockroach.main(sys.argv[1:])\n"
    )
    (folder / "cockroach").chmod(0o755)
    return folder


def fault(name):
    return Path(sys.argv[0]).with_name(name).exists()


def arguments(words):
    name = next((one for one in FLAGS if words[: len(one.split())] == one.split()), None)
    need(name, f"unknown command {words[:3]}")
    known, flags, plain = FLAGS[name].split(), {}, []
    rest = iter(words[len(name.split()) :])
    for word in rest:
        key, equals, value = word.removeprefix("--").partition("=")
        if not word.startswith("-"):
            plain.append(word)
        elif f"{key}!" in known:
            need(not equals or value in ("true", "false"), f"invalid argument for --{key}")
            flags[key] = value != "false"
        else:
            need(key in known, f"unknown flag: --{key}")
            flags[key] = value if equals else next(rest)
    return name, flags, plain


def credential(certificate, key, authority):
    need(Path(key).stat().st_mode & 0o077 == 0, f"key file {key} has too open permissions")
    found = json.loads(Path(certificate).read_text())
    need(found["ca"] == Path(authority).read_text(), "certificate signed by unknown authority")
    return found


def in_folder(flags, who):
    folder = Path(os.path.expandvars(flags["certs-dir"]))
    return credential(folder / f"{who}.crt", folder / f"{who}.key", folder / "ca.crt")


def certify(kind, flags, names):
    folder, secret = Path(flags["certs-dir"]), Path(flags["ca-key"])
    if kind == "create-ca":
        need(not secret.exists(), "the CA key exists")
        secret.write_text(os.urandom(8).hex())
        (folder / "ca.crt").write_text(secret.read_text())
        return
    need(names, "no host or user is named")
    stem = "node" if kind == "create-node" else f"client.{names[0]}"
    (folder / f"{stem}.crt").write_text(json.dumps({"ca": secret.read_text(), "names": names}))
    (folder / f"{stem}.key").touch(0o600)


def split(address):
    host, _, port = address.rpartition(":")
    return host.strip("[]"), int(port)


class Node:
    def __init__(self, flags, single):
        for key in ("listen-addr", "http-addr"):
            host = split(flags.get(key, ":0"))[0]
            need(host not in ("", "0.0.0.0", "::"), f"without --{key} it listens everywhere")
            need(not flags.get("insecure") or host == "127.0.0.1", "insecure off loopback")
        for key in ("cache", "max-sql-memory"):
            need(re.fullmatch(r"\d+[MG]i?B", flags.get(key, "")), f"--{key} depends on the host")
        need(single or flags.get("join"), "no --join flags provided to 'cockroach start'")
        need(os.getenv("COCKROACH_SKIP_ENABLING_DIAGNOSTIC_REPORTING") == "true", "it would report")
        self.flags, self.own = flags, in_folder(flags, "node")
        self.peers = [] if single else flags["join"].split(",")
        self.store = Path(dict(one.split("=") for one in flags["store"].split(","))["path"])
        self.store.mkdir(exist_ok=True)
        self.statuses, self.database = 0, None
        if single:
            self.joined()

    def joined(self):
        (self.store / "000001.sst").touch()

    def others(self, verb):
        for peer in set(self.peers) - {self.flags["advertise-addr"]}:
            yield Remote(peer, self.own).ask(verb)

    def init(self):
        need(not (self.store / "000001.sst").exists(), "cluster has already been initialized")
        list(self.others("joined"))
        self.joined()

    def ping(self):
        return True

    def status(self):
        """It takes a second look to find every range replicated."""
        self.statuses += 1
        lacking = int(self.statuses < 2 or fault("lagging"))
        live = [True, *self.others("ping")]
        return [[number, "true", "true", 60, 0, lacking] for number, _ in enumerate(live, 1)]

    def upload(self, name, text):
        (self.store / "extern").mkdir(exist_ok=True)
        (self.store / "extern" / name).write_text(text)

    def duck(self, text):
        if not self.database:
            site.main()  # left out at the start, which every client would wait for
        import duckdb

        if not self.database:
            self.database = duckdb.connect(self.store / "data", config={"threads": 1})
        try:
            result = self.database.sql(text)
            return result and [result.columns, *result.fetchall()]
        except duckdb.Error as error:
            raise Refusal(str(error)) from None

    def sql(self, text, database):
        """A table, or the tag of a statement that has none."""
        if text == "select 1":
            return [["?column?"], [1]]
        need(not self.peers or self.statuses >= 2, "this comes before replication was seen")
        if found := re.fullmatch(r"create database (\w+)", text):
            (self.store / f"database-{found[1]}").touch()
            return "CREATE DATABASE"
        if text == "set default_transaction_read_only = on":
            self.read_only = True  # until the node ends, which serves one session in our runs
            return "SET"
        writing = re.match(r"insert|update|delete|create|import", text)
        need(not (writing and vars(self).get("read_only")), "cannot execute in a read-only txn")
        if re.match(r"(re)?set ", text):
            names = "distsql_workmem|cluster setting (diagnostics.reporting|sql.stats.auto\\w+)"
            need(re.match(rf"\w+ ({names})\b", text), f"unknown setting: {text}")
            return text.split()[0].upper()
        need((self.store / f"database-{database}").exists(), f"no database {database}")
        need(not re.search(r"(?<!inner) (hash|merge) join", text), "this hint is read as an alias")
        need(not re.match(r"vacuum|alter table \w+ add primary", text), f"unsupported: {text}")
        if text.startswith("create index on"):
            return "CREATE INDEX"
        importing = r"import into (\w+) csv data \('nodelocal://1/(\S+)'\) with skip = '1'"
        if found := re.fullmatch(importing, text):
            text = f"copy {found[1]} from '{self.store}/extern/{found[2]}' (format csv, header)"
        hint = re.search(r"inner (hash|merge) join", text)
        query = text.removeprefix("explain analyze").replace(hint[0] if hint else "join", "join")
        if text.startswith("explain analyze"):
            self.duck(f"explain {query}")
            return [["info"], *([line] for line in plan(hint and hint[1]).splitlines())]
        return self.duck(query) or text.split()[0].upper()

    def serve(self):
        http = socket.create_server(split(self.flags["http-addr"]))
        with http, socket.create_server(split(self.flags["listen-addr"])) as listener:
            while True:
                with listener.accept()[0] as connection, connection.makefile("rw") as stream:
                    print(json.dumps(self.answer(stream.readline()), default=str), file=stream)

    def answer(self, line):
        try:
            authority, host, verb, *rest = json.loads(line)
            need(authority == self.own["ca"] and host in self.own["names"], "bad certificate")
            ready = verb in ("init", "joined") or (self.store / "000001.sst").exists()
            need(ready, "the node waits for `init`")
            return {"value": getattr(self, verb)(*rest)}
        except (Refusal, OSError, ValueError) as error:
            return {"error": str(error)}


class Remote:
    def __init__(self, address, certificate):
        self.address, self.authority = split(address), certificate["ca"]

    def ask(self, *request):
        with socket.create_connection(self.address) as link, link.makefile("rw") as stream:
            print(json.dumps([self.authority, self.address[0], *request]), file=stream, flush=True)
            answer = json.loads(stream.readline() or '{"error": "connection lost"}')
        need("error" not in answer, answer.get("error"))
        return answer["value"]


def plan(hint):
    kind = "lookup" if fault("deaf") else hint or "hash"
    return f"""planning time: 1ms
execution time: 18ms
distribution: local

• group (scalar)
│ actual row count: 1
│
└── • {kind} join
    │ estimated max memory allocated: {"35 MiB" if kind == "hash" else "300 KiB"}
    │ estimated max sql temp disk usage: {"2.0 MiB" if fault("spill") else "0 B"}
    │ equality: (a, b) = (c, d)
    │
    ├── • scan
    │     table: lineitem@lineitem_pkey
    │
    └── • scan
          table: orders@orders_pkey
"""


def shell(node, flags):
    need("execute" in flags or flags.get("format") == "csv", "only CSV is imitated")
    script = f"{flags['execute']};" if "execute" in flags else Path(flags["file"]).read_text()
    options, pending = set(), ""
    for line in script.splitlines():
        verb, _, rest = line.partition(" ")
        if verb == "\\echo":
            print(rest)
        elif verb.startswith("\\"):
            need(verb in ("\\set", "\\unset"), f"invalid syntax: {line}")
            need(rest in ("show_times", "verbose_times"), f"unknown option: {rest}")
            (options.add if verb == "\\set" else options.discard)(rest)
        elif not line.lstrip().startswith("--"):
            pending += f"{line}\n"
        if pending.rstrip().endswith(";"):
            result, pending = node.ask("sql", pending.strip()[:-1], flags.get("database")), ""
            rows = [[result]] if isinstance(result, str) else result
            for row in rows:
                cells = ["NULL" if cell is None else cell for cell in row]
                csv.writer(sys.stdout, lineterminator="\n").writerow(cells)
            if "show_times" in options:
                took = "1.234567ms" if "verbose_times" in options else "1ms"
                print(f"\n\nTime: {took} total (execution 1ms / network 0ms)\n")
    need(not pending.strip(), "missing semicolon at end of statement")


def connect(url):
    parts = urlsplit(url)
    query = dict(parse_qsl(parts.query))
    need(parts.scheme in ("postgres", "postgresql"), f"this is no URL: {url}")
    need(query.get("sslmode") == "verify-full", "the node's certificate would go unchecked")
    own = credential(query["sslcert"], query["sslkey"], query["sslrootcert"])
    need(own["names"] == [parts.username], "the certificate is another user's")
    return Remote(parts.netloc.partition("@")[2], own)


def duration(text):
    need(re.fullmatch(r"[\d.]+s", text), f"invalid duration {text}")
    return float(text[:-1])


def totals(seconds, counts, errors=0):
    text = ""
    blocks = [("total", *one) for one in counts.items()] + [("result", "", sum(counts.values()))]
    for kind, name, count in blocks:
        text += f"\n{TOTALS}__{kind}\n"
        if count:
            text += f"{seconds:7.1f}s {errors:8d} {count:14d} {count / seconds:14.1f} "
            text += f"{2.5:8.1f} {2.4:8.1f} {4.2:8.1f} {8.4:8.1f} {130:8.1f}  {name}\n"
    return text


def tpcc_report(seconds, counts, warehouses, errors=0, audit="PASS"):
    rate = 60 * counts["newOrder"] / seconds
    efficiency = 100 * rate / 12.86 / warehouses
    return (
        f"{totals(seconds, counts, errors)}Audit check 9.2.1.7: SKIP: not enough deliveries\n"
        f"Audit check 9.2.2.5.1: {audit}\n\n{SUMMARY}\n"
        f"{seconds:7.1f}s {rate:10.1f} {efficiency:5.1f}%{f' {54.5:8.1f}' * 6}\n"
    )


def histogram(name, counts):
    shape = {"LowestTrackableValue": 10**5, "HighestTrackableValue": 10**11}
    slots = [counts.get(slot, 0) for slot in range(288)]
    tick = {"Name": name, "Hist": shape | {"SignificantFigures": 1, "Counts": slots}}
    return json.dumps(tick | {"Elapsed": 10**9, "Now": "2006-01-02T15:04:05Z"}) + "\n"


def workload(name, flags, urls):
    _, *verb, generator = name.split()
    nodes = [connect(url) for url in urls]
    need(nodes and (verb == ["run"] or len(nodes) == 1), "wrong number of URLs")
    for port in ("pprofport", "prometheus-port") if verb[0] != "fixtures" else ():
        need(int(flags.get(port, 1)) < 0, f"--{port} would be open on every interface")

    def sql(text):
        return nodes[0].ask("sql", text, flags.get("db", generator))

    size = int(
        flags.get("warehouses", 1) if generator == "tpcc" else flags.get("insert-count", 1e4)
    )
    loaded = f"{size} {flags.get('workload', 'B')}"
    if verb != ["run"]:
        sql(TPCC if generator == "tpcc" else "create table usertable (ycsb_key text)")
        sql(f"create table loaded as select '{loaded}'")
        return
    need((active := int(flags.get("active-warehouses", size))) <= size, "too many are active")
    size = active
    waits = generator == "tpcc" and flags.get("wait", True)
    workers = int(flags.get("workers", 10 * size))
    need(not waits or workers == 10 * size, f"--wait > 0 requires --workers={10 * size}")
    need("duration" in flags or "max-ops" in flags, "this would run for ever")
    need(sql("from loaded")[1] == [loaded], "this is not the table that was loaded")
    seconds, errors = duration(flags.get("duration", "0.1s")), 3 * fault("errors")
    time.sleep(seconds + duration(flags.get("ramp", "0s")))
    for node in nodes:
        node.ask("ping")
    errors *= "duration" in flags
    need(not errors or flags.get("tolerate-errors"), "pq: result is ambiguous")
    if generator == "ycsb":
        counts = {"A": {"read": 500, "update": 500}, "C": {"read": 1000}}[flags["workload"]]
        print(totals(seconds, counts, errors), end="")
        return
    if fault("corrupt"):
        sql("update warehouse set w_ytd = 11")
    counts = dict.fromkeys(SLOTS, 1 if waits else 100)
    audit = (
        "FAIL: new order rollback percent 2.0 is not in [0.9, 1.1]" if fault("audit") else "PASS"
    )
    print(f"Initializing {workers} workers and preparing statements...")
    print(tpcc_report(seconds, counts, size, errors, audit), end="")
    ticks = [histogram(one, {SLOTS[one]: count}) for one, count in counts.items()]
    Path(flags.get("histograms", os.devnull)).write_text("".join(ticks))


def perform(name, flags, plain):
    if name.startswith("workload"):
        return workload(name, flags, plain)
    if name.startswith("cert"):
        return certify(name.split()[1], flags, plain)
    need(len(plain) == 2 * (name == "nodelocal upload"), f"unexpected arguments: {plain}")
    if name == "version":
        return print(Path(sys.argv[0]).with_name("version").read_text())
    if name.startswith("start"):
        return Node(flags, single=name != "start").serve()
    node = Remote(flags["host"], in_folder(flags, "client.root"))
    if name == "sql":
        return shell(node, flags)
    if name == "node status":
        need(flags.get("ranges") and flags.get("format") == "tsv", "only these are imitated")
        header = "id is_available is_live ranges ranges_unavailable ranges_underreplicated"
        return csv.writer(sys.stdout, delimiter="\t", lineterminator="\n").writerows(
            [header.split(), *node.ask("status")]
        )
    if name == "init":
        return node.ask("init")
    return node.ask("upload", plain[1], Path(plain[0]).read_text())


def main(words):
    try:
        perform(*arguments(words))
    except (Refusal, OSError) as error:
        sys.exit(f"ERROR: {error}")
