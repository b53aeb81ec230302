"""Seeded floating-point kernels, whose last bits show which products are fused into sums."""

from conformance.generated import Chooser

VARIABLES = "abcde"
FORMULAS = (
    "({} + {})", "({} - {})", "({} * {})", "({} * {} + {})", "({} - {} * {})", "({} * {} - {})",
    "({} * {} - {} * {})", "(-{} * {})", "(T(0.3) * {})", "fabs({})", "fmax({}, {})",
    "({} < {} ? {} : {})",
)  # fmt: skip


class Writer(Chooser):
    def value(self, depth=2):
        if depth == 2 or (depth and self.random() < 0.4):
            return self.pick(FORMULAS).format(*(self.value(depth - 1) for _ in range(4)))
        return self.pick([*VARIABLES, *VARIABLES, f"datum({self.pick(range(5, 9))})"])

    def block(self, depth):
        return "{\n" + "".join(self.statement(depth) for _ in range(self.pick([1, 2]))) + "}\n"

    def statement(self, depth):
        word = f"own[{self.pick(range(9))}]"
        if not depth or self.random() < 0.6:
            return f"{self.pick(VARIABLES)} {self.pick(['=', '+=', '-='])} {self.value()};\n"
        if self.random() < 0.4:
            rounds = self.pick(["2", f"{word} % 3"])
            return f"for (u32 i = 0; i < {rounds}; i++) {self.block(depth - 1)}"
        arms = [self.block(depth - 1) for _ in range(self.pick([1, 2]))]
        return f"if ({word} & {self.pick([1, 2, 4])}) " + "else ".join(arms)


def kernel(seed):
    writer = Writer(seed)
    return f"""
KERNEL(formula{seed}) {{
using T = {"double" if seed % 4 == 3 else "float"};
const u32 *own = in + 9 * thread_id();
auto datum = [own](int i) {{ return T(number(own[i])) / 7; }};
T a = datum(0), b = datum(1), c = datum(2), d = datum(3), e = datum(4);
{"".join(writer.statement(1) for _ in range(5))}Results(out) << a << b << c << d << e;
}}
"""


def source(seeds):
    return '#include "common.cuh"\n' + "".join(map(kernel, seeds))
