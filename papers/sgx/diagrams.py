"""The sgx paper's diagram, drawn from its text."""

from teecost.report.drawing.diagram import Diagram


def fig02() -> None:
    drawing = Diagram("sgx/fig02", height=3.45)
    for socket, left in enumerate((0.1, 3.95)):
        inner, outer = (left + 1.55, left + 0.1) if socket == 0 else (left + 0.1, left + 1.55)
        drawing.box(left, 1.9, 2.95, 1.5, fill="group", title=f"Processor {socket}")
        drawing.box(left + 0.1, 2.7, 2.75, 0.45, "Cores and caches: data in plain text", "trusted")
        drawing.box(outer, 2.0, 1.3, 0.45, "Memory encryption\n(TME-MK)", "accent")
        drawing.box(inner, 2.0, 1.3, 0.45, "UPI Crypto Engine\n(UCE)", "accent")
        for x in (outer, inner):
            drawing.arrow((x + 0.65, 2.7), (x + 0.65, 2.45), both=True)

        reserved, other = (left + 0.1, left + 2.05) if socket == 0 else (left + 1.0, left + 0.1)
        drawing.box(left, 0.35, 2.95, 1.25, fill="group")
        drawing.text(other + 0.4, 1.48, f"Memory {socket}", weight="bold")
        drawing.box(other, 0.45, 0.8, 0.9, "Operating\nsystem and\nother code", "untrusted")
        drawing.box(reserved, 0.45, 1.85, 1.05, title="Processor Reserved Memory", size=7)
        pages = "Enclave Page Cache (EPC):\nenclave code and data\nin encrypted 4 KB pages"
        drawing.box(reserved + 0.1, 0.55, 1.65, 0.7, pages, "trusted")
        drawing.arrow((outer + 0.65, 2.0), (outer + 0.65, 1.5), both=True)
    drawing.arrow((2.95, 2.225), (4.05, 2.225), label="UPI link,\nencrypted", both=True)
    drawing.legend(
        3.5, 0.15, trusted="Holds enclave data", untrusted="Untrusted", accent="Encrypts"
    )
    drawing.publish("Address translation keeps other code out of the EPC.")
