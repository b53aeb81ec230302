"""Makes the IR from clang's front end access memory as nvcc's code does, in both builds."""

import re

_NODE = re.compile(r"^(!\d+) = !\{(.*)\}$", re.MULTILINE)
_TYPED = re.compile(r"^(.*?), !tbaa (!\d+)", re.MULTILINE)
_TYPE_TAGS = re.compile(r", !tbaa(?:\.struct)? !\d+")
_ALIGNED_STRUCT = re.compile(r'!DICompositeType\(.* align: (\d+),.* identifier: "(\w+)"')
_VECTOR = r"_ZTS\d+(?:u?(?:char|short|int|long|longlong)|float|double|__half|__nv_bfloat16)[24]"
_NUMBER = r"short|int|long|long long|float|double|any.* pointer|p\d .*"
_WIDEST_ACCESS = 16

_SHARED_ADDRESSES = re.compile(
    r'^(@(?:"[^"]*"|\S+)) = private .*?constant (.*addrspace\(3\).*), align \d+$', re.MULTILINE
)
_COPY_FROM = r"call void @llvm\.memcpy\S+\(ptr align (\d+) (%%[\w.]+), .*%s[ ,].*\)( #\d+)?"


def like_nvcc(ir: str) -> str:
    """Without its type tags the optimiser assumes nothing of punned pointers, as nvcc does not."""
    return _TYPE_TAGS.sub("", _store_shared_addresses(_align_by_type(ir)))


def _align_by_type(ir: str) -> str:
    """Gives each access the alignment of its type.

    For `*(float4 *)&tile[i]` clang goes by that of `tile`, and makes four loads that cannot be
    misaligned. nvcc makes one that can. The type is in the tag that alias analysis would read.
    """
    nodes = {name: fields.split(", ") for name, fields in _NODE.findall(ir)}
    declared = {name: int(bits) // 8 for bits, name in _ALIGNED_STRUCT.findall(ir)}
    may_be_packed = "= type <{" in ir

    def alignment_of(tag: str) -> int:
        _parent, size, name = nodes[nodes[tag][1]][:3]
        name = name.strip('!"')
        if re.fullmatch(_VECTOR, name) or re.fullmatch(_NUMBER, name):
            return int(size.removeprefix("i64 "))
        return declared.get(name, 1)

    def raised(access: re.Match[str]) -> str:
        if may_be_packed and "@llvm.memcpy" not in access[1]:
            return access[0]
        least = min(alignment_of(access[2]), _WIDEST_ACCESS)
        return re.sub(r"(?<=\balign )\d+", lambda old: str(max(int(old[0]), least)), access[0])

    return _TYPED.sub(raised, ir)


def _store_shared_addresses(ir: str) -> str:
    """clang copies `{tileA, tileB}` from a constant, but no constant can hold such an address."""
    for constant in list(_SHARED_ADDRESSES.finditer(ir)):
        name, value = constant.groups()
        for found in list(re.finditer(_COPY_FROM % re.escape(name), ir)):
            ir = ir.replace(found[0], f"store {value}, ptr {found[2]}, align {found[1]}")
        if len(re.findall(rf"{re.escape(name)}[ ,)]", ir)) == 1:
            ir = ir.replace(constant[0], "")
    return ir
