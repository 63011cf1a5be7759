"""`rent:` in a config. Nothing here runs OpenTofu, or asks a cloud."""

import json
import re

import pytest

from teecost.cli import main
from teecost.commands import rent
from teecost.config.load import load_config
from teecost.errors import ConfigError
from teecost.hosts.rented import tofu
from teecost.measure.plan import host_groups, plan
from teecost.study import PROJECT

ACCOUNTS = {"sev-snp": "my-project", "nitro": "012345678901"}
ACCOUNTS["sgx"] = "00000000-0000-0000-0000-000000000000"
CONSENT = {"ssh_from": "11.0.0.7", "hours": "2", "price": "0.251"}


@pytest.fixture(autouse=True)
def no_opentofu(monkeypatch):
    monkeypatch.setattr(tofu, "find_installer", lambda: "micromamba")
    monkeypatch.setattr(tofu, "install", lambda packages: pytest.fail("OpenTofu was asked for"))


def example(name="sev-snp", *settings, **changes):
    given = {k: v for k, v in ({"account": ACCOUNTS[name]} | CONSENT | changes).items() if v}
    return [PROJECT / f"config/rent-{name}.yaml"], [f"rent={json.dumps(given)}", *settings]


def doctor(capsys, files, settings):
    status = main(["doctor", "--configfile", str(files[0]), "--config", *settings])
    return status, "".join(capsys.readouterr())


@pytest.mark.parametrize("name", ACCOUNTS)
@pytest.mark.parametrize("lacking", ["account", *CONSENT])
def test_an_example_is_refused_until_it_is_filled_in(study, capsys, name, lacking):
    status, said = doctor(capsys, *example(name, **{lacking: None}))
    assert status == 1 and re.findall(r"`(\w+):` with", said) == [lacking]


@pytest.mark.parametrize(
    ("name", "machines", "vcpus", "cost"),
    [("sev-snp", 6, 24, "3.02"), ("nitro", 3, 24, "1.51"), ("sgx", 3, 12, "1.51")],
)
def test_doctor_lists_the_machines_the_quota_and_the_most_it_costs(
    study, capsys, name, machines, vcpus, cost
):
    status, said = doctor(capsys, *example(name))
    assert status == 0 and said.count("100 GiB of disk") == machines
    assert f"{vcpus} vCPUs" in said and f"at most {cost}:" in said and "billed" in said
    assert 30 <= int(re.search(r"estimated (\d+) min", said)[1]) <= 75
    assert not study.rented.exists()
    planned = plan(load_config(*example(name)))
    assert {"tpcc", "tpch"} < {series.experiment.name for series in planned}
    assert not any(series.refusal for series in planned)


def test_a_client_is_one_more_machine_for_both_sides():
    config = load_config(*example(client="true", replicates="2"))
    (first,), _ = host_groups(config).values()
    assert rent._machines(first) == {"client-1": False, "plain-1": False, "sev-snp-1": True}
    assert first.target.hosts["client"] == first.baseline.hosts["client"]


def test_only_another_kind_of_machine_measures_afresh():
    def keys(**changes):
        return {series.key for series in plan(load_config(*example(**changes)))}

    assert keys() == keys(hours="3", ssh_from="11.0.1.0/24", price="9") < keys(replicates="4")
    assert not keys() & keys(type="n2d-standard-8") and not keys() & keys(disk="200GiB")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (example(ssh_from="0.0.0.0/0"), "would open SSH to 4,294,967,296 addresses"),
        (example(ssh_from="192.168.1.20"), "no connection reaches a cloud"),
        (example(ssh_from="203.0.113.7/32"), "no connection reaches a cloud"),
        (example(ssh_from="my laptop"), "must be your IPv4 address"),
        (example(account="${file(x)}"), "the id of your project"),
        (example(hours="2h"), "a number without a unit"),
        (example(hours="0.2"), "from 1 to 168"),
        (example("sgx", hours="24"), "from 1 to 23"),
        (example(kind="nitro"), "Use `cloud: aws`"),
        (example(cloud="gogle"), "Did you mean 'google'"),
        (example(type="n2-standard-4"), "an N2D type"),
        (example(type="n2d-standrad-4"), "an N2D type"),
        (example("nitro", type="m6g.2xlarge"), "Intel or AMD"),
        (example(location="us-central1"), "a zone, such as"),
        (example(replicates="0"), "from 1 to 20"),
        (example(enclave={"vcpus": "2"}), "only the kind nitro"),
        (example("sgx", "comparisons=auto"), "Remove it, or `comparisons:`"),
    ],
)
def test_a_mistake_is_named_before_anything_is_rented(given, message):
    with pytest.raises(ConfigError, match=re.escape(message)):
        load_config(*given)


def test_a_rented_host_is_never_looked_up_by_its_name(study, capsys):
    files, settings = example()
    assert main(["provision", "plain-1", "--configfile", str(files[0]), "--config", *settings]) == 1
    assert "it is rented only while" in capsys.readouterr().err


def test_the_recipe_by_hand_stays_in_regions_with_snp_and_names_its_quota():
    guide = (PROJECT / "docs/sev-hosts.md").read_text()
    regions = set(re.findall(r"--zone=([\w-]+)-[a-z]\b", guide))
    assert regions == {"us-central1", "europe-west4"}
    assert "80 N2D vCPUs" in guide and "swiotlb=1048576" in guide
