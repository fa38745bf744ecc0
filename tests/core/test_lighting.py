import numpy as np
import pytest

from bodycast_core.errors import BodycastError
from bodycast_core.geometry.rotations import rotvecs_to_matrices, unit
from bodycast_core.lighting import Light, estimate_light
from made_lighting import SIDE_LIGHT, shaded

X, Y = np.meshgrid(np.linspace(-1, 1, 60), np.linspace(1, -1, 60))
BALL = X**2 + Y**2 < 1
NORMALS = np.rint(127.5 * (1 + unit(np.dstack([X, Y, (1 - X**2 - Y**2).clip(0) ** 0.5]))))
GREY = np.full((60, 60, 3), 140, np.uint8)
LEVEL = np.diag([1.0, -1, -1, 1])


def degrees(found, light):
    return np.degrees(np.arccos(min(found.direction @ light.direction, 1)))


@pytest.mark.parametrize("seed", range(8))
def test_any_light_is_found_on_any_colours_from_any_camera(seed):
    rng, view, turn = np.random.default_rng(seed), LEVEL.copy(), np.array([0, seed, 0.0])
    tilted = rotvecs_to_matrices(rng.normal(0, 0.15, 3)) @ LEVEL[:3, :3]
    view[:3, :3] = tilted @ rotvecs_to_matrices(-turn)
    toward = rotvecs_to_matrices(turn) @ unit(rng.uniform((-1, 0.2, 0.1), 1))
    light = Light(toward, rng.uniform(0.7, 1.4), rng.uniform(0.3, 0.4, 3))
    albedo = rng.integers(110, 190, GREY.shape, np.uint8)
    found = estimate_light(shaded(albedo, NORMALS, light, view), albedo, NORMALS, BALL, view)
    assert degrees(found, light) < 6
    np.testing.assert_allclose(found.sun, light.sun, rtol=0.15)
    np.testing.assert_allclose(found.ambient, light.ambient, atol=0.06)


def test_a_cast_shadow_does_not_turn_the_sun():
    photo = shaded(GREY, NORMALS, SIDE_LIGHT, LEVEL)
    photo[12:20, 30:] //= 2
    assert degrees(estimate_light(photo, GREY, NORMALS, BALL, LEVEL), SIDE_LIGHT) < 6


def test_an_overcast_day_has_no_sun():
    overcast = Light(SIDE_LIGHT.direction, 0, np.array([0.7, 0.8, 1.0]))
    found = estimate_light(shaded(GREY, NORMALS, overcast, LEVEL), GREY, NORMALS, BALL, LEVEL)
    assert found.sun < 0.05
    np.testing.assert_allclose(found.ambient, overcast.ambient, rtol=0.1)


@pytest.mark.parametrize("photo", [0, 255])
@pytest.mark.parametrize("albedo", [0, 255])
def test_pictures_without_any_shading_give_a_possible_light(photo, albedo):
    pictures = (np.full_like(GREY, level) for level in (photo, albedo, 128))
    found = estimate_light(*pictures, BALL, LEVEL)
    strengths = np.append(found.sun, found.ambient)
    assert np.isfinite(strengths).all() and strengths.min() >= 0 and found.direction[1] > 0


def test_a_speck_is_refused():
    with pytest.raises(BodycastError, match="Too little"):
        estimate_light(GREY, GREY, NORMALS, X**2 + Y**2 < 0.01, LEVEL)
