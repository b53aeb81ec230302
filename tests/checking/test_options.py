"""What launch(...) and the options of launch.check() do with findings."""

import json
import pickle

import cases
import numpy as np
import pytest
import smemlab
from smemlab.checking import merge_reports


def kernel(name):
    return cases.module_at(cases.DATA / "findings/options.cuh")[name]


def ints(count=1024):
    return np.zeros(count, np.int32)


def kinds(findings):
    return [finding.kind for finding in findings]


def test_a_finding_names_its_variable_threads_and_lines():
    [finding] = kernel("racy")[3, 128].check(ints()).findings
    write, read = finding.accesses
    assert (finding.variable, finding.lines, finding.blocks) == ("tile", (7, 8), 3)
    assert finding.file.endswith("options.cuh")
    assert "shared int tile[128] (options.cuh:6)" in finding.message
    assert (write.op, write.line, read.op, read.line) == ("write", 7, "read", 8)
    assert write.index == read.index == (write.thread[0],) == (127 - read.thread[0],)
    assert write.block == read.block == (0, 0, 0)


def test_a_call_raises_for_an_error_and_carries_the_report():
    with pytest.raises(smemlab.HazardError, match="race on shared int tile") as raised:
        kernel("racy")[1, 128](ints())
    assert kinds(raised.value.report.findings) == ["race"]


def test_a_call_warns_at_the_caller_s_line_and_still_runs():
    out = ints(1)
    with pytest.warns(smemlab.HazardWarning, match="same value") as caught:
        assert kernel("flag")[1, 32](out) is None
    assert caught[0].filename == __file__
    assert out[0] == 1


def test_strict_makes_a_warning_an_error():
    assert kernel("flag")[1, 32].check(ints()).ok
    assert not kernel("flag")[1, 32].check(ints(), strict=True).ok


@pytest.mark.parametrize("ignore", ["race", ["race"], {"race", "assert"}])
def test_ignored_kinds_are_suppressed(ignore):
    report = kernel("racy")[1, 128].check(ints(), ignore=ignore)
    assert (report.ok, kinds(report.findings), kinds(report.suppressed)) == (True, [], ["race"])
    assert "1 suppressed" in str(report)


@pytest.mark.parametrize(
    "options", [{"ignore": ["races"]}, {"ignore": 3}, {"blocks": 0}, {"blocks": 1.5}]
)
def test_a_bad_option_is_refused_before_anything_runs(options):
    out = ints()
    with pytest.raises(smemlab.ArgumentError, match=next(iter(options))):
        kernel("flag")[1, 32].check(out, **options)
    assert not out.any()


@pytest.mark.parametrize("name", ["commented", "commented_for_all"])
def test_a_comment_silences_unless_strict(name):
    report = kernel(name)[1, 32].check(ints())
    assert (len(report.findings), len(report.suppressed)) == (0, 1)
    assert not kernel(name)[1, 32].check(ints(), strict=True).ok


def test_a_comment_silences_only_its_kinds_and_its_line():
    assert kinds(kernel("commented_for_another_kind")[1, 32].check(ints()).findings) == ["race"]
    report = kernel("one_of_two_commented")[1, 32].check(ints())
    assert [finding.lines for finding in report.findings] == [(32, 33)]


@pytest.mark.parametrize("corner", [(0, 0), (6, 0), (0, 4), (6, 4)])
def test_a_sample_of_blocks_has_the_corners_and_the_rest_still_run(corner):
    out = ints(35)
    report = kernel("racy_in_one_block")[(7, 5), 32].check(out, *corner, blocks=4)
    assert (kinds(report.findings), report.blocks_checked) == (["race"], 4)
    assert "only 4 of 35 blocks" in str(report)
    assert out.all()


@pytest.mark.parametrize("blocks", [1, 2, 5, 17, 34, 35, 1000])
def test_exactly_as_many_blocks_are_checked_as_asked_for(blocks):
    launch = kernel("racy_in_one_block")[(7, 5), 32]
    reports = [launch.check(ints(35), x, y, blocks=blocks) for x in range(7) for y in range(5)]
    assert sum(not report.ok for report in reports) == reports[0].blocks_checked == min(blocks, 35)


def test_a_fault_in_a_block_that_is_not_checked_is_still_reported():
    values = np.zeros(40, np.float32)
    report = kernel("copy")[4, 32].check(values, np.zeros(128, np.float32), blocks=1)
    assert [(f.kind, f.variable) for f in report.findings] == [("out-of-bounds", "in")]


def test_a_schedule_shows_the_wrong_numbers_repeatably():
    def result(seed):
        out = ints(128)
        assert kinds(kernel("racy")[1, 128].check(out, schedule=seed).findings) == ["race"]
        return out.tolist()

    assert result(1) == result(1) != list(range(128, 0, -1))
    assert len({tuple(result(seed)) for seed in range(8)}) > 1


def test_views_of_one_buffer_keep_their_own_bounds_and_rights():
    buffer = np.zeros(96, np.float32)
    [finding] = kernel("copy")[1, 1].check(buffer[8:8], buffer).findings
    assert finding.kind == "out-of-bounds"
    report = kernel("copy")[1, 32].check(buffer[:31], buffer)
    assert [(f.kind, f.variable) for f in report.findings] == [("out-of-bounds", "in")]
    locked = buffer[:32]
    locked.flags.writeable = False
    assert kinds(kernel("copy")[1, 32].check(buffer, locked).findings) == ["read-only"]


def test_endless_racing_gives_a_short_report():
    report = kernel("races_on_and_on")[4, 256].check(ints(), 500)
    assert report.findings[0].count > 100_000
    assert len(str(report).splitlines()) < 10


def test_a_report_pickles_and_is_json():
    report = kernel("racy")[1, 128].check(ints())
    assert pickle.loads(pickle.dumps(report)) == report
    plain = json.loads(json.dumps(report.to_dict()))
    assert plain["ok"] is False
    assert plain["findings"][0]["lines"] == [7, 8]
    assert plain["findings"][0]["accesses"][0]["op"] == "write"


def test_a_bug_from_two_launches_is_one_finding():
    reports = [kernel("racy")[grid, 128].check(ints()) for grid in (1, 2)]
    [finding] = merge_reports(reports).findings
    assert finding.blocks == 3
    assert finding.count == sum(report.findings[0].count for report in reports)
