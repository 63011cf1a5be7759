import io
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from shlex import quote

import pytest

import teecost
from support.campaigns import TWINS, alive, eventually
from support.sshd import keygen
from teecost import hosts
from teecost.config.load import load_config
from teecost.config.model import HostSpec
from teecost.errors import HostError
from teecost.hosts.job import Job, Server
from teecost.measure.campaign import measure
from teecost.measure.plan import plan
from teecost.targets import TARGETS

pytestmark = pytest.mark.slow


@pytest.fixture(params=["local", "ssh"])
def host(request, study, sshd):
    spec = HostSpec("local") if request.param == "local" else sshd("box").spec()
    with closing(hosts.connect(spec, study)) as connected:
        yield connected


@pytest.mark.parametrize("status", [3, 255])
def test_output_and_status_come_back_untouched(host, status):
    text = "it's $(echo no) `nor` \\ this\n"
    result = host.execute(f"printf %s {quote(text)}; printf '\\377\\000' >&2; exit {status}")
    assert (result.status, result.stdout, result.stderr) == (status, text.encode(), b"\xff\0")


def test_large_output_on_both_streams(host):
    result = host.execute("head -c 5000000 /dev/zero >&2; head -c 7000000 /dev/zero")
    assert (len(result.stdout), len(result.stderr)) == (7_000_000, 5_000_000)


def test_upload_copies_a_folder(host, tmp_path):
    (tmp_path / "up").mkdir()
    (tmp_path / "up" / "-a file").write_text("content")
    host.upload(tmp_path / "up", f"{host.workdir}/there")
    assert host.run(f"cat {quote(host.workdir + '/there/-a file')}") == "content"


def test_a_silent_command_does_not_block_forever(host):
    gate = f"{host.workdir}/gate"
    with pytest.raises(HostError, match="no answer within 1 s"):
        # It does not read its input either.
        script = f": >{quote(gate)}; while [ -e {quote(gate)} ]; do sleep 0.1; done"
        host.execute(script, timeout=1, stdin=io.BytesIO(bytes(20_000_000)))
    assert host.run(f"rm -f {quote(gate)}; echo answers") == "answers"


def test_a_script_that_ends_before_its_input_says_why(host):
    result = host.execute("echo no room >&2; exit 1", stdin=io.BytesIO(bytes(20_000_000)))
    assert (result.status, result.stderr) == (1, b"no room\n")


def test_a_stream_gives_lines_takes_beats_and_ends(host):
    with closing(host.open("printf 'é\\nb\\n'; read _; echo heard")) as stream:
        assert (stream.read_line(), stream.read_line(), stream.is_open()) == ("é", "b", True)
        stream.beat()
        assert [stream.read_line() for _ in range(3)] == ["heard", None, None]
        eventually(lambda: not stream.is_open())


def test_a_changed_host_key_is_refused_before_logging_in(sshd, study):
    server = sshd("box")
    hosts.connect(server.spec(), study).close()
    server.stop()
    server.start()
    with pytest.raises(HostError, match=r"host box: the host key .* has changed.*ssh-keygen -R"):
        hosts.connect(server.spec(), study)
    assert "Accepted" not in server.log.read_text()


@pytest.mark.parametrize("culprit", ["jump", "box"])
@pytest.mark.parametrize("fault", ["unknown", "changed", "revoked"])
def test_a_bad_key_is_refused_on_either_hop(sshd, study, culprit, fault):
    servers = {name: sshd(name) for name in ("jump", "box")}
    box, bad = servers["box"], servers[culprit]
    box.configure("ProxyJump jump")
    line = f"{bad.key_name} {bad.keys['ed25519']}\n"
    instead = {
        "unknown": "",
        "changed": f"{bad.key_name} {keygen(box.folder / 'other')}\n",
        "revoked": f"{line}@revoked {line}",
    }
    box.known_hosts.write_text(box.known_hosts.read_text().replace(line, instead[fault]))
    with pytest.raises(HostError, match=rf"{bad.port} (is|has) {fault}"):
        hosts.connect(box.spec(), study)


@pytest.mark.parametrize("way", ["ProxyJump jump", "ProxyCommand ssh -F {config} -W %h:%p jump"])
def test_ssh_config_is_read_as_ssh_reads_it(sshd, study, way):
    """Include, a jump host, hashed names, an alias for the key, and not the preferred key type."""
    jump, box = sshd("jump"), sshd("box")
    box.configure(f"{way.format(config=box.config)}\nHostKeyAlias the-box")
    box.known_hosts.write_text(
        f"{jump.key_name} {jump.keys['ed25519']}\nthe-box {box.keys['ecdsa']}\n"
    )
    subprocess.run(["ssh-keygen", "-H", "-f", box.known_hosts], check=True, capture_output=True)
    (box.folder / "outer").write_text(f"Include {box.config}\n")
    with closing(hosts.connect(box.spec(ssh_config=str(box.folder / "outer")), study)) as host:
        assert host.run("echo $SSH_CONNECTION").split()[-1] == str(box.port)
    assert "Accepted publickey" in jump.log.read_text()


def test_a_refused_login_and_a_dead_port_say_what_to_check(sshd, study):
    server = sshd("box")
    (server.folder / "client.pub").write_text("")
    with pytest.raises(HostError, match=r"no key was accepted.*`ssh box`"):
        hosts.connect(server.spec(), study)
    server.stop()
    with pytest.raises(HostError, match=rf"cannot log in to 127.0.0.1 port {server.port}"):
        hosts.connect(server.spec(), study)


@pytest.mark.thorough
def test_each_default_experiment_runs_over_ssh(sshd, study):
    server = sshd("box")
    spec = server.spec(path=(f"{sys.prefix}/bin",))
    names = set(load_config().experiments) - {"boot", "npb", "numa"}
    config = load_config([], ["scale=smoke", *TWINS, f"only={','.join(sorted(names))}"])
    (local,) = config.comparisons
    remote = replace(
        local, target=replace(local.target, host=spec), baseline=replace(local.baseline, host=spec)
    )
    planned = plan(replace(config, comparisons=(remote,)))
    whole = list({one.experiment: replace(one, pairs=1) for one in planned}.values())
    assert measure(study, whole) == []
    runs = teecost.load(origin="measured").drop_duplicates("run")
    assert len(runs) == 2 * len(whole)
    assert set(runs["experiment"]) == set(config.experiments) and set(runs["host"]) == {"box"}
    assert not (study.derived / "work").exists()
    assert list((server.folder / "work dir" / "runs").iterdir()) == []


def orphan(study):
    """A script that leaves a process behind in a session of its own, and the file with its id."""
    file = study.root / "pid"
    return f"setsid sleep 300 & echo $! >{quote(str(file))}; ", file


@pytest.mark.parametrize(("rest", "error"), [("true", None), ("sleep 300", "time limit of 1 s")])
def test_nothing_outlives_a_run(site, study, rest, error):
    script, pid = orphan(study)
    done = site.execute(Job(["sh", "-c", script + rest]), TARGETS["plain"], limit=1)
    assert error in done.error if error else done.error is None
    assert not alive(pid.read_text())


def test_a_server_that_does_not_start_is_quoted(site):
    server = Server(["sh", "-c", "echo no room; exit 1"], ready=["false"])
    done = site.execute(Job(["true"], server), TARGETS["plain"], limit=20)
    assert done.error == "exit status 1: the server did not start: | no room"
