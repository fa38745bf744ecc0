"""Full disks, read-only folders, short files, and the backbone's first download."""

import errno
import os
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import torch
from safetensors.torch import save

from blender_addon.jobs.process import LoggedProcess
from bodycast.export import write_folder
from bodycast.networks import hub
from bodycast.networks.weights import SHIPPED, read_weights
from bodycast_core.errors import BodycastError
from bodycast_core.process.staging import staged
from made_results import made_result

MODEL = hub.Pretrained("made/model", "a" * 40, 1)
FILE = save({"ones": torch.ones(1000)})
CANNOT_STORE = [errno.ENOSPC, errno.EROFS, errno.EACCES]


def refusing(code):
    """Permissions would not stop root, who runs the tests in CI."""

    def refuse(*_, **__):
        raise OSError(code, os.strerror(code))

    return refuse


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.company.wait(60)
        self.send_response(200)
        for header in ("X-Repo-Commit", "ETag"):
            self.send_header(header, MODEL.revision)
        self.send_header("Content-Length", len(FILE))
        self.end_headers()

    def do_GET(self):
        self.server.downloads += 1
        self.send_response(200)
        self.end_headers()
        self.wfile.write(self.server.file)


@pytest.fixture
def made_hub(tmp_path, monkeypatch):
    """The Hub's real client, with an empty cache and a server on this computer."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.file, server.downloads, server.company = FILE, 0, threading.Barrier(1)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        endpoint = f"http://127.0.0.1:{server.server_port}"
        download = partial(hub.hf_hub_download, endpoint=endpoint, token=False)
        monkeypatch.setattr(hub, "hf_hub_download", download)
        monkeypatch.setattr(hub.constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(hub.constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(hub.constants, "HF_HUB_OFFLINE", False)
        yield server
        server.shutdown()


def test_two_first_downloads_at_once_become_one(made_hub):
    made_hub.company = threading.Barrier(2)  # each finds the cache empty
    with ThreadPoolExecutor(2) as backends:
        both = [backends.submit(MODEL.tensors) for _ in range(2)]
    assert [each.result()["ones"].sum() for each in both] == [1000, 1000]
    assert made_hub.downloads == 1


def test_a_download_that_breaks_off_is_not_kept(made_hub):
    made_hub.file = FILE[:500]
    with pytest.raises(BodycastError, match="try again") as caught:
        MODEL.tensors()
    assert "models--made--model" in str(caught.value)
    assert hub.constants.HF_HUB_CACHE in str(caught.value)  # the cache that is really read
    assert not MODEL.is_cached
    made_hub.file = FILE
    assert MODEL.tensors()["ones"].sum() == 1000


@pytest.mark.parametrize("code", CANNOT_STORE)
def test_a_download_that_cannot_be_stored_names_the_folder(made_hub, code, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "mkdir", refusing(code))
    with pytest.raises(BodycastError, match=os.strerror(code)) as caught:
        MODEL.tensors()
    assert str(tmp_path) in str(caught.value)


@pytest.mark.parametrize("kept", [0, 100, -1])
def test_weights_that_were_cut_short_are_named(kept, tmp_path):
    (tmp_path / "short.safetensors").write_bytes(SHIPPED.read_bytes()[:kept])
    with pytest.raises(BodycastError, match=r"short\.safetensors"):
        read_weights(tmp_path / "short.safetensors")


def test_a_read_only_folder_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "mkdir", refusing(errno.EROFS))
    with pytest.raises(BodycastError, match=r"Cannot write .*person: Read-only"):
        write_folder(made_result(), tmp_path / "person")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("code", CANNOT_STORE)
def test_an_export_that_cannot_be_stored_leaves_the_earlier_one(code, tmp_path):
    (path := tmp_path / "person.glb").write_text("earlier")
    with pytest.raises(BodycastError, match=os.strerror(code)), staged(path) as stand_in:
        stand_in.write_text("half")
        refusing(code)()
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "earlier"


@pytest.mark.skipif(sys.platform != "linux", reason="writes to /dev/full")
def test_a_backend_that_could_not_write_its_log_is_not_started(tmp_path, monkeypatch):
    (log := tmp_path / "log").touch()
    monkeypatch.setattr(tempfile, "mkstemp", lambda **_: (os.open("/dev/full", os.O_WRONLY), log))
    with pytest.raises(BodycastError, match="No space left"):
        LoggedProcess("backend", [sys.executable, "-c", ""])
    assert not log.exists()
