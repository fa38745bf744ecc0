"""What a sample shows, as pure data. It depends on the plan, the split and the index alone."""

import math
from dataclasses import dataclass

import numpy as np

from bodycast_core.body.open_body import open_body
from bodycast_core.body.skeleton import JOINT
from bodycast_core.smplx_file import load_smplx

from .assets.library import Library
from .body.base_body import BaseBody
from .common.geometry import turn
from .common.rng import Rng
from .common.surfaces import TexturedMesh
from .people.persons import Person, draw_person
from .plan import Plan
from .stage.backdrop import Panel, draw_backdrop
from .stage.bags import draw_bag
from .stage.lighting import Lighting, draw_lighting
from .stage.props import draw_occluder, draw_seat
from .stage.viewpoints import Viewpoint, draw_viewpoint

_ELBOW_ROOM_METRES, _CLOSE_METRES = 0.75, 0.48  # between two people's hips


@dataclass(frozen=True)
class CameraResponse:
    """How the camera develops the picture."""

    exposure_stops: float
    white_balance: float
    contrast: float


@dataclass(frozen=True, eq=False)
class Sample:
    person: Person
    bag: list[TexturedMesh]
    occluders: list[TexturedMesh]
    bystanders: list[Person]
    view: Viewpoint
    lighting: Lighting
    backdrop: list[Panel]
    look: CameraResponse
    noise_seed: int
    assets: list[str]

    @property
    def groups(self) -> list[list[TexturedMesh]]:
        """The surfaces in front of the backdrop. A group's place, from 1, is its `instance`."""
        others = [bystander.surfaces for bystander in self.bystanders]
        return [self.person.surfaces, self.bag, self.occluders, *others]


class Sampler:
    """Draws the samples of a plan, and keeps its assets and its body ready between them."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.base_body = BaseBody(load_smplx(plan.body, plan.gender) if plan.body else open_body())
        self._assets = plan.find_assets()
        self._libraries: dict[str, Library] = {}

    @property
    def broken(self) -> dict[str, str]:
        """The assets that could not be read so far, with what is wrong."""
        return {
            name: why for each in self._libraries.values() for name, why in each.broken.items()
        }

    def draw(self, split: str, index: int) -> Sample:
        return self.draw_around(self.draw_person(split, index), split, index)

    def draw_person(self, split: str, index: int) -> Person:
        plan = self.plan
        if split not in self._libraries:
            self._libraries[split] = Library(
                self._assets, split, 512 if max(plan.size) <= 640 else 1024
            )
        library, rng = self._libraries[split], Rng(plan.seed, split, index)
        library.used.clear()
        return draw_person(rng.fork("person"), library, plan.settings, self.base_body)

    def draw_around(self, person: Person, split: str, index: int) -> Sample:
        """Draw the rest of the sample whose person was drawn last."""
        plan, settings = self.plan, self.plan.settings
        library, rng = self._libraries[split], Rng(plan.seed, split, index)
        view = draw_viewpoint(rng.fork("view"), settings.camera, person, plan.size)
        has_bag, occluded = rng.chance(settings.clothes.bag), rng.chance(settings.stage.occluder)
        bag = draw_bag(rng.fork("bag"), library, person) if has_bag else []
        occluders = draw_occluder(rng.fork("occluder"), library, view, person) if occluded else []
        if person.pose_kind == "sitting":
            occluders += draw_seat(rng.fork("seat"), library, person)
        bystanders = self._bystanders(rng.fork("bystanders"), library, view)
        chest = person.joints[JOINT["spine2"]]
        lighting = draw_lighting(rng.fork("light"), library, settings, view, chest)
        near = [
            *bag,
            *occluders,
            *(each for one in (person, *bystanders) for each in one.surfaces),
        ]
        points = np.concatenate([surface.vertices[::7] for surface in near])
        backdrop = draw_backdrop(
            rng.fork("backdrop"), library, settings.stage, view, lighting, points
        )
        photo = settings.photo
        look = CameraResponse(
            rng.peaked(*photo.exposure_stops),
            rng.uniform(*photo.white_balance),
            rng.uniform(*photo.contrast),
        )
        seed, assets = rng.integer(0, 2**30), sorted(library.used)
        return Sample(
            person, bag, occluders, bystanders, view, lighting, backdrop, look, seed, assets
        )

    def _bystanders(self, rng: Rng, library: Library, view: Viewpoint) -> list[Person]:
        """People beside or behind the main one, and near the frame."""
        settings, camera = self.plan.settings, view.camera
        count = rng.integer(*settings.people.bystander_count) * rng.chance(
            settings.people.bystanders
        )
        distance = float(np.linalg.norm(view.position[[0, 2]]))
        half_angle = camera.image_size[0] / 2 / camera.intrinsics[0, 0]
        places, people = [np.zeros(3)], []
        for number in range(count):
            behind = rng.uniform(-0.1, 0.5) if rng.chance(0.35) else rng.uniform(0.8, 5)
            aside = max(0.45, half_angle * (distance + behind) * rng.uniform(0.4, 1.1))
            room = _ELBOW_ROOM_METRES
            if rng.chance(settings.people.overlapping):
                behind, aside, room = (
                    rng.uniform(-0.3, 0.7),
                    rng.uniform(0.25, 0.6),
                    _CLOSE_METRES,
                )
            place = np.array([aside * rng.sign(), 0, -behind])
            while np.linalg.norm(places - place, axis=1).min() < room:
                place += (0.05 * np.sign(place[0]), 0, -0.05)
            places.append(place)
            matrix = np.eye(4)
            matrix[:3, :3] = view.heading @ turn(1, rng.uniform(-math.pi, math.pi))
            matrix[:3, 3] = view.heading @ place
            people.append(
                draw_person(rng.fork(number), library, settings, self.base_body).moved(matrix)
            )
        return people
