"""What the stages run with: the user's options, and the files that those name."""

from dataclasses import dataclass
from pathlib import Path

from bodycast_core.body.model import BodyModel
from bodycast_core.body.open_body import open_body
from bodycast_core.options import Options
from bodycast_core.smplx_file import load_smplx

from .fitting.config import Config, load_config
from .fitting.stature import Stature
from .networks.loading import Networks, load_networks
from .perception.holistic import load_detector
from .runtime.kernel_cache import drop_truncated
from .runtime.memory import keep_freed_memory
from .runtime.progress import SILENT, Reporter


@dataclass(frozen=True, eq=False)
class Job:
    options: Options
    model: BodyModel
    config: Config
    networks: Networks

    @property
    def completes(self) -> bool:
        """Whether partial photos are to be completed (KBody §3.2)."""
        options = self.options
        return bool(options.completion or self.config.completion or options.completion_weights)


def load_job(options: Options, progress: Reporter = SILENT) -> Job:
    """Load the body, the fit's settings and the networks. A wrong file is named at once."""
    keep_freed_memory()
    model, config = load_body(options), load_config(options.preset, options.config)
    return Job(options, model, config, load_networks(options.weights, options.device, progress))


def load_body(options: Options) -> BodyModel:
    """The user's SMPL-X file, or the open body."""
    if not options.body:
        return open_body(options.gender)
    return load_smplx(Path(options.body), options.gender)


def check_options(options: Options, progress: Reporter = SILENT) -> None:
    """Raise, before a batch starts, whatever would fail for every photo."""
    drop_truncated()
    job = load_job(options, progress)
    if options.sizes:
        Stature.of(job.model.with_components(job.config.shape_components, 0), options.sizes)


def warm_up() -> None:
    """Load the body, the detector and the networks, so that the first photo need not wait."""
    drop_truncated()
    open_body()
    load_detector()
    load_networks()
