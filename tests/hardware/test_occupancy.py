import csv
import json
import pickle

import pytest
import smemlab
from hardware import recordings
from smemlab import occupancy
from smemlab.cli import main

KB = 1024


def recorded():
    with (recordings.FOLDER / "occupancy.csv").open() as file:
        for row in csv.DictReader(file):
            threads, registers, static, dynamic, opt_in, blocks = map(int, row.values())
            needs = {"threads": threads, "registers": registers, "shared_bytes": static + dynamic}
            yield needs | {"opt_in": bool(opt_in)}, blocks


def test_every_recorded_answer():
    answers = list(recorded())
    assert len(answers) == 280
    for needs, blocks in answers:
        assert occupancy("h100", **needs).blocks_per_sm == blocks, needs


@pytest.mark.parametrize("device", ["h100", "gt630m", "p100", "t4"])
def test_the_cuts_for_one_more_block_are_enough_and_no_more(device):
    keywords = {"shared": "shared_bytes", "registers": "registers", "threads": "threads"}
    advised = 0
    for needs, _ in recorded():
        now = occupancy(device, **needs)
        cuts = {keywords[name]: most for name, most in now.one_more.items()}
        advised += bool(cuts)
        assert not cuts or occupancy(device, **needs | cuts).blocks_per_sm > now.blocks_per_sm
        for name, most in cuts.items():
            assert (
                occupancy(device, **needs | cuts | {name: most + 1}).blocks_per_sm
                <= now.blocks_per_sm
            )
    assert advised > 200


@pytest.mark.parametrize(
    ("capability", "blocks"),
    {
        "3.5": [3, 1, 6, 16, 0],
        "6.1": [6, 2, 6, 32, 0],
        "7.0": [6, 2, 6, 32, 0],
        "7.5": [4, 1, 4, 16, 0],
        "8.0": [8, 3, 6, 32, 0],
        "8.6": [6, 2, 6, 16, 0],
        "8.9": [6, 2, 6, 24, 0],
        "10.0": [8, 4, 6, 32, 0],
        "12.0": [6, 2, 6, 24, 0],
    }.items(),
)
def test_the_answers_of_nvidias_calculator(capability, blocks):
    needs = [(256, 32, 14), (256, 32, 48), (256, 37, 8), (32, 16, 0), (1024, 65, 0)]
    answers = [
        occupancy(capability, threads=t, registers=r, shared_bytes=s * KB) for t, r, s in needs
    ]
    assert [answer.blocks_per_sm for answer in answers] == blocks


def test_shared_memory_is_per_sm_on_a_gt630m():
    three = occupancy("gt630m", threads=256, shared_bytes=14 * KB)
    assert (three.blocks_per_sm, three.warps_per_sm, three.fraction) == (3, 24, 0.5)
    assert (three.limited_by, three.one_more) == ("shared", {"shared": 12 * KB})
    assert "12,288 bytes of shared memory (2,048 fewer)" in str(three)
    assert occupancy("gt630m", threads=(16, 16), shared_bytes=40 * KB).blocks_per_sm == 1
    assert pickle.loads(pickle.dumps(three)) == three


def test_nothing_gets_past_the_cap_on_blocks():
    full = occupancy("h100", threads=32, registers=16)
    assert (full.limited_by, full.one_more) == ("blocks", {})


@pytest.mark.parametrize(
    ("needs", "resource", "message"),
    [
        ({"threads": 1025}, "threads", "limit of 1,024 a block"),
        ({"shared_bytes": 49153}, "shared", "limit of 49,152 a block; the opt-in"),
        ({"shared_bytes": 232449, "opt_in": True}, "shared", "limit of 232,448 a block."),
        ({"registers": 256}, "registers", "limit of 255 a thread"),
        ({"threads": 1024, "registers": 65}, "registers", "limit of 65,536 registers"),
    ],
)
def test_an_impossible_block_names_the_limit(needs, resource, message):
    answer = occupancy("h100", **{"threads": 32, **needs})
    assert (answer.blocks_per_sm, answer.limited_by) == (0, resource)
    assert message in str(answer)


@pytest.mark.parametrize(
    "needs",
    [{"threads": 0}, {"threads": 2.5}, {"threads": ()}, {"shared_bytes": -1}, {"registers": 2**40}],
)
def test_bad_input(needs):
    with pytest.raises(smemlab.ArgumentError, match=next(iter(needs))):
        occupancy("h100", **{"threads": 32, **needs})


def test_a_launch_has_the_registers_that_ptxas_gives():
    launch = recordings.classics()["matmul_register_tiled"][4, 256, 100]
    answer = launch.occupancy()
    assert answer.needs["registers"] == recordings.KERNELS["matmul_register_tiled"]["registers"]
    assert (answer.needs["shared"], answer.blocks_per_sm, answer.limited_by) == (
        4196,
        4,
        "registers",
    )
    assert launch.occupancy(registers=32).blocks_per_sm == 8


def test_the_occupancy_command(capsys):
    words = ["occupancy", "--device", "GT630M", "--threads", "256", "--shared", "14KB"]
    assert main(words) == 0
    assert capsys.readouterr().out.startswith("gt630m: 3 blocks per SM, 24 of 48 warps (50%)")
    assert main([*words, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["limited_by"] == "shared"
    assert main([*words, "--registers", "-1"]) == 2
