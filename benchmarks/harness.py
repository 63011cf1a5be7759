"""What the harness costs over SSH, and how it scales with independent hosts.

    sudo scripts/run python benchmarks/harness.py

The hosts are real sshd's in network namespaces, so they share this machine's CPUs.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support import controller
from support.checkout import Checkout
from support.experiments import Sleep
from support.network import Machine, Network
from teecost.hosts import native
from teecost.measure.campaign import measure
from teecost.study import Study

RUNS, MOST_SECONDS = 200, 0.25
FEW, MANY, MOST_RATIO = 2, 16, 1.5


def per_run(machine: Machine, folder: Path) -> bool:
    """Runs that do nothing, with connecting, uploading and storing; beside a bare `ssh true`."""
    spec = machine.spec()
    start = time.monotonic()
    plan = [controller.series(Sleep(), spec, spec, RUNS // 2, scale="smoke")]
    if notices := measure(Study(folder / "study"), plan):
        sys.exit(notices[0].reason)
    ours = (time.monotonic() - start) / RUNS
    start = time.monotonic()
    for _ in range(20):
        command = ["ssh", "-F", str(machine.config), machine.name, "true"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    peer = (time.monotonic() - start) / 20
    print(f"a run costs {ours:.3f} s, {ours / peer:.2f} × the {peer:.3f} s of `ssh HOST true`")
    return ours < MOST_SECONDS


def campaign_seconds(machines: list[Machine], folder: Path) -> float:
    """The whole of `snakemake measure`, with 12 runs of 5 s on each host, none of them set up."""
    checkout = Checkout(folder / f"checkout-{len(machines)}")
    checkout.add_test_experiments()
    config = {
        "scale": "paper",
        "pairs": 6,
        "experiments": ["sleep"],
        "hosts": {
            one.name: {"ssh": one.name, "ssh_config": str(one.config)}
            | {"workdir": str(checkout.root / one.name)}
            for one in machines
        },
        "targets": {
            one.name + side: {"host": one.name, "kind": "plain"}
            for one in machines
            for side in "ab"
        },
        "comparisons": [{"target": f"{one.name}b", "baseline": f"{one.name}a"} for one in machines],
    }
    (checkout.root / "config/config.yaml").write_text(json.dumps(config))
    start = time.monotonic()
    done = checkout.run("snakemake", "--cores", str(MANY), "measure")
    seconds = time.monotonic() - start
    if done.returncode or len(checkout.manifests()) != 12 * len(machines):
        sys.exit(done.stdout)
    return seconds


def main() -> int:
    native.build()
    with tempfile.TemporaryDirectory(dir="/tmp") as name, Network(Path(name)) as network:
        machines = [network.add(f"host{number}", impatient=False) for number in range(MANY)]
        cheap = per_run(machines[0], Path(name))
        few, many = (campaign_seconds(machines[:count], Path(name)) for count in (FEW, MANY))
    print(f"{FEW} hosts take {few:.1f} s and {MANY} take {many:.1f} s: {many / few:.2f} ×")
    return int(not cheap or many / few >= MOST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
