import subprocess
from contextlib import suppress

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from support import TESTS
from teecost.config import resolved
from teecost.config.load import load_config
from teecost.errors import ConfigError
from teecost.measure.plan import host_groups, plan
from teecost.study import PROJECT

BROKEN = TESTS / "fixtures" / "configs"
DEFAULT = (PROJECT / "config/config.yaml").read_text()
MESSAGES = {
    "unknown-key": "line 2: unknown key 'scael'. Did you mean 'scale'?",
    "unknown-kind": "line 5: there is no target kind 'ssdb'. Did you mean 'ssbd'?",
    "no-baseline": "line 2: comparisons entry 1 has no baseline. Add `baseline:`",
    "syntax-error": "line 3: not valid YAML (expected ',' or '}', but got ':'). Close the bracket",
}


@pytest.fixture
def load(tmp_path):
    def from_text(text, *settings):
        (tmp_path / "c.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_config([tmp_path / "c.yaml"], settings)

    return from_text


# Snakemake reads a --configfile first, and refuses one that is no YAML in its own words.
@pytest.mark.parametrize("name", sorted(set(MESSAGES) - {"syntax-error"}))
def test_a_broken_configfile_gives_one_message(name, tmp_path):
    command = ["snakemake", "--cores", "4", "all", "--directory", tmp_path]
    done = subprocess.run(
        [PROJECT / "scripts/run", *command, "--configfile", BROKEN / f"{name}.yaml"],
        cwd=PROJECT,
        capture_output=True,
        text=True,
    )
    output = done.stdout + done.stderr
    assert done.returncode == 1
    assert output.count("teecost: ") == 1
    assert f"{name}.yaml, {MESSAGES[name]}" in output
    assert "Traceback" not in output and "Error" not in output


def test_a_syntax_error_in_the_default_config_gives_one_message(new_checkout):
    checkout = new_checkout()
    (checkout.root / "config/config.yaml").write_text((BROKEN / "syntax-error.yaml").read_text())
    done = checkout.snakemake("all")
    assert done.returncode == 1
    assert f"config/config.yaml, {MESSAGES['syntax-error']}" in done.stdout
    assert "Traceback" not in done.stdout


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("comparisons: [{target: ssbd, baseline: plian}]", "'plian' is not among .* mean 'plain'"),
        ("comparisons: [{target: plain, baseline: ssbd}]", "'ssbd' is not of kind plain"),
        ("comparisons: [{target: plain, baseline: plain}]", "its own baseline"),
        ("comparisons: [{target: ssbd, basline: plain}]", "unknown key 'basline' .* 'baseline'"),
        ("comparisons: [&a {target: ssbd, baseline: plain}, *a]", "listed twice"),
        ("hosts: {here: {}}", "there is no host 'local'"),
        ("hosts: {local: {ssh: -oProxyCommand=x}}", "must be an alias"),
        ("hosts: {local: {ssh_config: x}}", "has ssh_config but no ssh"),
        ("hosts: {../up: {}}", "a name in hosts is '../up'"),
        ("campaign: ../up", "campaign is '../up'. It must be up to 64"),
        ('campaign: "a\\n"', "It must be up to 64"),
        ("campaign:", "campaign is empty"),
        ("scale: Quick", "Did you mean 'quick'"),
        ("pairs: 5", "from 6 to 10000"),
        ("experiments: [tpc-h]", "Did you mean 'tpch'"),
        ("experiments: {tpch: {pair: 7}}", "Did you mean 'pairs'"),
        ("scale: smoke\nscale: paper", "line 2: 'scale' is already set on line 1"),
        ("hosts:\n\tlocal: {}", "line 2: .* Use spaces"),
        ("targets: {a: {host:local, kind: plain}}", "space after the colon"),
        ("scale: smoke\nhosts:\xa0\n  local: {}", "line 2: .* no-break"),
        ("a: &a [*a]", "nested too deeply"),
        ("", "holds no settings"),
        (b"# caf\xe9\nscale: smoke", "line 1: not UTF-8"),
    ],
)
def test_each_mistake_names_its_place_and_fix(load, text, message):
    with pytest.raises(ConfigError, match=rf"\.yaml.*{message}"):
        load(text)


@pytest.mark.parametrize("name", ["1.10", "007", "2026-12-25", "2026_12", "no", "1e3"])
def test_a_name_stays_as_typed(load, name):
    assert load(f"campaign: {name}").campaign == name
    assert load_config([], [f"campaign={name}"]).campaign == name


def test_a_file_as_windows_saves_it(load):
    assert load("\ufeff" + DEFAULT.replace("\n", "\r\n")) == load_config()


def test_later_settings_replace_whole_keys(load):
    text = """
        hosts: {a: &shared {ssh: a, workdir: /w}, b: {<<: *shared, ssh: b}}
        targets: {p: {host: a, kind: plain}, s: {host: b, kind: ssbd}}
        comparisons: [{target: s, baseline: p}]
        experiments: {histogram: , tpch: {pairs: 9}}
    """
    config = load(text, "pairs=7")
    assert [one.name for one in config.comparisons] == ["s-vs-p"]
    assert config.comparisons[0].target.host.workdir == "/w"
    assert config.experiments == {"histogram": 7, "tpch": 9}
    assert load(text, "only=tpch,").experiments == {"tpch": 9}
    with pytest.raises(ConfigError, match="--config: there is no experiment 'hist'"):
        load(text, "only=hist")


def test_comparisons_that_share_a_machine_are_one_group(load):
    config = load(
        yaml.safe_dump(
            {
                "hosts": {name: {"ssh": name} for name in "abcdef"},
                "targets": {name: {"host": name, "kind": "plain"} for name in "abcdef"},
                "comparisons": [{"target": t, "baseline": b} for t, b in ("ab", "cd", "ef", "bc")],
            }
        )
    )
    assert {name: len(group) for name, group in host_groups(config).items()} == {"a": 3, "e": 1}


def test_only_what_is_measured_makes_the_identity(load):
    def keys(text):
        return {series.key for series in plan(load(text))}

    assert keys(DEFAULT) == keys("pairs: 20") == keys("hosts: {local: {workdir: /w}}")
    for other in ("campaign: b", "scale: paper", "hosts: {local: {ssh: b}}"):
        assert not keys(DEFAULT) & keys(other)


@given(
    st.integers(0, len(DEFAULT)),
    st.integers(0, 30),
    st.text(":-{}[]&*!|>'\"#, \n\ta1~", max_size=6),
)
def test_no_edit_of_a_config_gives_another_kind_of_error(tmp_path_factory, start, length, typed):
    path = tmp_path_factory.getbasetemp() / "edited.yaml"
    path.write_text(DEFAULT[:start] + typed + DEFAULT[start + length :])
    with suppress(ConfigError):
        assert plan(load_config([path]))


def test_snakemake_and_teecost_read_the_same_config(study, tmp_path):
    """Snakemake hands over one dictionary, in which it has merged the files and the settings."""
    file = tmp_path / "own.yaml"
    file.write_text("campaign: 1.10\nexperiments: {cpu: {pairs: 7}, tpch: {pairs: 8}}\n")
    settings = ["experiments={tpch: {pairs: 9}}", "scale=smoke", "only=cpu,tpch"]
    words = ["data/derived/campaigns/1.10/config.json", "--configfile", file, "--config", *settings]
    command = [PROJECT / "scripts/run", "snakemake", "--cores", "1", "--directory", study.root]
    subprocess.run([*command, *words], cwd=PROJECT, check=True)
    for config in (resolved.read(study, "1.10"), load_config([file], settings)):
        assert (config.scale, config.experiments) == ("smoke", {"cpu": 7, "tpch": 9})
