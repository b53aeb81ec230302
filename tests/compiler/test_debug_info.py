import pickle
import re

import pytest
from smemlab import CompileError
from smemlab.compiler import Unit, user_name
from smemlab.compiler.debuginfo import DebugInfo

SOURCE = """\
struct Base { short tag; };
struct Node : Base { float *data; unsigned low : 3, high : 5; double pair[2]; Node *next; };
enum Mode { FAST, SLOW };
typedef unsigned long long Count;
__constant__ float weights[5];
namespace tables { __device__ int grid[4][3]; }
namespace { __device__ int hidden; __global__ void anonymous() { hidden = 1; } }
__device__ float helper(int i) {
    __shared__ float staged[7];
    return staged[i];
}
template <class T, int N> __global__ void sized(T *out) {
    __shared__ T tile[N][3];
    *out = tile[1][1];
}
__global__ void kernel(const float4 *__restrict__ in, Node node, Mode, Count count, bool flag) {
    extern __shared__ unsigned dynamic[];
    int scratch[5];
    float *piece;
    asm volatile("mov.b64 %0, %1; // carved" : "=l"(piece) : "l"(dynamic));
    scratch[count] = flag;
    piece[0] = helper(scratch[1]) + weights[0] + tables::grid[1][1] + in->x + node.low;
}
"""
TEMPLATE = "sized<double,2>"


@pytest.fixture(scope="module")
def unit(compiler):
    return Unit.from_text(SOURCE, compiler=compiler).instantiate(TEMPLATE)


@pytest.fixture(scope="module")
def symbols(unit):
    return {user_name(symbol): symbol for symbol in unit.debug_info().parameters}


def test_parameters_have_their_names_and_types(unit, symbols):
    parameters = unit.debug_info().parameters[symbols["kernel"]]
    assert [(each.name, each.type.name, each.type.kind, each.type.size) for each in parameters] == [
        ("in", "const float4*", "pointer", 8),
        ("node", "Node", "struct", 48),
        ("", "Mode", "enum", 4),
        ("count", "Count", "uint", 8),
        ("flag", "bool", "bool", 1),
    ]
    assert parameters[0].type.target.const
    assert [each.name for each in parameters[0].type.target.fields] == list("xyzw")


def test_a_struct_has_its_layout(unit, symbols):
    node = unit.debug_info().parameters[symbols["kernel"]][1].type
    plain = [(each.name, each.type.name, each.offset) for each in node.fields if not each.bits]
    assert plain == [
        ("tag", "short", 0),
        ("data", "float*", 8),
        ("pair", "double[2]", 24),
        ("next", "Node*", 40),
    ]
    bits = [(8 * each.offset + each.bits[0], each.bits[1]) for each in node.fields if each.bits]
    assert bits == [(128, 3), (131, 5)]


def test_variables_have_their_shape_function_and_line(unit):
    found = {
        (each.type.declare(each.name), each.function, each.file, each.line)
        for each in unit.debug_info().variables.values()
    }
    assert found == {
        ("float weights[5]", None, "source.cu", 5),
        ("int tables::grid[4][3]", None, "source.cu", 6),
        ("int hidden", None, "source.cu", 7),
        ("float staged[7]", "helper", "source.cu", 9),
        ("double tile[2][3]", "sized<double, 2>", "source.cu", 13),
        ("unsigned int dynamic[]", None, "source.cu", 17),
    }


def test_a_local_array_is_found_in_its_frame(unit):
    info = unit.debug_info()
    (scratch,) = (each for each in info.frame_variables if each.variable.name == "scratch")
    assert (scratch.size, scratch.variable.line) == (20, 18)
    assert info.frame_variable(scratch.frame, scratch.offset + 19) == scratch.variable
    assert info.frame_variable(scratch.frame, scratch.offset + 20) != scratch.variable


def test_a_register_names_the_pointer_that_it_holds(unit, symbols):
    register = re.search(r"(%\w+), %\w+; // carved", unit.build("debug").ptx.decode())[1]
    assert unit.debug_info().register_variable(symbols["kernel"], register).name == "piece"


def test_both_builds_have_the_same_symbols(unit, symbols):
    for build in map(unit.build, ("optimized", "debug")):
        assert set(re.findall(r"\.entry (\w+)", build.ptx.decode())) == set(symbols.values())
        assert build.templates == {TEMPLATE: symbols["sized<double, 2>"]}
        assert b"smemlab_instance" not in build.ptx


def test_only_ptxas_knows_the_registers(unit, symbols):
    resources = unit.resources(symbols["kernel"])
    if unit.compiler.kind == "clang":
        assert resources is None
    else:
        assert 4 <= resources.registers <= 32
        assert resources.barriers == 0
        assert unit.cubin("debug").startswith(b"\x7fELF")


def test_a_pickled_unit_keeps_what_it_has_made(unit, empty_cache, compilations):
    copy = pickle.loads(pickle.dumps(unit))
    assert copy.debug_info() == unit.debug_info()
    assert compilations == []


def test_a_ptx_file_has_what_it_brings(unit, tmp_path):
    path = tmp_path / "saved.ptx"
    path.write_bytes(b"\xef\xbb\xbf" + unit.build("debug").ptx.replace(b"\n", b"\r\n"))
    assert Unit.from_file(path).debug_info() == unit.debug_info()
    path.write_bytes(unit.build().ptx)
    assert Unit.from_file(path).debug_info() == DebugInfo()
    path.write_bytes(re.sub(rb"(\.debug_abbrev\s*\{)[^}]*", rb"\1", unit.build("debug").ptx))
    with pytest.raises(CompileError, match="debug information in the PTX is damaged"):
        Unit.from_file(path).debug_info()
