"""Adds what clang leaves out of its debug information: the `extern __shared__` arrays."""

import os
import re
from urllib.parse import unquote_to_bytes

from .inputs import content_of
from .names import user_name
from .sources import SourceFile
from .toolchain import Request

_EXTERN = re.compile(
    r"^@([\w$]+) = external [\w ]*addrspace\(3\) global ((?:\[\d+ x )+)([^\]]+)\].*$", re.MULTILINE
)
_DECLARATION = r"^(?:(?!//).)*\b(?:extern\s[^;\n]*__shared__|__shared__\s+extern)([^;\n]*)"
_SCALARS = {
    "i8": ("char", 8),
    "i16": ("short", 16),
    "i32": ("int", 32),
    "i64": ("long long", 64),
    "float": ("float", 32),
    "double": ("double", 64),
}


def describe_dynamic_shared(ir: str, request: Request) -> str:
    """The IR has each array's type but for its sign; that, and the line, come from the source."""
    unit = re.search(
        r"^(!\d+) = distinct !DICompileUnit\((.*?)(?:, globals: (!\d+))?(, s.*)\)$",
        ir,
        re.MULTILINE,
    )
    externs = list(_EXTERN.finditer(ir))
    if unit is None or not externs:
        return ir
    first = 1 + max(map(int, re.findall(r"^!(\d+) = ", ir, re.MULTILINE)))
    nodes = {f"!{first + index}": extern for index, extern in enumerate(externs)}
    added = [
        f"{node} = {_variable(ir, extern, request, unit[1])}" for node, extern in nodes.items()
    ]
    listed = re.search(rf"^{unit[3]} = !\{{(.+)\}}$", ir, re.MULTILINE)
    everything = ", ".join([*([listed[1]] if listed else []), *nodes])
    ir = ir.replace(
        unit[0],
        f"{unit[1]} = distinct !DICompileUnit({unit[2]}, globals: !{{{everything}}}{unit[4]})",
    )
    for node, extern in nodes.items():
        ir = ir.replace(extern[0], f"{extern[0]}, !dbg {node}")
    return "\n".join([ir, *added, ""])


def _variable(ir: str, extern: re.Match[str], request: Request, scope: str) -> str:
    name = user_name(extern[1]).rpartition("::")[2]
    place, written = _declaration(ir, extern[1], name, request)
    unsigned = re.search(r"\b(unsigned|u_?int\w*|uchar|size_t)\b", written)
    ranges = ", ".join(f"!DISubrange(count: {count})" for count in re.findall(r"\d+", extern[2]))
    element = _element(ir, extern[3], bool(unsigned))
    array = (
        f"!DICompositeType(tag: DW_TAG_array_type, baseType: {element}, elements: !{{{ranges}}})"
    )
    variable = f'!DIGlobalVariable(name: "{name}", scope: {scope}, {place}type: {array})'
    return f"!DIGlobalVariableExpression(var: {variable}, expr: !DIExpression())"


def _declaration(ir: str, symbol: str, name: str, request: Request) -> tuple[str, str]:
    """Its place and its type's words: in the first function that uses it, or else in its file."""
    use = re.search(rf"addrspace\(3\) @{re.escape(symbol)}\b", ir)
    function = use and re.search(r"!dbg (!\d+) \{", ir[ir.rfind("\ndefine ", 0, use.start()) :])
    start = function and re.search(rf"\n{function[1]} = .* file: (!\d+), line: (\d+)", ir)
    file = start and re.search(rf'\n{start[1]} = !DIFile\(filename: "([^"]*)"', ir)
    if not start or not file:
        return "", ""
    path = os.fsdecode(unquote_to_bytes(file[1].replace("%", "%25").replace("\\", "%")))
    content = None if path == request.path else content_of(path)
    lines = SourceFile.decode(path, content or request.content).text.split("\n")
    first = int(start[2]) - 1
    for index in [*range(first, len(lines)), *range(min(first, len(lines)))]:
        if found := re.match(rf"{_DECLARATION}\b{re.escape(name)}\s*\[", lines[index]):
            return f"file: {start[1]}, line: {index + 1}, ", found[1]
    return "", ""


def _element(ir: str, type_: str, unsigned: bool) -> str:
    """A struct that nothing else in the source describes is taken as bytes."""
    if type_ == "ptr":
        return "!DIDerivedType(tag: DW_TAG_pointer_type, baseType: null, size: 64)"
    if named := re.search(r"(?:struct|class|union)\.(?:\w+::)*(\w+)", type_):
        entry = rf'^(!\d+) = .*!DI\w+Type\(tag: DW_TAG_(?:\w+_type|typedef), name: "{named[1]}["<]'
        if described := re.search(entry, ir, re.MULTILINE):
            return described[1]
    name, bits = _SCALARS.get(type_, _SCALARS["i8"])
    encoding = "float" if type_ in ("float", "double") else "unsigned" if unsigned else "signed"
    name = f"unsigned {name}" if encoding == "unsigned" else name
    return f'!DIBasicType(name: "{name}", size: {bits}, encoding: DW_ATE_{encoding})'
