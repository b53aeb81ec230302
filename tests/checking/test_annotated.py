"""Each annotated kernel gives exactly the findings that its comments name."""

import pytest
from checking.annotated import KERNELS


def outline(report):
    return sorted((f.kind, f.severity, f.lines) for f in report.findings)


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_findings_are_exactly_those_marked(kernel):
    report = kernel.check()
    assert outline(report) == kernel.expected, str(report)
    assert {words: words in str(report) for words in kernel.says} == kernel.says, str(report)


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_verdict_does_not_depend_on_the_schedule(kernel):
    for seed in range(3):
        report = kernel.check(schedule=seed)
        kinds = [(kind, severity) for kind, severity, _ in outline(report)]
        assert kinds == [(kind, severity) for kind, severity, _ in kernel.expected], str(report)
