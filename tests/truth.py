"""The road as it truly lies before a camera on a generated track."""

import numpy as np

from drive.car.state import Pose
from drive.sim.camera_pose import Body, eye_on, in_rays
from drive.sim.track import Track
from model.prediction import STATIONS_M, Road
from model.rig import Camera, Rig


def road_seen(track: Track, body: Body, rig: Rig, camera: Camera | None = None) -> Road:
    """The truth about the frame that `Scene.view` draws of the same body and camera."""
    eye = eye_on(track, body, rig, camera or rig.camera)
    beside_m, _ = track.locate(Pose(*eye.place_m[:2].tolist()), body.along_m)
    stations_m = beside_m + STATIONS_M * rig.scale
    points = track.world_from_track(stations_m, 0.0)
    tangent, ground = track.sample(track.tangents, stations_m[0]), track.ground_at(beside_m)
    centre_m, heading_rad = in_rays(
        eye,
        np.stack([points.real, points.imag, track.sample(track.heights_m, stations_m)], axis=-1),
        np.array([tangent.real, tangent.imag, ground.grade]),
    )
    exact = np.zeros(len(STATIONS_M))
    return Road(
        centre_m / rig.scale, exact, float(heading_rad), ground.half_width_m / rig.scale, exact, rig
    )
