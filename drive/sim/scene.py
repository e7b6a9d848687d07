"""What a camera on the car sees of a generated track."""

import cv2
import numpy as np

from copycar.host.errors import InputError
from drive.sim import appearance, camera_pose, landscape
from drive.sim.layouts import make_track
from drive.sim.render.compiling import progress_shown
from drive.sim.render.draw import draw
from drive.sim.track import Track
from drive.sim.track_options import TrackOptions
from model.rig import Camera, Rig
from model.view import View

SECTION_M = 1.5
SHADOW_M = 88.0
MODEL_CAR = 0.6  # of full size
WITH_DIRT = ("lake", "desert", "forest", "random")
WITH_TUNNEL = ("mountain",)
WITH_BRIDGE = WITH_DIRT


class Scene:
    """Any number of threads can draw from one scene."""

    def __init__(self, seed: int, track_options: TrackOptions) -> None:
        self.seed, self.track_options = seed, track_options
        self.track = make_track(seed, track_options)
        rng = np.random.default_rng(seed)
        look = appearance.of_theme(rng, track_options.theme, track_options.light)
        self.rig = _for_these_roads(track_options.car)
        self._whole = View.whole(self.rig.camera)
        sky = look.lights["haze"][0]
        self._bonnets = {one.right_m: _bonnet(one, sky) for one in self.rig.cameras}
        with progress_shown():
            self._meshes = landscape.build(rng, roads_of(self.track, track_options), look)
            self.view(camera_pose.Body(self.track.pose_at(0), 0))  # or the first frame is late

    def view(self, body: camera_pose.Body, camera: Camera | None = None) -> np.ndarray:
        """From one of the rig's cameras, at any pitch. Without one, from the centre."""
        camera = camera or self.rig.camera
        eye = camera_pose.eye_on(self.track, body, self.rig, camera)
        eyes = camera_pose.Eye(eye.place_m[None], eye.ray_from_world[None])
        (frame,), _ = draw(self._meshes, eyes, self._whole, SHADOW_M)
        if camera.bonnet_row < camera.height:
            cv2.copyTo(*self._bonnets[camera.right_m], frame[camera.bonnet_row :])
        return cv2.GaussianBlur(frame, (3, 3), 0.5)


def _for_these_roads(rig: Rig) -> Rig:
    """They are built for real cars, so a model car is enlarged to one."""
    try:  # as a recording's rig.json will be read
        return Rig.from_json(rig.full_size.to_json()) if rig.scale < MODEL_CAR else rig
    except ValueError as error:
        raise InputError(
            f"the rig's camera is too low for its car. Enlarged {1 / rig.scale:.1f} times for "
            f"these roads, {error}."
        ) from error


def roads_of(track: Track, track_options: TrackOptions) -> landscape.Roads:
    """An open road is drawn on past its ends, so that its last metres can be driven too."""
    beyond_m = 0 if track.closed else 40
    count = round((track.length_m + 2 * beyond_m) / SECTION_M) + 1
    along_m = np.linspace(-beyond_m, track.length_m + beyond_m, count)[None]
    tangents = track.sample(track.tangents, along_m)
    straight = (along_m > track.bridge_m[0]) & (along_m < track.bridge_m[1])
    dirt = (np.minimum(along_m - track.dirt_m[0], track.dirt_m[1] - along_m) / 18).clip(0, 1)
    if track_options.no_dirt or track_options.theme not in WITH_DIRT:
        dirt[:] = 0
    return landscape.Roads(
        along_m=along_m,
        points=track.world_from_track(along_m, 0.0),
        tangents=tangents / np.abs(tangents),
        curvatures=track.sample(track.curvatures, along_m),
        heights_m=track.sample(track.heights_m, along_m),
        half_widths_m=track.sample(track.half_widths_m, along_m),
        banks=track.sample(track.banks, along_m),
        joined=np.ones(along_m.shape, bool),
        bridge=straight & (track_options.theme in WITH_BRIDGE),
        tunnel=straight & (track_options.theme in WITH_TUNNEL),
        dirt=dirt * track.dirt_side,
        lap_m=track.length_m,
    )


def _bonnet(camera: Camera, sky: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Colours and mask for the frame's last rows. As in Unity, each camera sees it elsewhere."""
    y, x = np.mgrid[: camera.height - camera.bonnet_row, : camera.width, :1][:2]
    across = x / (camera.width / 2) - 1 + 0.6875 * camera.right_m
    depth = 25 * y / max(len(y), 1) - 1 - 15 * across**2
    paint = np.array([52, 62, 82])
    colours = paint + (sky - paint) * 0.55 * np.exp(-(((depth - 4) / 3.5) ** 2))
    colours *= 1 - 0.65 * np.exp(-(((depth - 15) / 1.2) ** 2))
    return colours.clip(0, 255).astype(np.uint8), (depth[..., 0] > 0).astype(np.uint8)
