import cv2
import numpy as np
import pytest

from copycar.host.errors import InputError
from drive.closed_loop import weather
from drive.closed_loop.conditions import CONDITIONS, GRADED, STRENGTHS, Condition, condition_named
from drive.sim.camera_pose import Body
from model.rig import UNITY_TRAINING
from model.view import View

CAMERA = UNITY_TRAINING.camera
HALF = View(top=20, bottom=132, height=56, width=160, shrink=2)


@pytest.fixture(scope="module")
def frame(scene):
    return scene.view(Body(scene.track.pose_at(200), 202.6))


def halved(frame):
    return cv2.resize(frame[20:132], (160, 56), interpolation=cv2.INTER_AREA)


def test_the_default_five_are_the_middle_strength():
    assert list(CONDITIONS) == ["plain", "delay", "pitch", "dark", "shadows"]
    assert CONDITIONS["delay"] == condition_named("delay:3") == Condition(delay_s=0.25)
    assert CONDITIONS["pitch"] == Condition(pitch_rows=6)
    white = np.full((160, 320, 3), 250, np.uint8)
    assert np.unique(CONDITIONS["dark"].light(white, CAMERA, 0)).tolist() == [75]
    assert np.unique(CONDITIONS["shadows"].light(white, CAMERA, 0)).tolist() == [113, 250]


@pytest.mark.parametrize("kind", weather.KINDS)
def test_each_strength_changes_a_copy_more_than_the_last(frame, kind):
    kept = frame.copy()
    changed = [
        condition_named(f"{kind}:{strength}").light(frame, CAMERA, 20) for strength in STRENGTHS
    ]
    assert np.all(np.diff([0] + [cv2.absdiff(one, frame).mean() for one in changed]) > 0)
    assert np.array_equal(frame, kept)


@pytest.mark.parametrize("kind", ["shadows", "fog", "rain", "snow", "night", "glare", "noise"])
def test_weather_moves_with_the_car_and_repeats_by_seed(frame, kind):
    first, later, other, again = (
        condition_named(kind, seed).light(frame, CAMERA, travelled_m)
        for seed, travelled_m in ((0, 20), (0, 21), (1, 20), (0, 20))
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, later)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("kind", ["fog", "night"])
def test_the_far_road_fades_before_the_near(kind):
    black, white = (
        condition_named(kind).light(np.full((160, 320, 3), level, np.uint8), CAMERA, 0).astype(int)
        for level in (0, 200)
    )
    contrast = (white - black)[:, 140:180].mean(axis=(1, 2))
    assert contrast[66] < 0.7 * contrast[125]


@pytest.mark.parametrize("kind", weather.KINDS)
def test_training_gets_the_weather_that_a_reduced_frame_would_have(frame, kind):
    small, whole = (
        halved(frame),
        halved(weather.KINDS[kind](frame, 3, weather.Exposure(View.whole(), seed=2))),
    )
    direct = weather.KINDS[kind](small, 3, weather.Exposure(HALF, seed=2))
    change = cv2.absdiff(direct, small).mean()
    assert change == pytest.approx(cv2.absdiff(whole, small).mean(), rel=0.2)


@pytest.mark.parametrize("view", [HALF, View.whole(), View(60, 135, 66, 200)])
def test_a_batch_gets_weather_on_its_share(frame, view):
    image = cv2.resize(frame, (view.width, view.height))
    images = np.tile(image, (300, 1, 1, 1))
    weather.at_random(images, view, np.random.default_rng(0), share=0.4, strongest=2)
    assert (images != image).any(axis=(1, 2, 3)).mean() == pytest.approx(0.4, abs=0.08)


def test_names_are_read_kindly():
    assert len({condition_named(f"{name}:{one}") for name in GRADED for one in STRENGTHS}) == 65
    assert condition_named(" Color:5") == Condition(weather=(("colour", 5),))


@pytest.mark.parametrize(
    "name", ["hail", "", "fog:0", "fog:6", "fog:nan", "fog+", "fog:", "plain:2"]
)
def test_a_bad_name_says_what_is_allowed(name):
    with pytest.raises(InputError, match=r"Use plain, or one of delay|must be 1 to 5"):
        condition_named(name)
