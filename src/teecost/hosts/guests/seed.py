"""The cloud-init NoCloud seed: our keys, the network, and the packet that ends each boot."""

import json
from dataclasses import dataclass
from typing import Any

from teecost.config.model import GuestSpec
from teecost.files import digest
from teecost.hosts.guests.qemu import mac

# One is enough, since the host is locked and its guests boot one at a time.
BOOT_PORT = 24817
# What would set the clock, or start to work, in the middle of a run.
UNWANTED = (
    "systemd-timesyncd.service chrony.service chronyd.service apt-daily.timer "
    "apt-daily-upgrade.timer fstrim.timer man-db.timer"
)


@dataclass(frozen=True)
class Keys:
    """In OpenSSH's formats."""

    login: str
    login_public: str
    host: str
    host_public: str


def _user_data(name: str, keys: Keys) -> dict[str, Any]:
    return {
        "disable_root": False,
        "ssh_pwauth": False,
        "ssh_authorized_keys": [keys.login_public],
        "ssh_keys": {"ed25519_private": keys.host, "ed25519_public": keys.host_public},
        "bootcmd": [f"systemctl mask --now --no-block {UNWANTED} || true"],
        "write_files": [
            {
                # cloud-init runs these in its last stage. 10.0.2.2 is the host's loopback.
                "path": "/var/lib/cloud/scripts/per-boot/teecost-booted",
                "permissions": "0755",
                "content": f"#!/bin/bash\necho {name} >/dev/udp/10.0.2.2/{BOOT_PORT}\n",
            }
        ],
    }


def _network(guest: GuestSpec) -> dict[str, Any]:
    links: dict[str, Any] = {"user": {"match": {"macaddress": mac(guest, 0)}, "dhcp4": True}}
    if guest.bridge:
        links["bridged"] = {"match": {"macaddress": mac(guest, 1)}, "addresses": [guest.bridge[1]]}
    return {"version": 2, "ethernets": links}


def files(name: str, guest: GuestSpec, keys: Keys) -> dict[str, str]:
    """As JSON, which is YAML."""
    found = {
        "user-data": f"#cloud-config\n{json.dumps(_user_data(name, keys), indent=1)}\n",
        "network-config": f"{json.dumps(_network(guest), indent=1)}\n",
    }
    # cloud-init applies a seed once for each id.
    meta = {"instance-id": f"teecost-{digest(found)[:12]}", "local-hostname": name}
    return found | {"meta-data": f"{json.dumps(meta, indent=1)}\n"}
