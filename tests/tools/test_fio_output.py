import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import TESTS
from teecost.errors import BadRun, NotRead
from teecost.experiments.system.fio import Fio
from teecost.experiments.tools.fio import parse


def fixture(name):
    return (TESTS / f"fixtures/fio/3.41-{name}.txt").read_text()


MIX = fixture("mix")


def values(text):
    return [(one.metric, *one.labels.values(), *one.values) for one in parse(text)]


def report_alone(name):
    return "{" + fixture(name).partition("{")[2]


def test_a_mix_gives_both_directions_with_the_read_throughput_first():
    assert values(MIX) == [
        ("throughput", "read", 59928854),
        ("iops", "read", 14631.067961),
        ("throughput", "write", 20360699),
        ("iops", "write", 4970.873786),
    ]
    assert [one.unit for one in parse(MIX)[:2]] == ["B/s", "IO/s"]
    assert values(f"a {{note}}\n{MIX}\nand {{more}}".replace("\n", "\r\n")) == values(MIX)


def test_jobs_add_up_only_if_they_ran_together():
    together = pytest.approx((1675264 + 2060288) / 0.108)
    assert values(fixture("two-jobs-after-notes"))[0] == ("throughput", "write", together)
    report = json.loads(report_alone("two-jobs-after-notes"))
    report["jobs"][1]["groupid"] = 1
    assert values(json.dumps(report))[::2] == [
        ("throughput", "0 write", "write", 16586772),
        ("throughput", "1 write", "write", 19076740),
    ]


def test_fio_2_has_only_kibibytes_a_second():
    def part(kib, bw, iops):
        return {"io_bytes": kib, "bw": bw, "iops": iops, "runtime": 1000, "clat": {"mean": 3.5}}

    job = {"jobname": "a", "groupid": 0, "error": 0, "read": part(0, 0, 0)}
    old = {"fio version": "fio-2.1.11", "jobs": [job | {"write": part(400, 400, 100)}]}
    assert values(json.dumps(old)) == [("throughput", "write", 409600), ("iops", "write", 100)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "printed nothing"),
        ("fio: engine libaio not loadable", "libaio not loadable"),
        (fixture("failed"), "failed: .*Invalid argument"),
        (report_alone("failed"), "error 22: Invalid argument"),
        (report_alone("failed").replace('"error" : 22', '"error" : 0'), "zero bytes"),
        (fixture("interrupted"), "interrupted: .*signal 2"),
        (report_alone("interrupted"), "interrupted after .* s of 60 s"),
        (MIX.replace("59928854", "0"), "read rate of zero"),
        (MIX.replace("14631.067961", "NaN"), "read rate of zero"),
        (MIX + MIX, "several reports"),
    ],
    ids=range(10),
)
def test_a_bad_run_is_refused_with_its_cause(text, cause):
    with pytest.raises(BadRun, match=cause):
        parse(text)


@given(st.integers(0, len(MIX.rstrip()) - 1))
def test_no_truncation_gives_a_number(length):
    with pytest.raises(BadRun):
        parse(MIX[:length])


@given(
    st.sampled_from(["error", "groupid", "job options", "read", "io_bytes", "bw_bytes", "iops"]),
    st.none() | st.integers() | st.floats() | st.text(max_size=3) | st.lists(st.none(), max_size=1),
)
def test_a_wrong_field_gives_no_other_exception(key, value):
    report = json.loads(MIX)
    job = report["jobs"][0]
    (job if key in job else job["read"])[key] = value
    try:
        samples = parse(json.dumps(report))
    except BadRun:
        return
    assert all(0 < one.values[0] < float("inf") for one in samples)


def test_a_run_of_another_job_is_a_wrong_answer():
    Fio().check(None, {"job": "mix"}, MIX)
    with pytest.raises(BadRun, match="read_iops has results for read and write"):
        Fio().check(None, {"job": "read_iops"}, MIX)


def job(name, ios, milliseconds, direction="read", **options):
    rate = 1000 * ios / milliseconds
    part = {"io_bytes": 512 * ios, "bw_bytes": 512 * rate, "iops": rate, "runtime": milliseconds}
    idle = {"io_bytes": 0, "bw_bytes": 0, "iops": 0, "runtime": 0}
    parts = {} if direction == "mixed" else dict.fromkeys(("read", "write", "trim"), idle)
    head = {"jobname": name, "groupid": 0, "error": 0, "job options": options}
    return head | parts | {direction: part}


def rates(*jobs, **options):
    report = {"fio version": "fio-3.41", "global options": options, "jobs": jobs}
    found = values(json.dumps(report))
    return {direction: rate for metric, direction, rate in found if metric == "iops"}


@pytest.mark.parametrize(
    ("jobs", "expected"),
    [
        ([job("a", 3000, 1000), job("b", 3000, 1000, wait_for="a")], {"read": 3000}),
        ([job("a", 3000, 1000), job("b", 3000, 1000, startdelay="5")], {"read": 3000}),
        ([job("a", 3000, 1000), job("b", 3000, 1000, startdelay="500ms")], {"read": 4000}),
        ([job("a", 3000, 500), job("b", 3000, 3000)], {"read": 2000}),
        (
            [job("a", 3000, 1000, "write"), job("b", 500, 1000, wait_for="a")],
            {"read": 500, "write": 3000},
        ),
        ([job("a", 700, 1000, "trim")], {"trim": 700}),
        ([job("a", 900, 1000, "mixed")], {"mixed": 900}),
        ([job("a", 900, 1000, "mixed") | job("a", 900, 1000)], {"read": 900}),
    ],
    ids=["wait_for", "delay", "overlap", "uneven", "directions", "trim", "unified", "both"],
)
def test_a_rate_is_all_the_work_over_the_time_that_it_took(jobs, expected):
    assert rates(*jobs, time_based="", runtime="1") == pytest.approx(expected)


@given(st.lists(st.tuples(st.integers(1, 10**7), st.integers(1, 10**6)), min_size=1, max_size=5))
def test_jobs_take_their_longest_time_together_and_the_sum_in_turn(sizes):
    ios, times = zip(*sizes, strict=True)
    together = [job(str(n), *size) for n, size in enumerate(sizes)]
    in_turn = [job(str(n), *size, wait_for=str(n - 1)) for n, size in enumerate(sizes)]
    assert rates(*together)["read"] == pytest.approx(1000 * sum(ios) / max(times))
    assert rates(*in_turn)["read"] == pytest.approx(1000 * sum(ios) / sum(times))


def test_jobs_that_took_turns_and_were_added_up_by_fio_are_not_read():
    with pytest.raises(NotRead, match="stonewall in place of wait_for"):
        rates(job("a", 6000, 1000, wait_for="a"), group_reporting="")


@pytest.mark.parametrize("direction", ["trim", "mixed"])
def test_the_text_has_the_same_directions(direction):
    text = fixture("text-groups").replace("  read: IOPS", f"  {direction}: IOPS")
    assert values(text)[1] == ("iops", "0 a", direction, 347)
