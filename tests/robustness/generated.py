"""PTX that is as large as one likes, in each of the ways that PTX can be large."""

from pathlib import Path

import numpy as np
import smemlab

HEADER = ".version 8.0\n.target sm_90\n.address_size 64\n"
ADD_ONE = "add.s32 %x, %x, 1;\n"


def kernel(body, functions=""):
    """Stores what `body` leaves in %x, which starts as the value that was there."""
    return f"""{HEADER}{functions}
        .entry k(.param .u64 out) {{
        .reg .b32 %x, %r<9999999>; .reg .b64 %out; .reg .pred %p;
        ld.param.u64 %out, [out]; ld.global.u32 %x, [%out];
        {body}
        st.global.u32 [%out], %x; }}"""


def each(count, template):
    return "".join(template.format(i=i, next=i + 1) + "\n" for i in range(count))


def calls(depth, times):
    """Each function calls the one before it so many times."""
    first = ".global .u32 g; .func f0() { red.global.add.u32 [g], 1; }\n"
    rest = each(depth, ".func f{next}() {{ " + "call f{i}, (); " * times + "}}")
    return kernel(f"call f{depth}, (); ld.global.u32 %x, [g];", first + rest)


def nested_loops(depth):
    ends = reversed(
        each(depth, f"{ADD_ONE.strip()} setp.lt.s32 %p, %x, 0; @%p bra L{{i}};").split("\n")
    )
    return kernel(each(depth, "L{i}: membar.cta;") + "\n".join(ends))


def live_values(count):
    loads = each(count, "ld.volatile.global.u32 %r{i}, [%out];")
    return kernel(loads + each(count, "add.s32 %x, %x, %r{i};"))


def printing_for_ever():
    text = ", ".join(["65"] * 4000)
    functions = f""".extern .func (.param .b32 r) vprintf(.param .b64 a, .param .b64 b);
        .global .b8 text[4001] = {{{text}}};"""
    body = """.param .b64 a, b; .param .b32 r; cvta.global.u64 %out, text;
        L: st.param.b64 [a], %out; st.param.b64 [b], 0; call (r), vprintf, (a, b); bra L;"""
    return kernel(body, functions)


def shared_accesses(count):
    """Neighbouring words, which an assembler would think of merging."""
    steps = (
        f"st.shared.u32 [s+{i % 64 * 4}], %x; ld.shared.u32 %x, [s+{i % 64 * 4}];"
        for i in range(count)
    )
    return kernel(".shared .align 16 .b8 s[256];" + ADD_ONE.join(["", *steps]))


def counting(step, declaration=""):
    """Repeats a step that adds 1."""
    return lambda count: kernel(each(count, step), each(count, declaration))


# Each makes a kernel that adds `count` to what it is given, with the most that the tests try.
COUNTERS = {
    "instructions": (counting(ADD_ONE), 100_000),
    "registers": (counting("add.s32 %r{i}, %x, 1; mov.b32 %x, %r{i};"), 50_000),
    "scopes": (counting("{{ .reg .b32 t; add.s32 t, %x, 1; mov.b32 %x, t; }}"), 50_000),
    "branches": (counting(f"setp.lt.s32 %p, %x, 0; @%p bra L{{i}}; {ADD_ONE} L{{i}}:"), 25_000),
    "loops": (counting(f"L{{i}}: {ADD_ONE} setp.lt.s32 %p, %x, 0; @%p bra L{{i}};"), 25_000),
    "barriers": (counting(f"bar.sync 0; {ADD_ONE}"), 25_000),
    "functions": (
        counting(f"call f{{i}}, (); {ADD_ONE}", ".func f{i}() {{ membar.cta; }}"),
        25_000,
    ),
    "kernels": (counting(ADD_ONE, ".entry k{i}() {{ ret; }}"), 10_000),
    "variables": (
        counting("ld.global.u32 %r0, [v{i}]; add.s32 %x, %x, %r0;", ".global .u32 v{i} = 1;"),
        8_000,
    ),
    "shared variables": (
        counting(f"st.shared.u8 [s{{i}}], 1; {ADD_ONE}", ".shared .u8 s{i};"),
        10_000,
    ),
    "shared accesses": (shared_accesses, 25_000),
}


def stored_by(ptx, folder, modes=("run",)):
    """What one thread of the kernel stores, in each mode."""
    path = Path(folder, "generated.ptx")
    path.write_text(ptx)
    launch = smemlab.load(path)["k"][1, 1]
    out = np.zeros((len(modes), 1), np.int32)
    for mode, row in zip(modes, out, strict=True):
        getattr(launch, mode)(row, workers=1)
    return set(out.flat)
