import base64
import marshal
import struct
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from copycar.host.errors import InputError
from model.importing.lambdas import read_lambda
from model.steps import Step, parse_steps

SCALE = [Step("divide", (127.5,)), Step("subtract", (1.0,))]
SCALE_CONSTANTS = b")\x03N\xe7" + struct.pack("<d", 127.5) + b"\xe9\x01\0\0\0"
GLOBAL = 255
known_python = pytest.mark.skipif(sys.version_info >= (3, 15), reason="its bytecode is not read")


def stored(function):
    return base64.encodebytes(marshal.dumps(function.__code__)).decode()


def assembled(header_numbers, code, constants=SCALE_CONSTANTS):
    """A function of one argument, with another Python's header and instructions."""
    header = b"\xe3" + struct.pack(f"<{header_numbers}I", 1, *[0] * (header_numbers - 2), 67)
    return header + b"s" + struct.pack("<I", len(code)) + bytes(code) + constants


WORDS = [124, 0, 100, 1, 27, 0, 100, 2, 24, 0, 83, 0]  # x / 127.5 - 1
OLD = {
    "3.5": assembled(5, [124, 0, 0, 100, 1, 0, 27, 100, 2, 0, 24, 83]),
    "3.6": assembled(5, WORDS),
    "3.8": assembled(6, WORDS),
}


@pytest.mark.parametrize("data", OLD.values(), ids=OLD)
def test_older_pythons_in_both_keras_encodings(data):
    assert read_lambda(data.decode("latin-1")) == SCALE
    assert read_lambda(base64.b64encode(data).decode()) == SCALE


def test_python_3_14s_small_numbers_and_constant_slices():
    """`lambda x: x[:, :, 10:300] / 255`, whichever Python runs the tests."""
    code = [128, 0, 86, 0, 82, 1, 44, 26, *[0] * 10, 94, 255, 44, 11, *[0] * 10, 35, 0]
    constants = b"\xa9\x02\xbaNNN)\x03r\2\0\0\0r\2\0\0\0:i\x0a\0\0\0i\x2c\1\0\0N"
    data = assembled(5, code, constants)
    assert read_lambda(base64.b64encode(data).decode()) == parse_steps("crop=:,10:300 divide=255")


@known_python
@pytest.mark.parametrize(
    ("function", "steps"),
    [
        (lambda x: x / 127.5 - 1.0, "divide=127.5 subtract=1"),
        (lambda x: (x - 128) / 128, "subtract=128 divide=128"),
        (lambda x: 0.5 * x + 2, "divide=2 subtract=-2"),
        (lambda x: 1 - x, "divide=-1 subtract=-1"),
        (lambda x: x[:, 60:-25, :, :] / 255, "crop=60:-25 divide=255"),
        (lambda x: x[:, :, 10:300], "crop=:,10:300"),
    ],
)
def test_scaling_and_slicing_are_read(function, steps):
    assert read_lambda(stored(function)) == parse_steps(steps)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x / GLOBAL,
        lambda x: x * x,
        lambda x: 1 / x,
        lambda x: x / 0,
        lambda x: x**2,
        lambda x: x // 2,
        lambda x: x[:, ::2],
        lambda x: x[..., :1],
        lambda x: x[:, :, :, ::-1],
        lambda x, y=2: x / y,
        lambda x: print(x),
        lambda x: 3,
    ],
)
def test_anything_else_is_not_guessed_at(function):
    assert read_lambda(stored(function)) is None


@given(
    st.lists(st.tuples(st.integers(0, 70), st.binary(max_size=3)), max_size=5),
    st.sampled_from(list(OLD.values())),
)
def test_damaged_bytes_give_steps_or_nothing(edits, data):
    data = bytearray(data)
    for at, replacement in edits:
        data[at : at + 1] = replacement
    steps = read_lambda(base64.b64encode(data).decode())
    assert {step.name for step in steps or []} <= {"divide", "subtract", "crop"}


@pytest.mark.parametrize("text", ["crop=60", "blur=4", "divide=0", "area=0x5", "hls", "yuv=1"])
def test_bad_steps_are_named(text):
    with pytest.raises(InputError, match=text):
        parse_steps(text)
