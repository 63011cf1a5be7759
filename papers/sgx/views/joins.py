"""The joins in the sgx paper: Figures 1, 3, 4, 6, 9, 11 and 12."""

import pandas as pd

from teecost.analysis.marking import (
    View,
    as_ratio,
    as_series,
    changed_by_grid,
    for_claims,
    in_ms,
    with_setting,
)
from teecost.config.model import sizes_of
from teecost.experiments.kernels import join
from teecost.experiments.kernels.kernel import MISSES, TOTAL

from ..readers.joins import PHASES
from ..setup import LOOP_NAMES, ROWS_PER_MIB

NAMES = {"pht": "PHT", "rho": "RHO", "mway": "MWAY", "inl": "INL", "crk": "CrkJoin"}
SUFFIXES = {"plain": "", "unrolled": "O", "tuned": "tuned"}
LOOPS = {"plain": "plain-loops", "unrolled": "unrolled-loops"}
PHASE_NAMES = {phase: name for name, phase in PHASES.items()}


def _shown(runs: pd.DataFrame, figure: str) -> pd.DataFrame:
    """The rows of the figure's cases, in the order of those."""
    shown = join.figures(sizes_of(runs["scale"].iloc[0]))
    names = list({name: None for cases in shown.values() for case in cases for name in case})
    names = [name for name in names if name not in changed_by_grid(runs)]
    # A parameter that a case lacks has to be empty in its rows too.
    own = runs.reindex(columns=names).astype(object).fillna("")
    wanted = dict.fromkeys(tuple(case.get(name, "") for name in names) for case in shown[figure])
    return pd.concat(runs[(own == list(values)).all(axis=1)] for values in wanted)


def _mib(rows: float) -> str:
    return f"{rows / ROWS_PER_MIB:g} MiB"


def fill(rows: pd.DataFrame, text: str) -> pd.Series:
    """A text for each row, with its {build}, {probe} and {threads} filled in."""
    filled = [
        text.format(build=_mib(build), probe=_mib(probe), threads=f"{n:g} thread{'s' * (n > 1)}")
        for build, probe, n in rows[["build_rows", "probe_rows", "threads"]].to_numpy().tolist()
    ]
    return pd.Series(filled, rows.index, dtype=str)


def _sized(rows: pd.DataFrame) -> pd.DataFrame:
    return with_setting(rows, fill(rows, "{build} joined with {probe} on {threads}"))


def throughput(runs: pd.DataFrame) -> pd.DataFrame:
    whole = runs[(runs["metric"] == "time") & (runs["phase"] == TOTAL)]
    rows = whole["build_rows"] + whole["probe_rows"]
    return _sized(whole.assign(value=rows / whole["value"] / 1e6, unit="M rows/s", panel=""))


def _phases(runs: pd.DataFrame) -> pd.DataFrame:
    parts = pd.concat(runs[runs["phase"] == phase] for phase in PHASE_NAMES)
    return in_ms(parts.assign(x=parts["phase"].map(PHASE_NAMES)))


def _by_variant(rows: pd.DataFrame) -> pd.DataFrame:
    return pd.concat(
        as_series(rows[rows["variant"] == variant], suffix) for variant, suffix in SUFFIXES.items()
    )


def _in_gramine(rows: pd.DataFrame, what: str) -> pd.DataFrame:
    label = f"; {what} is Gramine's analogue of the SDK's, which the paper used"
    return with_setting(rows, rows["setting"] + (label if "sgx" in set(rows["kind"]) else ""))


def teaser(runs: pd.DataFrame) -> pd.DataFrame:
    rows = _by_variant(throughput(_shown(runs, "fig01")))
    prefixes = {"plain": "", "unrolled": "Optimised ", "tuned": "Tuned "}
    outside = ", no enclave" if "sgx" in set(runs["kind"]) else ", baseline"
    rows = rows.query("side == 'target' or variant != 'plain'")
    names = [
        prefixes[variant] + NAMES[algorithm] + (outside if side == "baseline" else "")
        for variant, algorithm, side in rows[["variant", "algorithm", "side"]].to_numpy()
    ]
    return rows.assign(x=names)


def overview(runs: pd.DataFrame) -> pd.DataFrame:
    rows = throughput(_shown(runs, "fig03"))
    return rows.assign(x=rows["algorithm"].map(NAMES))


def hash_join(runs: pd.DataFrame) -> pd.DataFrame:
    runs = _shown(runs, "fig04")
    runs = runs.assign(x=runs["build_rows"] / ROWS_PER_MIB)
    phases = _phases(runs[runs["x"] == runs["x"].max()])
    misses = runs[runs["metric"] == MISSES]
    per_row = misses["value"] / (misses["build_rows"] + misses["probe_rows"])
    misses = misses.assign(panel="misses", value=per_row, unit="misses/row")
    rows = pd.concat(
        [
            as_ratio(throughput(runs)).assign(panel="relative"),
            phases.assign(panel=fill(phases, "phases:{build}")),
            misses,
            for_claims(misses),
        ],
        ignore_index=True,
    )
    return with_setting(rows, fill(rows, "{threads} probes with {probe}"))


def radix_phases(runs: pd.DataFrame) -> pd.DataFrame:
    runs = _sized(_shown(runs, "fig06"))
    parts = _phases(runs).sort_values("variant", kind="stable")
    whole = in_ms(runs.query("metric == 'time' and phase == @TOTAL"))
    whole = whole.assign(panel="radix-join", x=whole["variant"].map(LOOPS).map(LOOP_NAMES))
    return pd.concat([parts.assign(panel=parts["variant"].map(LOOPS)), for_claims(whole)])


def by_size(runs: pd.DataFrame) -> pd.DataFrame:
    rows = _by_variant(throughput(_shown(runs, "fig09"))).sort_values("build_rows", kind="stable")
    rows = rows.assign(
        panel=fill(rows, "tables:{build} with {probe}"), x=rows["algorithm"].map(NAMES)
    )
    return with_setting(rows, fill(rows, "{threads}"))


def queues(runs: pd.DataFrame) -> pd.DataFrame:
    rows = throughput(_shown(runs, "fig11"))
    bits = [f", {number:g} radix bits" for number in rows["radix_bits"]]
    rows = with_setting(rows, rows["setting"].str.cat(bits) if bits else "")
    return _in_gramine(rows.assign(x=rows["queue"].map(str.capitalize)), "the enclave's mutex")


def allocation(runs: pd.DataFrame) -> pd.DataFrame:
    rows = throughput(_shown(runs, "fig12"))
    x = rows["result"].map({"preallocated": "Pre-allocated", "growing": "Allocated on demand"})
    x = x.astype(object).mask(
        (rows["kind"] == "sgx") & (rows["result"] == "growing"), "Static enclave"
    )
    rows = rows.assign(x=x.mask(rows["enclave"].notna(), "Growing enclave"))
    # Without an enclave, that case only repeats the one before it.
    rows = rows[rows["enclave"].isna() | (rows["kind"] == "sgx")]
    return _in_gramine(rows, "the enclave's growth")


VIEWS: dict[str, View] = {
    "fig01": teaser,
    "fig03": overview,
    "fig04": hash_join,
    "fig06": radix_phases,
    "fig09": by_size,
    "fig11": queues,
    "fig12": allocation,
}
