"""`smemlab layout`: where a kernel's shared variables lie."""

from __future__ import annotations

import argparse
import json

from smemlab.cli.sizes import byte_size
from smemlab.errors import ArgumentError
from smemlab.module import load


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="smemlab layout", description="Shows where a kernel's shared variables lie."
    )
    parser.add_argument("file", metavar="FILE", help="a .cu, .cuh or .ptx file")
    parser.add_argument(
        "kernel", metavar="KERNEL", nargs="?", help="as in k or 'k<float, 256>' (all)"
    )
    parser.add_argument("--device", default="h100", help="a card or a compute capability (h100)")
    parser.add_argument(
        "--shared", type=byte_size, default=0, metavar="BYTES", help="the dynamic part (0)"
    )
    parser.add_argument(
        "-D", dest="defines", action="append", metavar="NAME[=VALUE]", help="define a macro"
    )
    parser.add_argument(
        "-I", dest="folders", action="append", metavar="DIR", help="look for headers here"
    )
    parser.add_argument("--json", action="store_true", help="give a list of layouts, as JSON")
    options = parser.parse_intermixed_args(argv)

    module = load(
        options.file,
        defines=options.defines,
        include_dirs=options.folders or (),
        device=options.device,
    )
    names = [options.kernel] if options.kernel else module.kernels
    if not names:
        raise ArgumentError(
            f"{module.name} has no kernels; name a template's instance, as in 'k<float>'"
        )
    layouts = [module[name][1, 1, options.shared].layout() for name in names]
    if options.json:
        print(json.dumps([layout.to_dict() for layout in layouts], indent=2))
    else:
        for number, layout in enumerate(layouts):
            print(end="\n" * bool(number))
            layout.show()
    return 0
