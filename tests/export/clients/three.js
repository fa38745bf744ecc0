// Plain three.js: loads glTF or FBX, and shows each view, at a clip's time or with morphs set.
import * as THREE from "three";
import { FBXLoader } from "three/addons/loaders/FBXLoader.js";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { activeMorphs, bonePlaces, shoot, skinnedMeshes, stage } from "./stage.js";

async function load(url) {
  const manager = new THREE.LoadingManager();
  const withTextures = new Promise((resolve) => (manager.onLoad = resolve));
  manager.onError = (missing) => console.error(`cannot load ${missing}`);
  if (!url.endsWith(".fbx")) return new GLTFLoader(manager).loadAsync(url);
  const scene = await new FBXLoader(manager).loadAsync(url);
  await withTextures;
  scene.scale.setScalar(0.01);
  return { scene, animations: scene.animations };
}

export async function run(url, { views }) {
  const { scene: model, animations } = await load(url);
  const [scene, meshes] = [stage(model), skinnedMeshes(model)];
  const mixer = new THREE.AnimationMixer(model);
  const shown = views.map((view) => {
    mixer.stopAllAction();
    for (const mesh of view.morphs ? meshes : []) {
      for (const [name, index] of Object.entries(mesh.morphTargetDictionary ?? {})) {
        mesh.morphTargetInfluences[index] = view.morphs[name] ?? 0;
      }
    }
    if (view.clip) {
      mixer.clipAction(THREE.AnimationClip.findByName(animations, view.clip)).play();
      mixer.setTime(view.seconds);
    }
    const bones = bonePlaces(model);
    shoot(scene, { at: bones[view.bone], ...view });
    return { bones, morphs: activeMorphs(model.getObjectByName("body") ?? meshes[0]) };
  });
  const clips = Object.fromEntries(animations.map((clip) => [clip.name, clip.duration]));
  return { meshes: meshes.map((mesh) => mesh.name), clips, views: shown };
}
