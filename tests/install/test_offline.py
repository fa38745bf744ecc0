"""Once `bodycast doctor --mend` has run, as it does in set-up, nothing uses the network."""

import os
import subprocess
import sys

from huggingface_hub import constants

from bodycast.networks.hub import DINOV2, RESNET

# The hook refuses each attempt before it is made. Libraries swallow that, so it is recorded too.
WATCHED_RUN = """
import sys

attempts = []

def refuse(event, arguments):
    if event.startswith(("socket.connect", "socket.send", "socket.getaddr", "socket.gethostby")):
        attempts.append((event, arguments))
        raise OSError("no network in this test")

sys.addaudithook(refuse)

from bodycast import cli
from bodycast.networks.critics import PerceptualLoss

photo, folder = sys.argv[1:]
assert cli.main(["doctor", "--mend"]) == 0
assert cli.main(["avatar", photo, "-o", folder]) == 0
PerceptualLoss()  # completion's and training's
sys.exit(f"Attempts: {attempts}" if attempts else 0)
"""
QUIETING = ("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE", "DO_NOT_TRACK", "DISABLE_TELEMETRY")


def test_a_run_with_cached_models_looks_up_no_host_and_opens_no_connection(
    example_photo, tmp_path
):
    for model in (DINOV2, RESNET):
        if not model.is_cached:
            model.tensors()
    variables = {name: value for name, value in os.environ.items() if not name.endswith(QUIETING)}
    # In a new home, the client has no record of having called in today.
    variables |= {"HF_HOME": str(tmp_path), "HF_HUB_CACHE": constants.HF_HUB_CACHE}
    command = sys.executable, "-c", WATCHED_RUN, example_photo, tmp_path / "out"
    run = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr[-1000:]
