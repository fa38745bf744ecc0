"""The whole set-up, from the zip in an empty profile to an avatar. It downloads the backend.

Run it with a Python that has bpy and nothing of Bodycast's, such as .venv-bpy52's.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

PHOTO = Path(__file__).resolve().parents[1] / "examples" / "person.jpg"


def main(archive: Path, profile: Path) -> None:
    os.environ["BLENDER_USER_RESOURCES"] = str(profile)
    os.environ.pop("BODYCAST_BACKEND", None)
    import bpy

    bpy.ops.extensions.package_install_files(
        filepath=str(archive), repo="user_default", enable_on_install=True
    )
    settings = bpy.context.preferences.addons["bl_ext.user_default.bodycast"].preferences
    settings.backend_folder = str(profile)
    bpy.context.preferences.system.use_online_access = True
    start, before = time.perf_counter(), os.times()
    bpy.ops.bodycast.set_up_backend()
    cpu = sum(os.times()[:4]) - sum(before[:4])
    print(f"Set-up: {time.perf_counter() - start:.0f} s, {cpu:.0f} s of CPU")
    files = {each.lstat().st_ino: each.lstat().st_size for each in profile.rglob("*")}
    print(f"On disk: {sum(files.values()) / 1e6:.0f} MB")

    bpy.context.preferences.system.use_online_access = False
    for turn in ("First", "Second"):
        start = time.perf_counter()
        bpy.ops.bodycast.create(filepath=str(PHOTO), kind="AVATAR")
        bones = len(bpy.context.active_object.data.bones)
        print(f"{turn} avatar, offline: {time.perf_counter() - start:.1f} s, {bones} bones")
    bpy.ops.bodycast.stop_backend()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("zip", type=Path, help="from build_addon.py")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="for the profile")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = (arguments.keep or Path(temporary)).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        main(arguments.zip.absolute(), folder)
