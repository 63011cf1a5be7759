"""The diagrams of Yan and Gopalan, drawn from their text. Coordinates are in inches."""

from collections.abc import Sequence
from itertools import pairwise
from math import ceil

from teecost.analysis.points import fact_points
from teecost.analysis.testbed import Machine
from teecost.claims.ledger import printed_data
from teecost.hosts.cpu_list import ranges
from teecost.hosts.guests.topology import Domain
from teecost.report.drawing.diagram import Diagram

LEFT, RIGHT = 0.1, 6.9


def _chain(
    diagram: Diagram,
    y: float,
    steps: Sequence[tuple[str, str]],
    height: float = 0.6,
    gap: float = 0.25,
) -> None:
    """Draw a row of (text, fill) boxes, with an arrow from each to the next."""
    width = (RIGHT - LEFT + gap) / len(steps) - gap
    for number, (text, fill) in enumerate(steps):
        x = LEFT + number * (width + gap)
        diagram.box(x, y, width, height, text, fill)
        if number:
            diagram.arrow((x - gap, y + height / 2), (x, y + height / 2))


def _heading(diagram: Diagram, y: float, text: str) -> None:
    diagram.text(LEFT, y, text, ha="left", weight="bold", size=8)


def fig01() -> None:
    """Address translation under SEV."""
    diagram = Diagram("sev-generations/fig01", height=2.9)
    translation = [
        ("Guest virtual\naddress", "plain"),
        ("Guest page table:\nthe guest sets\nthe C-bit", "accent"),
        ("Guest physical\naddress", "plain"),
        ("Nested page table", "accent"),
        ("Host physical\naddress", "plain"),
    ]
    _chain(diagram, 2.2, translation)
    diagram.box(2.3, 0.35, 2.6, 1.4, fill="group", title="Memory controller")
    diagram.arrow((6.32, 2.2), (6.32, 1.98), (4.45, 1.98), (4.45, 1.45))
    diagram.box(4.1, 1.05, 0.7, 0.4, "C-bit set?")
    diagram.box(2.4, 0.45, 1.1, 1.0, "AES engine", "trusted")
    diagram.arrow((4.1, 1.25), (3.5, 1.25), label="yes")
    diagram.box(0.1, 0.45, 1.4, 1.0, "AMD Secure\nProcessor: one key\nfor each VM", "trusted")
    diagram.arrow((1.5, 0.95), (2.4, 0.95))
    diagram.text(1.9, 1.0, "key for the\nVM's ASID", va="bottom", size=6.8)
    diagram.box(5.5, 0.35, 1.4, 1.4, fill="group", title="DRAM")
    diagram.box(5.6, 1.05, 1.2, 0.4, "Plain page", "untrusted")
    diagram.box(5.6, 0.45, 1.2, 0.4, "Encrypted page", "trusted")
    diagram.arrow((4.8, 1.25), (5.6, 1.25), label="no")
    diagram.arrow((3.5, 0.65), (5.6, 0.65))
    diagram.legend(
        3.5, 0.14, accent="Translation", trusted="Closed to the host", untrusted="Open to the host"
    )
    diagram.publish("ASID: address space identifier. C-bit: encryption bit.")


def fig02() -> None:
    """A CPUID exit with and without SEV-ES."""
    diagram = Diagram("sev-generations/fig02", height=2.55)
    _heading(diagram, 2.42, "General VM")
    general = [
        ("The guest\nruns CPUID", "plain"),
        ("VM exit: the registers\ngo to the VMCB\nunencrypted", "accent"),
        ("The hypervisor reads\nthem there, and\nemulates CPUID", "untrusted"),
        ("The guest\nresumes", "plain"),
    ]
    _chain(diagram, 1.65, general, height=0.62)
    _heading(diagram, 1.35, "SEV-ES VM")
    encrypted = [
        ("The guest\nruns CPUID", "plain"),
        ("#VC exception,\nraised in\nthe guest", "plain"),
        ("Its handler\ncopies what is\nneeded to\nthe GHCB", "plain"),
        ("VMGEXIT: the\nregisters go\nto the VMSA\nencrypted", "accent"),
        ("The hypervisor\nreads the GHCB,\nand emulates\nCPUID", "untrusted"),
        ("The guest\nresumes", "plain"),
    ]
    _chain(diagram, 0.4, encrypted, height=0.8, gap=0.17)
    diagram.legend(3.5, 0.16, plain="Guest", accent="Processor", untrusted="Hypervisor")
    diagram.publish(
        "VMCB: virtual machine control block. VMSA: its save area. GHCB: guest-hypervisor "
        "communication block, which is shared and not encrypted."
    )


def fig03() -> None:
    """Two accesses that the reverse map table checks."""
    diagram = Diagram("sev-generations/fig03", height=2.4)
    diagram.box(4.15, 0.1, 1.6, 2.2, fill="group", title="RMP, indexed by HPA")
    _heading(diagram, 2.1, "Guest A (ASID 1) reads")
    for x, address in [(0.1, "GVA\n2000h"), (1.65, "GPA\n1000h"), (3.2, "HPA\n3000h")]:
        diagram.box(x, 1.3, 0.65, 0.65, address)
    diagram.arrow((0.75, 1.625), (1.65, 1.625), label="guest\npage table")
    diagram.arrow((2.3, 1.625), (3.2, 1.625), label="nested\npage table")
    _heading(diagram, 1.0, "A process on the host writes")
    diagram.box(0.1, 0.2, 0.65, 0.65, "HVA")
    diagram.box(3.2, 0.2, 0.65, 0.65, "HPA\n15000h")
    diagram.arrow((0.75, 0.525), (3.2, 0.525), label="host page table")
    for y, entry, outcome, fill in [
        (
            1.3,
            "Entry 3000h\nASID 1 (Guest A)\nGPA 1000h",
            "Allowed:\nowner, state\nand GPA match",
            "trusted",
        ),
        (0.2, "Entry 15000h\nASID 2 (Guest B)", "Page fault:\nanother owner", "untrusted"),
    ]:
        diagram.box(4.25, y, 1.4, 0.65, entry, "accent")
        diagram.box(5.97, y, 0.95, 0.65, outcome, fill)
        diagram.arrow((3.85, y + 0.325), (4.25, y + 0.325))
        diagram.arrow((5.65, y + 0.325), (5.97, y + 0.325))
    diagram.publish(
        "GVA, GPA: guest virtual and physical address. HVA, HPA: host virtual and physical "
        "address. ASID: address space identifier. RMP: reverse map table."
    )


def _domain_lines(machine: Machine, domain: Domain) -> tuple[list[str], list[str]]:
    """Give the lines that describe a cache domain, and the names of the guests on it."""
    cpus = ranges(domain.cpus).replace("-", "–").split(",")
    lines = [f"Domain {domain.number}"]
    lines += f"CPU {',;'.join(cpus)}".split(";") if len(cpus) <= 2 else [f"{len(domain.cpus)} CPUs"]
    lines += [f"node {ranges(domain.nodes).replace('-', '–')}"] if domain.nodes else []
    guests = [
        f"{name if len(name) <= 9 else name[:8] + '…'}{'*' if side else ''}"
        for name, size in machine.sizes.items()
        for side, domains in size.places.items()
        if domain.number in domains
    ]
    return lines, guests


def _heights(machine: Machine) -> tuple[float, float, float]:
    """The inches of a domain's box, of a socket's, and of the whole host."""
    layout = machine.topology
    lines = max(sum(map(len, _domain_lines(machine, domain))) for domain in layout.domains)
    box = 0.115 * lines + 0.1
    socket = 0.28 + (box + 0.06) * ceil(max(map(len, layout.sockets)) / 4)
    return box, socket, 0.25 + (socket + 0.08) * ceil(len(layout.sockets) / 2)


def _draw_machine(diagram: Diagram, top: float, machine: Machine) -> None:
    box, height, _ = _heights(machine)
    about = fact_points(machine, "", {"": ""})[0]
    _heading(diagram, top - 0.12, f"{about['source']} ({about['hardware']})")
    for socket, domains in enumerate(machine.topology.sockets):
        left, upper = 0.1 + socket % 2 * 3.5, top - 0.25 - socket // 2 * (height + 0.08)
        count = sum(len(domain.cores) for domain in domains)
        title = f"Socket {socket}: {count} core{'s' * (count > 1)}"
        diagram.box(left, upper - height, 3.3, height, fill="group", title=title)
        for place, domain in enumerate(domains):
            x, y = left + 0.08 + place % 4 * 0.8, upper - 0.26 - place // 4 * (box + 0.06)
            lines, guests = _domain_lines(machine, domain)
            fill = "untrusted" if all(name.endswith("*") for name in guests) else "trusted"
            diagram.box(x, y - box, 0.74, box, fill=fill if guests else "plain")
            for row, line in enumerate([*lines, *guests]):
                weight = "bold" if row >= len(lines) else "normal"
                diagram.text(x + 0.37, y - 0.11 - 0.115 * row, line, size=6.8, weight=weight)


def _draw_papers_host(diagram: Diagram, below: float) -> str:
    """Draw it above the height `below`, and give its note."""
    printed = printed_data("sev-generations")
    topology = printed.values("text", "Host", "Topology").astype(int)
    distance = printed.values("text", "NUMA distance from CPU 0")
    dies, cores = topology["CCDs per socket"], topology["Cores per CCD"]
    sockets = int(printed.value("table1", x="Sockets"))
    _heading(diagram, below + 2.9, "Paper: 2 × AMD EPYC 7763")
    for socket in range(sockets):
        left = 0.1 + socket * 3.5
        diagram.box(left, below + 0.45, 3.3, 2.3, fill="group", title=f"Socket {socket}")
        channels = topology["Memory channels per socket"]
        diagram.box(
            left + 0.08, below + 1.33, 3.14, 0.34, f"I/O die, with {channels} memory channels"
        )
        for place in range(dies):
            die, (row, column) = socket * dies + place, divmod(place, dies // 2)
            x, y = left + 0.08 + column * 0.8, below + (1.87, 0.53)[row]
            first, last = die * cores, (die + 1) * cores - 1
            known = distance[distance.index.isin([f"CPU {first}", f"CPU {last}"])]
            lines = [f"CCD {die}", f"CPU {first}–{last}", *(f"distance {one:g}" for one in known)]
            fill = "accent" if len(known) else "plain"
            diagram.box(x, y, 0.74, 0.6, "\n".join(lines), fill, size=6.8)
            start = below + (1.67, 1.13)[row]
            diagram.arrow((x + 0.37, start), (x + 0.37, start + 0.2), both=True)
    meaning = "The text gives the NUMA distance from CPU 0 to a CPU of this die"
    diagram.legend(3.5, below + 0.25, accent=meaning)
    return (
        f"Each core complex die (CCD) has {cores} cores and its own L1 to L3 caches, whose sizes "
        "the text does not give. We number the dies through both sockets, as Table II does."
    )


def fig04(machines: Sequence[Machine] = ()) -> None:
    """The paper's host, and below it those of a campaign's machines whose topology is known."""
    drawn = [machine for machine in machines if machine.topology.domains]
    launched = any(machine.sizes for machine in drawn)
    top = sum(_heights(machine)[-1] for machine in drawn) + 0.25 * launched
    diagram = Diagram("sev-generations/fig04", height=top + 3.05)
    note = _draw_papers_host(diagram, top)
    for machine in drawn:
        _draw_machine(diagram, top, machine)
        top -= _heights(machine)[-1]
    if drawn:
        note += (
            " A measured host is as its kernel shows it: a domain has the CPUs that share an L3 "
            "cache, and their NUMA node."
        )
    if launched:
        # A further legend would replace the first.
        if legend := diagram.ax.get_legend():
            diagram.ax.add_artist(legend)
        meanings = {"trusted": "Guests of the sizes in bold were pinned here"}
        if any("baseline" in size.places for one in drawn for size in one.sizes.values()):
            meanings["untrusted"] = "* The General VM, where one place lacks memory for two"
        diagram.legend(3.5, 0.15, **meanings)
    diagram.publish(note, measured=bool(drawn))


def fig05() -> None:
    """How an SEV VM boots."""
    diagram = Diagram("sev-generations/fig05", height=3.15)
    lanes = {"QEMU": 0.85, "AMD Secure Processor": 2.6, "Guest owner": 4.35, "Guest": 6.1}
    steps = [
        ("QEMU", "2. Load OVMF into\nthe guest's memory", "plain"),
        ("AMD Secure Processor", "3. Make a new key and\nencrypt that memory", "accent"),
        ("AMD Secure Processor", "4, 5. Hash the memory\nand send the hash", "accent"),
        ("Guest owner", "6. Allow the start if the\nhash is as expected", "accent"),
        ("Guest", "7. OVMF boots\nthe guest", "plain"),
    ]
    for lane, x in lanes.items():
        diagram.box(x - 0.78, 0.35, 1.6, 2.72, fill="group", title=lane)
    places = [(lanes[lane] + 0.02, 2.6 - number * 0.5) for number, (lane, *_) in enumerate(steps)]
    for (x, y), (_, text, fill) in zip(places, steps, strict=True):
        diagram.box(x - 0.72, y - 0.17, 1.44, 0.34, text, fill)
    for (x0, y0), (x1, y1) in pairwise(places):
        side = 0.72 if x1 > x0 else -0.72
        path = [(x0, y0 - 0.17), (x0, y1), (x1 - side, y1)]
        diagram.arrow(*(path if x0 != x1 else [path[0], (x1, y1 + 0.17)]))
    diagram.legend(3.5, 0.15, plain="As in a General VM", accent="Only with SEV")
    diagram.publish(
        "The steps have the paper's numbers; its text does not describe step 1. "
        "OVMF: the guest's firmware."
    )
