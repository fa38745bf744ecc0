"""Giving a rebuilt person's garments the state that the user gave the old ones."""

from collections.abc import Container

from bpy.types import Object, Scene

from bodycast_core.errors import BodycastError

from ..person import cloth, outfit, parts
from ..person.outfit import WORN
from ..person.recolouring import apply_changes, changes_of
from ..scene.bodies import ROLE
from . import fingerprints


def prepare_outfit(rig: Object, built: Object, restored: Container[str]) -> None:
    """Recolour the new garments, and drop those that were removed, but for the restored labels."""
    old = outfit.own_garments(rig)
    removed = set(rig.data.get(outfit.BUILT, {})) - set(old)
    for role, garment in outfit.own_garments(built).items():
        if role in removed and garment[WORN]["label"] not in restored:
            parts.discard([garment])
        elif role in old and len(changes := changes_of(old[role])):
            apply_changes(garment, changes)


def carry_outfit(
    old: dict[str, Object], new: dict[str, Object], rig: Object, scene: Scene
) -> list[str]:
    """Hide and simulate the new garments as the old were. Gives the roles where that failed."""
    failed, added = [], [each for each in outfit.worn_by(rig) if ROLE not in each]
    added = [each for each in added if each not in old.values()]
    with fingerprints.unedited(new.values()):
        for garment in added:
            if "body" in old:
                outfit.copy_cover(old["body"], garment[WORN]["name"], new["body"], garment)
            if cloth.cloth_of(garment):
                cloth.prepare_wearer(garment)
        for role, garment in new.items():
            if WORN in garment and role in old and cloth.cloth_of(old[role]):
                try:
                    cloth.make_cloth(garment, scene)
                except BodycastError:  # it is too short now
                    failed.append(role)
    return failed
