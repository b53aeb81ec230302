import json
import pickle

import numpy as np
import pytest
import smemlab


def floats(count):
    return np.arange(count, dtype=np.float32)


def ints(count):
    return np.arange(count, dtype=np.int32)


def test_a_reduction_halves_from_barrier_to_barrier(module, line_of):
    out = floats(1)
    trace = module["sum"][1, 16].trace(floats(16), out)
    expected = floats(16)
    for phase, step in zip(trace.phases, (0, 8, 4, 2, 1), strict=True):
        expected[:step] += expected[step : 2 * step]
        np.testing.assert_array_equal(phase.arrays["partial"], expected, strict=True)
    barriers = [phase.barrier and phase.barrier.line for phase in trace.phases]
    assert barriers == [line_of("if (t < step)") - 1] * 4 + [None]
    assert out[0] == 120
    assert not trace.truncated


def test_an_access_has_its_thread_index_line_and_value(module, line_of):
    trace = module["transpose"][1, (32, 32)].trace(floats(1024), floats(1024))
    writes, reads = (phase.accesses for phase in trace.phases)
    assert {(a.op, a.thread, a.index, a.value) for a in reads} == {
        ("read", (x, y, 0), (x, y), 32 * x + y) for x in range(32) for y in range(32)
    }
    assert {(a.op, a.variable, a.line) for a in writes} == {
        ("write", "tile", line_of("tile[y][x]"))
    }
    assert [call.line for call in writes[0].calls] == [line_of("void transpose(")]
    assert trace.phases[0].arrays["tile"].shape == (32, 32)


def test_every_kind_of_variable_has_its_declared_type(module):
    first, second, last = module["medley"][1, 4, 16].trace(np.zeros(4)).phases
    assert first.written["flags"].tolist() == [True, True, False]
    assert first.arrays["items"]["weight"].tolist() == [0, 0.5, 1, 1.5]
    assert first.arrays["both"]["wide"]["x"].tolist() == [0, 1, 2, 3]
    assert first.arrays["shorts"].tobytes() == np.ones(4, np.float32).tobytes()
    assert (first.arrays["count"].shape, first.arrays["count"], last.arrays["count"]) == ((), 0, 40)
    assert [(a.atomic, a.op, a.value) for a in second.accesses] == [
        (True, "write", total) for total in (10, 20, 30, 40)
    ]
    assert [a.value for a in last.accesses if a.variable == "items"] == [1.5, 1, 0.5, 0]
    assert [a.index for a in last.accesses if a.variable == "shorts"] == [(1,), (3,), (5,), (7,)]


def test_carved_pieces_are_arrays_of_their_own(module):
    phase = module["carved"][1, 4, 40].trace(np.zeros(4)).phases[0]
    assert list(phase.arrays) == ["flags", "sums"]
    assert phase.arrays["sums"].tolist() == [0, 1.5, 3, 4.5]
    assert phase.written["flags"].tolist() == [True] * 4 + [False]


def test_an_array_that_the_optimiser_removes_shows_each_threads_own_store(module):
    (phase,) = module["one_slot"][1, 4].trace(ints(4), ints(4)).phases
    assert [a.value for a in phase.accesses if a.op == "write"] == [0, 1, 2, 3]
    assert {a.value for a in phase.accesses if a.op == "read"} == {phase.arrays["s"][6]}
    assert np.flatnonzero(phase.written["s"]).tolist() == [6]


def test_arrays_with_one_name_are_told_apart(module):
    arrays = module["same_names"][1, 2].trace(ints(2)).phases[-1].arrays
    assert sorted(array[:2].tolist() for array in arrays.values()) == [[5, 5], [6, 6]]


def test_an_overrun_is_laid_to_the_array_that_was_meant(module):
    phase = module["overrun"][1, 4].trace(ints(4)).phases[0]
    assert (phase.accesses[-1].variable, phase.accesses[-1].index) == ("first", (4,))


@pytest.mark.parametrize(
    ("block", "here"), [(0, 0), (23, 321), ((1,), 1), ((1, 2), 21), ([0, 1, 3], 310)]
)
def test_a_block_goes_by_number_or_coordinates(module, block, here):
    trace = module["place"][(2, 3, 4), 2].trace(ints(1), block=block)
    assert trace.phases[0].arrays["here"] == here
    assert trace.block == (here % 10, here // 10 % 10, here // 100)


@pytest.mark.parametrize("block", [2, -1, (0, 1), (), "0", 0.0, (0, 0, 0, 0)])
def test_a_block_outside_the_grid_is_refused_before_anything_runs(module, block):
    data = ints(8)
    with pytest.raises(smemlab.ArgumentError, match="block"):
        module["reverse"][2, 4, 16].trace(data, 4, block=block)
    assert data.tolist() == list(range(8))


def test_the_cap_on_accesses_cuts_the_record_and_not_the_kernel(module):
    out = ints(4)
    trace = module["rounds"][1, 4].trace(out, 100, max_accesses=12)
    assert trace.truncated
    assert "12 accesses" in str(trace)
    assert sum(len(phase.accesses) for phase in trace.phases) == 11
    assert trace.phases[-1].arrays["counter"] == 2
    assert out.tolist() == [99] * 4


def test_the_cap_on_phases(module):
    trace = module["rounds"][1, 4].trace(ints(4), 5000)
    assert (len(trace.phases), trace.truncated) == (1024, True)
    assert "1,024 phases" in trace.note


def test_a_kernel_without_shared_memory_has_one_empty_phase(source):
    launch = smemlab.load(source)["shift"][1, 4]
    (phase,) = launch.trace(ints(4), ints(4)).phases
    assert (phase.accesses, phase.arrays) == ((), {})


def test_a_fault_is_raised(module):
    with pytest.raises(smemlab.HazardError, match="out-of-bounds"):
        module["reverse"][1, 64].trace(ints(64), 64)


def test_it_pickles_and_makes_strict_json(module):
    trace = module["medley"][1, 4, 16].trace(np.zeros(4))
    text = json.dumps(trace.to_dict(), allow_nan=False)
    assert json.dumps(pickle.loads(pickle.dumps(trace)).to_dict()) == text
    phase = json.loads(text)["phases"][0]
    assert phase["arrays"]["flags"] == [1, 2, None]
    assert phase["accesses"][0]["variable"] == "count"
