// three-vrm: loads a VRM, and plays each view's pose, expressions, gaze and movement.
import { VRMLoaderPlugin } from "@pixiv/three-vrm";
import * as THREE from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { activeMorphs, bonePlaces, shoot, skinnedMeshes, stage, vertices } from "./stage.js";

const STEP = 1 / 60;

export async function run(url, { views }) {
  const loader = new GLTFLoader().register((parser) => new VRMLoaderPlugin(parser));
  const { vrm } = (await loader.loadAsync(url)).userData;
  const [scene, meshes] = [stage(vrm.scene), skinnedMeshes(vrm.scene)];
  const shown = views.map((view) => {
    const { turns = {}, expressions = {}, gaze, shove = [0, 0, 0], measure = [] } = view;
    vrm.humanoid.resetNormalizedPose();
    vrm.expressionManager.resetValues();
    vrm.lookAt.reset();
    for (const [bone, radians] of Object.entries(turns)) {
      vrm.humanoid.getNormalizedBoneNode(bone).rotation.set(...radians);
    }
    for (const each of Object.entries(expressions)) vrm.expressionManager.setValue(...each);
    if (gaze) vrm.lookAt.lookAt(new THREE.Vector3(...gaze));
    // It settles for two seconds, and is then moved to the origin within a tenth of one.
    for (let step = -120; step <= 6; step++) {
      vrm.scene.position.set(...shove).multiplyScalar(Math.max(step, 0) / 6 - 1);
      vrm.scene.updateMatrixWorld(true);
      vrm.update(STEP);
    }
    const bones = bonePlaces(vrm.scene);
    shoot(scene, { at: bones[view.bone], ...view });
    const eye = vrm.humanoid.getRawBoneNode("leftEye").getWorldDirection(new THREE.Vector3());
    const mesh = (name) => meshes.find((each) => each.name === name);
    const points = Object.fromEntries(measure.map((name) => [name, vertices(mesh(name))]));
    return { bones, points, eye: eye.toArray(), morphs: activeMorphs(mesh("body")) };
  });
  return {
    meta: vrm.meta,
    humanBones: Object.keys(vrm.humanoid.humanBones),
    expressions: Object.keys(vrm.expressionManager.expressionMap),
    springJoints: vrm.springBoneManager?.joints.size ?? 0,
    views: shown,
  };
}
