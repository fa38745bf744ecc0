"""Photographs samples with Cycles, tracing as few pixels as the picture needs."""

import bisect
import math
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Object, Scene

from bodycast_core.arrays import Array
from bodycast_core.geometry.camera import project, transform
from bodycast_core.geometry.rotations import unit

from ..assets.images import read_pixels
from ..common.pixels import sample as sample_image
from ..sampling import Sample
from ..stage.lighting import SKY_WIDTH
from .background import paint_background
from .scene_builder import stage

_GPU_KINDS = ("OPTIX", "CUDA", "HIP", "METAL", "ONEAPI")
_SAMPLES_WITHOUT_DENOISER = 8  # times as many
_BACKDROP_PIXELS = 11000  # at least; and a thirtieth of a larger picture
_BOX_MARGIN_PIXELS = 4
# A large subject has large features, which the denoiser recovers from fewer paths a pixel.
_BOX_PIXELS, _SHARES_OF_PATHS = (85_000, 250_000), (1, 0.75, 0.5)


class CyclesRenderer:
    """Renders samples. It empties this process's Blender file, and again after each sample."""

    def __init__(
        self, samples: int, scratch: Path, device: str = "auto", threads: int = 0
    ) -> None:
        self._scratch = scratch
        self.scene = bpy.context.scene
        device = use_gpu(self.scene) if device == "auto" else "CPU"
        denoising = "denoised" if set_up_cycles(self.scene, samples) else "without a denoiser"
        self._paths = self.scene.cycles.samples
        paths = f"up to {self._paths} paths a pixel"
        self.description = f"Blender {bpy.app.version_string} on {device}: {paths}, {denoising}."
        render = self.scene.render
        render.film_transparent = True
        render.use_compositing = render.use_sequencer = False
        render.threads_mode, render.threads = "FIXED" if threads else "AUTO", threads or 1
        render.image_settings.file_format = "OPEN_EXR"
        render.image_settings.color_mode, render.image_settings.exr_codec = "RGBA", "NONE"
        render.use_crop_to_border = True
        self.scene.view_settings.view_transform = "Standard"

    def photograph(self, sample: Sample) -> tuple[Array, Array]:
        """Radiance of the (H, W, 4) premultiplied foreground, and the (H, W, 3) background."""
        scene, camera = self.scene, sample.view.camera
        self.clear()
        staged = stage(sample, scene, scene.collection, detailed=False)
        scene.cycles.seed = sample.noise_seed
        for lamp in bpy.data.lights:  # nothing is smooth enough to need rays toward a lamp's image
            lamp.cycles.use_multiple_importance_sampling = False
        scene.world.cycles.sampling_method = "MANUAL"
        scene.world.cycles.sample_map_resolution = SKY_WIDTH
        scene.render.use_persistent_data = True  # the second render reuses the first one's scene

        width, height = camera.image_size
        left, top, right, bottom = _box(sample)
        foreground = np.zeros((height, width, 4), np.float32)
        if left < right and top < bottom:
            _show_only(staged.foreground, staged.backdrop)
            scene.cycles.samples = paths_for(sample, self._paths)
            render = scene.render
            render.use_border = True  # a quarter of a pixel more, since Blender rounds down
            render.border_min_x, render.border_max_x = (
                (left + 0.25) / width,
                (right + 0.25) / width,
            )
            render.border_min_y = (height - bottom + 0.25) / height
            render.border_max_y = (height - top + 0.25) / height
            foreground[top:bottom, left:right] = _with_even_outline(self.render())
        if sample.lighting.photo is not None:
            return foreground, sample.lighting.photo
        light = None
        if sample.backdrop:
            _show_only(staged.backdrop, staged.foreground)
            light = self._render_small(width, height)
        return foreground, paint_background(camera, sample.lighting, sample.backdrop, light)

    def render(self) -> Array:
        """(H, W, 4) of the scene as it is. Blender hands over a render only through a file."""
        path = self._scratch / "render.exr"
        self.scene.update_tag()  # Cycles' own settings do not tell it that they changed
        bpy.ops.render.render()
        bpy.data.images["Render Result"].save_render(str(path), scene=self.scene)
        return np.nan_to_num(read_pixels(path), posinf=0).clip(0)

    def clear(self) -> None:
        """Nothing is kept in Cycles either, so no sample can depend on the one before."""
        self.scene.render.use_persistent_data = False
        data = bpy.data
        kinds = (data.objects, data.meshes, data.materials, data.lights, data.cameras, data.worlds)
        images = [image for image in data.images if image.type != "RENDER_RESULT"]
        data.batch_remove([*images, *(block for kind in kinds for block in kind)])

    def _render_small(self, width: int, height: int) -> Array:
        render, cycles = self.scene.render, self.scene.cycles
        scale = min(1, math.sqrt(max(_BACKDROP_PIXELS / (width * height), 1 / 30)))
        render.use_border = False
        render.resolution_x, render.resolution_y = round(width * scale), round(height * scale)
        # The frame keeps its shape, whatever the rounding did.
        stretch = (width / render.resolution_x) / (height / render.resolution_y)
        render.pixel_aspect_x, render.pixel_aspect_y = max(1, stretch), max(1, 1 / stretch)
        before = cycles.filter_width
        cycles.filter_width = 1  # each pixel sees its own block only
        cycles.samples = 2 * self._paths  # or the denoiser would take small shadows for noise
        light = self.render()
        cycles.filter_width = before
        return light


def paths_for(sample: Sample, most: int) -> int:
    """How many paths each pixel of the foreground gets."""
    left, top, right, bottom = _box(sample)
    share = _SHARES_OF_PATHS[bisect.bisect(_BOX_PIXELS, (right - left) * (bottom - top))]
    return math.ceil(share * most)


def set_up_cycles(scene: Scene, samples: int) -> bool:
    """The renderer's light paths and denoising. Returns whether this Blender has a denoiser."""
    import _cycles

    denoiser = bool(_cycles.with_openimagedenoise)
    scene.render.engine = "CYCLES"
    cycles = scene.cycles
    cycles.samples = samples * (1 if denoiser else _SAMPLES_WITHOUT_DENOISER)
    cycles.use_adaptive_sampling = False
    cycles.caustics_reflective = cycles.caustics_refractive = False
    cycles.max_bounces = cycles.diffuse_bounces = cycles.glossy_bounces = 3
    cycles.transparent_max_bounces = 24  # layers of hair
    cycles.sample_clamp_indirect = 6
    cycles.use_denoising = denoiser
    if denoiser:
        cycles.denoising_quality, cycles.denoising_prefilter = "FAST", "NONE"
    return denoiser


def use_gpu(scene: Scene) -> str:
    """Let Cycles use the best kind of GPU that it finds. Returns that kind, or "CPU"."""
    preferences = bpy.context.preferences.addons["cycles"].preferences
    built = [kind[0] for kind in preferences.get_device_types(bpy.context)]
    for kind in (kind for kind in _GPU_KINDS if kind in built):
        devices = preferences.get_devices_for_type(kind)
        if any(device.type == kind for device in devices):
            preferences.compute_device_type = kind
            for device in devices:
                device.use = device.type == kind
            scene.cycles.device, scene.cycles.denoising_use_gpu = "GPU", True
            return kind
    return "CPU"


def _with_even_outline(image: Array) -> Array:
    """Smooth the outline's alpha along its own direction, since Cycles does not denoise it."""
    height, width, _ = image.shape
    alpha = np.pad(image[..., 3], 2, "edge")
    rows = alpha[:-2] + 2 * alpha[1:-1] + alpha[2:]
    soft = (rows[:, :-2] + 2 * rows[:, 1:-1] + rows[:, 2:]) / 16
    y, x = np.nonzero(np.abs(soft[1:-1, 1:-1] - 0.5) < 0.45)
    along = unit(
        np.stack([soft[y + 2, x + 1] - soft[y, x + 1], soft[y + 1, x] - soft[y + 1, x + 2]], 1)
    )
    total = 0.3 * image[y, x]
    for step, share in ((-2, 0.1), (-1, 0.25), (1, 0.25), (2, 0.1)):
        u = (x + step * along[:, 0]).clip(0, width - 1) + 0.5
        v = (y + step * along[:, 1]).clip(0, height - 1) + 0.5
        total += share * sample_image(image, u / width, 1 - v / height)
    image[y, x] = total
    return image


def _show_only(shown: list[Object], unseen: list[Object]) -> None:
    """The unseen objects still cast shadows and reflect light."""
    for each in (*shown, *unseen):
        each.visible_camera = each in shown


def _box(sample: Sample) -> tuple[int, ...]:
    """Left, top, right and bottom of the pixels that the foreground can touch."""
    camera = sample.view.camera
    points = np.concatenate([surface.vertices for group in sample.groups for surface in group])
    points = transform(camera.camera_from_world.astype(np.float32), points)
    if points[:, 2].min() <= 0:
        return (0, 0, *camera.image_size)
    pixels = np.ascontiguousarray(project(points, camera.intrinsics).T)
    corners = [pixels.min(1) - _BOX_MARGIN_PIXELS, pixels.max(1) + _BOX_MARGIN_PIXELS]
    return tuple(np.clip(corners, 0, camera.image_size).astype(int).ravel().tolist())
