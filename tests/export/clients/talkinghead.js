// TalkingHead: takes the avatar as it would Ready Player Me's, stands it, and holds each view.
import { TalkingHead } from "talkinghead";
import { activeMorphs, bonePlaces, shoot, stage } from "./stage.js";

export async function run(url, { views }) {
  const head = new TalkingHead(document.createElement("div"), {
    avatarOnly: true,
    lipsyncModules: [],
  });
  await head.showAvatar({ url });
  const [scene, body] = [stage(head.armature), head.armature.getObjectByName("body")];
  const shown = views.map((view) => {
    const morphs = Object.entries(view.morphs ?? {});
    head.setPoseFromTemplate(head.poseTemplates[view.pose ?? "straight"], 100);
    if (view.gesture) head.playGesture(view.gesture, 5, false, 100);
    for (const [name, weight] of morphs) head.setFixedValue(name, weight);
    for (let frame = 0; frame < 30; frame++) head.animate(40);
    const bones = bonePlaces(head.armature);
    shoot(scene, { at: bones[view.bone], ...view });
    for (const [name] of morphs) head.setFixedValue(name, null);
    return { bones, morphs: activeMorphs(body) };
  });
  return { morphNames: head.getMorphTargetNames(), views: shown };
}
