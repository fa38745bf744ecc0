from dataclasses import asdict, astuple, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bodycast_core.body.model import blend
from bodycast_core.body.open_body import open_body, population
from bodycast_core.errors import BodycastError
from bodycast_core.geometry.camera import project
from bodycast_core.measurements import dummy_of, measure
from bodycast_core.options import SIZE_METRES
from bodycast_core.records.avatar import Avatar
from bodycast_core.reshaping import alter, reshape
from bodycast_core.smplx_file import load_smplx
from made_results import made_result
from made_scans import with_scan
from smplx_stand_in import write_stand_in

BODY = open_body().with_components(48, 0)
SHAPES = population().shapes[:, :48].astype(float)
people = st.integers(0, len(SHAPES) - 1)


def fitted(model=BODY):
    result = made_result(model=model)
    shape = 0.5 * result.params.shape
    params = replace(result.params, shape=shape)
    return replace(result, params=params, measurements=measure(model, shape))


@settings(max_examples=25)
@given(people, people, st.sets(st.sampled_from(sorted(SIZE_METRES))))
def test_anyone_can_be_given_anothers_sizes(person, other, names):
    wanted = asdict(measure(BODY, SHAPES[other]))
    sizes = {name: wanted[name] for name in {"height", *names}}
    found = alter(dummy_of(BODY), SHAPES[person], 1.0, sizes, True)
    measured = asdict(measure(BODY, found.shape))
    assert max(abs(found.scale * measured[name] - sizes[name]) for name in sizes) < 0.005
    assert not found.complaint(sizes)


@settings(max_examples=12)
@given(people, st.fixed_dictionaries({name: st.floats(*r) for name, r in SIZE_METRES.items()}))
def test_any_sizes_are_met_or_named_and_the_body_stays_a_persons(person, sizes):
    found = alter(dummy_of(BODY), SHAPES[person], 1.0, sizes, True)
    for name, metres in asdict(measure(BODY, found.shape)).items():
        missed = abs(found.scale * metres - sizes[name]) > 0.005
        assert missed == (name in found.complaint(sizes))
    assert np.linalg.norm(found.shape - SHAPES[person]) < 15


def test_a_height_scales_the_person_and_keeps_them_over_the_photo():
    before = with_scan(fitted())
    after = reshape(before, {"height": 1.95})
    scale = 1.95 / before.measurements.height
    np.testing.assert_allclose(after.body.vertices, scale * before.body.vertices, atol=1e-4)
    np.testing.assert_allclose(after.scan_vertices, scale * before.scan_vertices, atol=1e-4)
    np.testing.assert_allclose(after.scan.depth_back, scale * before.scan.depth_back, atol=1e-5)
    pixels = [project(each.joints_camera, each.camera.intrinsics) for each in (before, after)]
    np.testing.assert_allclose(*pixels, atol=0.02)
    assert before.scale_is_guess and not after.scale_is_guess


def test_a_girth_keeps_the_frame_the_floor_and_the_clothes():
    bare = fitted()
    folds = np.random.default_rng(0).normal(0, 0.005, BODY.template.shape).astype(np.float32)
    dressed = Avatar(replace(BODY, template=BODY.template + folds), bare.params, b"atlas")
    before = replace(bare, avatar=dressed)
    after = reshape(before, {"waist": before.measurements.waist + 0.15})
    measured = measure(after.model, after.params.shape)
    np.testing.assert_allclose(astuple(after.measurements), astuple(measured), atol=1e-5)
    change = np.subtract(astuple(measured), astuple(before.measurements))
    np.testing.assert_allclose(change[[0, 2, 4]], [0, 0.15, 0], atol=0.001)
    assert after.body.vertices[:, 1].min() == pytest.approx(before.body.vertices[:, 1].min())
    kept = after.avatar.body.bind_vertices - after.body.bind_vertices
    np.testing.assert_allclose(kept, folds, atol=1e-5)
    np.testing.assert_allclose(after.avatar.body.joints, after.body.joints, atol=1e-6)
    face = blend(after.params.shape - before.params.shape, BODY.shape_basis)[-144:]  # the eyes
    assert np.ptp(face, axis=0).max() < 0.003


def test_smplx_is_reshaped_by_its_coefficients_alone(tmp_path):
    before = fitted(load_smplx(write_stand_in(tmp_path / "model.npz"), "neutral"))
    sizes = {"height": 1.82, "chest": 1.04, "waist": 0.9, "hips": 1.03, "inseam": 0.84}
    after = reshape(before, sizes)
    assert np.array_equal(after.model.template, before.model.template)
    assert asdict(measure(before.model, after.params.shape)) == pytest.approx(sizes, abs=0.005)


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ({"waist": 80}, "waist must be from 0.4 to 2.0 metres, not 80"),
        ({"hips": float("nan")}, "hips must be from"),
        ({"neck": 0.4}, "'neck' is none of the sizes"),
        ({"inseam": 1.15}, "cannot have inseam 1.150 m .* nearest is inseam 0.9"),
        ({"waist": 1.4, "hips": 0.8}, "cannot have waist 1.400 m and hips 0.800 m"),
    ],
)
def test_what_cannot_be_met_is_refused_by_name(sizes, message):
    with pytest.raises(BodycastError, match=message):
        reshape(fitted(), sizes)
