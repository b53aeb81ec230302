"""What blocks that run at the same time may see of each other."""

import numpy as np
import pytest
import smemlab

# Block 0 stores vectors of equal elements, and block 1 counts those that it finds unequal.
SOURCE = """
__global__ void exchange(uint4 *cells, int *torn, int rounds) {
    uint4 *cell = cells + threadIdx.x;
    for (int i = 1; i <= rounds; i++) {
        TYPE first = i, last = i;
        if (blockIdx.x == 0)
            asm volatile("st.FORM [%0], {%1, %1};" :: "l"(cell), REGISTER(first));
        else
            asm volatile("ld.FORM {%0, %1}, [%2];"
                         : "=" REGISTER(first), "=" REGISTER(last) : "l"(cell));
        if (first != last) atomicAdd(torn, 1);
    }
}"""


@pytest.mark.parametrize(
    ("form", "ctype", "register"),
    [
        ("relaxed.gpu.v2.u16", "short", "h"),
        ("relaxed.gpu.v2.u32", "int", "r"),
        ("relaxed.gpu.v2.u64", "long", "l"),
        ("volatile.global.v2.u32", "int", "r"),
    ],
)
def test_a_volatile_or_relaxed_vector_is_never_seen_half_stored(form, ctype, register):
    source = SOURCE.replace("FORM", form).replace("TYPE", ctype)
    module = smemlab.compile(source.replace("REGISTER", f'"{register}"'))
    cells, torn = np.zeros((32, 16), np.uint8), np.zeros(1, np.int32)
    module["exchange"][2, 32].run(cells, torn, 30_000, workers=2)
    assert torn[0] == 0
    element = np.dtype(f"u{int(form[-2:]) // 8}")
    assert (cells.view(element)[:, :2] == 30_000).all()
