"""The child that writes H.264: `python video_encoder.py FILE`, with pickled frames on stdin.

PyAV and OpenCV each bring their own FFmpeg, and on macOS the two clash in one process. So this is
the only file that imports `av`, and it imports nothing of ours.
"""

import pickle
import sys
from fractions import Fraction

import av


def encode(path: str) -> None:
    """Each message is a frame's I420 planes and its time in milliseconds."""
    with av.open(path, "w", options={"movflags": "+faststart"}) as file:
        stream = file.add_stream("libx264", 30, {"preset": "ultrafast", "crf": "24"})
        stream.pix_fmt = "yuv420p"
        stream.time_base = stream.codec_context.time_base = Fraction(1, 1000)
        while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
            planes, time_ms = pickle.load(sys.stdin.buffer)
            frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
            frame.pts = time_ms
            if not stream.codec_context.is_open:
                stream.width, stream.height = frame.width, frame.height
            file.mux(stream.encode(frame))
        file.mux(stream.encode())


if __name__ == "__main__":
    try:
        encode(sys.argv[1])
    except (OSError, av.FFmpegError) as error:
        print(error.strerror, file=sys.stderr)
        sys.exit(error.errno or 1)  # by which the parent knows a full disk
