import json
import pickle

import numpy as np
import pytest
import smemlab
from hardware import recordings
from smemlab import bank_conflicts


def strided(step, lanes=32):
    return [lane * step for lane in range(lanes)]


def test_every_recorded_pattern():
    patterns = recordings.read("bank_patterns.jsonl")
    assert len(patterns) == 600
    for pattern in patterns:
        cost = bank_conflicts(pattern["offsets"], width=pattern["width"], op=pattern["op"])
        assert (cost.wavefronts, cost.conflicts) == (pattern["wavefronts"], pattern["conflicts"]), (
            pattern
        )


def test_an_atomic_has_no_broadcast():
    assert bank_conflicts([0] * 32).wavefronts == 1
    assert bank_conflicts([0] * 32, op="atomic").wavefronts == 32


def test_offsets_far_apart_are_told_apart():
    assert bank_conflicts(strided(1 << 25)).wavefronts == 32
    assert bank_conflicts([0, 8192, 0, 8192, 16384]).wavefronts == 3


def test_missing_lanes_are_idle():
    assert bank_conflicts(strided(128, lanes=5)).conflicts == 4
    assert bank_conflicts(np.arange(0, 256, 8), width=8).ideal == 2
    nobody = bank_conflicts([])
    assert (nobody.wavefronts, nobody.ideal, nobody.busiest_bank) == (0, 0, None)


@pytest.mark.parametrize(
    ("device", "offsets", "width", "wavefronts"),
    [
        ("gt630m", strided(8), 4, 2),
        ("gt630m", strided(1), 1, 1),
        ("gt630m", strided(8), 8, 2),
        ("gt630m", [0] * 32, 8, 2),  # half-warps never share a pass
        ("k80", strided(8), 4, 1),  # words i and i + 32 come out together
        ("k80", strided(16), 4, 2),
        ("gtx1080", strided(128), 4, 32),
        ("v100", [0] * 32, 16, 2),
    ],
)
def test_other_generations(device, offsets, width, wavefronts):
    assert bank_conflicts(offsets, width=width, device=device).wavefronts == wavefronts


@pytest.mark.parametrize(
    ("device", "width", "op"),
    [("gt630m", 16, "load"), ("k80", 8, "store"), ("gtx1080", 8, "load"), ("k80", 4, "atomic")],
)
def test_a_rule_without_a_source_is_refused_by_name(device, width, op):
    with pytest.raises(smemlab.UnsupportedError, match=f"{width}-byte {op}s .* on {device}"):
        bank_conflicts([0], width=width, op=op, device=device)


@pytest.mark.parametrize(
    ("offsets", "options", "message"),
    [
        ([0, 4, 6], {}, "lane 2 is 6, which is misaligned for 4 bytes"),
        ([0, 8], {"width": 16}, "lane 1 is 8, which is misaligned for 16"),
        ([None, -4], {}, "lane 1 is -4, but must be at least 0"),
        ([2**31], {}, r"lane 0 is \d+, but must be below"),
        ([0, 4.0], {}, "lane 1 must be a whole number"),
        (strided(4, lanes=33), {}, "a warp has 32 lanes"),
        (4, {}, "one item for each lane"),
        ([0], {"width": 12}, "width must be 1, 2, 4, 8 or 16"),
        ([0], {"op": "read"}, "op must be 'load'"),
    ],
)
def test_bad_input(offsets, options, message):
    with pytest.raises(smemlab.ArgumentError, match=message):
        bank_conflicts(offsets, **options)


def test_the_result_explains_itself():
    cost = bank_conflicts(strided(64))
    assert str(cost) == (
        "4-byte load: 16 wavefronts for an ideal of 1; lanes 0, 2, ..., 30 want 16 words of bank 0"
    )
    assert pickle.loads(pickle.dumps(cost)) == cost
    assert json.loads(json.dumps(cost.to_dict()))["banks"][:3] == [0, 16, 0]
