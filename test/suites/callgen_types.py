"""Random C types for generated calls.

Each type T comes with fill_T(), which derives a value from a number, and
hash_T(), which reads every member and no padding. Floating-point values are
small multiples of a quarter, so that they are exact in every precision.
"""

import random
from dataclasses import dataclass


@dataclass(frozen=True)
class Type:
    name: str
    definition: str
    fill: str
    hash: str
    # Changed by the default argument promotions, so never passed through `...`.
    promotes: bool = False
    aggregate: bool = False

    def source(self) -> str:
        name = self.name
        return (
            f"typedef {self.definition.replace('@', name)};\n"
            f"HELPER void fill_{name}({name} *p, u32 s) {{ {self.fill} }}\n"
            f"HELPER u32 hash_{name}(const {name} *p, u32 h) "
            f"{{ {self.hash} return h; }}\n"
        )


REAL = "(int)(spread(s) % 4001) * 0.25f - 500"


def integer(name: str, c_type: str, *, promotes: bool = False) -> Type:
    return Type(
        name,
        f"{c_type} @",
        f"*p = ({name})((u64)spread(s) << 32 | spread(s + 1));",
        "h = mix(mix(h, (u32)(u64)*p), (u32)((u64)*p >> 32));",
        promotes,
    )


def real(name: str, c_type: str, *, promotes: bool = False) -> Type:
    hash_it = "h = mix(h, (int)(*p * 4));"
    return Type(name, f"{c_type} @", f"*p = {REAL};", hash_it, promotes)


def complex_of(name: str, c_type: str) -> Type:
    return Type(
        name,
        f"_Complex {c_type} @",
        f"__real__ *p = {REAL}; s++; __imag__ *p = {REAL};",
        "h = mix(mix(h, (int)(__real__ *p * 4)), (int)(__imag__ *p * 4));",
    )


def vector(name: str, element: str, lanes: int) -> Type:
    loop = f"for (int i = 0; i < {lanes}; i++)"
    return Type(
        name,
        f"{element} @ __attribute__((vector_size({lanes} * sizeof({element}))))",
        f"{name} v = {{0}}; {loop} v[i] = spread(s + i) % 30000; *p = v;",
        f"{loop} h = mix(h, (int)(*p)[i]);",
    )


INT = integer("i32", "int")
POINTER = Type(
    "ptr",
    "void *@",
    "*p = (void *)(unsigned long)spread(s);",
    "h = mix(h, (u32)(unsigned long)*p);",
)
INT128 = Type(
    "i128",
    "unsigned __int128 @",
    "*p = 0; for (int i = 0; i < 4; i++) *p = *p << 32 | spread(s + i);",
    "for (int i = 0; i < 4; i++) h = mix(h, (u32)(*p >> 32 * i));",
)
BYTE = integer("i8", "signed char", promotes=True)
PLAIN = [
    BYTE,
    integer("i16", "unsigned short", promotes=True),
    INT,
    integer("word", "long"),
    integer("i64", "long long"),
    POINTER,
    real("f32", "float", promotes=True),
    real("f64", "double"),
]


def scalars(bits: int, avx: bool) -> list[Type]:
    types = [
        *PLAIN,
        real("f80", "long double"),
        complex_of("c32", "float"),
        complex_of("c64", "double"),
        complex_of("c80", "long double"),
        vector("v4f", "float", 4),
        vector("v2d", "double", 2),
        vector("v8s", "short", 8),
    ]
    if bits == 64:
        types.append(INT128)
    if avx:
        types += [vector("v8f", "float", 8), vector("v4l", "long long", 4)]
    return types


def record(name: str, members: list[tuple[Type, int]], attribute: str = "") -> Type:
    """A struct. A member's count is its length as an array, or 0."""
    fields, fills, hashes = [], [], []
    for index, (member, count) in enumerate(members):
        fields.append(f"{member.name} m{index}{f'[{count}]' if count else ''};")
        loop = f"for (int i = 0; i < {count}; i++) " if count else ""
        if count > 8:
            loop = f"SHORT_CODE {loop}"
        place = f"&p->m{index}{'[i]' if count else ''}"
        fills.append(f"{loop}fill_{member.name}({place}, s += 5);")
        hashes.append(f"{loop}h = hash_{member.name}({place}, h);")
    definition = f"struct {attribute} {{ {' '.join(fields)} }} @"
    return Type(name, definition, " ".join(fills), " ".join(hashes), aggregate=True)


def records(rng: random.Random, members: list[Type]) -> list[Type]:
    """Structs of every class that the ABIs tell apart, and of awkward sizes."""

    def some(pool: list[Type], least: int, most: int) -> list[tuple[Type, int]]:
        return [(rng.choice(pool), 0) for _ in range(rng.randint(least, most))]

    small = [record(f"small{i}", some(PLAIN, 1, 3)) for i in range(3)]
    alignment = f"__attribute__((aligned({rng.choice([16, 32, 64])})))"
    return [
        *small,
        record("bytes", [(BYTE, rng.randint(1, 23))]),
        record("lone", some(members, 1, 1)),
        record("mixed", some(members + small, 2, 5)),
        record("aligned", some(PLAIN, 1, 4), alignment),
        record("edge", [(INT, rng.randint(28, 36))]),
        record("large", [*some(members, 1, 2), (rng.choice(PLAIN), 150)]),
        record("huge", [(INT, rng.choice([300, 1100, 2500, 17000]))]),
    ]
