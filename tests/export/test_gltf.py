import subprocess
import sys
from pathlib import Path

import numpy as np
import trimesh

from bodycast.export import scan_glb, skinned_glbs
from bodycast_core.body.open_body import open_body
from bodycast_core.body.skeleton import JOINT, JOINT_NAMES
from made_results import made_result, with_correctives
from made_scans import with_scan


def test_blender_imports_the_posed_body(tmp_path):
    results = {
        tmp_path / "avatar.glb": made_result(avatar=True),
        tmp_path / "body.glb": made_result(model=with_correctives(open_body())),
    }
    for path, result in results.items():
        path.write_bytes(skinned_glbs(result)[path.name])
    script = Path(__file__).with_name("reimport_glb.py")
    subprocess.run([sys.executable, script, *results], check=True, capture_output=True)
    for path, result in results.items():
        found, model = np.load(f"{path}.npz"), result.model
        corners, heads = (found[key][:, [0, 2, 1]] * (1, 1, -1) for key in ("corners", "heads"))
        assert np.abs(corners - result.body.vertices[model.faces.ravel()]).max() < 1e-4
        assert np.abs(found["uv"] - model.uv[model.uv_faces.ravel()]).max() < 1e-6
        assert sorted(found["bones"]) == sorted(JOINT_NAMES)
        joints = result.body.joints[[JOINT[name] for name in found["bones"]]]
        assert np.abs(heads - joints).max() < 1e-4
        assert tuple(found["keys"]) == model.expression_names
        assert found["images"].tolist() == ([64] if result.avatar else [])


def test_a_reader_that_ignores_skins_sees_a_body_on_the_ground(tmp_path):
    (tmp_path / "body.glb").write_bytes(skinned_glbs(made_result())["body.glb"])
    low, high = trimesh.load(tmp_path / "body.glb").bounds
    assert abs(low[1]) < 1e-3
    assert 1.3 < high[1] < 2.2


def test_the_scan_is_textured_and_stands_where_the_body_does(tmp_path):
    result = with_scan(made_result())
    mesh = result.scan.mesh
    (tmp_path / "scan.glb").write_bytes(scan_glb(mesh, result.scan_vertices))
    (found,) = trimesh.load(tmp_path / "scan.glb").geometry.values()
    assert np.array_equal(found.triangles, result.scan_vertices[mesh.faces])
    assert np.abs(found.visual.uv[found.faces] - mesh.uv[mesh.uv_faces]).max() < 1e-6
    assert found.visual.material.baseColorTexture.format == "PNG"
    body = result.body.vertices
    assert np.abs(found.bounds - [body.min(0), body.max(0)]).max() < 0.04
    found.merge_vertices(merge_tex=True, merge_norm=True)
    assert found.is_volume
