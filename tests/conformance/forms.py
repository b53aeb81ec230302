"""A form is a few lines of PTX with one result. A kernel runs many forms, a thread to a case."""

from dataclasses import dataclass

import numpy as np
from conformance.operands import CASES, noise, operands, width

THREADS = 256
PARTIAL_CASES = 512  # the last ones, where %on is false in some lanes


@dataclass(frozen=True)
class Form:
    """`body` sets %r from %a, %b, %c and %d, in the lanes where %on holds.

    It may use %mask (those lanes), %lane, %p, %q, %t0 to %t3, %w0 to %w3, and eight bytes of its
    own at each of %shared and %global.
    """

    name: str
    result: str
    sources: tuple[str, ...]
    body: str
    any_nan: bool = False  # the payload of a double-precision NaN is left open


def lanes_on():
    on = np.ones(CASES, np.uint64)
    on[-PARTIAL_CASES:] = noise("on", PARTIAL_CASES) % 3 != 0
    on[-64:] = np.arange(64) % 37 == 5  # warps with one lane
    return on


def register_bits(type_):
    return max(width(type_), 16)


def declare(name, type_):
    return f".reg .{'pred' if type_ == 'pred' else f'b{register_bits(type_)}'} {name};"


def load(name, type_, row):
    address = f"[%in+{row * CASES * 8}]"
    if type_ == "pred":
        return f"ld.global.u32 %t0, {address}; setp.ne.u32 {name}, %t0, 0;"
    # The wrong sign, so that an emulator with wider registers has rubbish above the operand.
    return f"ld.global.{'u' if type_[0] == 's' else 's'}{register_bits(type_)} {name}, {address};"


def form_text(form, first_row, out_row):
    address = f"[%out+{out_row * CASES * 8}]"
    lines = ["{", declare("%r", form.result)]
    for i, type_ in enumerate(form.sources):
        lines += [declare(f"%{'abcd'[i]}", type_), load(f"%{'abcd'[i]}", type_, first_row + i)]
    if form.result == "pred":
        lines += ["setp.lt.u32 %r, %lane, 7;", form.body]
        lines += [f"selp.u32 %t0, 1, 0, %r; st.global.u32 {address}, %t0;"]
    else:
        bits = register_bits(form.result)
        lines += [f"mov.b{bits} %r, 77;", form.body, f"st.global.b{bits} {address}, %r;"]
    return "\n".join([*lines, "}\n"])


PROLOGUE = f""".version 8.4
.target sm_90
.address_size 64
.visible .entry forms(.param .u64 operands, .param .u64 results) {{
.reg .pred %on, %p, %q;
.reg .b32 %mask, %lane, %shared, %t<4>;
.reg .b64 %in, %out, %global, %w<4>;
.shared .align 8 .b8 slots[{THREADS * 8}];
mov.u32 %t0, %tid.x; mov.u32 %t1, %ctaid.x; mov.u32 %t2, %ntid.x; mov.u32 %lane, %laneid;
mov.u32 %shared, slots; mad.lo.u32 %shared, %t0, 8, %shared;
mad.lo.u32 %t0, %t1, %t2, %t0; mul.wide.u32 %w0, %t0, 8;
ld.param.u64 %in, [operands]; cvta.to.global.u64 %in, %in; add.u64 %in, %in, %w0;
ld.param.u64 %out, [results]; cvta.to.global.u64 %out, %out; add.u64 %global, %out, %w0;
add.u64 %out, %global, {CASES * 8};
{load("%on", "pred", 0)}
vote.sync.ballot.b32 %mask, %on, -1;
"""


@dataclass(frozen=True)
class Batch:
    """Forms that share a kernel, `forms(operands, results)`."""

    name: str
    forms: tuple[Form, ...]

    def signatures(self):
        return list(dict.fromkeys(form.sources for form in self.forms))

    def ptx(self):
        first_rows, rows = {}, 1
        for sources in self.signatures():
            first_rows[sources] = rows
            rows += len(sources)
        texts = [form_text(form, first_rows[form.sources], i) for i, form in enumerate(self.forms)]
        return PROLOGUE + "".join(texts) + "ret;\n}\n"

    def arguments(self):
        table = np.vstack([lanes_on(), *map(operands, self.signatures())])
        return table, np.zeros((1 + len(self.forms), CASES), np.uint64)

    def results(self, array):
        """Pairs each form with its row. Row 0 is what %global pointed to."""
        for form, row in zip(self.forms, array[1:], strict=True):
            if form.any_nan:
                row[np.isnan(row.view(np.float64))] = 2**63 - 1
            yield form, row
