"""Each instruction gives what it gave on an H100. No compiler is needed here."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conformance import bounds, emulate, instructions, recording
from conformance.forms import PARTIAL_CASES
from conformance.operands import CASES, operands
from smemlab import _core


def disagreement(form, results):
    """Says how the results differ from the H100's, if they do."""
    if not recording.is_approximate(form.name):
        return None if recording.digest(results) == recording.digests()[form.name] else form.name
    sources, recorded = operands(form.sources), recording.values()[form.name]
    for case in np.flatnonzero(bounds.strays(form.name, form.result, sources, results, recorded)):
        given = ", ".join(map(hex, sources[:, case]))
        return f"{form.name} of {given} is {results[case]:#x}; an H100 gives {recorded[case]:#x}"
    return None


@pytest.mark.parametrize("batch", instructions.batches(), ids=lambda batch: batch.name)
def test_matches_the_h100(batch):
    differences = [disagreement(form, results) for form, results in emulate.run_batch(batch)]
    assert not list(filter(None, differences))


def test_the_recording_has_exactly_the_supported_instructions():
    forms = [form.name for batch in instructions.batches() for form in batch.forms]
    assert sorted(forms) == sorted(name for name in recording.names() if ".cu " not in name)


def test_a_lone_thread_gets_the_same_bits_as_a_full_warp():
    """What all lanes share is worked out once, by scalar code instead of the vector loop."""
    batch, cases = instructions.vectorised_batch(), CASES - PARTIAL_CASES
    together, alone = emulate.run_batch(batch), emulate.run_batch(batch, threads=1, cases=cases)
    pairs = zip(together, alone, strict=True)
    assert not [form.name for (form, a), (_, b) in pairs if (a[:cases] != b[:cases]).any()]


@pytest.mark.parametrize("level", sorted(set(_core.SIMD_LEVELS) - {_core.SIMD_LEVEL}))
def test_every_simd_level_gives_the_same_bits(level):
    printed = subprocess.run(
        [sys.executable, "-m", "conformance.emulate"],
        cwd=Path(__file__).parents[1],
        env=os.environ | {"SMEMLAB_SIMD": level},
        stdout=subprocess.PIPE,
        check=True,
    ).stdout
    assert json.loads(printed) == emulate.vectorised_digests()
