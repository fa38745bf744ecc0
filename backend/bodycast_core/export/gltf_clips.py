"""Clips as the animations of a glTF document, whichever program wrote its meshes and bones."""

from collections.abc import Iterator, Mapping

import numpy as np

from ..arrays import Array
from ..motion import Motion
from ..motion.face import curves_for, face_weights
from .glb import Document, GlbWriter
from .skeleton import Skeleton

_STILL = 1e-6  # a track that changes less gets only its first and last key


def add_clips(
    writer: GlbWriter, document: Document, skeleton: Skeleton, clips: Mapping[str, Motion]
) -> None:
    """Add an animation for each clip. A mesh that no curve of a clip moves is left free in it."""
    nodes = joint_nodes(document)
    for name, motion in clips.items():
        quaternions, places = skeleton.play(motion)
        turns = zip(skeleton.names, np.roll(quaternions, -1, -1).swapaxes(0, 1), strict=True)
        tracks = {(nodes[bone], "rotation"): rows for bone, rows in turns}
        for bone in skeleton.travelling:
            tracks[nodes[skeleton.names[bone]], "translation"] = places[:, bone]
        for node, resting in morphed_nodes(document):
            if curves_for(motion.face, resting):
                tracks[node, "weights"] = face_weights(motion, list(resting), resting)
        animation = {"name": name, **_animation(writer, tracks, motion)}
        document.setdefault("animations", []).append(animation)


def joint_nodes(document: Document) -> dict[str, int]:
    """Map the bones' names to their nodes."""
    return {document["nodes"][node]["name"]: node for node in document["skins"][0]["joints"]}


def morphed_nodes(document: Document) -> Iterator[tuple[int, dict[str, float]]]:
    """Give each node that has morph targets, with their weights by name and in order."""
    for index, node in enumerate(document["nodes"]):
        if "mesh" in node and "weights" in (mesh := document["meshes"][node["mesh"]]):
            yield index, dict(zip(mesh["extras"]["targetNames"], mesh["weights"], strict=True))


def _animation(
    writer: GlbWriter, tracks: dict[tuple[int, str], Array], motion: Motion
) -> Document:
    """Build an animation from each node's and property's (N, K) values."""
    seconds = (np.arange(len(motion)) / motion.fps).astype(np.float32)
    ends = np.unique([0, len(motion) - 1])
    inputs: dict[int, int] = {}
    samplers = []
    for (_, path), rows in tracks.items():
        frames = ends if np.ptp(rows, axis=0).max() < _STILL else np.arange(len(motion))
        if len(frames) not in inputs:
            inputs[len(frames)] = writer.times(seconds[frames])
        values = rows[frames].astype(np.float32)
        output = writer.accessor(values.ravel() if path == "weights" else values)
        samplers.append({"input": inputs[len(frames)], "output": output})
    channels = [
        {"sampler": index, "target": {"node": node, "path": path}}
        for index, (node, path) in enumerate(tracks)
    ]
    return {"samplers": samplers, "channels": channels}
