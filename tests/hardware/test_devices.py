import copy
import json

import numpy as np
import pytest
import smemlab
from hardware import recordings
from smemlab.cli import main
from smemlab.hardware.limits import check_launch

SOURCE = """

__global__ void plain(int *out) { out[0] = 1; }
__global__ void with_static(int *out) {
    __shared__ volatile char fixed[1024];
    fixed[0] = 1;
    out[0] = 1;
}
__global__ void __launch_bounds__(128) bounded(int *out) { out[0] = 1; }
"""


@pytest.fixture(scope="module")
def unit():
    return smemlab.compile(SOURCE)


def test_the_h100_is_as_its_driver_says():
    said, h100 = recordings.read("device.json")["properties"], smemlab.devices["h100"]
    assert h100.compute_capability == (said["major"], said["minor"])
    assert (list(h100.max_block), list(h100.max_grid)) == (
        said["maxThreadsDim"],
        said["maxGridSize"],
    )
    for ours, theirs in {
        "sm_count": "multiProcessorCount",
        "threads_per_block": "maxThreadsPerBlock",
        "threads_per_sm": "maxThreadsPerMultiProcessor",
        "blocks_per_sm": "maxBlocksPerMultiProcessor",
        "registers_per_block": "regsPerBlock",
        "registers_per_sm": "regsPerMultiprocessor",
        "shared_per_block": "sharedMemPerBlock",
        "shared_per_block_opt_in": "sharedMemPerBlockOptin",
        "shared_per_sm": "sharedMemPerMultiprocessor",
        "reserved_bytes": "reservedSharedMemPerBlock",
        "l2_bytes": "l2CacheSize",
    }.items():
        assert getattr(h100, ours) == said[theirs], ours


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        ("H100", "h100"),
        ("RTX 4090", "rtx4090"),
        ("Tesla T4", "t4"),
        ("SM_86", "sm_86"),
        ("2.1", "sm_21"),
        ("12.0", "sm_120"),
    ],
)
def test_spellings(spelling, name):
    assert smemlab.devices[spelling].name == name


def test_devices_is_a_mapping_of_cards():
    assert all(device.name == name and device.sm_count for name, device in smemlab.devices.items())
    assert "h10" not in smemlab.devices
    assert smemlab.devices["sm_86"].sm_count is None


@pytest.mark.parametrize(
    ("name", "near"),
    [
        ("h10", "h100"),
        ("GeForce RTX 4009", "rtx4090"),
        ("8.5", "sm_8"),
        ("", "gt630m"),
        ("\0", "gt630m"),
        ("h100\0", "h100"),
    ],
)
def test_an_unknown_device_lists_near_names(name, near):
    with pytest.raises(smemlab.ArgumentError, match=f"no device is called .*; .*{near}"):
        smemlab.devices[name]


@pytest.mark.parametrize("record", recordings.read("launch_errors.jsonl"), ids=lambda r: r["name"])
def test_recorded_launches(unit, record):
    kernel = copy.copy(unit)["with_static" if record["static"] else "plain"]
    if record.get("set_attribute") == "cudaSuccess":
        kernel.max_dynamic_shared_bytes = record["opt_in"]
    elif "opt_in" in record:
        with pytest.raises(smemlab.LaunchError) as refusal:
            kernel.max_dynamic_shared_bytes = record["opt_in"]
        assert refusal.value.code == record["set_attribute"]

    out, code = np.zeros(1, np.int32), "cudaSuccess"
    try:
        kernel[tuple(record["grid"]), tuple(record["block"]), record["shared"]].run(out, workers=1)
    except smemlab.LaunchError as error:
        code = error.code
    assert (code, out[0]) == (record["launch"], code == "cudaSuccess")


def test_launch_bounds_limit_the_block(unit):
    with pytest.raises(smemlab.LaunchError, match=r"256 threads .* __launch_bounds__\(128\)"):
        unit["bounded"][1, 256].run(np.zeros(1, np.int32))


@pytest.mark.parametrize(
    ("device", "needs", "message"),
    [
        (
            "h100",
            {"static_bytes": 4, "dynamic_bytes": 49152},
            r"4 static \+ 49152 dynamic = 49156 .* 49152 .*max_dynamic_shared_bytes = 49152",
        ),
        ("t4", {"dynamic_bytes": 70000}, "limit on t4 is 65536 with the opt-in"),
        ("gt630m", {"static_bytes": 16, "dynamic_bytes": 50000}, "is 49152; ask for at most 49136"),
        ("gt630m", {"grid": (65536, 1, 1)}, "grid.x is 65536, but the limit on gt630m is 65535"),
        ("h100", {"static_bytes": 49153}, "only an extern __shared__ array"),
        ("h100", {"block": (32, 33, 1)}, "32 x 33 x 1 = 1056 threads"),
        ("h100", {"block": (64, 1, 1), "required_threads": (32, 1, 1)}, "requires exactly 32"),
        ("h100", {"grid": (-1, 1, 1)}, "-1, which is negative"),
        ("h100", {"dynamic_bytes": 2**64}, "past every GPU's limit"),
    ],
)
def test_a_refusal_gives_the_sum_and_the_limit(device, needs, message):
    with pytest.raises(smemlab.LaunchError, match=message):
        check_launch(smemlab.devices[device], **{"grid": (1, 1, 1), "block": (32, 1, 1), **needs})


def test_too_many_registers_have_a_code_of_their_own():
    with pytest.raises(smemlab.LaunchError, match="at most 640 threads") as refusal:
        check_launch(smemlab.devices["h100"], (1, 1, 1), (1024, 1, 1), registers=96)
    assert refusal.value.code == "cudaErrorLaunchOutOfResources"


def test_the_devices_command(capsys):
    assert main(["devices"]) == 0
    rows = {line.split()[0]: line.split() for line in capsys.readouterr().out.splitlines()}
    assert " ".join(rows["h100"]) == "h100 H100 9.0 132 228 48 (227) 256 50 2,048 32"
    assert main(["devices", "8.6", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)[0]["shared_per_sm"] == 100 << 10
    assert main(["devices", "h10"]) == 2
