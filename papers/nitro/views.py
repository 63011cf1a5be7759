"""The Nitro study. Only a comparison with an enclave takes the paper's names for its series."""

import re
from collections.abc import Iterator

import pandas as pd

from teecost.analysis.marking import View, for_claims, in_order, joining, named, with_setting
from teecost.experiments.network import colocated, links, proxies

from . import names
from .readers.figures import PROCESSORS, SHADES

SLEEPING, POLLING = "sleeping", "busy polling"
# The paper's five, and two that it lacks.
SETTINGS = names.SETTINGS | {
    "LPNE": ("LPNE: local, proxied, enclave", "nitro/3"),
    "NP": ("NP: network, proxied", "plain/4"),
}
DIRECTIONS = {"in": names.INGRESS, "out": names.EGRESS}
# In Figure 6, those of Figure 10 share a block of their own.
FURTHER_TYPES = ("c5.2xlarge", "c7i.2xlarge", "c6a.2xlarge", "c6g.2xlarge")
INSTANCE_TYPE = re.compile(r"\b[a-z][a-z0-9-]*\.(?:\d*xlarge|large|metal[a-z0-9-]*)\b")


def _enclave(runs: pd.DataFrame) -> pd.DataFrame:
    return runs[runs["kind"] == "nitro"]


def _instance_type(rows: pd.DataFrame) -> str:
    """The target's name where the host does not tell."""
    found = INSTANCE_TYPE.search(rows["hardware"].iloc[0])
    return found[0] if found else str(rows["target"].iloc[0])


def _with_paths(rows: pd.DataFrame) -> pd.DataFrame:
    """The paper's label for a path moves to `route`, and the path goes into the note."""
    text = rows["setting"] + " is " + rows["path"]
    text = text.mask(rows["link"] == links.LOOPBACK, text + " on one machine")
    guest = rows["own_host"] & (rows["link"] != links.LOOPBACK)
    text = text.mask(guest, text + ", from the guest's own host")
    return in_order(with_setting(rows.assign(route=rows["setting"]), text), "route", SETTINGS)


def _by_target(rows: pd.DataFrame, what: pd.Series, shade: pd.Series) -> pd.DataFrame:
    """Series such as "socat (plain)", each in a shade of its target's colour."""
    kind = rows["kind"].mask((rows["side"] == "target") & (rows["kind"] == "plain"), "twin")
    return named(rows, what + " (" + rows["target"] + ")", kind + shade)


def _shades(values: pd.Series, order: tuple[str, ...]) -> pd.Series:
    return values.map({one: f"/{n + 1}" if n else "" for n, one in enumerate(order)})


def _as_settings(rows: pd.DataFrame, comparison: pd.DataFrame) -> pd.DataFrame:
    series, style = (rows["route"].map({k: v[n] for k, v in SETTINGS.items()}) for n in (0, 1))
    if len(_enclave(comparison)):
        return named(rows, series, style)
    return _by_target(rows, series, _shades(rows["route"], ("LL", "LLP", "N", "NP")))


def _loads(runs: pd.DataFrame) -> pd.DataFrame:
    """With a panel for each metric. The mean of `failed` is then a rate in percent."""
    rows = in_order(_with_paths(runs), "metric", ("throughput", "latency", "failed"))
    failed = rows["metric"] == "failed"
    return rows.assign(
        panel=rows["metric"],
        value=rows["value"].mask(failed, 100 * rows["value"]),
        unit=rows["unit"].mask(failed, "%").replace("requests/s", "ops/s"),
    )


def redis_inside(runs: pd.DataFrame) -> pd.DataFrame:
    rows = in_order(runs, "command", colocated.COMMANDS)
    clients = rows["clients"].map("{:,.0f} clients".format)
    several = clients.nunique() > 1
    x = rows["command"] + "\n" + clients if several else rows["command"]
    text = f"client > tcp > server, both within the target; pipeline depth {colocated.PIPELINE}"
    text += "" if several else f", {clients.iloc[0]}"
    return with_setting(rows.assign(panel="throughput", x=x, unit="ops/s"), text)


def redis_outside(runs: pd.DataFrame) -> pd.DataFrame:
    rows = _loads(runs)
    rows = rows.assign(x=rows["route"])
    return _as_settings(rows, runs) if len(_enclave(runs)) else rows


def _sweep(runs: pd.DataFrame, name: str) -> pd.DataFrame:
    return in_order(_with_paths(runs[runs["sweep"] == name]), "direction", DIRECTIONS)


def by_streams(runs: pd.DataFrame) -> pd.DataFrame:
    rows = _sweep(runs, "streams")
    rows = rows.assign(x=rows["streams"])
    if (inside := _enclave(rows)).empty:
        panels = {"in": "loopback:into", "out": "loopback:out of"}
        return rows.assign(panel=rows["direction"].map(panels))
    own = _instance_type(inside)
    types = names.SIZES if own in names.SIZES else FURTHER_TYPES
    style = SHADES[types.index(own)] if own in types else "nitro"
    inside = named(inside.assign(panel=inside["direction"]), own, style)
    return joining(inside, types[0])


def by_message_size(runs: pd.DataFrame) -> pd.DataFrame:
    rows = _sweep(runs, "bytes")
    rows = rows.assign(x=rows["bytes"])
    curves = {
        "LL": ("TCP on loopback", "plain/2"),
        "N": ("TCP/IP", "plain"),
        "LNE": ("VSOCK", "nitro"),
        "NNE": ("TCP/IP, a proxy and VSOCK", "nitro/2"),
    }
    series, style = (rows["route"].map({k: v[n] for k, v in curves.items()}) for n in (0, 1))
    if len(_enclave(runs)):
        return named(rows.assign(panel="described"), series, style)
    rows = rows.assign(panel="no-enclave")
    return _by_target(rows, series, _shades(rows["route"], ("LL", "N")))


def _extremes(runs: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """The slowest and the fastest direction and stream count of this instance."""
    if (rows := _enclave(_sweep(runs, "streams"))).empty:
        return
    means = rows.groupby("case")["value"].mean()
    cases = {"Slowest": means.idxmin(), "Fastest": means.idxmax()}
    if _instance_type(rows) == "c6a.2xlarge":
        cases["Fastest on AMD"] = cases["Fastest"]
    for x, case in cases.items():
        own = rows[rows["case"] == case].assign(panel="one-enclave", x=x)
        yield for_claims(named(own, "VSOCK", "nitro"))


def by_enclaves(runs: pd.DataFrame) -> pd.DataFrame:
    rows = _enclave(_sweep(runs, "enclaves"))
    rows = rows.assign(panel="together", x=rows["enclaves"])
    style = rows["direction"].map(dict(zip(DIRECTIONS, SHADES, strict=False)))
    return pd.concat([named(rows, rows["direction"].map(DIRECTIONS), style), *_extremes(runs)])


def round_trips(runs: pd.DataFrame) -> pd.DataFrame:
    panels = {"p50": "median", "p99.9": "tail"}
    rows = in_order(_with_paths(runs[runs["statistic"].isin(panels)]), "statistic", panels)
    return _as_settings(rows.assign(panel=rows["statistic"].map(panels), x=rows["bytes"]), runs)


def by_processor(runs: pd.DataFrame) -> pd.DataFrame:
    rows = _enclave(_sweep(runs, "streams")).query("direction == 'in' and streams == 4")
    if rows.empty:
        return rows
    own = _instance_type(rows)
    places = [
        (panel, label)
        for panel, families in PROCESSORS.items()
        for label, family in families.items()
        if own == f"{family}.2xlarge"
    ]
    parts = [rows.assign(panel=panel, x=x) for panel, x in places or [("other-types", own)]]
    return joining(named(pd.concat(parts), names.INGRESS, "nitro"), "all")


def by_proxy(runs: pd.DataFrame) -> pd.DataFrame:
    # HAProxy cannot lead into an enclave, so there the library has its shade.
    last = proxies.WITH_LIBRARY if len(_enclave(runs)) else proxies.HAPROXY
    order = (*proxies.NAMES[:-1], last)
    rows = _loads(in_order(runs[runs["metric"] != "latency"], "proxy", order))
    rows = rows.sort_values(["side", "link"], kind="stable")
    rows = rows.assign(
        panel="proxy-" + rows["panel"] + ":" + rows["target"] + ", " + rows["route"],
        x=rows["clients"],
    )
    paths = [row["setting"].replace(f" {row['proxy']} ", " proxy ") for _, row in rows.iterrows()]
    limit = rows["requests"].map(" ({:,.0f} requests".format)
    rows = with_setting(rows, paths + limit + rows["deadline"].map(" within {:g} s)".format))
    return _by_target(rows, rows["proxy"], _shades(rows["proxy"], order))


def by_pause(runs: pd.DataFrame) -> pd.DataFrame:
    rows = _with_paths(runs[runs["statistic"] == "p50"]).sort_values("side", kind="stable")
    mode = rows["busy_poll"].map({False: SLEEPING, True: POLLING})
    rows = rows.assign(
        panel="path:" + rows["target"] + ", " + rows["route"], x=rows["pause_us"], mode=mode
    )
    return _by_target(rows, mode, mode.map({SLEEPING: "", POLLING: "/3"}))


VIEWS: dict[str, View] = {
    "fig03": redis_inside,
    "fig05": redis_outside,
    "fig06": by_streams,
    "fig07": by_message_size,
    "fig08": by_enclaves,
    "fig09": round_trips,
    "fig10": by_processor,
    "proxies": by_proxy,
    "wakeup": by_pause,
}
