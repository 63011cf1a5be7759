"""The coordinates of the paper's diagrams, which we draw from its text."""

from itertools import pairwise

from teecost.report.drawing.diagram import Diagram


def fig01() -> None:
    diagram = Diagram("nitro/fig01", height=2.45)
    diagram.box(1.6, 0.9, 2.0, 1.45, fill="untrusted", title="EC2 host instance")
    diagram.text(2.6, 2.07, "run by the service provider", size=6.8)
    diagram.box(1.95, 1.05, 1.3, 0.85, "Proxy for network\nand storage")
    diagram.box(4.6, 0.9, 2.3, 1.45, fill="trusted", title="Nitro Enclave")
    diagram.text(5.75, 2.07, "no IP network, no persistent storage", size=6.8)
    diagram.box(4.95, 1.05, 1.6, 0.85, "DBMS, with the\ncustomer's data")
    diagram.box(
        1.6, 0.4, 5.3, 0.38, "AWS Nitro System: hypervisor, cards and security chip", "trusted"
    )
    for y, name in ((1.72, "Clients"), (1.23, "Storage")):
        diagram.box(0.1, y - 0.18, 0.9, 0.36, name)
        diagram.arrow((1.0, y), (1.95, y), both=True)
    diagram.arrow((3.25, 1.475), (4.95, 1.475), label="VSOCK", both=True)
    diagram.legend(3.5, 0.15, trusted="The customer trusts it", untrusted="The customer need not")
    diagram.publish("The parts of the Nitro System are from section 3.1.")


def fig02() -> None:
    parts = [
        *("Cloud\noperator", "CPU and\nfirmware", "Hypervisor"),
        *("Operating\nsystem", "Protected\napplication", "VM\nadministrator"),
    ]
    operator, cpu, hypervisor, system, application, administrator = parts
    trusts = {
        "Process-based TEE\n(Intel SGX)": {cpu, application},
        "Confidential VM\n(AMD SEV, Intel TDX)": {cpu, system, application, administrator},
        "Nitro Enclave": {operator, cpu, hypervisor, system, application},
    }
    diagram = Diagram("nitro/fig02", height=2.1)
    for row, (kind, trusted) in enumerate(trusts.items()):
        y = 1.55 - 0.58 * row
        diagram.text(0.08, y + 0.23, kind, ha="left", weight="bold")
        for column, part in enumerate(parts):
            fill = "trusted" if part in trusted else "untrusted"
            diagram.box(1.5 + 0.91 * column, y, 0.84, 0.46, part, fill)
    diagram.legend(4.2, 0.15, trusted="Trusted", untrusted="Not trusted")
    diagram.publish("For a Nitro Enclave, the operating system is the enclave's own.")


def fig04() -> None:
    client, proxy, inner_proxy, server = 1.6, 3.15, 4.95, 6.1
    # For each setting: where its server's instance begins, and the boxes on a request's way.
    settings: dict[str, tuple[float, dict[float, str]]] = {
        "LL\nlocal": (1.5, {}),
        "LLP\nlocal, proxied": (1.5, {proxy: "plain"}),
        "LNE\nlocal, enclave": (1.5, {proxy: "untrusted", inner_proxy: "untrusted"}),
        "N\nnetwork": (3.05, {}),
        "NNE\nnetwork, enclave": (3.05, {proxy: "plain", inner_proxy: "untrusted"}),
    }
    diagram = Diagram("nitro/fig04", height=3.45)
    for row, (name, (left, proxies)) in enumerate(settings.items()):
        y = 2.85 - 0.61 * row
        diagram.text(0.08, y + 0.26, name, ha="left", weight="bold")
        diagram.box(left, y, 6.92 - left, 0.52, fill="group")
        if left > client:
            diagram.box(1.5, y, 0.85, 0.52, fill="group")
        if inner_proxy in proxies:
            diagram.box(4.82, y + 0.05, 2.03, 0.42, fill="trusted")
        diagram.box(client, y + 0.12, 0.65, 0.28, "Client")
        diagram.box(server, y + 0.12, 0.65, 0.28, "Server")
        for x, fill in proxies.items():
            diagram.box(x, y + 0.12, 0.65, 0.28, "Proxy", fill)
        for start, end in pairwise([client, *proxies, server]):
            label = "VSOCK" if end == inner_proxy else "TCP"
            diagram.arrow((start + 0.65, y + 0.26), (end, y + 0.26), label=label, both=True)
    diagram.legend(
        3.9,
        0.17,
        group="EC2 instance",
        trusted="Enclave",
        untrusted="Proxy that an application with VSOCK support does without",
    )
    diagram.publish("The two instances of N and NNE are in one availability zone.")
