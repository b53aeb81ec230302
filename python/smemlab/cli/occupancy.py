"""`smemlab occupancy`: how many blocks fit on an SM."""

from __future__ import annotations

import argparse
import json

from smemlab.cli.sizes import byte_size
from smemlab.hardware.occupancy import occupancy


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="smemlab occupancy",
        description="Works out how many blocks fit on an SM, and what keeps it from holding more.",
    )
    parser.add_argument("--device", default="h100", help="a card or a compute capability (h100)")
    parser.add_argument("--threads", type=int, required=True, metavar="N", help="in a block")
    parser.add_argument(
        "--shared",
        type=byte_size,
        default=0,
        metavar="BYTES",
        help="static plus dynamic, as in 14336 or 14KB (0)",
    )
    parser.add_argument("--registers", type=int, default=32, metavar="N", help="of a thread (32)")
    parser.add_argument("--opt-in", action="store_true", help="lift the limit of 48 KB a block")
    parser.add_argument("--json", action="store_true", help="give the answer as JSON")
    options = parser.parse_args(argv)
    answer = occupancy(
        options.device,
        threads=options.threads,
        shared_bytes=options.shared,
        registers=options.registers,
        opt_in=options.opt_in,
    )
    if options.json:
        print(json.dumps(answer.to_dict(), indent=2))
    else:
        answer.show()
    return 0
