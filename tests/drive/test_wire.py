import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from websocket import ABNF

from drive.car.state import Control, Telemetry
from drive.wire.client import fragments
from drive.wire.fragments import MAX_FRAGMENTS, PING, TEXT, Assembler, Refused, framed
from drive.wire.messages import read_event, read_telemetry, write_control, write_event


@given(st.lists(st.integers(1, 5000), min_size=1, max_size=4), st.integers(1, 3000))
def test_messages_survive_any_cutting_of_the_stream(sizes, chunk):
    texts = [(f"{size}é" * size)[:size] for size in sizes]
    stream, assembler = b"".join(b"".join(fragments(text)) for text in texts), Assembler()
    for at in range(0, len(stream), chunk):
        assembler.feed(stream[at : at + chunk], 0.0)
    assert [message.data.decode() for message in assembler.messages] == texts
    assert not assembler.midway


def test_a_message_is_timed_from_its_first_fragment_and_pings_may_interrupt_it():
    first, *rest = fragments("42" + "x" * 3000)
    assembler = Assembler()
    assembler.feed(first, 1.0)
    assert assembler.holds(b"42x")
    assembler.feed(ABNF.create_frame(b"?", ABNF.OPCODE_PING).format() + b"".join(rest), 5.0)
    assert [(m.opcode, m.began_s) for m in assembler.messages] == [(PING, 1.0), (TEXT, 1.0)]


def test_a_huge_message_is_refused_by_its_header():
    with pytest.raises(Refused, match="over 1,000,000 bytes"):
        Assembler().feed(b"\x81\xff" + (2**40).to_bytes(8) + b"mask", 0.0)


def cut_up(parts):
    opcodes, last = [TEXT] + [ABNF.OPCODE_CONT] * len(parts), len(parts) - 1
    frames = (ABNF.create_frame(one, opcodes[at], at == last) for at, one in enumerate(parts))
    return b"".join(frame.format() for frame in frames)


@given(st.lists(st.sampled_from([0, 3, 4, 8, 127, 128]), min_size=1), st.integers(1, 2000))
def test_fragments_of_like_and_unlike_sizes_are_joined(sizes, chunk):
    parts = [bytes(range(at % 99, at % 99 + size)) for at, size in enumerate(sizes)]
    stream, assembler = 2 * cut_up(parts), Assembler()
    for at in range(0, len(stream), chunk):
        assembler.feed(stream[at : at + chunk], 0.0)
    assert [message.data for message in assembler.messages] == 2 * [b"".join(parts)]


@pytest.mark.parametrize(("size", "count"), [(0, MAX_FRAGMENTS + 3), (1016, 1000)])
def test_too_many_like_fragments_are_refused_before_the_last(size, count):
    with pytest.raises(Refused, match="over 1,000,000 bytes"):
        Assembler().feed(cut_up([bytes(size)] * count + [b"."])[:-7], 0.0)


@pytest.mark.parametrize("size", [0, 125, 126, 300])
def test_a_reply_is_framed_as_a_library_would(size):
    assert framed(TEXT, bytes(size)) == ABNF(1, 0, 0, 0, TEXT, 0, bytes(size)).format()


def test_a_reply_is_json():
    fields = write_control(Control(-0.25, 1), stopped=True)
    assert json.loads(write_event("steer", fields)[2:]) == ["steer", fields]
    assert write_event("manual", {}) == '42["manual",{}]'


@pytest.mark.parametrize(
    "fields",
    [
        '{"speed":"1","image":"/9j/"}',
        '{"image":"/9j/","speed":"1"}',
        '{"a":"","image":"/9j/","speed":"1"}',
        '{"speed": "1", "image": "/9j/"}',
        r'{"speed":"1","image":"\/9j\/"}',
        r'{"speed":"1","image":"/9\r\nj/"}',
        '{"speed":"1","image":"/9j/"},{"a":"","image":"AAAA"}',
        '{"b":{"a":"","image":"AAAA"},"speed":"1","image":"/9j/"}',
    ],
)
def test_the_image_is_found_however_the_json_is_written(fields):
    _, read, *_ = read_event(f'42["telemetry",{fields}]'.encode())
    assert read_telemetry(read, 1.0) == Telemetry(b"\xff\xd8\xff", 1.0)


@pytest.mark.parametrize(
    "written", ["-6.2500", "-6,2500", "\u22126.2500", "\u22126,2500", "-6\u066b2500", -6.25]
)
def test_numbers_are_read_in_any_locale(written):
    assert read_telemetry({"speed": "1", "image": "", "steering_angle": written}).steering == -0.25


@pytest.mark.parametrize(
    ("value", "sent"), [(math.nan, 0), (math.inf, 0), (-math.inf, 0), (1e308, 1), (-0.25, -0.25)]
)
def test_any_number_is_sent_as_a_command_within_range(value, sent):
    assert [float(text) for text in write_control(Control(value, value)).values()] == [sent, sent]
