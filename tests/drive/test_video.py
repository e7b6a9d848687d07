import struct
import subprocess
import sys

import numpy as np
import pytest

from copycar.host import video
from copycar.host.errors import CannotSave, InputError
from copycar.host.files import Output
from copycar.host.video import decoding, encoding

COLOURS = [(250, 10, 10), (10, 250, 10), (10, 10, 250)]


def test_frames_and_times_come_back_even_at_an_odd_size(tmp_path):
    out = Output(tmp_path / "é: run.mp4".replace(":", "" if sys.platform == "win32" else ":"))
    with encoding(out) as add:
        for colour, time_s in zip(COLOURS, (0, 0.1, 0.35), strict=True):
            add(np.full((45, 71, 3), colour, np.uint8), time_s)
    with decoding(out.path) as clip:
        images, times_s = zip(*clip, strict=True)
    assert b"avc1" in out.path.read_bytes()  # H.264
    assert (clip.frame_count, clip.height, clip.width) == (3, 46, 72)
    assert times_s == pytest.approx((0, 0.1, 0.35))
    assert np.abs(np.array(images)[:, 20, 30] - np.array(COLOURS)).max() < 6


def test_a_phones_upright_video_is_read_upright(tmp_path):
    stored = np.zeros((32, 64, 3), np.uint8)
    stored[:, :32] = 255
    with encoding(out := Output(tmp_path / "phone.mp4")) as add:
        add(stored, 0)
    content = bytearray(out.path.read_bytes())
    quarter_turn = 0, 1 << 16, 0, -1 << 16, 0, 0, 0, 0, 1 << 30  # clockwise
    struct.pack_into(">9i", content, content.index(b"tkhd") + 44, *quarter_turn)
    out.path.write_bytes(content)
    with decoding(out.path) as clip:
        ((image, _),) = clip
    assert image.shape[:2] == (clip.height, clip.width) == (64, 32)
    assert image[:28].min() > 200 > 50 > image[36:].max()


def test_one_process_never_loads_both_ffmpegs(tmp_path):
    script = f"""
import sys, pathlib, numpy
from copycar.host import video
from copycar.host.files import Output
with video.encoding(Output(pathlib.Path({str(tmp_path / "a.mp4")!r}))) as add:
    add(numpy.zeros((16, 16, 3), "uint8"), 0)
print("cv2" in sys.modules, "av" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"True", b"False"]


@pytest.mark.parametrize("frames", [1, 50])
def test_a_failed_encoder_leaves_its_cause_and_no_file(tmp_path, monkeypatch, frames):
    failing = tmp_path / "failing.py"
    failing.write_text("raise SystemExit('No space left on device')")
    monkeypatch.setattr(video, "ENCODER", failing)
    with pytest.raises(CannotSave, match="No space"), encoding(Output(tmp_path / "a.mp4")) as add:
        for _ in range(frames):
            add(np.zeros((64, 64, 3), np.uint8), 0)
    assert list(tmp_path.iterdir()) == [failing]


def test_a_file_that_is_no_video_is_named(tmp_path):
    (path := tmp_path / "notes.mp4").write_text("notes")
    with pytest.raises(InputError, match=r"notes\.mp4 is not a video"), decoding(path):
        pass
