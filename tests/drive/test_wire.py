import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from websocket import ABNF

from drive.car.state import Control
from drive.wire.client import fragments
from drive.wire.fragments import PING, TEXT, Assembler, Refused
from drive.wire.messages import read_telemetry, write_control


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


@pytest.mark.parametrize("written", ["-6.2500", "-6,2500", "\u22126,2500", "-6\u066b2500", -6.25])
def test_numbers_are_read_in_any_locale(written):
    assert read_telemetry({"speed": "1", "image": "", "steering_angle": written}).steering == -0.25


@pytest.mark.parametrize(
    ("value", "sent"), [(math.nan, 0), (math.inf, 0), (-math.inf, 0), (1e308, 1), (-0.25, -0.25)]
)
def test_any_number_is_sent_as_a_command_within_range(value, sent):
    assert [float(text) for text in write_control(Control(value, value)).values()] == [sent, sent]
