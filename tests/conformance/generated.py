"""Seeded kernels with nested divergence, loops, early exits, shuffles and barriers.

Each is free of races and of undefined behaviour, so it has one right answer. A warp operation
names exactly the lanes that reach it, which the kernel tracks with ballots, as real code must.
"""

import enum
import itertools
import random

BLOCK_SIZES = (32, 48, 64, 100, 256, 320, 544)
VARIABLES = "abcde"
CONSTANTS = (0, 1, 2, 3, 4, 7, 16, 31, 32, 33, 255, 1000, 0x7FFFFFF0, 0x80000000, 0xFFFFFFF0)

PRELUDE = """
typedef unsigned u32;
typedef unsigned long long u64;

#define SUMMARY ((((a * 31 + b) * 31 + c) * 31 + d) * 31 + e) * 31 + own[a % 4]
#define FINISH { out[id] = SUMMARY; return; }

__device__ u32 nth_lane(u32 mask, u32 n) {
    for (n %= __popc(mask); n; n--) mask &= mask - 1;
    return __ffs(mask) - 1;
}

__device__ __noinline__ u32 collatz(u32 x, u32 steps) {
    for (u32 i = 0; i < steps % 6; i++) {
        if (x < 2) return i;
        x = x & 1 ? 3 * x + 1 : x / 2;
    }
    return x;
}
"""

FORMULAS = (
    "({} + {})", "({} + {})", "({} - {})", "({} * {})", "({} * 4 + {})", "({} & {})", "({} | {})",
    "({} ^ {})", "({} << {} % 32)", "({} >> {} % 32)", "(u32)((int){} >> {} % 32)",
    "({} / ({} | 1))", "({} % ({} | 1))", "(u32)((int){} / (int)({} % 9 + 1))", "min({}, {})",
    "(u32)max((int){}, (int){})", "(u32)((u64){} * {} >> 29)",
    "(u32)((long long)(int){} + {} >> 7)", "(u32)((short){} * (signed char){})",
    "in[({} + {}) % 1024]", "own[({} ^ {}) % 4]", "collatz({}, {})",
)  # fmt: skip

CONDITIONS = (
    "{} < {}", "(int){} >= (int){}", "({} ^ {}) & 1", "({} + {}) % 3 == 0", "{} % 8 != {} % 8",
    "t < {} % 70", "t / 32 % 2 == {} % 2", "{} & 2 && {} & 4", "{} % 5 == 0 || {} % 4 == 0",
)  # fmt: skip


class Company(enum.IntEnum):
    """Which threads a statement can count on to reach it too."""

    NOBODY = 0
    LANES = 1  # those in the current mask
    BLOCK = 2


class Chooser:
    def __init__(self, seed):
        self.random = random.Random(seed).random  # the one method whose sequence is promised

    def pick(self, choices):
        return choices[int(self.random() * len(choices))]


class Writer(Chooser):
    def __init__(self, seed):
        super().__init__(seed)
        self.names = itertools.count()
        self.counters = []
        self.may_leave = False  # from anywhere: once no mask has to be kept true

    def value(self, depth=2):
        if depth and self.random() < 0.7:
            return self.pick(FORMULAS).format(self.value(depth - 1), self.value(depth - 1))
        constant = f"{self.pick(CONSTANTS)}u"
        return self.pick([*VARIABLES, "t", "id", "blockIdx.x", constant, constant, *self.counters])

    def condition(self):
        return self.pick(CONDITIONS).format(self.value(1), self.value(1))

    def block(self, company, mask, depth):
        count = self.pick([1, 2, 3])
        return "{\n" + "".join(self.statement(company, mask, depth) for _ in range(count)) + "}\n"

    def statement(self, company, mask, depth):
        simple, nested = [self.assignment] * 2, [self.branch, self.loop]
        if company >= Company.LANES:
            simple += [self.warp_operation] * 2
            nested += [self.tracked_branch, self.tracked_loop] * 2
        if company == Company.BLOCK:
            simple += [self.exchange, self.exchange, self.tracked_exit]
            nested += [self.block_loop, self.block_branch] * 2
        if self.may_leave:
            simple += [self.exit]
        return self.pick(nested if depth and self.random() < 0.6 else simple)(mask, depth - 1)

    def assignment(self, mask, depth):
        target = self.pick([*VARIABLES, *VARIABLES, f"own[{self.value(0)} % 4]"])
        return f"{target} {self.pick(['=', '+=', '+=', '^='])} {self.value()};\n"

    def exit(self, mask, depth):
        return f"if ({self.condition()}) FINISH\n"

    def branch(self, mask, depth):
        arms = [self.block(Company.NOBODY, mask, depth) for _ in range(self.pick([1, 2]))]
        return f"if ({self.condition()}) " + "else ".join(arms)

    def loop(self, mask, depth):
        i, rounds = f"i{next(self.names)}", self.value(1)
        self.counters.append(i)
        before, after = (self.block(Company.NOBODY, mask, depth) for _ in range(2))
        jump = f"if ({self.condition()}) {self.pick(['break', 'continue'])};\n"
        self.counters.pop()
        return f"for (u32 {i} = 0; {i} < {rounds} % 5; {i}++) {{\n{before}{jump}{after}}}\n"

    def warp_operation(self, mask, depth):
        x, y = self.value(1), self.value(1)
        call = self.pick([
            f"__shfl_sync({mask}, {x}, nth_lane({mask}, {y}))",
            f"__shfl_sync({mask}, {x}, __ffs({mask}) - 1)",
            f"__ballot_sync({mask}, {self.condition()})",
            f"__any_sync({mask}, {self.condition()})",
            f"__match_any_sync({mask}, {x} % 4)",
            f"__reduce_add_sync({mask}, {x})",
            f"{mask} == ~0u ? __shfl_xor_sync({mask}, {x}, 5) : 1",
            f"{mask} == ~0u ? __shfl_down_sync({mask}, {x}, 3, 16) : 2",
        ])  # fmt: skip
        return f"{self.pick(VARIABLES)} += {call};\n"

    def tracked_branch(self, mask, depth):
        taken, other = f"m{next(self.names)}", f"m{next(self.names)}"
        return (
            f"u32 {taken} = __ballot_sync({mask}, {self.condition()});\n"
            f"u32 {other} = {mask} & ~{taken};\n"
            f"if ({taken} & lane) {self.block(Company.LANES, taken, depth)}"
            f"else {self.block(Company.LANES, other, depth)}"
        )

    def tracked_loop(self, mask, depth):
        i, inside, rounds = f"i{next(self.names)}", f"m{next(self.names)}", self.value(1)
        self.counters.append(i)
        body = self.block(Company.LANES, inside, depth)
        self.counters.pop()
        return (
            f"for (u32 {i} = 0, {inside} = {mask};; {i}++) {{\n"
            f"{inside} = __ballot_sync({inside}, {i} < {rounds} % 5);\n"
            f"if (!({inside} & lane)) break;\n{body}}}\n"
        )

    def tracked_exit(self, mask, depth):
        stays = f"t % 4 != {self.value(0)} % 16"
        return f"{mask} = __ballot_sync({mask}, {stays});\nif (!({mask} & lane)) FINISH\n"

    def exchange(self, mask, depth):
        write = self.pick(["s[t] = {};", "atomicAdd(&s[{} % n], {});"])
        return (
            f"{write.format(self.value(1), self.value(1))}\n__syncthreads();\n"
            f"{self.pick(VARIABLES)} += s[{self.value(1)} % n];\n__syncthreads();\n"
        )

    def block_loop(self, mask, depth):
        i = f"i{next(self.names)}"
        self.counters.append(i)
        body = self.block(Company.BLOCK, mask, depth)
        self.counters.pop()
        return f"for (u32 {i} = 0; {i} <= blockIdx.x; {i}++) {body}"

    def block_branch(self, mask, depth):
        arms = [self.block(Company.BLOCK, mask, depth) for _ in range(2)]
        return f"if (in[blockIdx.x + {self.pick(range(99))}] & 1) " + "else ".join(arms)

    def body(self):
        together = [self.statement(Company.BLOCK, "mask", 3) for _ in range(4)]
        self.may_leave = True
        return "".join(together) + self.block(Company.NOBODY, "mask", 3)


def block_size(seed):
    return BLOCK_SIZES[seed % len(BLOCK_SIZES)]


def kernel(seed):
    return f"""
extern "C" __global__ __launch_bounds__({block_size(seed)})
void seed{seed}(const u32 *in, u32 *out) {{
__shared__ u32 s[{block_size(seed)}];
const u32 t = threadIdx.x, n = blockDim.x, id = blockIdx.x * n + t, lane = 1u << t % 32;
u32 mask = t / 32 < n / 32 ? ~0u : (1u << n % 32) - 1;
u32 a = in[id], b = t, c = blockIdx.x, d = 5, e = id * 8, own[4] = {{a, b, c, d}};
s[t] = a;
__syncthreads();
{Writer(seed).body()}FINISH
}}
"""


def source(seeds):
    return PRELUDE + "".join(map(kernel, seeds))
