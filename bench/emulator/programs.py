"""Random PTX kernels with no race and nothing undefined, so every device must give the same bits.

Each takes (out, in). A thread loads its registers, runs random statements, and stores them.
"""

import random
import re
import struct
from collections.abc import Callable

BLOCK, GRID = 64, 2
THREADS = BLOCK * GRID
WORDS, PAIRS, PREDICATES = 10, 4, 4
WORDS_OF_THREAD = WORDS + 2 * PAIRS + 2  # the last two take atomics

# W and X are a register of 32 and of 64 bits; w and x may be constants too; P is a predicate.
# <a|b> is one of those texts.
ARITHMETIC = [
    "<add|sub|mul.lo|mul.hi|min|max|mul24.lo>.<u|s>32 W, W, w;",
    "<mad.lo|mad.hi|sad>.<u|s>32 W, W, w, w;",
    "<and|or|xor>.b32 W, W, w;",
    "<not.b32|neg.s32|abs.s32|popc.b32|clz.b32|brev.b32|bfind.u32|bfind.s32|cnot.b32> W, W;",
    "and.b32 t, W, 63; <shl.b32|shr.u32|shr.s32> W, W, t;",
    "<shl.b32|shr.u32|shr.s32> W, W, <1|3|8|16|24|31>;",
    "shf.<l|r>.<wrap|clamp>.b32 W, W, W, w;",
    "bfe.<u|s>32 W, W, <0|3|8|16>, <1|5|8|16>;",
    "bfi.b32 W, W, W, <0|3|8|16>, <1|5|8|16>;",
    "prmt.b32 W, W, W, <0x3210|0x5410|0x7632|0xb9a8|W>;",
    "lop3.b32 W, W, W, w, <0x96|0xe8|0xca|0x1e>;",
    "or.b32 t, W, 1; <div|rem>.u32 W, W, t;",
    "<div|rem>.<u|s>32 W, W, <3|7|10|1000>;",
    "add.cc.u32 W, W, w; addc.cc.u32 W, W, w; addc.u32 W, W, w;",
    "sub.cc.u32 W, W, w; subc.u32 W, W, w;",
    "mad.lo.cc.u32 W, W, W, w; madc.hi.u32 W, W, W, w;",
    "<dp4a.u32.u32|dp4a.s32.u32|dp2a.lo.s32.s32|dp2a.hi.u32.s32> W, W, W, W;",
    "<add|min|max>.<u|s>16x2 W, W, W;",
    "cvt.<u32.u8|s32.s8|u32.u16|s32.s16|sat.u32.s32|sat.s32.u32> W, W;",
    "<add|sub|mul.lo|mul.hi|min|max>.<u|s>64 X, X, x;",
    "<and|or|xor>.b64 X, X, x;",
    "and.b32 t, W, 63; <shl.b64|shr.u64|shr.s64> X, X, t;",
    "shl.b64 y, X, <2|5|33>; add.u64 X, y, x;",
    "mad.wide.<u|s>32 X, W, w, x;",
    "or.b64 y, X, 1; <div|rem>.u64 X, X, y;",
    "<popc|clz>.b64 W, X;",
    "mov.b64 X, {W, W};",
    "mov.b64 {t, W}, X; xor.b32 W, W, t;",
    "mov.u32 u, %ctaid.x; mad.lo.u32 u, u, u, <7|0x7fffffff>; "
    "shr.u32 u, u, <0|1>; xor.b32 W, W, u;",
    "setp.<lt|le|eq|ne|gt|ge>.<u|s>32 P, W, w;",
    "setp.<lt|ge>.<and|or|xor>.<u|s>32 P, W, w, P;",
    "setp.<lt|ne|ge>.<u|s>64 P, X, x;",
    "setp.<lt|geu|ne|nan>.f32 P, W, W;",
    "setp.<lt|geu>.f64 P, X, X;",
    "<and|or|xor>.pred P, P, P;",
    "selp.b32 W, W, w, P;",
    "selp.b64 X, X, x, P;",
    "<add|sub|mul>.<rn|rz|rm|rp><|.ftz><|.sat>.f32 W, W, W;",
    "fma.<rn|rz><|.ftz>.f32 W, W, W, W;",
    "<min|max|div.rn|div.full|copysign>.f32 W, W, W;",
    "<sqrt.rn|rcp.rn|ex2.approx|lg2.approx|sin.approx|rsqrt.approx|tanh.approx|abs>.f32 W, W;",
    "cvt.<rn.f32.s32|rz.f32.u32|rzi.s32.f32|rni.u32.f32|rmi.f32.f32> W, W;",
    "<add.rn|mul.rn|mul.rz|div.rn|min|max>.f64 X, X, X;",
    "fma.rn.f64 X, X, X, X;",
    "cvt.<f64.f32|rn.f64.s32|rzi.s64.f32> X, W;",
    "cvt.<rn.f32.f64|rzi.s32.f64|rn.f32.u64> W, X;",
    "<add.rn|mul.rn|min|max>.f16x2 W, W, W;",
    "fma.rn.<f16x2|bf16x2> W, W, W, W;",
    "cvt.rn.<f16x2|bf16x2>.f32 W, W, W;",
    "and.b32 t, W, 1020; cvt.u64.u32 y, t; add.u64 y, y, in; ld.global.<u32|s8|u16|nc.u32> W, [y];",
    "and.b32 t, W, 28; cvt.u64.u32 y, t; add.u64 y, y, array; "
    "<ld.local.u32 W, [y]|st.local.u32 [y], W>;",
    "<ld.shared.u32 W, [slot]|st.shared.u32 [slot], W|atom.shared.<add|min>.u32 W, [slot], W>;",
    "atom.global.<add.u32|max.s32|xor.b32|exch.b32|inc.u32> W, [counter], W;",
    "cvt.u64.u32 y, slot; cvta.shared.u64 y, y; selp.b64 y, y, counter, P; "
    "<ld.u32 W, [y]|st.u32 [y], W|isspacep.shared P, y|"
    "ld.shared.u32 W, [slot]; isspacep.global P, y>;",
    "mov.b32 t, W; mov.b32 u, W; call (t), mix, (t, u); mov.b32 W, t;",
]

# All of a block must execute these.
COLLECTIVE = [
    "shfl.sync.<up|down|bfly|idx>.b32 W, W, <1|2|5|16>, <0|31|0x181f>, -1;",
    "vote.sync.<all|any|uni>.pred P, P, -1;",
    "vote.sync.ballot.b32 W, P, -1;",
    "redux.sync.<add.u32|min.s32|max.u32|xor.b32|or.b32> W, W, -1;",
    "redux.sync.add.u32 W, W, -1; redux.sync.max.s32 W, W, -1; redux.sync.and.b32 W, W, -1;",
    "and.b32 t, W, 3; match.any.sync.b32 W, t, -1;",
    "bar.sync 0; xor.b32 t, slot, <4|64|128|252>; ld.shared.u32 W, [t]; bar.sync 0;",
    "bar.warp.sync -1; xor.b32 t, slot, <4|64>; ld.shared.u32 W, [t]; bar.warp.sync -1;",
    "bar.red.popc.u32 W, 0, P;",
    "red.global.add.u32 [out + 76], W;",
]

HEAD = """.version 8.0
.target sm_90
.address_size 64
.func (.reg .b32 c) mix(.reg .b32 a, .reg .b32 b) {{ mad.lo.u32 c, a, b, a; ret; }}
.visible .entry k(.param .u64 out_at, .param .u64 in_at) {{
.reg .b32 r<{words}>, trips<3>, t, u, slot; .reg .b64 d<{pairs}>, y, out, in, own, array, counter;
.reg .pred p<{predicates}>, again;
.shared .align 256 .b8 tile[256]; .local .align 4 .b8 spare[32];
ld.param.u64 out, [out_at]; ld.param.u64 in, [in_at]; mov.u64 array, spare;
mov.u32 u, %tid.x; mov.u32 slot, tile; mad.lo.u32 slot, u, 4, slot;
mov.u32 t, %ctaid.x; mad.lo.u32 t, t, {block}, u; mul.wide.u32 own, t, {stride};
add.u64 counter, out, own; add.u64 counter, counter, {counter}; add.u64 y, in, own;"""


class Writer:
    def __init__(self, seed: int) -> None:
        self.draw = random.Random(seed)
        self.labels = 0

    def constant(self, bits: int) -> str:
        edges = [0, 1, 2, 255, 1 << 15, (1 << bits - 1) - 1, 1 << bits - 1, (1 << bits) - 1]
        return hex(self.draw.choice([*edges, self.draw.getrandbits(bits)]))

    def operand(self, match: re.Match[str]) -> str:
        letter = match[0]
        if letter.islower() and self.draw.random() < 0.3:
            return self.constant(32 if letter == "w" else 64)
        name, count = {"W": ("r", WORDS), "X": ("d", PAIRS), "P": ("p", PREDICATES)}[letter.upper()]
        return f"{name}{self.draw.randrange(count)}"

    def fill(self, text: str) -> str:
        while "<" in text:
            text = re.sub(r"<([^<>]*)>", lambda one: self.draw.choice(one[1].split("|")), text)
        return re.sub(r"(?<![.\w])[WXPwx]\b", self.operand, text)

    def statements(self, count: int, depth: int, together: bool) -> list[str]:
        lines = []
        for _ in range(count):
            roll = self.draw.random()
            if roll < 0.08 and depth < 3:
                lines += self.nested(depth, together)
            elif roll < 0.18 and together:
                lines.append(self.fill(self.draw.choice(COLLECTIVE)))
            else:
                line = self.fill(self.draw.choice(ARITHMETIC))
                guarded = line.count(";") == 1 and roll > 0.85
                lines.append(self.fill("@<|!>P ") + line if guarded else line)
        return lines

    def nested(self, depth: int, together: bool) -> list[str]:
        self.labels += 1
        label, trips = f"L{self.labels}", f"trips{depth}"
        kind = self.draw.choice(["if", "divergent loop", "loop"])
        body = self.statements(self.draw.randint(2, 8), depth + 1, together and kind == "loop")
        if kind == "if":
            other = self.statements(self.draw.randint(0, 5), depth + 1, False)
            head = self.fill(f"@P bra {label};")
            return [head, *body, f"bra {label}_end;", f"{label}:", *other, f"{label}_end:"]
        start = f"mov.b32 {trips}, 2;" if kind == "loop" else self.fill(f"and.b32 {trips}, W, 3;")
        end = f"sub.s32 {trips}, {trips}, 1; setp.ge.s32 again, {trips}, 0; @again bra {label};"
        return [start, f"{label}:", *body, end]


def program(seed: int) -> str:
    writer = Writer(seed)
    places = [("b64", f"d{i}", 8 * i) for i in range(PAIRS)]
    places += [("b32", f"r{i}", 8 * PAIRS + 4 * i) for i in range(WORDS)]
    stride = 4 * WORDS_OF_THREAD
    head = HEAD.format(
        words=WORDS,
        pairs=PAIRS,
        predicates=PREDICATES,
        block=BLOCK,
        stride=stride,
        counter=stride - 8,
    )
    lines = [head, *(f"ld.global.{size} {name}, [y + {at}];" for size, name, at in places)]
    lines += [f"setp.lt.s32 p{i}, r{i}, r{i + 1};" for i in range(PREDICATES)]
    lines += [f"st.local.u32 [array + {4 * i}], r{i};" for i in range(8)]
    lines += ["st.shared.u32 [slot], r0;"]
    lines += writer.statements(writer.draw.randint(10, 60), 0, True)
    lines += ["add.u64 y, out, own;", *(f"@p{i} not.b32 r{i}, r{i};" for i in range(PREDICATES))]
    lines += [f"st.global.{size} [y + {at}], {name};" for size, name, at in places]
    return "\n".join([*lines, "ret;", "}", ""])


def inputs() -> bytes:
    """Random bits, small numbers and moderate floats. `out` starts with the same."""
    draw = random.Random(0)
    kinds: list[Callable[[], bytes]] = [
        lambda: draw.randbytes(4),
        lambda: struct.pack("<i", draw.randint(-300, 300)),
        lambda: struct.pack("<f", draw.uniform(-9, 9)),
    ]
    return b"".join(draw.choice(kinds)() for _ in range(THREADS * WORDS_OF_THREAD))
