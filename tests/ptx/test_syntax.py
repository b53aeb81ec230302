"""The PTX parser: what it takes, what it makes of it, and how it refuses the rest."""

import numpy as np
import pytest
from smemlab import _core

HEADER = ".version 8.0\n.target sm_90\n.address_size 64\n"


def parse(text):
    return _core.Ptx((HEADER + text).encode())


def kernel(body):
    return f".visible .entry k(.param .u64 out) {{\n{body}\n}}"


def initial(declaration, dtype):
    _, contents = _core.Globals().variable(parse(declaration), "v")
    return contents.view(dtype).tolist()


def stored(body, declarations=""):
    """Runs one thread, and returns what it leaves in %result."""
    text = kernel(f""".reg .b32 %result; .reg .b64 %out;
        {body}
        ld.param.u64 %out, [out]; st.global.u32 [%out], %result; ret;""")
    program = _core.Program(parse(declarations + text), "k", _core.Globals())
    out = np.zeros(1, np.int32)
    assert not program.launch((1, 1, 1), (1, 1, 1), 0, bytes(8), [(0, out)], 1, 5, None, None, None)
    return out[0]


def refusal(text):
    with pytest.raises(_core.Refusal) as caught:
        _core.Ptx(text)
    return caught.value.args[0]


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("0x1F + 017 + 0b101 + 9U", 60),
        ("WARP_SZ * 2", 64),
        ("1 + 2 * 3 << 1", 14),
        ("10 - 3 - 2", 5),
        ("(1 + 2) * 3", 9),
        ("-7 / 2", -3),
        ("7 % 4", 3),
        ("-8 >> 1", -4),
        ("(.u64)-8 >> 60", 15),
        ("-1 < 1", 1),
        ("-1 < 1U", 0),
        ("~0 & 0xF0 | 1 ^ 3", 0xF2),
        ("!5 || 2 >= 2 && 1.5 > 1.25", 1),
        ("0 ? 1 : 2 ? 3 : 4", 3),
        ("(.s64)0x8000000000000000 / -1", -(2**63)),
    ],
)
def test_constant_expressions(expression, value):
    assert initial(f".global .s64 v = {expression};", np.int64) == [value]


@pytest.mark.parametrize(
    ("declaration", "dtype", "values"),
    [
        (".global .f32 v[4] = {0f3FC00000, -0f3FC00000, 2.5e-1, 1.};", "f4", [1.5, -1.5, 0.25, 1]),
        (".const .f64 v[2] = {0d3FF8000000000000, 0.1};", "f8", [1.5, 0.1]),
        (".global .u8 v[] = {1, 2, 3};", "u1", [1, 2, 3]),
        (".global .s16 v[2][3] = {{1}, {-2, 3}};", "i2", [1, 0, 0, -2, 3, 0]),
        (".global .v2 .u32 v[2] = {{1, 2}, {3, 4}};", "u4", [1, 2, 3, 4]),
        (".global .u8 v[2] = {0xFF(0x1234), 0xFF00(0x1234)};", "u1", [0x34, 0x12]),
        (".extern .global .u32 v; .visible .global .u32 v = 7;", "u4", [7]),
        (".global .attribute(.managed) .align 4 .u32 u = 1, v = 2;", "u4", [2]),
    ],
)
def test_initialisers(declaration, dtype, values):
    assert initial(declaration, dtype) == values


def test_an_address_may_be_stored_whole_or_a_byte_at_a_time():
    masks = ", ".join(f"0xFF{'00' * byte}(generic(x)+4)" for byte in range(8))
    ptx = parse(
        f".global .u32 x[2]; .global .u64 p = generic(x)+4; .global .u8 q[8] = {{{masks}}};"
    )
    variables = _core.Globals()
    address, _ = variables.variable(ptx, "x")
    for name in "pq":
        assert variables.variable(ptx, name)[1].view(np.uint64) == address + 4


def test_a_pointees_alignment_does_not_move_its_pointer():
    ptx = parse(""".entry k(.param .u32 a, .param .u64 .ptr .global .align 1 b,
                            .param .align 16 .b8 c[20]) .maxntid 64, 2 .minnctapersm 2 { ret; }""")
    [described] = ptx.describe()["kernels"]
    assert [p["offset"] for p in described["parameters"]] == [0, 8, 16]
    assert list(described["max_threads"]) == [64, 2, 1]


@pytest.mark.parametrize(
    ("body", "value"),
    [
        pytest.param(
            ".reg .b32 t; mov.b32 t, 1; {.reg.b32 t; mov.b32 t, 2;}mov.b32 %result, t;",
            1,
            id="an inner register hides an outer one",
        ),
        pytest.param(
            """.reg .b32 %r<9>; mov.b32 %r1, 1;
            { .reg .b32 %r<2>; mov.b32 %r1, 20; mov.b32 %r8, 300; }
            add.s32 %result, %r1, %r8;""",
            301,
            id="an inner range hides only its own members",
        ),
        pytest.param(
            """mov.b32 %result, 0;
            L: { bra L; add.s32 %result, %result, 1; L: add.s32 %result, %result, 20; bra out_; }
            add.s32 %result, %result, 300; out_:""",
            20,
            id="a branch takes the nearest label, even a later one",
        ),
        pytest.param(
            """.reg .v2 .b32 v; .reg .b64 w; mov.b64 w, 0x500000003; mov.b64 v, w;
            sub.s32 %result, v.y, v.x;""",
            2,
            id="vector registers",
        ),
        pytest.param(
            """.local .align 4 .b8 a[16]; .reg .b64 p; mov.u64 p, a+12;
            st.local .u32 [a+4], 6; /* } */ ld.local.u32 %result, [p+-8]; // }""",
            6,
            id="offsets, comments, and blanks between modifiers",
        ),
        pytest.param(
            """.reg .pred p, q; setp.eq.s32 p|q, 1, 2; mov.b32 %result, 0;
            @!p add.s32 %result, %result, 1; @q add.s32 %result, %result, 20;""",
            21,
            id="guards and pairs",
        ),
    ],
)
def test_names_and_operands(body, value):
    assert stored(body) == value


def test_a_function_may_be_declared_early_and_aliased():
    functions = """.func (.param .b32 r) other(); .func (.param .b32 r) seven();
        .func (.param .b32 r) seven() { st.param.b32 [r], 7; ret; }
        .alias other, seven;"""
    assert (
        stored("{ .param .b32 r; call (r), other, (); ld.param.b32 %result, [r]; }", functions) == 7
    )


def test_debug_sections_are_skipped_with_their_lines_counted():
    sections = ".section .debug_info {\n.b8 1 // a } in a comment\n.b32 .debug_abbrev\n}\n"
    assert refusal((HEADER + sections + "oops").encode())["ptx_line"] == 8


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text + b"\0",
        lambda text: b"// caf\xe9\n" + text,
    ],
)
def test_the_way_a_file_is_saved_makes_no_difference(save):
    text = (HEADER + kernel("ret;")).encode()
    assert _core.Ptx(save(text)).describe() == _core.Ptx(text).describe()


def test_a_kernel_is_found_by_its_name_in_a_build_from_another_path():
    name = "_ZN30_GLOBAL__N__{}_4_t_cu_ck2{}Ev".format
    ptx = parse(f".entry {name('2e869266', 'k1')}() {{ .shared .b8 s[8]; st.shared.b8 [s], 0; }}")
    assert ptx.layout(name("a812e0c8", "k1"), 0)["static_bytes"] == 8
    with pytest.raises((KeyError, _core.Refusal)):
        ptx.layout(name("a812e0c8", "k2"), 0)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (kernel(".reg .f32 %f<4>; mov.f32 %f9, %f1;"), "%f9 is not declared: .reg has only %f<4>"),
        (kernel("bra nowhere;"), "nowhere is not declared"),
        (kernel("{ inner: } bra inner;"), "inner is not declared"),
        (kernel("L: L: ret;"), "L is declared twice"),
        (kernel(".reg .b32 r; @r ret;"), "r is not a predicate"),
        (kernel(".reg .b33 r;"), "expected a type, found '.b33'"),
        (kernel(".shared .b8 s[1] = {1};"), "only a .global or .const"),
        (kernel("mov.b32 _, 0f3F80;"), "expected a number, found '0f3F80'"),
        (kernel("mov.b64 _, 18446744073709551616;"), "expected a number"),
        ("\n.entry k() {} .entry k() {}", "k is defined twice"),
        ("\n.entry k() { ret;", "the text ends here"),
        ("\n.global .align 3 .b8 v;", "not a power of two"),
        ("\n.global .b8 v[1] = {1, 2};", "too many values"),
        ("\n.global .u32 v = 1 / 0;", "divided by zero"),
        ("\n.global .u64 v = missing;", "missing is not a function"),
        ("\n.local .b8 v;", "must be inside a function"),
        ('\n.file 1 "a.cu', "string is never closed"),
        ("\n/* \n", "comment is never closed"),
        ("\n.global\N{NO-BREAK SPACE}.b8 v;", "no byte 0xC2"),
    ],
)
def test_malformed_text_is_refused_at_its_line(text, words):
    record = refusal((HEADER + text).encode())
    assert (record["kind"], record["ptx_line"]) == ("invalid", 5)
    assert words in record["message"]


def test_32_bit_addresses_are_unsupported():
    assert refusal(HEADER.replace("64", "32").encode())["kind"] == "unsupported"
