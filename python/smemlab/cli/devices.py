"""`smemlab devices`: the GPUs that can be emulated."""

from __future__ import annotations

import argparse
import dataclasses
import json

from smemlab.hardware.devices import Device, devices
from smemlab.results.table import table

_HEADER = [
    ("", "", "", "", "shared KB", "KB a block", "L1 KB", "", "threads", "blocks"),
    ("name", "card", "cc", "SMs", "an SM", "(opt-in)", "an SM", "L2 MB", "an SM", "an SM"),
]


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="smemlab devices",
        description="Lists the GPUs that can be emulated. Any compute capability from 2.0 to 12.1, "
        "such as sm_86 or 8.6, names a device too.",
    )
    parser.add_argument("names", nargs="*", metavar="DEVICE", help="show only these")
    parser.add_argument("--json", action="store_true", help="give every figure, as JSON")
    options = parser.parse_args(argv)
    chosen = [devices[name] for name in options.names or devices]
    if options.json:
        print(json.dumps([dataclasses.asdict(device) for device in chosen], indent=2))
    else:
        print(table("<<>>>>>>>>", [*_HEADER, *map(_row, chosen)], indent=""))
    return 0


def _row(device: Device) -> tuple[object, ...]:
    opt_in = device.shared_per_block_opt_in
    return (
        device.name,
        device.title.removeprefix("NVIDIA "),
        "{}.{}".format(*device.compute_capability),
        device.sm_count or "-",
        device.shared_per_sm >> 10,
        f"{device.shared_per_block >> 10}"
        + (f" ({opt_in >> 10})" if opt_in > device.shared_per_block else ""),
        device.l1_bytes >> 10 if device.l1_bytes else "-",
        f"{device.l2_bytes / 2**20:g}" if device.l2_bytes else "-",
        device.threads_per_sm,
        device.blocks_per_sm,
    )
