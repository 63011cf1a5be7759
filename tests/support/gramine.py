"""A strict stand-in for the commands of Gramine 1.9, after its source. It is no enclave.

Both launchers run the program in a mount namespace that holds only what the manifest mounts and
either trusts or allows. As with the real ones, only `gramine-sgx` limits memory and threads.
"""

import argparse
import ctypes
import hashlib
import json
import os
import re
import shutil
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

COMMANDS = ("sgx-gen-private-key", "manifest", "sgx-sign", "sgx", "direct", "sgx-pf-crypt")
VERSION = "1.9-stand-in"
GLIBC = ("ld-linux-x86-64.so.2", "libc.so.6", "libm.so.6", "libdl.so.2", "librt.so.1")
KEY = "a stand-in's key\n"
OWN_THREADS, OWN_MEMORY = 3, 64 << 20
# The documented keys that it acts on or may ignore, with their types or values.
SCHEMA = {
    "libos.entrypoint": str,
    "loader.log_level": ("none", "error", "warning", "debug", "trace", "all"),
    "loader.insecure__use_cmdline_argv": bool,
    "loader.insecure__disable_aslr": bool,
    **dict.fromkeys(("loader.uid", "loader.gid", "sys.fds.limit"), int),
    "loader.env": dict,
    "fs.mounts": list,
    "fs.start_dir": str,
    "fs.insecure__keys.default": str,
    "sys.experimental__enable_flock": bool,
    "sys.stack.size": str,
    "sgx.enclave_size": str,
    "sgx.max_threads": int,
    "sgx.trusted_files": list,
    "sgx.allowed_files": list,
    **dict.fromkeys(("sgx.debug", "sgx.edmm_enable", "sgx.use_exinfo"), bool),
    "sgx.preheat_enclave": bool,
}
SCHEMES = {"chroot": "file:", "encrypted": "file:", "untrusted_shm": "dev:", "tmpfs": ""}
# What Gramine makes up of the host, whatever the manifest says.
PSEUDO = ("dev/null", "dev/zero", "dev/random", "dev/urandom", "proc/cpuinfo", "proc/meminfo")
BANNER = f"""{"-" * 119}
Gramine detected the following insecure configurations:

  - loader.insecure__use_cmdline_argv = true   (forwarding command-line args from untrusted host)

Gramine will continue application execution, but this configuration must not be used in production!
{"-" * 119}
"""
NEW_MOUNTS, NEW_USER, BIND, PRIVATE = 0x20000, 0x10000000, 0x1000, 0x44000


def install(home):
    """Gives the folder of the commands. Each call of one adds its name to `home`/calls."""
    import subprocess

    from teecost.hosts import native

    for name in ("bin", "runtime", "root"):
        (home / name).mkdir()
    libc = Path(re.search(r"/\S+/libc\.so\.6", Path("/proc/self/maps").read_text())[0])
    for name in (*GLIBC, "libpthread.so.0"):
        (home / "runtime" / name).symlink_to(libc.with_name(name))
    source = Path(__file__).with_name("gramine_inside.c")
    build = ["-x", "c", "-shared", "-fPIC", source, "-Wl,--as-needed"]
    subprocess.run([native.compiler(), *build, "-o", home / "inside.so"], check=True)
    (home / "standin.py").symlink_to(__file__)
    python = f'#!/bin/sh\nPYTHONPATH={home} exec {sys.executable} "$@"\n'
    scripts = {"python": python} | {
        f"bin/gramine-{name}": f"#!{home}/python\nimport standin\n"
        f"standin.main({str(home)!r}, {name!r})\n"
        for name in COMMANDS
    }
    for name, text in scripts.items():
        (home / name).write_text(text)
        (home / name).chmod(0o755)
    return home / "bin"


def need(condition, complaint):
    if not condition:
        sys.exit(f"error: {complaint}")


def flatten(table, prefix=""):
    for name, value in table.items():
        key = prefix + name
        if isinstance(value, dict) and key not in SCHEMA:
            yield from flatten(value, f"{key}.")
        else:
            yield key, value


def size(text):
    need(found := re.fullmatch(r"(\d+)([KMG]?)", text), f"cannot parse the size '{text}'")
    return int(found[1]) << 10 * " KMG".index(found[2] or " ")


def load(text):
    manifest = dict(flatten(tomllib.loads(text)))
    for key, value in manifest.items():
        need(key in SCHEMA, f"extra keys not allowed @ {key}")
        rule = SCHEMA[key]
        need(value in rule if isinstance(rule, tuple) else type(value) is rule, f"wrong {key}")
    need({"libos.entrypoint", "fs.mounts"} <= manifest.keys(), "a required key is not provided")
    for mount in manifest["fs.mounts"]:
        scheme = SCHEMES.get(mount.get("type", "chroot"))
        need(mount.keys() <= {"type", "path", "uri"} and scheme is not None, f"invalid {mount}")
        need(mount["path"][0] == "/" and mount.get("uri", "").startswith(scheme), f"bad {mount}")
    for value in manifest.get("loader.env", {}).values():
        need(isinstance(value, str) or value == {"passthrough": True}, "wrong loader.env")
    return manifest


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(one)}" for key, one in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def sha256(path):
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def parse(*options, positional=()):
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for names, settings in options:
        parser.add_argument(*names.split(), **settings)
    for name in positional:
        parser.add_argument(name, type=Path, nargs="?")
    return parser.parse_args()


def generate_key(home):
    asked = parse(("--force -f", {"action": "store_true"}), positional=["output"])
    need(asked.force or not asked.output.exists(), f"refusing to overwrite {asked.output}")
    asked.output.write_text(KEY)


def expand(uri):
    top = Path(uri.removeprefix("file:"))
    need(uri.startswith("file:") and top.exists(), f"cannot read {uri}")
    need(top.is_dir() == uri.endswith("/"), f'only a directory ends with "/": {uri}')
    files = sorted(filter(Path.is_file, top.rglob("*"))) if top.is_dir() else [top]
    return [{"uri": f"file:{one}", "sha256": sha256(one)} for one in files]


def render(home):
    import jinja2

    options = ("--define -D", {"action": "append"}), ("--string -c", {})
    asked = parse(*options, positional=["infile", "outfile"])
    need(bool(asked.string) != bool(asked.infile), "specify exactly one of (infile, -c)")
    source = asked.string or asked.infile.read_text()
    template = jinja2.Template(source, undefined=jinja2.StrictUndefined)
    values = dict(one.split("=", 1) for one in asked.define or [])
    gramine = SimpleNamespace(runtimedir=lambda: home / "runtime")
    manifest = load(template.render(values, gramine=gramine))
    uris = manifest.get("sgx.trusted_files", [])
    manifest["sgx.trusted_files"] = [file for uri in uris for file in expand(uri)]
    manifest |= {f"loader.env.{k}": v for k, v in manifest.pop("loader.env", {}).items()}
    text = "".join(f"{key} = {toml(one)}\n" for key, one in manifest.items())
    asked.outfile.write_text(text) if asked.outfile else print(text)


def seal(key, path):
    """Begins an encrypted file, which opens only with this key and at this path."""
    return hashlib.sha256(key + os.fsencode(path)).digest()


def encrypt(home):
    need(sys.argv.pop(1) == "encrypt", "unknown mode")
    path = {"required": True, "type": Path}
    asked = parse(("--wrap-key -w", path), ("--input -i", path), ("--output -o", path))
    need(len(key := asked.wrap_key.read_bytes()) == 16, "the wrap key has a wrong size")
    asked.output.mkdir()
    for file in sorted(asked.input.rglob("*")):
        copy = asked.output / file.relative_to(asked.input)
        copy.mkdir() if file.is_dir() else copy.write_bytes(seal(key, copy) + file.read_bytes())


def decrypt(source, place, key):
    """Leaves out the files that Gramine would refuse. What the program writes is not kept."""
    place.mkdir(parents=True, exist_ok=True)
    for file in sorted(source.rglob("*")):
        copy = place / file.relative_to(source)
        if file.is_dir():
            copy.mkdir()
        elif (data := file.read_bytes()).startswith(seal(key, file)):
            copy.write_bytes(data[32:])


def signature(signed):
    """As long as a SIGSTRUCT, and with a measurement where that has it."""
    return bytes(960) + bytes.fromhex(sha256(signed)) + bytes(816)


def sign(home):
    path = {"required": True, "type": Path}
    asked = parse(("--manifest -m", path), ("--output -o", path), ("--key -k", path))
    need(asked.key.read_text() == KEY, "that is no key")
    load(asked.manifest.read_text())
    shutil.copy(asked.manifest, asked.output)
    asked.manifest.with_suffix(".sig").write_bytes(signature(asked.output))


def call(name, *arguments):
    libc = ctypes.CDLL(None, use_errno=True)
    words = [os.fsencode(one) if isinstance(one, str | Path) else one for one in arguments]
    need(getattr(libc, name)(*words) == 0, f"{name}{arguments}: {os.strerror(ctypes.get_errno())}")


def enter_namespace(root):
    user, group = os.geteuid(), os.getegid()
    call("unshare", NEW_MOUNTS | (NEW_USER if user else 0))
    if user:
        maps = {"setgroups": "deny", "uid_map": f"0 {user} 1", "gid_map": f"0 {group} 1"}
        for name, text in maps.items():
            Path("/proc/self", name).write_text(text)
    call("mount", None, "/", None, PRIVATE, None)
    call("mount", "tmpfs", root, "tmpfs", 0, None)


def show(source, place):
    place.parent.mkdir(parents=True, exist_ok=True)
    place.mkdir(exist_ok=True) if source.is_dir() else place.touch()
    call("mount", source, place, None, BIND, None)


def furnish(root, manifest):
    """Shows each trusted or allowed file wherever a mount has it."""
    trusted = {one["uri"]: one["sha256"] for one in manifest["sgx.trusted_files"]}
    for mount in manifest["fs.mounts"]:
        place, (scheme, _, source) = root / mount["path"][1:], mount.get("uri", "").partition(":")
        if mount.get("type") == "tmpfs":
            place.mkdir(parents=True)
            continue
        need(Path(source).exists(), f"mounting {mount['uri']} failed: No such file or directory")
        if mount.get("type") == "encrypted":
            decrypt(Path(source), place, bytes.fromhex(manifest["fs.insecure__keys.default"]))
            continue
        for uri in [*trusted, *manifest.get("sgx.allowed_files", [])]:
            path = Path(uri.removeprefix(f"{scheme}:"))
            if uri.startswith(scheme) and path.is_relative_to(source):
                need(uri not in trusted or sha256(path) == trusted[uri], f"wrong hash of {path}")
                show(path, place / path.relative_to(source))
    for name in (*PSEUDO, "sys/devices/system/cpu"):
        show(Path("/", name), root / name)
    (root / "proc/self").mkdir()
    (root / "proc/self/cwd").symlink_to(manifest.get("fs.start_dir", "/"))


def link(root, search):
    """Gramine looks for a program's loader by its name, along LD_LIBRARY_PATH."""
    folders = [one for one in search.split(":") if (root / one[1:] / GLIBC[0]).exists()]
    need(folders, "libos_init() failed in init_elf_objects: No such file or directory (ENOENT)")
    (root / "lib64").mkdir(exist_ok=True)
    (root / "lib64" / GLIBC[0]).symlink_to(f"{folders[0]}/{GLIBC[0]}")
    return root / folders[0][1:] / "libc.so.6"


def admit(application):
    """Gives the manifest of an enclave that SGX would start, and its measurement."""
    signed, sigfile = Path(f"{application}.manifest.sgx"), Path(f"{application}.sig")
    need(signed.exists() and sigfile.exists(), f"{application} is not signed")
    need(sigfile.read_bytes() == signature(signed), "enclave initialisation failed: bad signature")
    print("Gramine is starting. Parsing TOML manifest file...", BANNER, sep="\n", file=sys.stderr)
    manifest = load(signed.read_text())
    enclave, edmm = size(manifest.get("sgx.enclave_size", "256M")), manifest.get("sgx.edmm_enable")
    need(enclave.bit_count() == 1, "the enclave's size is not a power of two")
    need(enclave > OWN_MEMORY, "the enclave is too small")
    need(not (edmm and manifest.get("sgx.preheat_enclave")), "EDMM excludes preheating")
    return manifest, sigfile.read_bytes()[960:992]


def limits(manifest, sgx):
    """What gramine_inside.c reads."""
    heap = size(manifest.get("sgx.enclave_size", "256M")) - OWN_MEMORY if sgx else 1 << 46
    # Randomisation cuts the heap at any place. This takes the worst.
    largest = heap if manifest.get("loader.insecure__disable_aslr") else heap // 2
    fixed = sgx and not manifest.get("sgx.edmm_enable")
    threads = manifest.get("sgx.max_threads", 4) - OWN_THREADS if fixed else 1 << 20
    shared = any(mount.get("type") == "untrusted_shm" for mount in manifest["fs.mounts"])
    return f"{heap} {largest} {threads} {int(shared)} {manifest.get('loader.uid', 0)}"


def launch(home, sgx=True):
    application, *arguments = sys.argv[1:]
    if application == "--version":
        return print(f"Gramine {VERSION} (0000000)")
    if sgx:
        manifest, measurement = admit(application)
    else:
        need((file := Path(f"{application}.manifest")).exists(), f"{file} does not exist")
        manifest = load(file.read_text())
    need(not arguments or manifest.get("loader.insecure__use_cmdline_argv"), "argv is not allowed")
    environment = {
        name: value if isinstance(value, str) else os.environ[name]
        for name, value in manifest.get("loader.env", {}).items()
        if isinstance(value, str) or name in os.environ
    }
    enter_namespace(root := home / "root")
    furnish(root, manifest)
    (attestation := root / "dev/attestation").mkdir()
    if sgx:
        (attestation / "my_target_info").write_bytes(measurement + bytes(480))
    program = manifest["libos.entrypoint"]
    need((root / program[1:]).exists(), f"{program} is not trusted or allowed")
    libc = link(root, environment.get("LD_LIBRARY_PATH", ""))
    if f"file:{home}/runtime" not in (one.get("uri") for one in manifest["fs.mounts"]):
        raw = "syscall instruction" if sgx else "system/supervisor call"
        print(f"Emulating a raw {raw}. This degrades performance.", file=sys.stderr)
    need(libc.exists(), "libc.so.6 is not trusted or allowed")
    (root / ".enclave").write_text(limits(manifest, sgx))
    show(home / "inside.so", root / ".inside.so")
    (root / "etc").mkdir(exist_ok=True)
    (root / "etc/ld.so.preload").write_text("/.inside.so")
    os.chroot(root)
    os.chdir(manifest.get("fs.start_dir", "/"))
    sys.stderr.flush()
    os.dup2(1, 2)
    os.execve(program, [program, *arguments], environment)


def main(home, command):
    with Path(home, "calls").open("a") as calls:
        print("version" if "--version" in sys.argv[1:2] else command, file=calls)
    actions = (generate_key, render, sign, launch, lambda home: launch(home, sgx=False), encrypt)
    actions[COMMANDS.index(command)](Path(home))
