"""The baseline: Keras `predict` on each frame, over an untouched transport.

Its one concession is to join the namespace for the simulator. Without that it would not connect.
"""

import base64
import io

import eventlet.wsgi
import flask
import keras
import numpy as np
import socketio
import tyro
from PIL import Image


class Joining(socketio.Server):
    def _handle_eio_connect(self, eio_sid: str, environ: dict) -> None:
        super()._handle_eio_connect(eio_sid, environ)
        self._handle_connect(eio_sid, "/", None)


def main(model: str, /, port: int) -> None:
    network, server = keras.models.load_model(model), Joining(async_mode="eventlet")

    @server.on("telemetry")
    def steer(sid: str, fields: dict) -> None:
        frame = np.asarray(Image.open(io.BytesIO(base64.b64decode(fields["image"]))))
        steering = network.predict(frame[None], verbose=0).item()
        server.emit("steer", {"steering_angle": str(steering), "throttle": "0.2"}, to=sid)

    app = socketio.WSGIApp(server, flask.Flask(__name__))
    eventlet.wsgi.server(eventlet.listen(("127.0.0.1", port)), app)


if __name__ == "__main__":
    tyro.cli(main)
