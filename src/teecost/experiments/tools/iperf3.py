"""What an iperf3 client prints, as text, with -J or with --json-stream, from 3.0 on."""

import json
import math
import re
from dataclasses import dataclass
from typing import Any

from teecost.errors import BadRun, NotRead
from teecost.experiments.sample import Sample
from teecost.experiments.tools import setups
from teecost.experiments.tools.setups import Bounds, Setup

# A timed run lasts its duration, give or take a write.
WHOLE = 0.9
SEVERAL = "this is the output of several runs of iperf3; give one"
NOTHING = "iperf3's receiver got nothing; a firewall may drop the data"
# A line of the text's summary: the stream, the role under --bidir, the rate, and whose it is.
TOTAL = re.compile(
    r"^\[ *(\d+|SUM)\](?:\[(\w\w)-C\])? .* sec +[\d.]+ \w*Bytes +(\d+(?:\.\d+)?) ([KMGT]?)"
    r"(bits|Bytes)/sec(?:.*\((\d+(?:\.\d+)?(?:e-\d+)?)%\))?.* receiver *$",
    re.M,
)
# A UDP stream's line of the summary: the bytes, the datagrams lost and sent, and whose it is.
DATAGRAMS = re.compile(
    r" sec +(\d+(?:\.\d+)?) ([KMGT]?)Bytes .* (\d+)/ *(\d+) \(.*\) +(sender|receiver)"
)
# These fields of the JSON's `start` say where and when it ran, and how often it reported.
NOT_SETUP_FIELDS = (
    *("connected", "connecting_to", "accepted_connection", "system_info", "timestamp", "cookie"),
    *("test_start", "version", "interval"),
)
NOT_SETUP = r"^(?:Connecting to|Cookie|Reverse mode|\[ *\d+\] local|warning)"
NAMES = {"num_streams": "streams", "blksize": "block size", "target_bitrate": "target bitrate"}
TEXT_FACTS = {
    "version": r"\biperf (\d[\w.+-]*)",
    "direction": r"^(Reverse) mode",
    "both ways": r"^\[ ID\]\[(Role)\]",
    "warm-up": r"\((omitted)\)",
    "congestion control": r"^\w+_tcp_congestion (\w+)",
}


@dataclass(frozen=True)
class Report:
    protocol: str
    # In bit/s.
    received: float
    bytes_sent: float
    # In percent, for UDP.
    loss: float | None
    # With --bidir, what the client received at the same time.
    returned: float | None = None


def _number(part: Any, key: str) -> float:
    if isinstance(part[key], str | bool) or not math.isfinite(value := float(part[key])):
        raise ValueError(key)
    return value


def _udp(end: Any, reverse: bool) -> tuple[float, float]:
    """`sum` has the sender's rate, and `lost_percent` misses what was lost after the last
    datagram that arrived."""
    total = end["sum"]
    if "sum_received" in end:
        sent, got = _number(end["sum_sent"], "bytes"), _number(end["sum_received"], "bytes")
        loss = max(0, 100 * (1 - got / sent)) if sent else _number(total, "lost_percent")
        return _number(end["sum_received"], "bits_per_second"), loss
    if reverse:
        raise BadRun(
            "this iperf3 does not tell what a reverse UDP test received; use 3.11 or later"
        )
    # Older versions show no loss if nothing arrived, and then no jitter either.
    if not _number(total, "jitter_ms"):
        raise BadRun(NOTHING)
    loss = _number(total, "lost_percent")
    return _number(total, "bits_per_second") * (1 - loss / 100), loss


def _report(document: Any) -> Report:
    # Some versions exit with 0 all the same, and print what they had measured until then.
    if "error" in document:
        raise BadRun(f"iperf3 failed: {document['error']}")
    test, end = document["start"]["test_start"], document["end"]
    if test["protocol"] == "UDP":
        (received, loss), sent = _udp(end, bool(test.get("reverse"))), end["sum"]
    else:
        received, loss = _number(end["sum_received"], "bits_per_second"), None
        sent = end["sum_sent"]
    if received <= 0:
        raise BadRun(NOTHING)
    timed = not (test.get("bytes") or test.get("blocks"))
    if timed and (seconds := _number(sent, "end")) < WHOLE * _number(test, "duration"):
        raise BadRun(f"iperf3 ended early, after {seconds:.1f} of {test['duration']} s")
    returned = None
    if "sum_received_bidir_reverse" in end:
        if (returned := _number(end["sum_received_bidir_reverse"], "bits_per_second")) <= 0:
            raise BadRun(NOTHING)
    elif test.get("bidir") or len(end.get("streams", ())) > test.get("num_streams", math.inf):
        raise NotRead("before 3.11, the JSON of --bidir has the sum of only one direction")
    return Report(test["protocol"].lower(), received, _number(sent, "bytes"), loss, returned)


def _any_like(part: re.Match[str]) -> str:
    """Give a pattern for any number, word or run of spaces in the place of this one."""
    if part[0].isdecimal():
        return r"\d+"
    return r"[^\W\d]+" if part[0].isidentifier() else " +" if " " in part[0] else re.escape(part[0])


def _without_prefix(text: str) -> str:
    """Remove what --timestamps and --title put before each line, whatever its format."""
    if not (found := re.search(r"^(.+?)(?:Connecting to host|iperf Done\.)", text, re.M)):
        return text
    # The names and numbers in a time change from line to line, and so does their padding.
    shape = re.sub(r"[^\W\d]+|\d+| +|.", _any_like, found[1])
    return re.sub(f"^{shape}", "", text, flags=re.M)


def _from_text(text: str) -> Report:
    if re.search(r"^Client connecting to ", text, re.M):
        raise NotRead("it is the output of iperf 2, which is another program")
    if re.search(r"^(Server listening|Accepted connection)", text, re.M) and "Done" not in text:
        raise NotRead("it is the output of iperf3's server. Give that of the client")
    if (ends := len(re.findall(r"^iperf Done\.", text, re.M))) != 1:
        raise BadRun(SEVERAL if ends else "iperf3 printed no result: the test did not finish")
    # With several streams, their sum comes last.
    own = text.partition("Server output:")[0]
    totals = {role or "TX": rest for _, role, *rest in TOTAL.findall(own)}
    if "TX" not in totals:
        raise NotRead("it has no line of what the receiver got. Run iperf3 with -J")
    rates = {
        role: float(rate)
        * ((1000 if unit == "bits" else 1024) ** "_KMGT".index(prefix or "_"))
        * (1 if unit == "bits" else 8)
        for role, (rate, prefix, unit, _) in totals.items()
    }
    if min(rates.values()) <= 0:
        raise BadRun(NOTHING)
    loss = float(totals["TX"][3]) if totals["TX"][3] else None
    return Report("tcp" if loss is None else "udp", rates["TX"], math.nan, loss, rates.get("RX"))


def _from_events(text: str) -> dict[str, Any]:
    """Put the lines of --json-stream together as -J does."""
    events = [json.loads(line) for line in text.splitlines() if line.startswith("{")]
    if sum(event["event"] == "start" for event in events) > 1:
        raise BadRun(SEVERAL)
    document = {event["event"]: event["data"] for event in events}
    if "error" not in document and "test_start" not in document["start"]:
        raise NotRead("its events do not describe a test. Run iperf3 with -J")
    return document


def _document(text: str) -> Any:
    """Give the JSON, or None for the text. Warnings may come before either."""
    if not (start := re.search(r"^\s*(?=\{)", text, re.M)):
        return None
    try:
        document, length = json.JSONDecoder().raw_decode(text, start.end())
        if "event" in document:
            return _from_events(text)
    except (ValueError, LookupError, TypeError, RecursionError):
        raise BadRun("iperf3's JSON is cut short or damaged") from None
    if "{" in text[length:]:
        raise NotRead(SEVERAL)
    return document


def read(text: str) -> Report:
    if (document := _document(text)) is None:
        text = _without_prefix(text)
        if failed := re.search(r"^iperf3: (?:error - )?(.*)", text, re.M):
            raise BadRun(f"iperf3 failed: {failed[1].strip()}")
        return _from_text(text)
    try:
        return _report(document)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
        raise BadRun("iperf3's JSON has no whole result: the test did not finish") from None


def parse(text: str) -> list[Sample]:
    report = read(text)
    samples = [Sample("throughput", "bit/s", [report.received])]
    if report.returned:
        rates = {"forward": report.received, "reverse": report.returned}
        samples = [Sample("throughput", "bit/s", [v], {"direction": k}) for k, v in rates.items()]
    if report.loss is not None:
        samples.append(Sample("loss", "%", [report.loss], fact=True))
    return samples


def _datagram_size(text: str) -> Setup:
    """Without -V the text does not give it, so it is the bytes over the datagrams."""
    for size, prefix, lost, total, role in DATAGRAMS.findall(text):
        # In a reverse test the sender's line may count no datagram.
        if (count := int(total) - (int(lost) if role == "receiver" else 0)) > 1:
            moved = setups.rounded(size, 1024 ** "_KMGT".index(prefix or "_"))
            return {"datagram size": Bounds(moved.low / (count + 1), moved.high / (count - 1))}
    return {}


def _text_setup(text: str) -> Setup:
    head = re.search(r"^Connecting to host.*?(?=^\[ ID\])", text, re.M | re.S)
    connections = re.findall(r"^\[ *\d+\] local \S+ port \d+ connected", text, re.M)
    return (
        {"protocol": "UDP" if "Datagrams" in text else "TCP", "connections": str(len(connections))}
        | setups.search(text, TEXT_FACTS)
        | setups.from_lines(head[0].splitlines() if head else [], NOT_SETUP, {})
        | _datagram_size(text)
    )


def setup(text: str) -> Setup:
    if (document := _document(text)) is None:
        return _text_setup(_without_prefix(text).partition("Server output:")[0])
    start, end = document["start"], document["end"]
    fields = start | start["test_start"] | {key: end[key] for key in end if "congestion" in key}
    stated = setups.from_fields(fields, (*NOT_SETUP_FIELDS, "reverse", "bidir"))
    facts: Setup = {NAMES.get(name, name): value for name, value in stated.items()}
    both = "sum_received_bidir_reverse" in end
    facts["direction"] = "bidir" if both else "reverse" if fields.get("reverse") else "forward"
    return setups.search(str(start.get("version")), {"version": r"iperf (\S+)"}) | facts
