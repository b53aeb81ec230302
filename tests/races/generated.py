"""Random kernels in PTX, each with the races that a brute-force search finds in it.

All threads go through one list of steps. A step writes its PTX, and also acts on a model that
keeps a full vector clock for every thread and a note of every access.
"""

import itertools
import random
from dataclasses import dataclass

import numpy as np

MEMORY_BYTES = 8192
TYPES = {1: "u8", 2: "u16", 4: "u32", 8: "v2.u32", 16: "v4.u32"}

HEAD = f"""\
.version 8.0
.target sm_90
.address_size 64
.visible .entry k(.param .u64 data, .param .u64 tables, .param .u64 flags)
{{
.reg .pred p; .reg .b32 t, b, id, x, y, round, v<4>; .reg .b64 a, data_, tables_, flags_, shared_;
.shared .align 16 .b8 memory[{MEMORY_BYTES}];
ld.param.u64 data_, [data]; ld.param.u64 tables_, [tables]; ld.param.u64 flags_, [flags];
cvta.shared.u64 shared_, memory;
mov.u32 t, %tid.x; mov.u32 b, %ctaid.x; mov.u32 x, %ntid.x; mad.lo.u32 id, b, x, t;
mov.u32 round, 0;"""


@dataclass
class Note:
    """What all threads did at one access."""

    line: int
    space: str
    op: str
    active: np.ndarray
    first: np.ndarray
    width: int
    value: np.ndarray  # of each of its bytes
    clocks: np.ndarray


class Kernel:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.threads = self.random.choice([32, 40, 64, 96, 128, 288])
        self.blocks = self.random.choice([1, 2, 3] if self.threads < 128 else [1, 1, 2])
        self.rounds = self.random.choice([1, 1, 2, 3])
        self.id = np.arange(self.blocks * self.threads)
        self.block, self.thread = np.divmod(self.id, self.threads)
        self.lines = HEAD.splitlines()
        self.tables = [self.id]
        self.flags = 0
        self.hands_off = False

        self.alive = np.ones(len(self.id), bool)
        # clocks[u, t] > n says that thread t's access in notes[n] happens before what u does next.
        self.clocks = np.zeros((len(self.id),) * 2, np.int8)
        self.notes = []

        self.spaces = self.random.choice([["shared"], ["data"], ["shared", "data"]])
        self.widths = self.random.choice([[4], [4], [1, 4], [4, 8, 16], list(TYPES)])
        self.emit("again:")
        steps = [step() for step in self.choose_steps()]
        self.emit(f"add.u32 round, round, 1; setp.lt.u32 p, round, {self.rounds}; @p bra again;")
        self.emit("ret; }")
        for number, step in itertools.product(range(self.rounds), steps):
            self.round = number
            step()

    @property
    def ptx(self):
        return "\n".join(self.lines) + "\n"

    def arguments(self):
        return (
            np.zeros(MEMORY_BYTES // 4, np.uint32),
            np.concatenate(self.tables).astype(np.uint32),
            np.zeros(1 + self.flags * self.blocks, np.uint32),
        )

    def choose_steps(self):
        syncs = self.random.choice(
            [
                [self.barrier],
                [self.barrier, self.leave],
                [self.sync_warp],
                [self.sync_warp, self.sync_warp, self.barrier, self.leave],
                [self.sync_warp, self.named_barrier, self.barrier],
                [self.hand_off, self.sync_warp, self.barrier],
            ]
        )
        for _ in range(self.random.randint(2, 7)):
            yield self.access
            yield from self.random.choices(syncs, k=self.random.choice([0, 0, 1, 1, 2, 3]))

    def emit(self, text):
        self.lines.append(text)
        return len(self.lines)

    def table(self, values, register):
        """Loads a number for each thread, of which the emulator can foresee nothing."""
        offset = 4 * len(self.id) * len(self.tables)
        self.tables.append(np.asarray(values))
        self.emit(f"mad.wide.u32 a, id, 4, tables_; ld.global.u32 {register}, [a+{offset}];")
        return self.tables[-1]

    def some_threads(self):
        """Sets p."""
        t, pick = self.thread, self.random.choice
        n, m = self.random.randrange(self.threads), pick([1, 2, 16, 31, 32])
        kind = pick(["all", "all", "below", "one", "bits", "any"])
        if kind == "any":
            share = pick([0.05, 0.5])
            chosen = self.table([self.random.random() < share for _ in self.id], "x")
            self.emit("setp.ne.u32 p, x, 0;")
            return chosen
        text, chosen = {
            "all": ("setp.ge.s32 p, t, 0;", t >= 0),
            "below": (f"setp.le.u32 p, t, {n};", t <= n),
            "one": (f"setp.eq.u32 p, t, {n % 40};", t == n % 40),
            "bits": (f"and.b32 x, t, {m}; setp.eq.u32 p, x, 0;", t & m == 0),
        }[kind]
        self.emit(text)
        return chosen

    def elements(self, space, most):
        """Sets x to indices below `most`."""
        t, pick = self.thread, self.random.choice
        m = pick([1, 2, 16, 31, 32])
        kind = pick(["own", "own", "own", "mirror", "pairs", "shared", "strided", "any"])
        if kind == "any":
            return self.table([self.random.randrange(pick([64, most])) for _ in t], "x")
        text, index = {
            "own": ("mov.u32 x, t;", t),
            "mirror": (f"xor.b32 x, t, {m};", t ^ m),
            "pairs": (f"div.u32 x, t, {m};", t // m),
            "shared": (f"mov.u32 x, {m};", t * 0 + m),
            "strided": ("mul.lo.u32 x, t, 2;", t * 2),
        }[kind]
        shift = pick([0, 0, 0, 1, 32, 300])
        apart = pick([0, self.threads, self.threads, 2 * self.threads]) * (space == "data")
        self.emit(f"{text} mad.lo.u32 x, b, {apart}, x; add.u32 x, x, {shift};")
        index = index + self.block * apart + shift
        if index.max() >= most:
            self.emit(f"rem.u32 x, x, {most};")
        return index % most

    def access(self):
        pick = self.random.choice
        space, op = pick(self.spaces), pick(["ld", "ld", "ld", "st", "st", "red"])
        width = 4 if op == "red" else pick(self.widths)
        active = self.some_threads()
        index = self.elements(space, MEMORY_BYTES // width - self.rounds)
        drift, per_thread, per_round = pick([0, 0, 1]), pick([0, 1]), pick([0, 0, 1])
        self.emit(f"mad.lo.u32 x, round, {drift}, x; mad.wide.u32 a, x, {width}, {space}_;")
        self.emit(f"mul.lo.u32 y, id, {per_thread}; mad.lo.u32 y, round, {per_round}, y;")
        self.emit("and.b32 y, y, 255; mul.lo.u32 y, y, 0x01010101;")
        words = range(max(width // 4, 1))
        into, values = ", ".join(f"v{i}" for i in words), ", ".join("y" for _ in words)
        if width > 4:
            into, values = f"{{{into}}}", f"{{{values}}}"
        line = self.emit(
            {
                "ld": f"@p ld.{TYPES[width]} {into}, [a];",
                "st": f"@p st.{TYPES[width]} [a], {values};",
                "red": "@p red.add.u32 [a], 1;",
            }[op]
        )

        def act():
            first = (index + self.round * drift) * width
            value = (self.id * per_thread + self.round * per_round) % 256
            clocks = self.clocks.copy()
            self.notes.append(
                Note(line, space, op, active & self.alive, first, width, value, clocks)
            )
            self.clocks[self.id, self.id] = len(self.notes)

        return act

    def meet(self, arrived, waited):
        if arrived.any():
            self.clocks[waited] = np.maximum(self.clocks[waited], self.clocks[arrived].max(axis=0))

    def meet_in_teams(self, teams, waits=True):
        """Threads with one number meet, unless it is negative. Exited threads have arrived."""
        for team in np.unique(teams[teams >= 0]):
            for block in range(self.blocks):
                members = (teams == team) & (self.block == block)
                self.meet(members, members & waits & self.alive)

    def barrier(self):
        self.emit("bar.sync 0;")
        return lambda: self.meet_in_teams(self.id * 0)

    def leave(self):
        leaving = self.table([self.random.random() < 0.2 for _ in self.id], "x")
        self.emit("setp.ne.u32 p, x, 0; @p exit;")
        return lambda: np.logical_and(self.alive, ~leaving, out=self.alive)

    def sync_warp(self):
        warp, lane = np.divmod(self.id + self.block * (-self.threads % 32), 32)
        size = self.random.choice([32, 32, 32, 16, 2, None, None])
        part = lane // size if size else np.array([self.random.randint(-1, 1) for _ in lane])
        teams = np.where(part < 0, -1, warp * 32 + part)
        self.table([(1 << lane[teams == team]).sum() if team >= 0 else 0 for team in teams], "x")
        self.emit("setp.ne.u32 p, x, 0; @p bar.warp.sync x;")
        return lambda: self.meet_in_teams(teams)

    def named_barrier(self):
        """A warp that only arrives must not come round again before the barrier has opened."""
        warps = range(self.threads // 32)
        members = self.random.sample(warps, self.random.randint(1, len(warps)))
        passing = members[1:2] if self.rounds == 1 and self.random.random() < 0.6 else []
        takes_part = np.isin(self.thread // 32, members)
        waits = ~np.isin(self.thread // 32, passing)
        self.flags += 1
        if self.flags > 15:
            return lambda: None
        self.table(takes_part * (1 + waits), "x")
        operands = f"{self.flags}, {32 * len(members)}"
        self.emit(f"setp.eq.u32 p, x, 1; @p bar.arrive {operands};")
        self.emit(f"setp.eq.u32 p, x, 2; @p bar.sync {operands};")
        return lambda: self.meet_in_teams(takes_part - 1, waits)

    def hand_off(self):
        """Some threads count themselves in. Others, there or a block later, wait for them all."""
        if self.rounds > 1:
            return lambda: None
        self.hands_off = True
        lag = self.random.choice([0, 1])
        flag = 4 * (1 + self.flags * self.blocks)
        self.flags += 1
        givers = self.some_threads()
        self.emit(f"mad.wide.u32 a, b, 4, flags_; @p red.release.gpu.global.add.u32 [a+{flag}], 1;")
        counts = np.bincount(self.block[givers], minlength=self.blocks)
        takers = self.some_threads() & (self.block >= lag)
        self.table(takers * counts[self.block - lag], "y")
        label = f"wait{self.flags}"
        self.emit(f"setp.eq.u32 p, y, 0; @p bra {label}_over; mad.wide.u32 a, b, 4, flags_;")
        self.emit(f"{label}: ld.acquire.gpu.global.u32 x, [a+{flag - 4 * lag}];")
        self.emit(f"setp.ne.u32 p, x, y; @p bra {label}; {label}_over:")

        def act():
            for block in reversed(range(lag, self.blocks)):
                self.meet(givers & (self.block == block - lag), takers & (self.block == block))

        return act

    def races(self):
        """{(line, line, whether between blocks): whether it is more than storing one value}"""
        found = {}
        same_block = self.block[:, None] == self.block
        for (n, a), (_, b) in itertools.combinations_with_replacement(enumerate(self.notes), 2):
            if a.space != b.space or a.op == b.op != "st":
                continue
            racing = b.active[:, None] & a.active & (b.clocks <= n)
            racing &= (b.first[:, None] < a.first + a.width) & (
                a.first < b.first[:, None] + b.width
            )
            np.fill_diagonal(racing, False)
            harmful = racing & (b.value[:, None] != a.value) if a.op == b.op else racing
            for across in [False, True][: 1 + (a.space == "data")]:
                if (racing & (same_block != across)).any():
                    key = (*sorted([a.line, b.line]), across)
                    found[key] = found.get(key, False) or (harmful & (same_block != across)).any()
        return found
