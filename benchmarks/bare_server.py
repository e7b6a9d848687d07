"""The limit: a loop that only unmasks a frame, decodes it, runs the network and says "straight on".

It has no event loop, reads no field but the image, checks nothing and steers nothing.
"""

import binascii
import contextlib
import socket
from http.client import parse_headers
from pathlib import Path

import simplejpeg
import tyro
from ai_edge_litert.interpreter import Interpreter
from websockets.utils import accept_key

from drive.wire import fragments, tuning
from model import store

REPLY = fragments.framed(fragments.TEXT, b'42["steer",{"steering_angle":"0","throttle":"0"}]')


def upgrade(link: socket.socket) -> None:
    with link.makefile("rb") as request:
        request.readline()
        key = parse_headers(request)["Sec-WebSocket-Key"]
    lines = "HTTP/1.1 101 Switching Protocols", "Upgrade: websocket", "Connection: Upgrade"
    link.sendall("\r\n".join([*lines, f"Sec-WebSocket-Accept: {accept_key(key)}\r\n\r\n"]).encode())


def answer(link: socket.socket, network: Interpreter) -> None:
    assembler, image = fragments.Assembler(), network.get_input_details()[0]["index"]
    tuning.tune(link)
    while chunk := link.recv(65536):
        tuning.acknowledge(link)
        assembler.feed(chunk, 0.0)
        while assembler.messages:
            if text := assembler.messages.popleft().data.partition(b'"image":"')[2][:-3]:
                network.tensor(image)()[0] = simplejpeg.decode_jpeg(binascii.a2b_base64(text))
                network.invoke()
                link.sendall(REPLY)


def main(model: Path, /, port: int) -> None:
    stored = store.read(model)
    assert stored, "it takes one of our own model files"
    network = Interpreter(model_content=stored.export, num_threads=1)
    network.allocate_tensors()
    listener = socket.create_server(("127.0.0.1", port))
    while True:
        with contextlib.suppress(ConnectionError), listener.accept()[0] as link:
            upgrade(link)
            answer(link, network)


if __name__ == "__main__":
    tyro.cli(main)
