from dataclasses import replace

from bodycast.fitting.fit_warnings import fit_warnings
from bodycast.fitting.fitter import fit_body
from bodycast_core.body.model import pose_body
from bodycast_core.body.skeleton import JOINT
from bodycast_core.geometry.camera import transform
from made_subjects import subjects_in


def test_a_limb_that_the_photo_shows_and_the_body_misses_is_named(example_photo):
    subjects = subjects_in(example_photo)
    evidence = subjects.get(1).evidence
    fit = fit_body(subjects.job.model, evidence, subjects.job.config)

    def warnings_with(radians):
        pose = fit.params.pose_rotvecs.copy()
        pose[JOINT["left_hip"], 2] += radians
        body = pose_body(fit.model, replace(fit.params, pose_rotvecs=pose))
        return fit_warnings(fit, transform(fit.camera_from_world, body.vertices), evidence)

    assert warnings_with(0) == ()
    assert [each for each in warnings_with(0.6) if "misses" in each] == [
        "The body misses the left leg that the photo shows. Correct it with pins."
    ]
