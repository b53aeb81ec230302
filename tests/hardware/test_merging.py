"""The model of the assembler, against what ptxas made of small PTX fragments."""

import re
from collections import Counter

import numpy as np
import pytest
import smemlab
from hardware import recordings

FRAGMENTS = recordings.read("ptxas_merging.jsonl") + recordings.read("ptxas_probes.jsonl")
WIDTHS = {"U8": 1, "S8": 1, "U16": 2, "S16": 2, "": 4, "64": 8, "128": 16}

KERNEL = """
.visible .entry k{number}(.param .u64 pg, .param .u32 pn) {{
.reg .b32 %v<32>, %k<8>, %t, %y, %n, %s, %a, %b, %i, %j, %acc;
.reg .b64 %d<16>, %g, %w, %x;
.reg .b16 %h<8>;
.reg .pred %p, %q, %r;
{declarations}
ld.param.u64 %g, [pg]; cvta.to.global.u64 %g, %g; ld.param.u32 %n, [pn];
mov.u32 %t, %tid.x; mov.u32 %y, %tid.y; setp.gt.u32 %p, %t, %n; setp.gt.u32 %q, %y, %n;
{body}
{results}
ret;
}}"""


def kernel_of(number, fragment):
    """Every %v and %d register that the fragment names is used afterwards."""
    registers = sorted(set(re.findall(r"%[vd]\d+|%acc", fragment["ptx"])))
    results = (f"st.global.b{64 if 'd' in name else 32} [%g], {name};" for name in registers)
    # The fragments' own guards are to be true, and their branches not taken.
    body = re.sub(r"@%p (?=ld)", "@!%p ", fragment["ptx"]).replace(";", ";\n")
    return KERNEL.format(
        number=number, declarations=fragment["declarations"], body=body, results="\n".join(results)
    )


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    path = tmp_path_factory.mktemp("merging") / "fragments.ptx"
    head = ".version 9.0\n.target sm_90\n.address_size 64\n.extern .shared .align 16 .b8 dyn[];\n"
    path.write_text(head + "".join(kernel_of(*numbered) for numbered in enumerate(FRAGMENTS)))
    return smemlab.load(path)


def issued(module, number):
    """By one thread, in one round of any loop whose length only the launch knows."""
    n = 1 if "LOOP:" in FRAGMENTS[number]["ptx"] or "D1:" in FRAGMENTS[number]["ptx"] else 4
    profile = module[f"k{number}"][1, 1, 1024].profile(np.zeros(1024, np.int32), n)
    found = Counter()
    for line in profile.lines:
        if line.worst and line.worst.op != "atomic":
            found[line.worst.op, line.worst.width] += line.shared.requests
    return found


@pytest.mark.parametrize("number", range(len(FRAGMENTS)), ids=[f["name"] for f in FRAGMENTS])
def test_fragment(module, number):
    fragment = FRAGMENTS[number]
    expected = Counter(
        ("load" if op == "LDS" else "store", WIDTHS[suffix])
        for op, suffix in re.findall(r"(LDS|STS)\.?(\w*)", " ".join(fragment["sass"]))
    )
    if "%n trips" in fragment["name"]:  # ptxas lists the one load again for each unrolled round
        expected = Counter(set(expected))
    assert issued(module, number) == expected
