// A lit stage to take screenshots on, and measurements of what stands on it.
import * as THREE from "three";

export const screenshots = {};
const renderer = new THREE.WebGLRenderer();

export function stage(model) {
  const scene = new THREE.Scene();
  const sun = new THREE.DirectionalLight("white", 1.8);
  sun.position.set(1, 1.5, 2);
  scene.background = new THREE.Color(0x808890);
  model.traverse((each) => (each.frustumCulled = false));
  return scene.add(model, sun, new THREE.HemisphereLight("white", 0x998877, 1.6));
}

// A view is `metres` high, round the point `at`, from `degrees` toward the person's left.
export function shoot(scene, { name, at = [0, 0.95, 0], metres = 2.1, degrees = 0, pixels = 256 }) {
  const camera = new THREE.PerspectiveCamera(20, 1, 0.05, 50);
  const centre = new THREE.Vector3(...at);
  const distance = metres / 2 / Math.tan(THREE.MathUtils.degToRad(10));
  camera.position.setFromSphericalCoords(distance, Math.PI / 2, THREE.MathUtils.degToRad(degrees));
  camera.position.add(centre);
  camera.lookAt(centre);
  renderer.setSize(pixels, pixels);
  renderer.render(scene, camera);
  screenshots[name] = renderer.domElement.toDataURL();
}

export function skinnedMeshes(model) {
  return model.getObjectsByProperty("isSkinnedMesh", true);
}

export function bonePlaces(model) {
  model.updateMatrixWorld(true);
  const place = (bone) => [bone.name, bone.getWorldPosition(new THREE.Vector3()).toArray()];
  return Object.fromEntries(model.getObjectsByProperty("isBone", true).map(place));
}

// Every so many vertices of a mesh in the world, with its morphs and its skinning.
export function vertices(mesh, step = 1) {
  mesh.skeleton.bones[0].updateWorldMatrix(true, true);
  mesh.updateMatrixWorld(true);
  const points = [];
  for (let index = 0; index < mesh.geometry.attributes.position.count; index += step) {
    points.push(mesh.localToWorld(mesh.getVertexPosition(index, new THREE.Vector3())).toArray());
  }
  return points;
}

// The weights of a mesh's morphs that are not at zero.
export function activeMorphs(mesh) {
  const weights = Object.entries(mesh.morphTargetDictionary ?? {});
  const named = weights.map(([name, index]) => [name, mesh.morphTargetInfluences[index]]);
  return Object.fromEntries(named.filter(([, weight]) => weight));
}
