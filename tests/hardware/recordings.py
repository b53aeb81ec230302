"""The H100's recordings, which tests/data/hardware/README.md describes."""

import functools
import json

import cases
import smemlab

FOLDER = cases.DATA / "hardware"


def read(name):
    text = (FOLDER / name).read_text()
    return list(map(json.loads, text.splitlines())) if name.endswith("l") else json.loads(text)


def together(sources):
    """One module of several sources, which costs one compilation. Each keeps its line numbers."""
    parts = (f"namespace n{i} {{\n{text}\n}}\n#undef TILE\n" for i, text in enumerate(sources))
    return smemlab.compile("".join(parts), include_dirs=[FOLDER])


KERNELS = {record["name"]: record for record in read("kernels.json")}


@functools.cache
def classics():
    return together(f'#include "{record["file"]}"' for record in KERNELS.values())


def profile_classic(name, module=None, more_shared=0, **options):
    record = KERNELS[name]
    arguments = [cases.make_argument(index, spec) for index, spec in enumerate(record["args"])]
    kernel = (classics() if module is None else module)[name]
    launch = kernel[tuple(record["grid"]), tuple(record["block"]), record["shared"] + more_shared]
    return launch.profile(*arguments, **options), arguments


def counters(profile):
    """Under the names that the recordings use."""
    found = {}
    for op in ("load", "store", "atomic"):
        for count in ("requests", "wavefronts", "conflicts"):
            found[f"{op}_{count}"] = getattr(getattr(profile, f"shared_{op}s"), count)
        for count in ("requests", "sectors"):
            found[f"global_{op}_{count}"] = getattr(getattr(profile, f"global_{op}s"), count)
    return found


def disagreements(profile, measured):
    found = counters(profile)
    return {
        name: (found[name], count)
        for name, count in measured.items()
        if found.get(name, count) != count
    }
