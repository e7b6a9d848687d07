"""Whatever FFmpeg plays is searched for signs, and nothing is passed over in silence."""

import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import copycar as api
from copycar.host.errors import InputError
from copycar.host.video import decoding
from tests.commands import copycar
from tests.drawn_signs import YIELD, street
from training.signs.finder.search import Sighting
from training.signs.finder.tracks import follow

KINDS = {"a.3gp": "h263", "a.m2ts": "libx264", "a.h264": "libx264", "a.vob": "mpeg2video"}
KINDS |= {"a.gif": "gif", "a.lrv": "libx264"}
# In a child, as PyAV and OpenCV clash on macOS.
WRITER = f"""
import av, fractions, numpy
frame = av.VideoFrame.from_ndarray(numpy.load("frame.npy"), "rgb24")
for name, codec in ({KINDS} | {{"long.mp4": "mjpeg", "wide.mp4": "libx264"}}).items():
    kind = "mp4" if name.endswith("lrv") else None
    with av.open(name, "w", kind, options={{"movflags": "+faststart"}}) as file:
        stream = file.add_stream(codec, 25, width=176, height=144)
        stream.pix_fmt = {{"gif": "rgb8", "mjpeg": "yuvj420p"}}.get(codec, "yuv420p")
        stream.codec_context.sample_aspect_ratio = fractions.Fraction(1 + (name == "wide.mp4"))
        for frame.pts in range(20 if name == "long.mp4" else 4):
            frame.time_base = fractions.Fraction(1, 25)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
"""


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    np.save(folder / "frame.npy", street([(YIELD, 60, 40, 50)], (176, 144))[0])
    subprocess.run([sys.executable, "-c", WRITER], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("name", KINDS)
def test_any_video_is_searched(videos, name):
    (video,) = api.signs.find(videos / name)
    assert [[sign.name for sign in frame.signs] for frame in video.frames] == [["Yield"]] * 4
    assert [frame.time_s for frame in video.frames] == pytest.approx([0, 0.04, 0.08, 0.12])


def test_pixels_are_made_square(videos):
    with decoding(videos / "wide.mp4") as clip:
        assert {image.shape for image, _ in clip} == {(144, 352, 3)}


def test_a_gif_that_holds_its_last_frame_is_not_damaged(tmp_path):
    first, *rest = (Image.new("RGB", (32, 32), (60 * at, 0, 0)) for at in range(4))
    first.save(tmp_path / "a.gif", save_all=True, append_images=rest, duration=[100] * 3 + [2000])
    with decoding(tmp_path / "a.gif") as clip:
        assert (len(list(clip)), clip.damaged) == (4, False)


def test_a_folder_names_what_it_leaves_out_and_ffmpeg_says_nothing(videos, tmp_path):
    whole = (videos / "long.mp4").read_bytes()
    half, tenth = len(whole) // 2, len(whole) // 10
    (tmp_path / "cut.mp4").write_bytes(whole[:half])
    (tmp_path / "hole.mp4").write_bytes(whole[:half] + bytes(tenth) + whole[half + tenth :])
    (tmp_path / "dash.lrv").write_bytes((videos / "a.lrv").read_bytes())
    (tmp_path / "empty.3gp").touch()
    (tmp_path / "notes.txt").write_text("FFmpeg would play this.\n" * 900)
    done = copycar("signs", "find", ".", cwd=tmp_path, code=2)
    assert "dash.lrv: 1 sign" in done.stdout
    assert done.stdout.endswith("Yield, from 0.0 to 0.8 s\n")  # what follows the hole is read too
    told = done.stderr.splitlines()
    causes = ("left out: notes.txt", "cut.mp4 seems dam", "3gp is not a video", "hole.mp4 seems")
    assert [cause in line for cause, line in zip(causes, told, strict=True)] == [True] * 4


def test_a_video_is_known_as_one_where_a_photo_is_wanted(videos, tmp_path):
    with pytest.raises(InputError, match="is a video, which only"):
        api.signs.classify(videos / "a.vob")
    (tmp_path / "a.jpg").write_bytes((videos / "a.3gp").read_bytes())
    with pytest.raises(InputError, match="Rename it"):
        api.signs.find(tmp_path / "a.jpg")


@pytest.mark.parametrize(
    ("frame_s", "frames", "kept"),
    [
        (0.2, 1, True),
        (0.1, 1, True),
        (1 / 15, 1, False),
        (1 / 15, 2, True),
        (0.033, 2, False),
        (0.033, 3, True),
        (1 / 60, 5, False),
        ([0.02, 0.5, *[0.02] * 18], 1, True),  # a screen recording holds a still frame
        ([0.5, *[0.02] * 18, 9], 1, False),
    ],
)
def test_a_sign_is_told_if_it_shows_for_a_tenth_of_a_second(frame_s, frames, kept):
    sign = Sighting((10, 10, 40, 40), 0.99 * np.eye(43)[YIELD])
    found = [[sign] if 1 <= at <= frames else [] for at in range(20)]
    assert sum(map(len, follow(found, frame_s))) == frames * kept
