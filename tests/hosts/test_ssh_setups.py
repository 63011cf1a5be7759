"""If `ssh ALIAS` logs in, so does teecost. Each set-up is tried against a real sshd."""

import getpass
import io
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from shlex import quote
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import controller
from support.campaigns import alive, eventually
from support.experiments import Sleep
from support.network import processes
from support.sshd import keygen
from teecost import hosts
from teecost.config.model import HostSpec
from teecost.errors import ConnectionLost, HostError
from teecost.hosts import ssh_runner
from teecost.hosts.guests.host import GuestHost
from teecost.hosts.guests.seed import Keys
from teecost.hosts.ssh_config import find_ssh
from teecost.measure.campaign import measure

pytestmark = pytest.mark.slow
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="another account needs root")
TEXT = "a\\\\b \\d 'c' \"d\" !e $f `g`\n\n(h) é"


@pytest.fixture
def box(sshd):
    return sshd("box")


def replace_setting(box, old, new):
    text = box.config.read_text()
    assert old in text
    box.config.write_text(text.replace(old, new))


def logs_in(box, study):
    command = ["ssh", "-F", box.config, "-o", "BatchMode=yes", "box", "true"]
    subprocess.run(command, check=True, capture_output=True, input=b"\n")
    with closing(hosts.connect(box.spec(), study)) as host:
        result = host.execute(f"printf %s {quote(TEXT)}; cat", stdin=io.BytesIO(b"\n\0input"))
        assert (result.status, result.stdout) == (0, TEXT.encode() + b"\n\0input")


def run(*command, **options):
    subprocess.run(command, check=True, capture_output=True, **options)


@contextmanager
def agent(box, *keys):
    path = box.folder / "agent"
    with subprocess.Popen(["ssh-agent", "-D", "-a", path], stdout=subprocess.DEVNULL) as process:
        try:
            eventually(path.exists)
            run("ssh-add", *keys, env=os.environ | {"SSH_AUTH_SOCK": str(path)})
            replace_setting(box, "IdentityAgent none", f"IdentityAgent {path}")
            yield
        finally:
            process.terminate()


@contextmanager
def users_master(box):
    """As after a login with a password: only the open master lets anyone in."""
    box.configure(f"ControlMaster auto\nControlPath {box.folder}/master%%")
    with subprocess.Popen(["ssh", "-F", box.config, "-N", "box"]) as master:
        try:
            eventually((box.folder / "master%").exists)
            (box.folder / "client").unlink()
            yield master
        finally:
            master.terminate()


@needs_root
@pytest.mark.parametrize("shell", ["fish", "tcsh", "bash"])
def test_the_login_shell_changes_no_script(box, study, shell):
    box.shell = shutil.which(shell) or pytest.skip(f"{shell} is not installed")
    box.restart("ForceCommand=none")
    logs_in(box, study)


def test_a_key_in_pkcs8(box, study):
    keygen(box.folder / "client", "ecdsa")
    run("ssh-keygen", "-p", "-m", "PKCS8", "-N", "", "-f", box.folder / "client")
    assert "BEGIN PRIVATE KEY" in (box.folder / "client").read_text()
    logs_in(box, study)


def test_a_certificate_file(box, study):
    keygen(authority := box.folder / "authority")
    user = getpass.getuser()
    run("ssh-keygen", "-s", authority, "-I", "test", "-n", user, box.folder / "client.pub")
    (box.folder / "client-cert.pub").rename(box.folder / "elsewhere")
    box.configure(f"CertificateFile {box.folder}/elsewhere")
    box.restart("AuthorizedKeysFile=none", f"TrustedUserCAKeys={authority}.pub")
    logs_in(box, study)


def test_an_identity_agent(box, study):
    with agent(box, box.folder / "client"):
        (box.folder / "client").unlink()
        logs_in(box, study)


def test_identities_only_with_nine_keys_in_the_agent(box, study):
    for key in (keys := [box.folder / f"key{number}" for number in range(8)]):
        keygen(key)
    box.configure("IdentitiesOnly yes")
    with agent(box, *keys, box.folder / "client"):
        run("ssh-keygen", "-p", "-N", "open sesame", "-f", box.folder / "client")
        logs_in(box, study)


def test_a_variable_in_the_identity_file(box, study, monkeypatch):
    monkeypatch.setenv("HOME", str(box.folder))
    replace_setting(box, f"IdentityFile {box.folder}", "IdentityFile ${HOME}")
    logs_in(box, study)


@needs_root
def test_a_login_without_a_key(box, study):
    (box.folder / "shadow").write_text("root::20000:0:99999:7:::\n")
    box.restart("PermitEmptyPasswords=yes", "PasswordAuthentication=yes", "PermitRootLogin=yes")
    (box.folder / "client").unlink()
    logs_in(box, study)
    assert "Accepted none" in box.log.read_text()


def test_a_host_key_under_an_authority(box, study):
    public = keygen(authority := box.folder / "authority")
    key = box.folder / "box-ed25519"
    run("ssh-keygen", "-s", authority, "-I", "box", "-h", "-n", box.address, f"{key}.pub")
    box.restart(f"HostCertificate={key}-cert.pub")
    box.known_hosts.write_text(f"@cert-authority * {public}\n")
    logs_in(box, study)
    box.known_hosts.write_text(f"@cert-authority * {keygen(box.folder / 'other')}\n")
    with pytest.raises(HostError, match=r"is unknown.*StrictHostKeyChecking"):
        hosts.connect(box.spec(), study)


def test_a_master_that_the_user_left_open(box, study):
    with users_master(box) as master:
        logs_in(box, study)
        assert master.poll() is None


def test_the_systems_ssh_is_preferred_to_the_environments(box, study, tmp_path, monkeypatch):
    own = Path(sys.prefix, "bin/ssh")
    if not own.exists():
        pytest.skip("this environment has no ssh")
    (tmp_path / "ssh").symlink_to(own)
    monkeypatch.setenv("PATH", f"{own.parent}:{tmp_path}")
    assert find_ssh() == str(tmp_path / "ssh")
    (tmp_path / "ssh").unlink()
    assert find_ssh() == str(own)
    for program in ("rm", "cat"):
        (tmp_path / program).symlink_to(shutil.which(program, path=os.defpath))
    logs_in(box, study)


def test_a_controller_without_ssh_is_told_to_install_it(box, study, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(HostError, match="host box: ssh is not installed"):
        hosts.connect(box.spec(), study)


def test_two_jump_hosts_and_a_destination_with_user_and_port(box, sshd, study):
    jumps = [sshd("first"), sshd("second")]
    replace_setting(box, f"Port {box.port}\nUser {getpass.getuser()}", "User nobody")
    box.configure("ProxyJump first,second")
    spec = replace(box.spec(), ssh=f"{getpass.getuser()}@box:{box.port}")
    with closing(hosts.connect(spec, study)) as host:
        assert host.run("echo $SSH_CONNECTION").split()[-1] == str(box.port)
    assert all("Accepted publickey" in jump.log.read_text() for jump in jumps)


def test_all_commands_share_one_login(box, study):
    with closing(hosts.connect(box.spec(), study)) as host, closing(host.open("read _")):
        assert [host.run(f"echo {number}") for number in range(3)] == ["0", "1", "2"]
    assert box.log.read_text().count("Accepted") == 1


def test_a_command_that_loses_its_connection_is_repeated(box, study):
    """Its output so far, and the status 255 of `ssh`, are not taken for its result."""
    tried = quote(str(box.folder / "tried"))
    script = f"echo begun; if [ ! -e {tried} ]; then : >{tried}; kill -9 $PPID; exit; fi; echo done"
    with closing(hosts.connect(box.spec(), study)) as host:
        assert host.run(script) == "begun\ndone"
    assert box.log.read_text().count("Accepted") == 2


def test_a_master_that_died_is_not_replaced_without_patience(box, study):
    with closing(hosts.connect(box.spec(), study)) as host:
        run(*host.connections[0].ssh_command("-O", "exit"))
        eventually(lambda: not host.connections[0].is_connected)
        with host.without_reconnect(), pytest.raises(ConnectionLost, match=r"host box: .* lost"):
            host.run("true")
    assert box.log.read_text().count("Accepted") == 1


def test_a_paused_connection_outlasts_its_hosts_silence(box, study):
    box.configure("ServerAliveInterval 1\nServerAliveCountMax 1")
    with closing(hosts.connect(box.spec(patience=0), study)) as host:
        server = int(host.run("echo $PPID"))
        host.connections[0].pause(True)
        os.kill(server, signal.SIGSTOP)
        time.sleep(3)
        os.kill(server, signal.SIGCONT)
        host.connections[0].pause(False)
        assert int(host.run("echo $PPID")) == server


def test_an_account_that_runs_no_commands_is_quoted(box, study):
    box.restart("ForceCommand=echo Please log in as ubuntu; exit 255")
    with (
        closing(hosts.connect(box.spec(), study)) as host,
        pytest.raises(HostError, match="runs no commands for this user: Please log in as ubuntu"),
    ):
        host.run("true")


def test_settings_for_a_person_at_a_terminal_are_passed_over(box, study):
    box.configure("RequestTTY force\nRemoteCommand tmux\nControlPersist 10m\nLogLevel DEBUG")
    with closing(hosts.connect(box.spec(), study)) as host:
        assert host.run("[ ! -t 0 ]; echo ran") == "ran"


@pytest.mark.parametrize("sessions", [1, 2])
def test_a_campaign_with_few_sessions(box, study, sessions, capfd):
    box.restart(f"MaxSessions={sessions}")
    assert (
        measure(study, [controller.series(Sleep(), box.spec(), box.spec(), 3, scale="smoke")]) == []
    )
    assert "lost" not in capfd.readouterr().err and len(list(study.raw.glob("*/*/*/2*"))) == 6


def test_no_session_at_all_is_named(box, study):
    box.restart("MaxSessions=0")
    with (
        closing(hosts.connect(box.spec(), study)) as host,
        pytest.raises(HostError, match="MaxSessions"),
    ):
        host.run("true")


@pytest.mark.parametrize("script", ["(sleep 0.3; echo noise) &", "read line;"])
def test_a_login_script_that_prints_in_the_background_or_reads(box, study, script):
    box.restart(f'ForceCommand={script} eval "$SSH_ORIGINAL_COMMAND"')
    logs_in(box, study)
    with closing(hosts.connect(box.spec(), study)) as host:
        assert host.run("echo a; sleep 0.6; echo b") == "a\nb"


def test_a_login_script_that_reads_all_input_is_named(box, study, monkeypatch):
    monkeypatch.setattr(ssh_runner, "LOGIN_SECONDS", 1)
    box.configure("ServerAliveInterval 1\nServerAliveCountMax 1")
    box.restart('ForceCommand=cat >/dev/null; eval "$SSH_ORIGINAL_COMMAND"')
    with (
        closing(hosts.connect(box.spec(), study)) as host,
        pytest.raises(HostError, match="read their input"),
    ):
        host.run("true")


CONTROLLER = """
import sys, time
from teecost import hosts
from teecost.config.model import HostSpec

host = hosts.connect(HostSpec("box", "box", ssh_config=sys.argv[1]), None)
# It prints nothing, so no broken pipe ends its `ssh`.
host.open(f"while [ -e '{sys.argv[1]}' ]; do sleep 0.2; done")
host.connections[0].pause(sys.argv[2] == "paused")
print(host.connections[0].folder, flush=True)
time.sleep(99)
"""


@pytest.mark.parametrize("master", ["running", "paused", "the user's"])
def test_a_killed_controller_leaves_no_ssh(box, master):
    command = [sys.executable, "-c", CONTROLLER, box.config, master]
    with (
        users_master(box) if master == "the user's" else nullcontext(),
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as own,
    ):
        folder = Path(own.stdout.readline().strip())
        children = [pid for pid, (parent, _) in processes().items() if parent == own.pid]
        own.kill()
        assert len(children) == (1 if master == "the user's" else 2)
        eventually(lambda: not any(map(alive, children)) and not folder.exists(), seconds=20)


def test_any_text_reaches_sh_as_it_is(box, study):
    with closing(hosts.connect(box.spec(), study)) as remote:

        @settings(max_examples=25)
        @given(
            st.text(
                st.sampled_from("\\'\"\n\r\t $!`é ") | st.characters(min_codepoint=1, codec="utf-8")
            )
        )
        def check(text):
            for host in (remote, hosts.connect(HostSpec("local"), study)):
                assert host.execute(f"printf %s {quote(text)}").stdout == text.encode()

        check()
        assert remote.run(f"x={'y' * 200_000}; echo ${{#x}}") == "200000"


@pytest.fixture(params=["local", "ssh"])
def guest_host(request, box, sshd, study):
    """`box` stands in for a guest that has booted, on this machine or on a host over SSH."""
    if os.geteuid() != 0:
        pytest.skip("teecost logs in to a guest as root")
    spec = HostSpec("metal") if request.param == "local" else sshd("metal").spec()
    with closing(hosts.connect(spec, study)) as metal:
        guest = SimpleNamespace(up=True, paused=False, port=box.port, folder="/guests/small")
        guest.metal = SimpleNamespace(host=metal, name="metal")
        guest.keys = Keys((box.folder / "client").read_text(), "", "", box.keys["ed25519"])
        with closing(GuestHost(HostSpec("small", patience=0), guest, lambda: None)) as host:
            yield host


def test_a_guests_key_is_private_and_goes_with_the_connection(guest_host, box):
    assert guest_host.run("echo $SSH_CONNECTION").split()[-1] == str(box.port)
    key = guest_host.connections[0].folder / "IdentityFile"
    assert key.stat().st_mode & 0o077 == key.parent.stat().st_mode & 0o077 == 0
    guest_host.close()
    assert not key.parent.exists()


def test_a_guest_with_other_keys_says_what_to_do(guest_host, box):
    guest, keys = guest_host.guest, guest_host.guest.keys
    guest.keys = replace(keys, host_public=keygen(box.folder / "other"))
    with pytest.raises(HostError, match="delete /guests/small on host metal"):
        guest_host.run("true")
    guest.keys = replace(keys, login=(box.folder / "other").read_text())
    with pytest.raises(HostError, match="guest small refuses root's key"):
        guest_host.run("true")
    assert "Accepted" not in box.log.read_text()


@pytest.mark.parametrize("guest_host", ["ssh"], indirect=True)
def test_a_host_that_forwards_no_port_to_its_guest_is_named(guest_host, sshd, study):
    (metal := sshd("strict")).restart("AllowTcpForwarding=no")
    with closing(hosts.connect(metal.spec(), study)) as strict:
        guest_host.guest.metal.host = strict
        with pytest.raises(HostError, match=r"host metal does not forward.*AllowTcpForwarding"):
            guest_host.run("true")
