"""Every instruction that the conformance suite runs, as forms."""

import functools
import itertools

from conformance.forms import Batch, Form
from smemlab import _core

BATCH_FORMS = 128
LOOKUP_TABLES = (0x00, 0x1B, 0x80, 0x96, 0xCA, 0xE8, 0xFE)


def pure():
    for operation in _core.operations():
        spelling, result, sources = (operation[key] for key in ("spelling", "result", "sources"))
        registers = ", ".join(f"%{name}" for name in "abcd"[: len(sources)])
        if spelling == "lop3.b32":  # its table must be a constant
            for table in LOOKUP_TABLES:
                body = f"@%on lop3.b32 %r, %a, %b, %c, {table};"
                yield Form(f"lop3.b32 {table:#04x}", result, ("b32",) * 3, body)
            continue
        defined = "and.b32 %b, %b, 31; " if spelling == "fns.b32" else ""
        # Not a guard: ptxas 13.0 drops that from testp and some others, where nvcc never puts one.
        body = f"{defined}@!%on bra idle; {spelling} %r, {registers}; idle:"
        yield Form(spelling, result, tuple(sources), body)


def comparisons():
    """setp with two results and a third source."""
    for (relation, type_), logic, negation in itertools.product(
        [("lt", "s32"), ("geu", "f32"), ("ne", "b64")], ["and", "or", "xor"], ["", "!"]
    ):
        spelling = f"setp.{relation}.{logic}.{type_}"
        body = (
            f"{spelling} %p|%q, %a, %b, {negation}%c; selp.u32 %r, 1, 0, %p; @%q add.u32 %r, %r, 2;"
        )
        yield Form(f"{spelling} p|q, {negation}c", "u32", (type_, type_, "pred"), body)


def carry_chains():
    """Each is given a carry or a borrow, and asked for its result or for the one it leaves."""
    for type_, (first, link) in itertools.product(
        ["u32", "s32", "u64", "s64"],
        [("add", "addc"), ("sub", "subc"), ("mad.lo", "madc.lo"), ("mad.hi", "madc.hi")],
    ):
        plain = "sub" if first == "sub" else "add"
        rest = "%a, %b, %c" if first.startswith("mad") else "%a, %b"
        carry_in, carry_out = f"{plain}.cc.{type_} %r, %d, %c;", f"{plain}c.{type_} %r, 0, 0;"
        for spelling in (f"{first}.cc.{type_}", f"{link}.{type_}", f"{link}.cc.{type_}"):
            body = f"{carry_in} {spelling} %r, {rest};"
            yield Form(spelling, type_, (type_,) * 4, body)
            yield Form(f"{spelling} carry", type_, (type_,) * 4, f"{body} {carry_out}")


def shuffles():
    for mode in ("up", "down", "bfly", "idx"):
        spelling = f"shfl.sync.{mode}.b32"
        # What comes from a lane outside the mask is undefined, so %q says that the source is in it.
        source_is_on = (
            f"selp.u32 %t0, 1, 0, %on; {spelling} %t0, %t0, %b, %c, -1;"
            "setp.ne.and.u32 %q, %t0, 0, %on;"
        )
        shuffle = f"{source_is_on} @%on {spelling} %t1|%p, %a, %b, %c, %mask;"
        yield Form(spelling, "b32", ("b32",) * 3, f"{shuffle} @%q mov.b32 %r, %t1;")
        yield Form(f"{spelling} in range", "pred", ("b32",) * 3, f"{shuffle} @%on mov.pred %r, %p;")


def votes():
    # True in so few lanes that whole warps often agree.
    rarely = "and.b32 %t0, %a, 0x1F00; setp.eq.u32 %p, %t0, 0x500;"
    for mode, negation in itertools.product(
        ["all.pred", "any.pred", "uni.pred", "ballot.b32"], ["", "!"]
    ):
        body = f"{rarely} @%on vote.sync.{mode} %r, {negation}%p, %mask;"
        yield Form(f"vote.sync.{mode} {negation}p", mode.split(".")[1], ("b32",), body)
    for type_ in ("b32", "b64"):
        spelling = f"match.any.sync.{type_}"
        body = f"and.{type_} %a, %a, {1 << int(type_[1:]) - 2 | 3}; @%on {spelling} %r, %a, %mask;"
        yield Form(spelling, "b32", (type_,), body)
        spelling = f"match.all.sync.{type_}"
        body = f"{rarely} selp.{type_} %b, %b, 9, %p; @%on {spelling} %t1|%q, %b, %mask;"
        yield Form(spelling, "b32", ("b32", type_), f"{body} @%on mov.b32 %r, %t1;")
        yield Form(f"{spelling} agree", "pred", ("b32", type_), f"{body} @%on mov.pred %r, %q;")
    for tail in [
        "add.s32",
        "add.u32",
        "min.s32",
        "min.u32",
        "max.s32",
        "max.u32",
        "and.b32",
        "or.b32",
        "xor.b32",
    ]:
        body = f"@%on redux.sync.{tail} %r, %a, %mask;"
        yield Form(f"redux.sync.{tail}", tail[-3:], (tail[-3:],), body)


ATOMICS = {
    "add": "u32 s32 u64 f32 f64",
    "add.noftz": "f16 f16x2 bf16 bf16x2",
    "min": "u32 s32 u64 s64",
    "max": "u32 s32 u64 s64",
    "inc": "u32",
    "dec": "u32",
    "and": "b32 b64",
    "or": "b32 b64",
    "xor": "b32 b64",
    "exch": "b32 b64",
    "cas": "b16 b32 b64",
}


def atomics(space):
    """Memory holds %a beforehand."""
    place = space.removeprefix("generic ")
    prefix, address, setup = f".{place}", f"[%{place}]", ""
    if space != place:
        widen = "cvt.u64.u32 %w0, %shared;" if place == "shared" else "mov.u64 %w0, %global;"
        prefix, address, setup = "", "[%w0]", f"{widen} cvta.{place}.u64 %w0, %w0;"
    for kind, types in ATOMICS.items():
        for type_ in types.split():
            bits = "b16" if type_.endswith("16") else "b64" if type_.endswith("64") else "b32"
            values = "%b, %c" if kind == "cas" else "%b"
            sources = (type_,) * (3 if kind == "cas" else 2)
            store, load = (
                f"{setup} st{prefix}.{bits} {address}, %a;",
                f"ld{prefix}.{bits} %r, {address};",
            )
            atom = f"{store} @%on atom{prefix}.{kind}.{type_} %r, {address}, {values};"
            yield Form(
                f"atom.{kind}.{type_} {space}", type_, sources, f"{atom} {load}", type_ == "f64"
            )
            yield Form(f"atom.{kind}.{type_} {space} old", bits, sources, atom)
            if kind not in ("exch", "cas"):
                red = f"{store} @%on red{prefix}.{kind}.{type_} {address}, %b; {load}"
                yield Form(f"red.{kind}.{type_} {space}", type_, sources, red, type_ == "f64")


@functools.cache
def pure_batches():
    forms = tuple(pure())
    starts = range(0, len(forms), BATCH_FORMS)
    return [Batch(f"from {forms[i].name}", forms[i : i + BATCH_FORMS]) for i in starts]


@functools.cache
def batches():
    spaces = ("global", "shared", "generic global", "generic shared")
    families = [comparisons, carry_chains, shuffles, votes]
    return [
        *pure_batches(),
        *(Batch(family.__name__, tuple(family())) for family in families),
        *(Batch(f"atomics in {space}", tuple(atomics(space))) for space in spaces),
    ]


def vectorised_batch():
    spellings = {row["spelling"] for row in _core.operations() if row["vectorised"]}
    return Batch("vectorised", tuple(form for form in pure() if form.name.split()[0] in spellings))
