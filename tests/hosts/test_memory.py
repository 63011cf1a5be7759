"""A VM has all of its memory before it is measured."""

import pytest

from support.campaigns import stored_runs, twin_case
from teecost.hosts import memory, tee
from teecost.measure.campaign import measure

pytestmark = pytest.mark.slow


def test_free_memory_is_written_to_once_for_each_boot(site, tmp_path, monkeypatch):
    (tmp_path / "meminfo").write_text("MemFree:   204800 kB\n")
    (tmp_path / "boot_id").write_text("first")
    script = memory.TOUCH.replace("/proc/meminfo", f"{tmp_path}/meminfo")
    script = script.replace("/proc/sys/kernel/random", str(tmp_path))
    watched = "python3 -c 'import os, sys; _, _, used = os.wait4(os.spawnv(1, sys.argv[1], "
    watched += f"sys.argv[1:]), 0); print(used.ru_maxrss)' >>{tmp_path}/peaks {{programs}}"
    monkeypatch.setattr(memory, "TOUCH", script.replace("{programs}", watched))
    for boot in ("first", "first", "second"):
        (tmp_path / "boot_id").write_text(boot)
        memory.touch_once(site)
    peaks = list(map(int, (tmp_path / "peaks").read_text().split()))
    assert len(peaks) == 2 and all(194_560 <= kib <= 204_800 for kib in peaks)


@pytest.mark.parametrize("kind", ["sev-snp", "plain"])
def test_a_confidential_vm_and_its_twin_both_get_that_before_a_run(study, monkeypatch, kind):
    def probe(host, programs):
        shown = kind if host.spec.name == "cvm" else "plain"
        return {"kind": shown, "confidence": "verified", "evidence": [], "sgx_host": None}

    touched = []
    monkeypatch.setattr(tee, "probe", probe)
    monkeypatch.setattr(memory, "touch_once", lambda site: touched.append(site.name))
    targets = f"targets={{plain: {{host: vm, kind: plain}}, twin: {{host: cvm, kind: {kind}}}}}"
    assert measure(study, twin_case("hosts={vm: {}, cvm: {}}", targets, pairs=1)) == []
    assert len(stored_runs(study).counted) == 2
    assert sorted(touched) == ["cvm", "vm"] * (kind != "plain")
