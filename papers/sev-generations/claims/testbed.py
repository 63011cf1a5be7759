"""Sections III-A, III-B and III-H: the host, booting, and how many VMs fit."""

from math import floor

from teecost.claims.claim import Claim, Computation, Data, Reading
from teecost.claims.stated import Stated, about, at_most, between, exactly, spans

SMALLER = ("Small", "Medium")
RESIDENT = (
    "The memory of the QEMU process in /proc/PID/status, with the guest idle. A campaign reads it "
    "when the boot ends, in units of 2³⁰ bytes."
)
AS_TOTAL = "We read this as the whole boot time, not as the time added to a General VM's."


def _cores(data: Data) -> float:
    dies = data.value("table1", x="Sockets") * data.value("text", "Host", "CCDs per socket")
    return dies * data.value("text", "Host", "Cores per CCD")


def _distance(cpu: str) -> Computation:
    series = "NUMA distance from CPU 0"
    return lambda data: data.value("text", series, cpu) / data.value("text", series, "CPU 7")


def _footprint(setting: str, *sizes: str) -> Computation:
    return lambda data: [data.value("text", setting, size, "host-memory") for size in sizes]


def _mean_added_by_sev_es(data: Data) -> float:
    return float((data.values("table3", "SEV-ES") - data.values("table3", "SEV")).mean())


def _whole_seconds_added_by_sev_snp(data: Data) -> float:
    snp, es = (floor(data.value("table3", setting, "Large")) for setting in ("SEV-SNP", "SEV-ES"))
    return snp - es


def _boot(
    name: str,
    text: str,
    stated: Stated,
    setting: str,
    sizes: tuple[str, ...],
    minus: str | None = None,
    note: str = "",
    other_reading: Reading | None = None,
) -> Claim:
    """A claim about Table III. The same computation serves for its cells and for a campaign."""

    def seconds(data: Data) -> list[float]:
        return [
            data.value("table3", setting, size)
            - (data.value("table3", minus, size) if minus else 0)
            for size in sizes
        ]

    difference = f" minus {minus}" if minus else ""
    how = f"Boot time in Table III: {setting}{difference}, for {', '.join(sizes)}."
    return Claim(
        name,
        "III-B",
        text,
        stated,
        "table3",
        how,
        seconds,
        seconds,
        note,
        other_reading=other_reading,
    )


CLAIMS = [
    Claim(
        "host-cores",
        "III-A",
        "The host has 128 cores.",
        exactly("128", "cores"),
        item="fig04",
        how="Sockets × dies per socket × cores per die.",
        arithmetic=_cores,
    ),
    Claim(
        "latency-across-dies",
        "III-A",
        "Memory latency to another die of the same socket is 1.2 times that within a die.",
        exactly("1.2", "×"),
        item="fig04",
        how="The NUMA distance from CPU 0 to CPU 63, over that to CPU 7.",
        arithmetic=_distance("CPU 63"),
        note="The paper takes this from NUMA distances, and reports no timing of it.",
    ),
    Claim(
        "latency-across-sockets",
        "III-A",
        "Memory latency to the other socket is 3.2 times that within a die.",
        exactly("3.2", "×"),
        item="fig04",
        how="The NUMA distance from CPU 0 to CPU 64, over that to CPU 7.",
        arithmetic=_distance("CPU 64"),
        note="The paper takes this from NUMA distances, and reports no timing of it.",
    ),
    _boot(
        "boot-sev-smaller",
        "SEV lengthens the boot of a Small or Medium VM by under 3 s.",
        at_most("3", "s"),
        "SEV",
        SMALLER,
        minus="General VM",
    ),
    _boot(
        "boot-sev-large",
        "SEV lengthens the boot of a Large VM by about 7 s.",
        about("7", "s"),
        "SEV",
        ("Large",),
        minus="General VM",
    ),
    _boot(
        "boot-sev-es",
        "A VM takes 4 to 5 s longer to boot under SEV-ES than under SEV.",
        between("4", "5", "s"),
        "SEV-ES",
        (*SMALLER, "Large"),
        minus="SEV",
        note="The paper names no VM size here. Only the Large VM is outside the range.",
        other_reading=Reading(
            "On average over the three sizes.",
            between("4", "5", "s"),
            _mean_added_by_sev_es,
        ),
    ),
    _boot(
        "boot-sev-snp-smaller",
        "A Small or Medium VM takes 1 s longer to boot under SEV-SNP than under SEV-ES.",
        exactly("1", "s"),
        "SEV-SNP",
        SMALLER,
        minus="SEV-ES",
    ),
    _boot(
        "boot-sev-snp-large",
        "A Large VM takes 5 s longer to boot under SEV-SNP than under SEV-ES.",
        exactly("5", "s"),
        "SEV-SNP",
        ("Large",),
        minus="SEV-ES",
        other_reading=Reading(
            "With both times cut to whole seconds, as the next sentence cuts 15.97 s to 15.",
            exactly("5", "s"),
            _whole_seconds_added_by_sev_snp,
        ),
    ),
    _boot(
        "boot-total-smaller",
        "Under SEV-SNP, the boot time of a Small or Medium VM rises to 15 s.",
        exactly("15", "s"),
        "SEV-SNP",
        SMALLER,
        note=AS_TOTAL,
    ),
    _boot(
        "boot-total-large",
        "Under SEV-SNP, the boot time of a Large VM rises to 30 s.",
        exactly("30", "s"),
        "SEV-SNP",
        ("Large",),
        note=AS_TOTAL,
    ),
    Claim(
        "footprint-general-smaller",
        "III-B",
        "An idle General VM takes 1.28 GB of the host's memory if Small, and 1.49 GB if Medium.",
        spans("1.28", "1.49", "GB"),
        item="table3",
        how=RESIDENT,
        compute=_footprint("General VM", *SMALLER),
    ),
    Claim(
        "footprint-general-large",
        "III-B",
        "An idle Large General VM takes about 4 GB of the host's memory.",
        about("4", "GB"),
        item="table3",
        how=RESIDENT,
        compute=_footprint("General VM", "Large"),
    ),
    Claim(
        "footprint-sev",
        "III-B",
        "Idle SEV VMs of the three sizes take 4.03, 14.05 and 120.08 GB of the host's memory.",
        spans("4.03", "120.08", "GB"),
        item="table3",
        how=RESIDENT,
        compute=_footprint("SEV", *SMALLER, "Large"),
        note="Each is just above the VM's whole memory in Table II.",
    ),
    Claim(
        "most-vms",
        "III-H",
        "The testbed can run no more than 512 SEV VMs at once.",
        exactly("512", "VMs"),
        how="The platform's limit on encrypted guests.",
    ),
]
