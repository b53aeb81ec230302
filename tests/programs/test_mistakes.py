"""Mistakes of host code become findings, at the lines that mistakes.cu marks."""

from pathlib import Path

import pytest
import smemlab

SOURCE = Path(__file__).parents[1] / "data" / "programs" / "mistakes.cu"

IN_ANY_MODE = {
    "unchecked-launch": ("launch-failed", "the limit"),
    "overrun": ("bad-copy", "256 bytes from byte 0 of 128"),
    "host-overrun": ("bad-copy", "covers 128 bytes, but the destination was allocated with 32"),
    "direction": ("bad-copy", "wrong direction"),
    "shared-symbol": ("bad-copy", "aimed at shared memory (tile)"),
    "shared-copy": ("bad-copy", "aimed at shared memory (tile)"),
    "shared-leaked": ("bad-copy", "aimed at shared memory"),
    "variable-as-pointer": ("bad-copy", "device variable table"),
    "host-pointer": ("bad-pointer", "twice follows a host pointer"),
    "null-pointer": ("bad-pointer", "twice follows a null pointer"),
    "shallow-copy": ("bad-pointer", "first_of follows a host pointer"),
    "device-read": ("bad-pointer", "the host uses the device pointer d_in"),
    "double-free": ("use-after-free", "d_in is freed twice"),
    "free-host": ("bad-pointer", "CUDA did not allocate"),
    "copy-after-free": ("use-after-free", "reads d_in after it was freed"),
    "kernel-after-free": ("use-after-free", "twice uses d_in after it was freed"),
    "managed-after-free": ("use-after-free", "the host uses managed after it was freed"),
    "managed-to-free": ("bad-pointer", "free or delete cannot free managed"),
}
WHEN_CHECKED = {
    "unwritten": ("uninitialized", ""),
    "unwritten-counter": ("uninitialized", ""),
}


def run(mistake, **settings):
    return smemlab.run_program(SOURCE, args=[mistake], timeout=60, **settings)


def marked_lines(mistake):
    lines = enumerate(SOURCE.read_text().splitlines(), 1)
    return {number for number, text in lines if mistake in text.partition("; ")[2].split()[1:]}


@pytest.mark.parametrize(
    ("mistake", "mode"),
    [
        *((mistake, "check") for mistake in IN_ANY_MODE | WHEN_CHECKED),
        *((mistake, "fast") for mistake in ("overrun", "host-pointer", "kernel-after-free")),
    ],
)
def test_a_mistake_is_one_finding_at_its_lines(mistake, mode):
    kind, words = (IN_ANY_MODE | WHEN_CHECKED)[mistake]
    result = run(mistake, mode=mode)
    [finding] = result.report.findings
    assert (finding.kind, finding.file) == (kind, str(SOURCE))
    assert set() < marked_lines(mistake) <= set(finding.lines)
    assert words in finding.message
    assert (result.status, result.exit_status) == ("hazard", 1)


def test_a_copy_of_unwritten_memory_is_a_warning():
    [finding] = run("unwritten-copy").report.warnings
    assert "d_out, which nothing has written" in finding.message
    assert marked_lines("unwritten-copy") <= set(finding.lines)


def test_the_correct_twin_is_clean():
    result = run("none")
    assert (result.status, result.report.findings) == ("ok", ())


def test_a_failed_launch_that_the_program_sees_is_no_finding():
    result = run("checked-launch")
    assert (result.status, result.stdout, result.launches) == ("ok", "invalid argument\n", ())


def test_a_repeated_mistake_is_counted():
    assert run("unchecked-launch").report.findings[0].count == 3


def test_a_host_pointer_is_named_and_brings_the_device_down():
    result = run("host-pointer")
    assert result.report.findings[0].variable == "in"
    assert result.stdout == "cudaErrorIllegalAddress\n"


def test_a_checked_run_goes_on_after_a_small_overrun_as_a_gpu_does():
    result = run("small-overrun")
    assert {finding.kind for finding in result.report.findings} == {"out-of-bounds"}
    assert result.stdout == "cudaSuccess\n"


def test_output_survives_the_crash_that_follows_it():
    assert run("device-read").stdout == "before\n"


def test_a_kind_can_be_ignored():
    assert run("overrun", ignore=["bad-copy"]).status == "ok"


def test_clang_finds_the_same():
    for mistake in ("unchecked-launch", "kernel-after-free"):
        [finding] = run(mistake, compiler="clang").report.findings
        assert finding.kind == IN_ANY_MODE[mistake][0]
        assert marked_lines(mistake) <= set(finding.lines)
