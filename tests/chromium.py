"""Runs the JavaScript clients of export/clients in Chromium, against a server on loopback."""

import base64
import json
import os
import queue
import shutil
import signal
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

NODE_MODULES = Path(__file__).resolve().parents[1] / ".venv-node" / "node_modules"
CLIENTS = Path(__file__).with_name("export") / "clients"
PACKAGES = ("three", "@pixiv/three-vrm", "@met4citizen/talkinghead")
FLAGS = [
    *("--headless", "--disable-gpu", "--enable-unsafe-swiftshader", "--disable-quic"),
    *("--no-first-run", "--disable-background-networking", "--disable-component-update"),
    *("--disable-sync", "--no-proxy-server"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
]


def is_available():
    return shutil.which("chromium") and all((NODE_MODULES / each).exists() for each in PACKAGES)


def run_clients(folder, orders, seconds=300):
    """Give each order's answer. Its `file` is in the folder, and its screenshots are put there."""
    answers = queue.Queue()
    with _serving(folder, orders, answers) as address, tempfile.TemporaryDirectory() as profile:
        command = [shutil.which("chromium"), *FLAGS, f"--user-data-dir={profile}", address]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, start_new_session=True, **quiet) as browser:
            try:
                answer = answers.get(timeout=seconds)
            finally:
                os.killpg(browser.pid, signal.SIGKILL)  # with its helpers, which hold the profile
    assert "error" not in answer, answer["error"]
    for name, picture in answer["screenshots"].items():
        (folder / f"{name}.png").write_bytes(base64.b64decode(picture.partition(",")[2]))
    return answer["answers"]


@contextmanager
def _serving(folder, orders, answers):
    roots = {"node_modules": NODE_MODULES, "clients": CLIENTS, "files": folder}

    class Handler(SimpleHTTPRequestHandler):
        def translate_path(self, path):
            root, _, rest = path.lstrip("/").partition("/")
            self.directory = str(roots.get(root, CLIENTS))
            return super().translate_path(rest)

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200)
            self.end_headers()
            if self.path == "/orders":
                self.wfile.write(json.dumps(orders).encode())
            else:
                answers.put(json.loads(body))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/clients/index.html"
        finally:
            server.shutdown()
