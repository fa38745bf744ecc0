"""A glTF player from the specification, which shares nothing with the writer."""

import json
import struct

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

_TYPES = {5121: "u1", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


class Gltf:
    def __init__(self, path, name=None):
        """Play the node of this name, or else the first that has a mesh."""
        content = path.read_bytes()
        (length,) = struct.unpack_from("<I", content, 12)
        self.json, self.buffer = json.loads(content[20 : 20 + length]), content[28 + length :]
        self.nodes = self.json["nodes"]
        self.meshes = {n.get("name"): index for index, n in enumerate(self.nodes) if "mesh" in n}
        self.mesh_node = self.meshes[name] if name else min(self.meshes.values())
        self.mesh = self.json["meshes"][self.nodes[self.mesh_node]["mesh"]]
        self.primitive = self.mesh["primitives"][0]

    def view(self, index):
        view = self.json["bufferViews"][index]
        return self.buffer[view.get("byteOffset", 0) :][: view["byteLength"]]

    def read(self, index):
        accessor = self.json["accessors"][index]
        shape, kind = (accessor["count"], _WIDTHS[accessor["type"]]), accessor["componentType"]
        values = np.zeros(shape, _TYPES[kind])
        if "bufferView" in accessor:
            values[:] = self._rows(accessor, kind, shape)
        if sparse := accessor.get("sparse"):
            count, rows = sparse["count"], sparse["indices"]
            rows = self._rows(rows, rows["componentType"], (count,))
            values[rows] = self._rows(sparse["values"], kind, (count, shape[1]))
        return values

    def attribute(self, name):
        return self.read(self.primitive["attributes"][name])

    @property
    def faces(self):
        return self.read(self.primitive["indices"]).reshape(-1, 3)

    def _played(self, seconds, clip):
        nodes = [dict(node) for node in self.nodes]
        if seconds is not None:
            animation = next(a for a in self.json["animations"] if clip in (None, a["name"]))
            for channel in animation["channels"]:
                target, sampler = channel["target"], animation["samplers"][channel["sampler"]]
                value = self._sample(sampler, target["path"], seconds)
                nodes[target["node"]][target["path"]] = value
                nodes[target["node"]].pop("matrix", None)
        return nodes

    def places(self, seconds=None, clip=None):
        """Each node's (4, 4) matrix in the scene, by its name."""
        nodes = self._played(seconds, clip)
        return {node.get("name"): _in_world(nodes, index) for index, node in enumerate(nodes)}

    @property
    def parents(self):
        """Each node's parent's name, by its own."""
        pairs = ((self.nodes[k], node) for node in self.nodes for k in node.get("children", ()))
        return {child.get("name"): parent.get("name") for child, parent in pairs}

    def vertices(self, seconds=None, clip=None):
        """In the scene, at a time of an animation, by default the first, or as the nodes stand."""
        nodes = self._played(seconds, clip)
        points = self.attribute("POSITION").astype(float)
        weights = nodes[self.mesh_node].get("weights", self.mesh.get("weights", []))
        for weight, target in zip(weights, self.primitive.get("targets", []), strict=False):
            points += weight * self.read(target["POSITION"])
        skin = self.json["skins"][self.nodes[self.mesh_node]["skin"]]
        bones = np.array([_in_world(nodes, joint) for joint in skin["joints"]])
        bones = bones @ self.read(skin["inverseBindMatrices"]).reshape(-1, 4, 4).swapaxes(1, 2)
        sets = [name[-1] for name in self.primitive["attributes"] if name.startswith("JOINTS")]
        joints, shares = (
            np.hstack([self.attribute(f"{name}_{each}") for each in sets])
            for name in ("JOINTS", "WEIGHTS")
        )
        blended = np.einsum("vk,vkab->vab", shares, bones[joints, :3])
        return np.einsum("vab,vb->va", blended[..., :3], points) + blended[..., 3]

    def _rows(self, place, kind, shape):
        data, start = self.view(place["bufferView"]), place.get("byteOffset", 0)
        return np.frombuffer(data, _TYPES[kind], np.prod(shape), start).reshape(shape)

    def _sample(self, sampler, path, seconds):
        times = self.read(sampler["input"])[:, 0]
        values = self.read(sampler["output"]).reshape(len(times), -1)
        if path == "rotation" and len(times) > 1:
            return Slerp(times, Rotation.from_quat(values))(min(seconds, times[-1])).as_quat()
        return [np.interp(seconds, times, column) for column in values.T]


def own_matrix(node):
    if "matrix" in node:
        return np.reshape(node["matrix"], (4, 4)).T
    matrix, turn = np.eye(4), Rotation.from_quat(node.get("rotation", (0, 0, 0, 1)))
    matrix[:3, :3] = turn.as_matrix() * node.get("scale", 1)
    matrix[:3, 3] = node.get("translation", 0)
    return matrix


def _in_world(nodes, index):
    parents = [above for above, node in enumerate(nodes) if index in node.get("children", ())]
    return (_in_world(nodes, *parents) if parents else np.eye(4)) @ own_matrix(nodes[index])
