import json
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

import teecost
from support import TESTS
from support.campaigns import TWINS, cautions, editable, one_case, snapshot, stored_runs, twin_case
from support.mitigation import FORCED, KIND, state_of
from teecost.analysis.campaign import Campaign
from teecost.analysis.points import Results
from teecost.config import resolved
from teecost.config.load import load_config
from teecost.config.model import HostSpec
from teecost.errors import Problem, describe
from teecost.experiments.kernels.histogram import Histogram
from teecost.hosts.job import Job
from teecost.measure import notices
from teecost.measure.campaign import measure
from teecost.measure.plan import plan
from teecost.measure.progress import Progress
from teecost.targets import TARGETS

pytestmark = pytest.mark.slow


def test_pairs_are_back_to_back_in_random_order_with_the_kernels_word_for_it(study):
    assert measure(study, (one_case if KIND == "ssbd" else twin_case)("pairs=30")) == []
    runs = teecost.load(origin="measured").sort_values("started")
    assert runs["pair"].tolist() == [pair for pair in range(1, 31) for _ in "ab"]
    assert runs["order"].tolist() == [1, 2] * 30
    assert set(runs.query("order == 1")["side"]) == {"baseline", "target"}
    for run in stored_runs(study).counted:
        inside = json.loads(run.stdout.splitlines()[0])["store_bypass"]
        expected = state_of(run.manifest["target"]["kind"])
        assert run.manifest["evidence"]["store_bypass"] == inside == expected


def test_plain_turns_an_inherited_mitigation_off(site, needs_ssbd):
    inner = TARGETS["plain"].wrap(["grep", "Store_Bypass", "/proc/self/status"], site.programs, ".")
    done = site.execute(Job(inner, cwd=site.host.workdir), TARGETS["ssbd"], 20)
    assert done.files["stdout"].endswith(b"\tthread vulnerable\n")


@pytest.mark.parametrize("state", ["vulnerable", "not vulnerable", "unknown", "thread vulnerable"])
def test_ssbd_is_refused_unless_the_kernel_confirms_it(state):
    assert f"cannot be turned on (the kernel reports '{state}')" in TARGETS["ssbd"].objection(
        {"store_bypass": state}
    )


def test_where_the_mitigation_is_forced_the_baseline_is_measured_alone_until_it_is_not(
    study, needs_ssbd
):
    program = (
        "from support.campaigns import one_case; from teecost.study import Study;"
        "from teecost.measure.campaign import measure; measure(Study.find(), one_case())"
    )
    for _ in range(2):
        done = subprocess.run(
            [*FORCED, sys.executable, "-c", program],
            cwd=TESTS,
            capture_output=True,
            text=True,
        )
        assert "only plain is measured" in done.stderr and "thread force mitigated" in done.stderr
        assert teecost.load(origin="measured")["side"].tolist() == ["baseline"] * 6
    measure(study, one_case())
    assert teecost.load(origin="measured")["side"].tolist() == ["baseline", "target"] * 6
    assert len(stored_runs(study).unused) == 6


def test_resuming_adds_only_what_is_missing_and_never_joins_half_a_pair(study):
    measure(study, twin_case())
    first = snapshot(study)
    measure(study, twin_case())
    assert snapshot(study) == first
    shutil.rmtree(stored_runs(study).counted[0].folder)
    kept = snapshot(study)
    measure(study, twin_case("pairs=8"))
    held = stored_runs(study)
    assert kept.items() <= snapshot(study).items()
    assert (len(held.counted), len(held.unused)) == (16, 1)
    assert teecost.load(origin="measured").groupby("pair").size().to_dict() == dict.fromkeys(
        range(1, 9), 2
    )


def test_a_wrong_answer_is_kept_named_and_not_counted(study):
    class OtherKeys(Histogram):
        def prepare(self, site, case):
            job = super().prepare(site, case)
            return replace(job, command=[*job.command, "--seed=99999"])

    wrong = twin_case(experiment=OtherKeys())[0]
    wrong = replace(wrong, case=wrong.case | {"bins": 32})
    (notice,) = measure(study, [wrong, *twin_case()])
    assert notice.failed and "wrong answer: checksum" in notice.reason
    held = stored_runs(study)
    assert (len(held.failed), len(held.counted)) == (1, 12)
    assert str(held.failed[0].folder.relative_to(study.root)) in notice.reason


def on_two_hosts(study, **changes):
    (series,) = twin_case(**changes)
    target = replace(series.comparison.target, host=HostSpec("b", workdir=str(study.root / "b")))
    return [replace(series, comparison=replace(series.comparison, target=target))]


def test_sides_with_different_tools_are_refused_before_any_run(study):
    class Drifted(Histogram):
        def prepare(self, site, case):
            return replace(super().prepare(site, case), tools={"tool": site.name})

    (notice,) = measure(study, on_two_hosts(study, experiment=Drifted()))
    assert notice.failed and "differ in programs (tool: local against b)" in notice.reason
    assert not study.raw.exists()


def unloaded(runs):
    """Give the runs as if no other test had run beside them."""
    runs = editable(runs)
    for run in runs:
        del run.manifest["usage"]["host_busy_seconds"], run.manifest["usage"]["steal_seconds"]
    return runs


def test_stored_runs_of_unlike_twins_get_a_caution(study):
    measure(study, twin_case())
    runs = unloaded(stored_runs(study).counted)
    assert cautions(runs) == []
    for run in runs[1::2]:
        run.manifest["host"]["kernel"] = "4.14"
        run.manifest["target"]["ssh"] = "other"
    kernel, machines = cautions(runs)
    assert "differ in kernel" in kernel and "cannot tell the TEE from the machine" in machines


def test_time_remaining_follows_the_pairs_that_ran(study):
    (series,) = twin_case()
    progress = Progress([(series, 6)])
    progress.finished(series, 10)
    progress.finished(series, 20)
    assert progress.seconds_left() == pytest.approx(60)


def test_a_target_that_was_redefined_and_changed_back_shows_its_own_runs(study, monkeypatch):
    (first,) = twin_case()
    moved = on_two_hosts(study)
    measure(study, [first])
    measure(study, moved)
    resolved.write(study, load_config([], TWINS))
    assert set(Results(scale="smoke").runs("histogram")["host"]) == {"local"}


def test_a_reason_outlasts_a_run_of_something_else(study):
    config = load_config([], ["scale=smoke", "only=histogram,tpch"])
    first, *_, last = plan(config)
    notices.update(study, [first], [Problem("failed", "no room.", series=first.key)])
    notices.update(study, [last], [])
    assert describe(Campaign(study, config).problems)["Failed"] == [
        "histogram, ssbd-vs-plain (1 of 9 cases): no room."
    ]
    notices.update(study, [first], [])
    assert not any(gap.failed for gap in Campaign(study, config).problems)
