"""`bodycast serve`: the pipeline behind a loopback socket, kept warm (docs/reference/protocol.md).

Each connection carries one job and has a thread. One worker runs the pipeline, a job at a time.
"""

import argparse
import contextlib
import hmac
import io
import logging
import os
import secrets
import socket
import socketserver
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import BinaryIO, cast

from bodycast_core import __version__
from bodycast_core.errors import BodycastError, CancelledError, explain
from bodycast_core.formats import wire
from bodycast_core.options import KINDS
from bodycast_core.process.parent_watch import exit_when_stdin_closes
from bodycast_core.process.system_libraries import naming_missing_packages

from ..photo import encode_png, read_photo
from .sent_videos import video_of
from .thumbnails import thumbnail

_HELLO_SECONDS = 10
_MOST_WAITING = 64  # at each of two steps; macOS lets a process open 256 files

_log = logging.getLogger(__name__)


class _Connection:
    """Blocking messages on one client's socket."""

    def __init__(self, client: socket.socket) -> None:
        self.socket = client
        self._decoder = wire.Decoder()
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def send(self, message: wire.Message) -> None:
        self.socket.sendall(wire.encode(message))

    def receive(self, limit: int = wire.MESSAGE_LIMIT) -> wire.Message:
        while (message := self._decoder.pop(limit)) is None:
            data = self.socket.recv(limit)
            if not data:
                raise ConnectionResetError
            self._decoder.feed(data)
        return message

    def report(self, fraction: float, stage: str) -> None:
        """The pipeline's progress callback. A client cancels by hanging up."""
        try:
            if self._has_hung_up():
                raise CancelledError("Cancelled.")
            self.send(wire.Progress(float(fraction), stage))
        except ConnectionError as error:
            raise CancelledError("Cancelled.") from error

    def _has_hung_up(self) -> bool:
        self.socket.setblocking(False)
        try:
            self.socket.recv(1, socket.MSG_PEEK)
        except BlockingIOError:
            return False
        finally:
            self.socket.setblocking(True)
        return True


class _Lobby:
    """Connections that the server is waiting for. When it is full, the oldest has to go.

    Each holds a file descriptor and a thread, so idle ones would leave none for a job.
    """

    def __init__(self) -> None:
        self._waiting: list[_Connection] = []
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def holding(self, connection: _Connection) -> Iterator[None]:
        with self._lock:
            self._waiting.append(connection)
            if len(self._waiting) > _MOST_WAITING:
                oldest = self._waiting.pop(0)
                with contextlib.suppress(OSError):  # its client has gone already
                    oldest.send(wire.Failure("The backend has too many idle connections."))
                    oldest.socket.shutdown(socket.SHUT_RDWR)
        try:
            yield
        finally:
            with self._lock:
                if connection in self._waiting:
                    self._waiting.remove(connection)


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = socket.SOMAXCONN
    allow_reuse_address = os.name != "nt"  # on Windows it would let others bind the port too

    def __init__(self, port: int, token: str, reads_paths: bool = False) -> None:
        super().__init__((wire.HOST, port), socketserver.BaseRequestHandler)
        self._token, self._reads_paths = token, reads_paths
        self._strangers, self._senders = _Lobby(), _Lobby()  # before and after the token
        self._worker = ThreadPoolExecutor(max_workers=1)
        self._warming = self._worker.submit(_warm_up)  # if this fails, so does a job, and says why

    def finish_request(self, request: object, client_address: object) -> None:
        connection = _Connection(cast(socket.socket, request))
        with contextlib.suppress(ConnectionError, TimeoutError):
            try:
                with self._strangers.holding(connection):
                    self._greet(connection)
                self._serve(connection)
            except (ConnectionError, TimeoutError):
                raise
            except Exception as error:  # the next job may well succeed
                connection.send(wire.Failure(_explain(error)))

    def _greet(self, connection: _Connection) -> None:
        connection.socket.settimeout(_HELLO_SECONDS)
        hello = wire.expect(connection.receive(wire.HELLO_LIMIT), wire.Hello)
        if not hmac.compare_digest(hello.token.encode(), self._token.encode()):
            raise BodycastError("The backend refused the connection: the token is wrong.")
        if hello.protocol != wire.PROTOCOL:
            raise BodycastError(
                f"The add-on (version {hello.version}, protocol {hello.protocol}) does not match "
                f"the backend (version {__version__}, protocol {wire.PROTOCOL}). "
                "Install both from the same release."
            )
        connection.socket.settimeout(None)  # a busy Blender may not poll for minutes
        connection.send(wire.Welcome(__version__))

    def _serve(self, connection: _Connection) -> None:
        with self._senders.holding(connection):
            request = wire.expect(connection.receive(), wire.Request)
            receiver = wire.FileReceiver()
            while not receiver.done:
                receiver.add(connection.receive())
        for message in wire.file_messages(*self._answer(request, receiver.files, connection)):
            connection.send(message)

    def _answer(
        self, request: wire.Request, files: list[BinaryIO], connection: _Connection
    ) -> list[BinaryIO]:
        if request.kind not in (*KINDS, "thumbnail", "people", "refit", "track", "pin"):
            raise BodycastError(f"This backend cannot make a '{request.kind[:40]}'.")
        if "\0" in f"{request.name}{request.body}{request.video}":
            raise BodycastError("A file's name cannot hold a null character.")
        if request.video and not self._reads_paths:
            raise BodycastError("This backend reads no video by its path: send the file.")
        if request.video is not None and request.kind in ("thumbnail", "people"):
            with video_of(request, files) as video:
                files = [io.BytesIO(encode_png(next(video.frames([0])).rgb))]
        if request.kind == "thumbnail":  # needs no model, so it waits for none
            return [io.BytesIO(thumbnail(read_photo(files[0]).rgb))]
        connection.report(0, "Waiting" if self._warming.done() else "Loading the models")
        with naming_missing_packages():
            return self._worker.submit(_run, request, files, connection).result()


def _warm_up() -> None:
    from ..job import warm_up  # takes seconds, during which the server already answers

    warm_up()


def _run(request: wire.Request, files: list[BinaryIO], connection: _Connection) -> list[BinaryIO]:
    from .answers import answer

    connection.report(0, "Starting")  # a job that was cancelled in the queue ends here
    return answer(request, files, connection.report)


def _explain(error: Exception) -> str:
    if not isinstance(error, BodycastError):
        _log.error("A job failed", exc_info=error)
    return explain(error)


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="bodycast serve",
        description=f"Serve the Blender add-on on {wire.HOST}. The add-on starts this by itself.",
        epilog=f"Clients must show the token in {wire.TOKEN_VARIABLE}, or else the one printed.",
    )
    parser.add_argument("--port", type=int, default=0, help="default: any free port")
    parser.add_argument(
        "--exit-with-stdin", action="store_true", help="end when standard input closes"
    )
    arguments = parser.parse_args(argv)
    if arguments.exit_with_stdin:
        exit_when_stdin_closes()
    given_token = os.environ.pop(wire.TOKEN_VARIABLE, "")
    token = given_token or secrets.token_urlsafe()
    try:
        server = Server(arguments.port, token, bool(os.environ.get(wire.PATHS_VARIABLE)))
    except (OSError, OverflowError) as error:
        print(f"Cannot listen on port {arguments.port}: {error}", file=sys.stderr)
        return 1
    if not given_token:
        print(f"Token: {token}")
    print(wire.announcement(server.server_address[1]), flush=True)
    with server, contextlib.suppress(KeyboardInterrupt):
        server.serve_forever()
    return 0
