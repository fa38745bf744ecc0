"""From a scene to each person's evidence, with completion between if it is asked for."""

from dataclasses import replace

from bodycast_core.arrays import Array

from .completion.completer import complete
from .fitting.evidence import Subject, gather_evidence
from .job import Job
from .perception.inference import perceive_person
from .perception.keypoints import Keypoints
from .perception.scene import Scene
from .perception.selection import Selector


class Subjects:
    """The people of a scene by number. Each is worked out when first asked for, and kept."""

    def __init__(self, scene: Scene, job: Job) -> None:
        self.scene, self.job = scene, job
        self._selector = Selector(scene, job.networks.decoders)
        self._known: dict[int, Subject] = {}

    def get(self, number: int = 1) -> Subject:
        if number not in self._known:
            look, job = self._selector.select(number), self.job
            evidence = gather_evidence(self.scene, look, job.config)
            subject = Subject(self.scene, number, look, replace(evidence, sizes=job.options.sizes))
            self._known[number] = _completed(subject, job)
        return self._known[number]


def _completed(subject: Subject, job: Job) -> Subject:
    """Add the keypoints that a partial photo lacks (KBody §3.2), if the job asks for them."""
    evidence, options, weights = subject.evidence, job.options, job.options.completion_weights
    if evidence.mask is None or not job.completes:
        return subject

    def detect(rgb: Array, box: Array) -> Keypoints:
        return perceive_person(rgb, box, job.networks.decoders).dense.keypoints

    seen = subject.scene.photo.rgb, evidence.mask, evidence.keypoints
    if (made := complete(*seen, detect, device=options.device, weights=weights)) is None:
        return subject
    return replace(subject, evidence=replace(evidence, keypoints=made.keypoints), completion=made)
