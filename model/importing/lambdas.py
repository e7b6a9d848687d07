"""What a stored Lambda computes, read from its bytes.

Keras keeps a Lambda as a marshalled code object. We never unmarshal it. We read its constants
and follow its instructions on paper, for arithmetic with constants and for slicing only.
"""

import base64
import io
import math
import operator
import struct
from collections.abc import Iterator
from typing import Any

from model.steps import Step

MAX_BYTES = 20_000
_COMMON = {124: "load", 125: "store", 100: "const", 108: "import", 83: "return"}
_COMMON |= {133: "slice", 102: "tuple", 25: "index"}
_UP_TO_3_10 = _COMMON | {20: "*", 21: "/", 23: "+", 24: "-", 27: "/"}
_UP_TO_3_10 |= {29: "/", 55: "+", 56: "-", 57: "*"}  # x /= 2 and the like
# Later versions begin with RESUME, whose number tells them apart.
_BY_FIRST_OPCODE = {
    151: _COMMON | {151: "skip", 0: "skip", 122: "binary"},  # 3.11 and 3.12
    149: {149: "skip", 0: "skip", 85: "load", 110: "store", 83: "const", 75: "import"}
    | {36: "return", 50: "slice", 52: "tuple", 5: "index", 45: "binary"},  # 3.13
    128: {128: "skip", 0: "skip", 84: "load", 86: "load", 112: "store", 82: "const", 94: "small"}
    | {73: "import", 35: "return", 49: "slice", 51: "tuple", 44: "binary"},  # 3.14
}
_BINARY = {0: "+", 5: "*", 10: "-", 11: "/", 13: "+", 18: "*", 23: "-", 24: "/", 26: "index"}
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


class _Image(list[Step]):
    """The Lambda's input, after these steps."""


def read_lambda(stored: str) -> list[Step] | None:
    """Its steps, or None if it does anything else."""
    try:
        # Keras 1 stores the bytes as text, and later versions as base64.
        as_text = stored[:1] in "c\xe3"
        data = stored.encode("raw_unicode_escape") if as_text else base64.b64decode(stored)
        steps = _follow(*_code_and_constants(data[:MAX_BYTES]))
        finite = all(math.isfinite(value or 0) for step in steps for value in step.values)
        return steps if finite and Step("divide", (0,)) not in steps else None
    except (ValueError, LookupError, TypeError, ArithmeticError, struct.error, RecursionError):
        return None


def arithmetic(symbol: str, left: Any, right: Any) -> Any:
    if not isinstance(left, _Image) and not isinstance(right, _Image):
        return _ARITHMETIC[symbol](float(left), float(right))
    if isinstance(left, _Image):
        return _Image([*left, with_constant(symbol, float(right))])
    if symbol == "/":
        raise ValueError("division by the image")
    negated = [Step("divide", (-1.0,))] if symbol == "-" else []
    return _Image([*right, *negated, with_constant(symbol.replace("-", "+"), float(left))])


def with_constant(symbol: str, number: float) -> Step:
    """`x SYMBOL number` as a step."""
    if symbol in "*/":
        return Step("divide", (number if symbol == "/" else 1 / number,))
    return Step("subtract", (number if symbol == "-" else -number,))


def _code_and_constants(data: bytes) -> tuple[bytes, tuple]:
    # A code object starts with four to six numbers, by version, and then its instructions.
    start = next((at for at in (17, 21, 25) if data[at] & 0x7F == ord("s") and data[at + 1]), 0)
    if data[0] & 0x7F != ord("c") or data[1:5] != b"\1\0\0\0" or not start:
        raise ValueError("not a function of one argument")
    file = io.BytesIO(data[start:])
    known: list[Any] = [None] if data[0] & 0x80 else []  # the code object may be referred to
    return _constant(file, known), _constant(file, known)


def _constant(file: io.BytesIO, known: list[Any]) -> Any:
    def number(form: str) -> Any:
        return struct.unpack(form, file.read(struct.calcsize(form)))[0]

    flagged, kind = divmod(number("B"), 128)
    slot = len(known)
    if flagged:  # later constants may refer to this one
        known.append(None)
    match chr(kind):
        case "N" | ".":
            value: Any = None if chr(kind) == "N" else ...
        case "i" | "g":
            value = number("<i" if chr(kind) == "i" else "<d")
        case "s" | "t" | "u" | "a" | "A" | "z" | "Z":
            value = file.read(number("B" if chr(kind) in "zZ" else "<I"))
        case "(" | ")":
            value = tuple(
                _constant(file, known) for _ in range(number("<I" if kind == 40 else "B"))
            )
        case ":":
            value = slice(*(_constant(file, known) for _ in range(3)))
        case "r":
            value = known[number("<I")]
        case _:
            raise ValueError("a kind of constant that scaling and slicing never need")
    if flagged:
        known[slot] = value
    return value


def _instructions(code: bytes) -> Iterator[tuple[str, int]]:
    if code[-1] == 83:  # up to 3.5, only some instructions have an argument, of two bytes
        at = 0
        while at < len(code):
            size = 3 if code[at] >= 90 else 1
            yield _UP_TO_3_10[code[at]], int.from_bytes(code[at + 1 : at + size], "little")
            at += size
    else:
        names = _BY_FIRST_OPCODE.get(code[0], _UP_TO_3_10)
        yield from zip((names[opcode] for opcode in code[::2]), code[1::2], strict=True)


def _follow(code: bytes, constants: tuple) -> list[Step]:
    stack: list[Any] = []
    variables: dict[int, Any] = {0: _Image()}

    def pop(count: int) -> list[Any]:
        return [stack.pop() for _ in range(count)][::-1]

    for name, argument in _instructions(code):
        match _BINARY[argument] if name == "binary" else name:
            case "load":
                stack.append(variables[argument])
            case "store":
                variables[argument] = stack.pop()
            case "const":
                if isinstance(constants[argument], bytes):
                    raise ValueError("text")
                stack.append(constants[argument])
            case "small":
                stack.append(argument)
            case "import":  # harmless unless the module is used, which we cannot follow
                stack[-2:] = [object()]
            case "slice":
                stack.append(slice(*pop(argument)))
            case "tuple":
                stack.append(tuple(pop(argument)))
            case "index":
                stack.append(_sliced(*pop(2)))
            case "+" | "-" | "*" | "/" as symbol:
                stack.append(arithmetic(symbol, *pop(2)))
            case "return" if isinstance(stack[-1], _Image):
                return list(stack[-1])
    raise ValueError("it does not return the image")


def _sliced(image: Any, index: Any) -> _Image:
    whole = slice(None)
    parts = [*index[:-1], whole if index[-1] is ... else index[-1]]
    batch, rows, columns, channels = parts + [whole] * (4 - len(parts))
    plain = all(isinstance(part, slice) and part.step in (None, 1) for part in (rows, columns))
    if not (isinstance(image, _Image) and plain and batch == channels == whole):
        raise ValueError("not a crop")
    edges = rows.start, rows.stop, columns.start, columns.stop
    return _Image(
        [*image, Step("crop", tuple(e if e is None else operator.index(e) for e in edges))]
    )
