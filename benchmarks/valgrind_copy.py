"""Makes a copy of a static program that Valgrind can run on an upward stack.

Valgrind emulates `bt reg, reg` and its relatives through memory a little below SP,
which on an upward stack belongs to the callers. In the copy, each of them jumps
to a detour that first moves SP into free memory. A detour costs three or four
instructions, so downward programs get the same ones. The copy also loses its
debug information and unwind tables, parts of which make Valgrind give up.
"""

import re
import struct
from dataclasses import dataclass
from pathlib import Path

from suites import harness
from suites.harness import Context, Failure

PAGE = 4096
JUMP_SIZE = 5
PT_LOAD, PT_GNU_STACK, READ_AND_EXECUTE = 1, 0x6474E551, 5


@dataclass(frozen=True)
class Instruction:
    address: int
    code: bytes
    text: str


@dataclass(frozen=True)
class Segment:
    header: int
    kind: int
    offset: int
    address: int
    size: int


def disassemble(context: Context, program: Path) -> list[Instruction]:
    command: harness.Command = [context.llvm_bin / "llvm-objdump", "-d", program]
    listing = harness.run(command, program.parent).stdout.decode()
    rows = re.findall(r"(?m)^ *([0-9a-f]+):((?: [0-9a-f]{2})+) *\t(.*)", listing)
    return [Instruction(int(a, 16), bytes.fromhex(b), text) for a, b, text in rows]


def segments(image: bytearray, wide: bool) -> list[Segment]:
    layout = "<32xQ14xHH" if wide else "<28xI10xHH"
    first, size, count = struct.unpack_from(layout, image)
    layout = "<I4xQQ16xQ" if wide else "<III8xI"
    headers = range(first, first + size * count, size)
    return [Segment(at, *struct.unpack_from(layout, image, at)) for at in headers]


def jump(opcode: bytes, source: int, target: int) -> bytes:
    return opcode + struct.pack("<i", target - source - len(opcode) - 4)


def moved(instruction: Instruction, address: int) -> bytes:
    """The code that does at another address what the instruction does."""
    code = instruction.code
    if branch := re.match(r"(j\w+)\s+0x([0-9a-f]+)", instruction.text):
        condition = code[len(code) > 2] & 15
        opcode = b"\xe9" if branch[1] == "jmp" else bytes([0x0F, 0x80 | condition])
        return jump(opcode, address, int(branch[2], 16))
    if "%rip" in instruction.text or instruction.text.startswith("call"):
        raise Failure(f"cannot move `{instruction.text}` out of Valgrind's way")
    return code


def make(context: Context, program: Path) -> Path:
    copy = program.with_name(f"{program.name}-valgrind")
    objcopy = context.llvm_bin / "llvm-objcopy"
    strip = ["--strip-debug", "--remove-section=.eh_frame*"]
    harness.run([objcopy, *strip, program, copy], program.parent)
    image = bytearray(copy.read_bytes())
    wide = image[4] == 2
    table = segments(image, wide)
    loads = [segment for segment in table if segment.kind == PT_LOAD]
    base = -(-max(load.address + load.size for load in loads) // PAGE) * PAGE
    distance = PAGE if b"__mvx_needs_mreverse_stack" in image else -PAGE

    def move_sp(amount: int) -> bytes:
        return b"\x48" * wide + b"\x8d\xa4\x24" + struct.pack("<i", amount)

    detours = bytearray()
    instructions = disassemble(context, copy)
    targets = {
        int(branch[1], 16)
        for instruction in instructions
        if (branch := re.match(r"j\w+\s+0x([0-9a-f]+)", instruction.text))
    }
    for index, first in enumerate(instructions):
        if not re.match(r"bt[crs]?[wlq]\s+%\w+, %\w+$", first.text):
            continue
        entry = jump(b"\xe9", first.address, base + len(detours))
        detours += move_sp(distance) + first.code + move_sp(-distance)
        end = first.address + len(first.code)
        for following in instructions[index + 1 : index + JUMP_SIZE]:
            if end < first.address + JUMP_SIZE:
                if following.address in targets:
                    raise Failure(f"no room for a jump at {first.address:#x} in {copy}")
                detours += moved(following, base + len(detours))
                end += len(following.code)
        detours += jump(b"\xe9", base + len(detours), end)
        load = next(s for s in loads if 0 <= first.address - s.address < s.size)
        at = first.address - load.address + load.offset
        image[at : at + JUMP_SIZE] = entry

    if detours:
        # The header that only marks the stack as data makes room for a segment.
        image += bytes(-len(image) % PAGE)
        place = (len(image), base, base, len(detours), len(detours))
        if wide:
            header = struct.pack("<II6Q", PT_LOAD, READ_AND_EXECUTE, *place, PAGE)
        else:
            header = struct.pack("<8I", PT_LOAD, *place, READ_AND_EXECUTE, PAGE)
        at = next(segment.header for segment in table if segment.kind == PT_GNU_STACK)
        image[at : at + len(header)] = header
        copy.write_bytes(image + detours)
    return copy
