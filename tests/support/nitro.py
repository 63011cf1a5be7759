"""A strict stand-in for nitro-cli 1.5, from its documented interface. It starts no enclave.

`run-enclave` runs the image's command in a chroot, with processes, mounts and a network of its
own, and loopback down. Unix sockets take the place of VSOCK: see `address`.
"""

import argparse
import ctypes
import hashlib
import json
import os
import signal
import sys
import time
from pathlib import Path

VERSION = "Nitro CLI 1.5.0-stand-in"
THREADS_PER_CORE = 2
BLOBS = ("bzImage", "cmdline", "init", "nsm.ko", "linuxkit")
NEW_MOUNTS, NEW_PROCESSES, NEW_NETWORK = 0x20000, 0x20000000, 0x40000000
BIND, PRIVATE, NO_EXEC = 0x5000, 0x44000, 0x8
libc = ctypes.CDLL(None, use_errno=True)


class Parent:
    """A host's side of the stand-in. `home` has to be short, since it holds sockets."""

    def __init__(self, home):
        self.home, self.bin = home, home / "bin"
        self.allocator, self.pool = home / "allocator.yaml", home / "ne_cpus"
        for name in ("bin", "blobs", "enclaves", "cids"):
            (home / name).mkdir()
        for name in BLOBS:
            (home / "blobs" / name).write_text("no kernel")
        (home / "standin.py").symlink_to(__file__)
        self.program(
            "nitro-cli",
            f"PYTHONPATH={home} exec {sys.executable} -S -c "
            f"""'import standin; standin.main("{home}")' "$@" """,
        )
        self.reset()

    def program(self, name, text):
        (self.bin / name).write_text(f"#!/bin/sh\n{text}\n")
        (self.bin / name).chmod(0o755)

    def reset(self):
        for enclave in self.enclaves():
            terminate(self.home, enclave)
        self.allocate(8, 8192)
        self.fail(None)
        self.program("docker", "echo 25.0.8")
        (self.home / "calls").write_text("")

    def allocate(self, cpus, mib):
        self.allocator.write_text(f"---\nmemory_mib: {mib}\ncpu_count: {cpus}\n")
        self.pool.write_text(f"2-{cpus + 1}\n")

    def fail(self, command, *codes):
        (self.home / "fault").write_text(json.dumps([command, codes]))

    def address(self, cid, port):
        return f"unix:/run/vsock/{port}" if cid is None else f"unix:{self.home}/cids/{cid}/{port}"

    def enclaves(self):
        return living(self.home)

    def calls(self, command):
        made = map(json.loads, (self.home / "calls").read_text().splitlines())
        return [words[1:] for words in made if words[0] == command]


def fail(*codes, cause="An action of the stand-in"):
    """The status is that of the last, and so 0 for E00."""
    for code in codes:
        print(f"[ E{code:02} ] An error of the stand-in.\n\nFor more details, see", file=sys.stderr)
        if os.environ.get("BACKTRACE") == "1":
            print(f"\nBacktrace:\n  Action: A\n  Subactions:\n    {cause}", file=sys.stderr)
            print("  Root error file: f\n  Root error line: 1\n  Version: 1.5.0", file=sys.stderr)
    sys.exit(codes[-1])


def runs(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def living(home):
    listed = (json.loads(path.read_text()) for path in sorted(home.glob("enclaves/*.json")))
    return [one for one in listed if runs(one["ProcessID"])]


def build(home, given):
    import re
    import shutil
    import subprocess

    blobs = Path(os.environ.get("NITRO_CLI_BLOBS", home / "blobs"))
    if not (blobs / "cmdline").exists():
        fail(19, cause="Could not open kernel command line file")
    if subprocess.run([home / "bin/docker"], capture_output=True).returncode:
        fail(48, cause="Failed to create EIF image: DockerError")
    if not re.fullmatch(r"[a-z0-9-]+:[\w.-]+", given.docker_uri):
        fail(49)
    context, steps = Path(given.docker_dir), {}
    for line in (context / "Dockerfile").read_text().splitlines():
        if line and not line.startswith("#"):
            steps[line.split()[0]] = line.partition(" ")[2]
    if list(steps) != ["FROM", "COPY", "ENV", "CMD"] or steps["FROM"] != "scratch":
        fail(49)
    if "vsock" in steps["CMD"].replace("/run/vsock/", ""):
        sys.exit("the stand-in refuses an image that would open VSOCK")
    source, destination = steps["COPY"].split()
    assert destination == "/"
    # The files stay beside the stand-in. The image names them, and has their size.
    kept = home / f"image-{time.time_ns()}"
    shutil.copytree(context / source, kept, symlinks=True)
    files = sorted(path for path in kept.rglob("*") if path.is_file() and not path.is_symlink())
    contents = [(blobs / "bzImage").read_bytes(), b"".join(path.read_bytes() for path in files)]
    hashes = (hashlib.sha384(one).hexdigest() for one in (b"".join(contents), *contents))
    measurements = {"HashAlgorithm": "Sha384 { ... }"}
    measurements |= {f"PCR{number}": text for number, text in enumerate(hashes)}
    with Path(given.output_file).open("w") as image:
        print(json.dumps([str(kept), json.loads(steps["CMD"]), steps["ENV"]]), file=image)
        image.truncate(len(contents[1]))
    print("Enclave Image successfully created.", file=sys.stderr)
    return {"Measurements": measurements}


def mount(source, target, kind, flags):
    if libc.mount(os.fsencode(source), os.fsencode(target), kind.encode(), flags, None):
        raise OSError(ctypes.get_errno(), f"cannot mount {target}")


def init(home, cid, root, command, environment):
    """As an enclave's: it mounts over these folders, and its end is that of all else."""
    libc.prctl(1, signal.SIGKILL)  # when the parent dies
    mount("none", "/", "", PRIVATE)
    mount(root, root, "", BIND)
    for name, kind in {"proc": "proc", "sys": "sysfs", "dev": "", "run": "", "tmp": ""}.items():
        (root / name).mkdir(exist_ok=True)
        mount(name, root / name, kind or "tmpfs", NO_EXEC)
    for name in ("dev/null", "dev/urandom", "dev/nsm"):
        (root / name).touch()
        if name != "dev/nsm":
            mount(f"/{name}", root / name, "", BIND)
    for name in ("dev/shm", "run/vsock"):
        (root / name).mkdir()
    mount("shm", root / "dev/shm", "tmpfs", NO_EXEC)
    mount(home / f"cids/{cid}", root / "run/vsock", "", BIND)
    os.chroot(root)
    os.chdir("/")
    time.sleep(0.05)  # nitro-cli reports an enclave before its command listens
    os.execve(command[0], command, dict([environment.split("=")]))


def boot(home, cid, image):
    """Gives the process that holds the enclave. It outlives nitro-cli, and ends on SIGTERM."""
    (home / f"cids/{cid}").mkdir(exist_ok=True)
    (home / f"cids/{cid}").chmod(0o777)  # any user may listen on VSOCK
    for socket in home.glob(f"cids/{cid}/*"):  # a VSOCK port goes with its enclave
        socket.unlink()
    if holder := os.fork():
        return holder
    try:
        os.setsid()
        console = os.open(home / "console", os.O_RDWR | os.O_CREAT | os.O_APPEND)
        for number in range(3):
            os.dup2(console, number)
        os.closerange(3, 1024)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        assert libc.unshare(NEW_MOUNTS | NEW_PROCESSES | NEW_NETWORK) == 0
        if os.fork() == 0:
            init(home, cid, Path(image[0]), *image[1:])
        os.wait()
    except OSError as error:
        print(error, file=sys.stderr, flush=True)
    finally:
        os._exit(0)


def grant(pool_mib, taken, asked):
    """Give the MiB of the pages for `asked`, or 0. A pool has as many 1 GiB pages as fit in it."""
    large = pool_mib // 1024 - sum(mib // 1024 for mib in taken)
    small = pool_mib % 1024 - sum(mib % 1024 for mib in taken)
    rest = asked - 1024 * min(large, asked // 1024)
    if rest <= small:
        return asked + rest % 2
    return -(-asked // 1024) * 1024 if large * 1024 >= asked else 0


def run(home, given):
    others = living(home)
    pool = dict(line.split(": ") for line in (home / "allocator.yaml").read_text().splitlines()[1:])
    cids = [one["EnclaveCID"] for one in others]
    cid = given.enclave_cid or max([15, *cids]) + 1
    if not 4 <= cid <= 2**32 - 2:
        fail(3)
    if not (path := Path(given.eif_path)).is_file():
        fail(19)
    if given.memory < 64 or given.memory << 20 < 4 * path.stat().st_size:
        fail(26, 39)
    if given.cpu_count < 1 or given.cpu_count % THREADS_PER_CORE:
        fail(20, 39)
    taken = {cpu for one in others for cpu in one["CPUIDs"]}
    free = sorted(set(range(2, 2 + int(pool["cpu_count"]))) - taken)
    if given.cpu_count > len(free):
        fail(22, 39)
    memory = grant(int(pool["memory_mib"]), [one["MemoryMiB"] for one in others], given.memory)
    if not memory:
        fail(27, 39)
    if cid in cids or len(others) == 4:
        fail(29, 39)
    base, names = given.enclave_name or path.stem, [one["EnclaveName"] for one in others]
    name = next(one for one in (base, *(f"{base}_{n}" for n in range(1, 5))) if one not in names)
    with path.open() as file:
        image = json.loads(file.readline())
    print("Start allocating memory...", file=sys.stderr, flush=True)
    reply = {
        "EnclaveName": name,
        "EnclaveID": f"i-0123456789abcdef0-enc{time.time_ns():x}",
        "ProcessID": boot(home, cid, image),
        "EnclaveCID": cid,
        "NumberOfCPUs": given.cpu_count,
        "CPUIDs": free[: given.cpu_count],
        "MemoryMiB": memory,
    }
    state = {"State": "RUNNING", "Flags": "DEBUG_MODE" if given.debug_mode else "NONE"}
    (home / "partial").write_text(json.dumps(reply | state))
    (home / "partial").rename(home / f"enclaves/{reply['EnclaveID']}.json")
    return reply


def terminate(home, enclave):
    from contextlib import suppress

    with suppress(ProcessLookupError):
        os.kill(enclave["ProcessID"], signal.SIGKILL)
    while runs(enclave["ProcessID"]):
        time.sleep(0.005)
    return {key: enclave[key] for key in ("EnclaveName", "EnclaveID")} | {"Terminated": True}


def end(home, given):
    chosen = [
        one
        for one in living(home)
        if given.all
        or given.enclave_id == one["EnclaveID"]
        or given.enclave_name == one["EnclaveName"]
    ]
    ended = [terminate(home, one) for one in chosen]
    return ended if given.all else ended[0] if ended else fail(11)


def parser():
    whole = argparse.ArgumentParser("nitro-cli", allow_abbrev=False)
    whole.add_argument("--version", action="version", version=VERSION)
    commands = whole.add_subparsers(required=True)

    def command(name, action, *required):
        one = commands.add_parser(name, allow_abbrev=False)
        one.set_defaults(action=action)
        for flag in required:
            one.add_argument(flag, required=True)
        return one

    command("build-enclave", build, "--docker-uri", "--docker-dir", "--output-file")
    command("describe-enclaves", lambda home, given: living(home))
    one = command("run-enclave", run, "--eif-path")
    for flag in ("--memory", "--cpu-count", "--enclave-cid"):
        one.add_argument(flag, type=int, required=flag != "--enclave-cid")
    one.add_argument("--enclave-name")
    one.add_argument("--debug-mode", action="store_true")
    one = command("terminate-enclave", end).add_mutually_exclusive_group(required=True)
    one.add_argument("--enclave-id")
    one.add_argument("--enclave-name")
    one.add_argument("--all", action="store_true")
    return whole


def main(home):
    home = Path(home)
    with (home / "calls").open("a") as calls:
        print(json.dumps(sys.argv[1:]), file=calls)
    given = parser().parse_args()
    command, codes = json.loads((home / "fault").read_text())
    if command == sys.argv[1]:
        fail(*codes)
    print(json.dumps(given.action(home, given), indent=2))
