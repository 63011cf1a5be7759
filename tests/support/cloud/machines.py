"""The test cloud: machines.py create GROUP NAME ADDRESS SECONDS, or machines.py delete GROUP.

A machine has namespaces of its own for its network, mounts and processes, so all that runs on it
ends with it. Its files are in $TEST_CLOUD/GROUP/NAME. A file $TEST_CLOUD/refuse-WHAT makes that
machine, each `boot` or each `delete` fail.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

CLOUD = Path(os.environ["TEST_CLOUD"])
UNSHARE = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
BOOT = """address=$1 seconds=$2; shift 2
until ip link set eth0 up 2>/dev/null; do sleep 0.02; done
ip link set lo up; ip address add "$address/24" dev eth0
mount --bind passwd /etc/passwd
mount -t tmpfs -o mode=755 none /var; mkdir -p /var/empty /var/lib/cloud/instance
mount -t tmpfs -o mode=755 none /run; mkdir /run/sshd
[ -e ../../refuse-boot ] || touch /var/lib/teecost-prepared
touch /var/lib/cloud/instance/boot-finished
"$@" &
# As the first process, this shell collects the orphans. Its end is the machine's.
sleep "$seconds"
"""


def is_refused(what):
    return (CLOUD / f"refuse-{what}").exists()


def create(group, name, address, seconds):
    settings = json.loads(os.environ["CLOUD_CONFIG"])
    (user,), files = settings["users"], {f["path"]: f["content"] for f in settings["write_files"]}
    if is_refused(name):
        sys.exit("the quota is used up")
    (home := CLOUD / group / name / "home").mkdir(parents=True)
    os.chdir(home.parent)
    with (CLOUD / "created").open("a") as log:
        print(group, name, user["ssh_authorized_keys"][0].split()[1], file=log)
    _, key = files["/etc/ssh/sshd_config.d/00-teecost.conf"].split()
    Path("key").touch(mode=0o600)
    Path("key").write_text(files[key])
    Path("authorized").write_text(user["ssh_authorized_keys"][0])
    Path("passwd").write_text(
        f"{user['name']}:*:0:0::{home}:/bin/sh\nsshd:*:65533:65534::/:/bin/false\n"
        "nobody:*:65534:65534::/:/bin/false\n"
    )
    path = f"{sys.prefix}/bin:/usr/bin:/bin:/usr/sbin"
    options = [f"HostKey={home.parent}/key", f"AuthorizedKeysFile={home.parent}/authorized"]
    options += ["PidFile=none", "StrictModes=no", f"SetEnv=PATH={path}", f"ListenAddress={address}"]
    sshd = [shutil.which("sshd", path=path), "-De", "-f/dev/null", *(f"-o{o}" for o in options)]
    # Its id is on record before it exists.
    start = ["sh", "-c", 'echo $$ >pid; exec "$@"', "sh", *UNSHARE]
    with Path("log").open("w") as log:
        machine = subprocess.Popen(
            [*start, "sh", "-ec", BOOT, "sh", address, seconds, *sshd],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    while Path(f"/proc/{machine.pid}/ns/net").readlink() == Path("/proc/self/ns/net").readlink():
        time.sleep(0.01)
    link, mac = f"v{machine.pid}", f"02:00:00:00:01:{address.rpartition('.')[2]}"
    commands = f"link add {link} type veth peer name eth0 address {mac} netns {machine.pid}\n"
    commands += f"link set {link} master bridge0 up"
    subprocess.run(["ip", "-batch", "-"], input=commands, text=True, check=True)


def delete(group):
    if is_refused("delete"):
        sys.exit("the cloud does not answer")
    for file in (CLOUD / group).glob("*/pid"):
        with suppress(OSError, ValueError):
            process = Path("/proc", str(pid := int(file.read_text())))
            while (process / "cwd").samefile(file.parent):
                os.killpg(pid, signal.SIGKILL)
                time.sleep(0.02)
    # The processes of a machine end a moment after it.
    while (CLOUD / group).exists():
        shutil.rmtree(CLOUD / group, ignore_errors=True)


if __name__ == "__main__":
    {"create": create, "delete": delete}[sys.argv[1]](*sys.argv[2:])
