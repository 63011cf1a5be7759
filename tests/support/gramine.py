"""A strict stand-in for four commands of Gramine 1.9, from its documentation. It is no enclave.

`gramine-sgx` runs the program in a mount namespace that holds only what the manifest mounts and
either trusts or allows, with the manifest's environment and memory.
"""

import argparse
import ctypes
import hashlib
import json
import os
import re
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

COMMANDS = ("sgx-gen-private-key", "manifest", "sgx-sign", "sgx", "direct")
VERSION = "1.9-stand-in"
GLIBC = ("ld-linux-x86-64.so.2", "libc.so.6", "libm.so.6", "libdl.so.2", "librt.so.1")
KEY = "a stand-in's key\n"
OWN_THREADS, OWN_MEMORY = 3, 64 << 20
# The documented keys that it acts on or may ignore, with their types or values.
SCHEMA = {
    "libos.entrypoint": str,
    "loader.log_level": ("none", "error", "warning", "debug", "trace", "all"),
    "loader.insecure__use_cmdline_argv": bool,
    "loader.env": dict,
    "fs.mounts": list,
    "sys.stack.size": str,
    "sgx.enclave_size": str,
    "sgx.max_threads": int,
    "sgx.trusted_files": list,
    "sgx.allowed_files": list,
    **dict.fromkeys(("sgx.debug", "sgx.edmm_enable", "sgx.use_exinfo"), bool),
    "sgx.preheat_enclave": bool,
}
NEW_MOUNTS, NEW_USER, BIND, PRIVATE = 0x20000, 0x10000000, 0x1000, 0x44000


def install(home):
    """Gives the folder of the commands. Each call of one adds its name to `home`/calls."""
    import subprocess

    from teecost import native

    for name in ("bin", "runtime", "root", "graminelibos"):
        (home / name).mkdir()
    (home / "graminelibos/__init__.py").write_text(f"__version__ = {VERSION!r}\n")
    libc = Path(re.search(r"/\S+/libc\.so\.6", Path("/proc/self/maps").read_text())[0])
    for name in (*GLIBC, "libpthread.so.0"):
        (home / "runtime" / name).symlink_to(libc.with_name(name))
    source = Path(__file__).with_name("gramine_inside.c")
    build = ["-x", "c", "-shared", "-fPIC", source, "-Wl,--as-needed", "-ldl"]
    subprocess.run([native.compiler(), *build, "-o", home / "runtime/inside.so"], check=True)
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
        scheme = {"chroot": "file:", "untrusted_shm": "dev:"}.get(mount.get("type", "chroot"))
        need(mount.keys() - {"type"} == {"path", "uri"} and scheme, f"invalid mount {mount}")
        need(mount["path"].startswith("/") and mount["uri"].startswith(scheme), f"invalid {mount}")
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
        parser.add_argument(name, type=Path)
    return parser.parse_args()


def generate_key(home):
    asked = parse(("--force -f", {"action": "store_true"}), positional=["output"])
    need(asked.force or not asked.output.exists(), f"refusing to overwrite {asked.output}")
    asked.output.write_text(KEY)


def render(home):
    import jinja2

    asked = parse(("--define -D", {"action": "append"}), positional=["infile", "outfile"])
    template = jinja2.Template(asked.infile.read_text(), undefined=jinja2.StrictUndefined)
    values = dict(one.split("=", 1) for one in asked.define or [])
    text = template.render(values, gramine=SimpleNamespace(runtimedir=lambda: home / "runtime"))
    load(text)
    asked.outfile.write_text(text)


def signature(signed):
    """As long as a SIGSTRUCT, and with a measurement where that has it."""
    return bytes(960) + bytes.fromhex(sha256(signed)) + bytes(816)


def sign(home):
    path = {"required": True, "type": Path}
    asked = parse(("--manifest -m", path), ("--output -o", path), ("--key -k", path))
    need(asked.key.read_text() == KEY, "that is no key")
    manifest, trusted = load(asked.manifest.read_text()), []
    for uri in manifest.get("sgx.trusted_files", []):
        top = Path(uri.removeprefix("file:"))
        need(uri.startswith("file:") and top.exists(), f"cannot read {uri}")
        need(top.is_dir() == uri.endswith("/"), f'only a directory ends with "/": {uri}')
        files = sorted(filter(Path.is_file, top.rglob("*"))) if top.is_dir() else [top]
        trusted += [{"uri": f"file:{one}", "sha256": sha256(one)} for one in files]
    manifest["sgx.trusted_files"] = trusted
    asked.output.write_text("".join(f"{key} = {toml(one)}\n" for key, one in manifest.items()))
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
    for uri in [*trusted, *manifest.get("sgx.allowed_files", [])]:
        scheme, _, name = uri.partition(":")
        path = Path(name)
        if not path.is_absolute():  # the root is the current folder, and the file may be new
            show(Path.cwd(), root / ".start")
            (root / path).symlink_to(f"/.start/{path}")
        for mount in manifest["fs.mounts"]:
            source = mount["uri"].removeprefix(f"{scheme}:")
            if source != mount["uri"] and path.is_relative_to(source):
                need(uri not in trusted or sha256(path) == trusted[uri], f"wrong hash of {path}")
                show(path, root / mount["path"][1:] / path.relative_to(source))


def launch(home, sgx=True):
    application, *arguments = sys.argv[1:]
    signed, sigfile = Path(f"{application}.manifest.sgx"), Path(f"{application}.sig")
    need(signed.exists() and sigfile.exists(), f"{application} is not signed")
    need(sigfile.read_bytes() == signature(signed), "enclave initialisation failed: bad signature")
    print("Gramine is starting. Parsing TOML manifest file...", file=sys.stderr, flush=True)
    manifest = load(signed.read_text())
    enclave, edmm = size(manifest.get("sgx.enclave_size", "256M")), manifest.get("sgx.edmm_enable")
    need(enclave.bit_count() == 1, "the enclave's size is not a power of two")
    need(enclave > OWN_MEMORY, "the enclave is too small")
    need(not (edmm and manifest.get("sgx.preheat_enclave")), "EDMM excludes preheating")
    need(not arguments or manifest.get("loader.insecure__use_cmdline_argv"), "argv is not allowed")
    threads = re.search(r"--threads[= ](\d+)", " ".join(arguments))
    wanted = int(threads[1] if threads else 1) + OWN_THREADS
    need(edmm or wanted <= manifest.get("sgx.max_threads", 4), "there are no available TCS pages")
    environment = {
        name: value if isinstance(value, str) else os.environ[name]
        for name, value in manifest.get("loader.env", {}).items()
        if isinstance(value, str) or name in os.environ
    }
    enter_namespace(root := home / "root")
    furnish(root, manifest)
    (attestation := root / "dev/attestation").mkdir(parents=True)
    if sgx:
        (attestation / "attestation_type").write_text("none")
        (attestation / "my_target_info").write_bytes(sigfile.read_bytes()[960:992] + bytes(480))
    shared = any(mount.get("type") == "untrusted_shm" for mount in manifest["fs.mounts"])
    (root / ".enclave").write_text(f"{enclave - OWN_MEMORY} {int(shared)}")
    program = manifest["libos.entrypoint"]
    need((root / program[1:]).exists(), f"{program} is not trusted or allowed")
    os.chroot(root)
    os.chdir("/")
    loader = f"/lib/{GLIBC[0]}"
    os.execve(loader, [loader, "--preload", "/lib/inside.so", program, *arguments], environment)


def main(home, command):
    with Path(home, "calls").open("a") as calls:
        print(command, file=calls)
    actions = (generate_key, render, sign, launch, lambda home: launch(home, sgx=False))
    actions[COMMANDS.index(command)](Path(home))
