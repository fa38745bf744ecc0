"""A person's shape in the scene: their sliders, skeleton and measurements, kept in step."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from bpy.types import Mesh, Object, ShapeKey
from mathutils import Matrix

from bodycast_core.arrays import Array
from bodycast_core.body.model import blend
from bodycast_core.measurements import Dummy, Measurements, dummy_of
from bodycast_core.records.result import Result
from bodycast_core.reshaping import Sizes, Tailored, alter, can_scale, whole_shape

from ..scene import rigs
from ..scene.axes import to_blender
from ..scene.floor import UP, FloorOffset
from ..scene.meshes import SLIDER_LIMIT, set_slider
from . import rigify
from .proportions import move_bones, scale_paths

# Custom properties of the armature's data and of each mesh's. The underscore hides them.
_RECORD, _SLIDERS = "_bodycast_figure", "_bodycast_sliders"
_DUMMY_ARRAYS = ("template", "shape_basis", "edges", "crotch_edges", "crotch_shares")
_UNMOVED = 1e-4


@dataclass(frozen=True)
class PersonShape:
    """A person's shape and sizes. All is saved with the armature, so it needs no backend."""

    rig: Object

    @staticmethod
    def attach(rig: Object, result: Result, metres_per_unit: float) -> None:
        """Let a rig that was just built from a result, with its meshes, be reshaped."""
        model, dummy = result.model, dummy_of(result.model)
        shape = whole_shape(result.params.shape, dummy).tolist()
        arrays = {name: getattr(dummy, name) for name in _DUMMY_ARRAYS}
        arrays["joint_basis"] = model.joint_shape_basis
        rig.data[_RECORD] = {
            "arrays": {name: array.ravel() for name, array in arrays.items()},
            "dimensions": {name: array.shape for name, array in arrays.items()},
            "pelvis_height": float(model.joint_template[0, 1]),
            "can_scale": can_scale(model),
            "metres_per_unit": metres_per_unit,
            "scale_is_guess": result.scale_is_guess,
            "guessed": " ".join(result.guessed_sizes),
            "fitted_shape": shape,
            "shape": shape,
            "scale": 1.0,
            "measurements": asdict(result.measurements),
            "typed": {},
            "controls_lag": False,
        }
        for mesh in (child.data for child in rig.children if child.type == "MESH"):
            PersonShape(rig).adopt(mesh)

    def adopt(self, mesh: Mesh) -> None:
        """Move this mesh's Shape sliders with the person's from now on."""
        if keys := _shape_keys(mesh, len(self.shape)):
            mesh[_SLIDERS] = [key.value if key else 0.0 for key in keys]

    @staticmethod
    def release(mesh: Mesh) -> None:
        """Leave this mesh's sliders alone from now on."""
        mesh.pop(_SLIDERS, None)

    @staticmethod
    def is_on(candidate: Object) -> bool:
        return candidate.type == "ARMATURE" and _RECORD in candidate.data

    @property
    def shape(self) -> Array:
        """(S,) coefficients of the bare body."""
        return np.array(self._record["shape"])

    @property
    def scale(self) -> float:
        """How much the whole person has grown since the fit."""
        return self._record["scale"]

    @property
    def measurements(self) -> Measurements:
        return Measurements(**self._record["measurements"])

    @property
    def units_per_metre(self) -> float:
        """The scene's units in one of the person's metres, also if the user has scaled them."""
        return self.rig.matrix_world.median_scale / self._record["metres_per_unit"]

    @property
    def typed(self) -> dict[str, float]:
        """The sizes that stay while others change."""
        return self._record["typed"].to_dict()

    @property
    def scale_is_guess(self) -> bool:
        return bool(self._record["scale_is_guess"]) and "height" not in self.typed

    @property
    def guessed(self) -> list[str]:
        """The sizes that were not typed, and whose part the photo does not show."""
        return [name for name in self._record.get("guessed", "").split() if name not in self.typed]

    @property
    def was_reshaped(self) -> bool:
        change = np.append(self.shape - self._record["fitted_shape"], self.scale - 1)
        return bool(np.abs(change).max() > _UNMOVED)

    @property
    def controls_lag(self) -> bool:
        """Whether a control rig still has the proportions of an earlier shape."""
        return bool(self._record["controls_lag"] and rigify.controls_of(self.rig))

    def refit_controls(self) -> None:
        if self.controls_lag:
            was_driven = rigify.is_driven(self.rig)
            self.release_controls()
            try:
                rigify.refit_controls(self.rig)
            finally:
                rigify.switch(self.rig, was_driven)
        self.controls_fit()

    def release_controls(self) -> None:
        """Switch any control rig off and give it a scale of one, so that it can be generated."""
        if controls := rigify.controls_of(self.rig):
            rigify.switch(self.rig, False)
            scale_paths(controls, controls.scale.z, {})
            controls.scale = (1, 1, 1)

    def controls_fit(self) -> None:
        """Note that any control rig has the present proportions."""
        self._record["controls_lag"] = False

    def hold(self, *names: str) -> None:
        """Keep these sizes, and no others, as they are while the rest change."""
        sizes = vars(self.measurements) | self.typed
        self._record["typed"] = {name: sizes[name] for name in names}

    def resume(self, held: Iterable[str]) -> None:
        """Hold these sizes again after a rebuild. Any control rig still has the old joints."""
        self.hold(*held)
        self._record["controls_lag"] = True

    def tailored(self, sizes: Sizes) -> Tailored:
        """The nearest that the person can come to these sizes, with the held ones kept."""
        scalable = self._record["can_scale"]
        return alter(self._dummy(), self.shape, self.scale, {**self.typed, **sizes}, scalable)

    def become(self, tailored: Tailored, sizes: Sizes) -> None:
        """Take on what `tailored(sizes)` gave, and hold those sizes from now on."""
        self._change_to(tailored.shape, tailored.scale)
        wanted, reached = {**self.typed, **sizes}, vars(tailored.measurements)
        self._record["typed"] = wanted | {name: reached[name] for name in tailored.missed(wanted)}

    def refit(self, shape: Array) -> None:
        """Take on the shape of a new fit, at the scale that the person has."""
        self._change_to(whole_shape(shape, self._dummy()), self.scale)
        self._record["fitted_shape"] = self._record["shape"]

    def reset(self) -> None:
        self._change_to(np.array(self._record["fitted_shape"]), 1.0)
        self._record["typed"] = {}

    def slider_change(self) -> Array | None:
        """(S,) how far the shape keys were moved by hand since the skeleton last followed."""
        for mesh in self._meshes():
            pairs = zip(_shape_keys(mesh, len(self.shape)), mesh[_SLIDERS], strict=False)
            change = np.array([key.value - seen if key else 0 for key, seen in pairs])
            if np.abs(change).max(initial=0) > _UNMOVED:
                return change
        return None

    def follow_sliders(self) -> None:
        if (change := self.slider_change()) is not None:
            self._change_to(self.shape + change, self.scale)
            self._record["typed"] = {}

    @property
    def _record(self) -> Any:
        return self.rig.data[_RECORD]

    def _array(self, name: str) -> Array:
        return np.array(self._record["arrays"][name]).reshape(self._record["dimensions"][name])

    def _dummy(self) -> Dummy:
        return Dummy(**{name: self._array(name) for name in _DUMMY_ARRAYS}, sites={})

    def _meshes(self) -> list[Mesh]:
        children = (child.data for child in self.rig.children if child.type == "MESH")
        return list(dict.fromkeys(mesh for mesh in children if _SLIDERS in mesh))

    def _change_to(self, shape: Array, scale: float) -> None:
        record, dummy, joint_basis = self._record, self._dummy(), self._array("joint_basis")
        change, growth = shape - self.shape, scale / self.scale

        def leg_length(shape: Array) -> float:
            pelvis = record["pelvis_height"] + shape @ joint_basis[:, 0, 1]
            return pelvis - dummy.sole_height(shape)

        stride = growth * leg_length(shape) / leg_length(self.shape)
        lift = FloorOffset.of(self.rig)
        shifts = scale / record["metres_per_unit"] * blend(change, joint_basis)
        shifts = shifts + growth * lift.rise(change) * UP
        lift.reshaped(change, growth).store(self.rig)
        old_pelvis = rigs.rest_joints(self.rig)[0]
        move_bones(self.rig, growth, to_blender(shifts))
        sunk = (stride - growth) * old_pelvis - shifts[0]
        scale_paths(self.rig, stride, {"pelvis": sunk @ rigs.rest_frames(self.rig)[0]})
        if controls := rigify.controls_of(self.rig):
            controls.scale *= stride  # near enough until `refit_controls`, which takes seconds
        for mesh in self._meshes():
            _move_sliders(mesh, change)
        if abs(growth - 1) > 1e-7:
            self._grow_children(growth)
        metres = {name: scale * each for name, each in vars(dummy.measure(shape)).items()}
        self._record.update({"shape": shape.tolist(), "scale": scale, "measurements": metres})
        self._record["controls_lag"] = controls is not None

    def _grow_children(self, growth: float) -> None:
        """The person's own meshes keep a scale of one. The camera stays over the photo."""
        matrix, own = Matrix.Scale(growth, 4), self._meshes()
        for mesh in own:
            mesh.transform(matrix, shape_keys=True)
            mesh.update()
        for child in self.rig.children:
            if child.parent_type == "OBJECT" and child.type != "ARMATURE":
                above = child.matrix_parent_inverse
                child.location = above.inverted_safe() @ (growth * (above @ child.location))
                if child.type != "CAMERA" and child.data not in own:
                    child.scale *= growth


def _shape_keys(mesh: Mesh, count: int) -> list[ShapeKey | None]:
    """The mesh's Shape keys in order, with None for one that the user has deleted."""
    if mesh.shape_keys is None:
        return []
    return [mesh.shape_keys.key_blocks.get(f"Shape{index:03}") for index in range(count)]


def _move_sliders(mesh: Mesh, change: Array) -> None:
    values = (mesh[_SLIDERS] + change).clip(-SLIDER_LIMIT, SLIDER_LIMIT).tolist()
    for key, value in zip(_shape_keys(mesh, len(values)), values, strict=False):
        if key and abs(key.value - value) > 1e-7:
            set_slider(key, value)
    mesh[_SLIDERS] = values
