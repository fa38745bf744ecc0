"""One job on the backend, advanced in short slices so that Blender needs no thread."""

import selectors
import socket
import time
from collections.abc import Generator, Sequence
from contextlib import ExitStack, suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, TypeAlias, TypeVar

from bodycast_core import __version__
from bodycast_core.errors import BodycastError
from bodycast_core.formats import wire

from .server import AnyBackend, RemoteBackend

_Value = TypeVar("_Value")
_Steps: TypeAlias = Generator[bool, None, _Value]
"""Work that pauses often. It yields whether it could go on at once."""

_PATIENCE_SECONDS = 0.002  # enough for the next chunk of a file to arrive
_START_SECONDS = 120
_DYING_SECONDS = 1  # a process's sockets close a moment before its end shows


class BackendJob:
    """One request to the backend, with its files and its answer. Closing it cancels it."""

    def __init__(
        self, backend: AnyBackend, request: wire.Request, files: Sequence[Path | bytes]
    ) -> None:
        self.request, self.files = request, files
        self.progress = wire.Progress(0, "Starting the backend")
        self.answer: list[BinaryIO] | None = None
        self._backend, self._was_welcomed = backend, False
        self._steps = self._run()

    def advance(self, seconds: float) -> list[BinaryIO] | None:
        """Work for about this long at most. Gives the answer once it is whole, or raises."""
        deadline = time.monotonic() + seconds
        while self.answer is None and next(self._steps, False) and time.monotonic() < deadline:
            pass
        return self.answer

    def close(self) -> None:
        self._steps.close()

    def _run(self) -> _Steps[None]:
        try:
            with ExitStack() as stack:
                files = [stack.enter_context(_opened(file)) for file in self.files]
                channel = _Channel(stack.enter_context(socket.socket()))
                yield from channel.connect((yield from self._await_port()))
                self.answer = yield from self._exchange(channel, files)
        except (ConnectionError, TimeoutError) as error:
            raise BodycastError((yield from self._explain_silence())) from error
        except OSError as error:
            name = Path(error.filename or self.request.name).name
            raise BodycastError(f"Cannot read '{name}': {error.strerror}.") from error

    def _await_port(self) -> _Steps[int]:
        deadline = time.monotonic() + _START_SECONDS
        while self._backend.alive:
            if port := self._backend.port():
                return port
            if time.monotonic() > deadline:
                raise BodycastError(f"'{self._backend.label}' did not start as a backend does.")
            yield False
        raise BodycastError(self._backend.exit_message())

    def _exchange(self, channel: "_Channel", files: list[BinaryIO]) -> _Steps[list[BinaryIO]]:
        yield from channel.send(wire.Hello(self._backend.token, wire.PROTOCOL, __version__))
        wire.expect((yield from channel.receive()), wire.Welcome)
        self.progress, self._was_welcomed = wire.Progress(0, "Sending"), True
        yield from channel.send(self.request)
        for message in wire.file_messages(*files):
            yield from channel.send(message)
        receiver = wire.FileReceiver()
        while not receiver.done:
            if isinstance(message := (yield from channel.receive()), wire.Progress):
                self.progress = message
            else:
                receiver.add(message)
        return receiver.files

    def _explain_silence(self) -> _Steps[str]:
        deadline = time.monotonic() + _DYING_SECONDS
        while self._backend.alive:
            if time.monotonic() > deadline:
                if not self._was_welcomed and isinstance(self._backend, RemoteBackend):
                    break
                return "The connection to the backend was lost. Try again."
            yield False
        return self._backend.exit_message()


def _opened(file: Path | bytes) -> BinaryIO:
    return file.open("rb") if isinstance(file, Path) else BytesIO(file)


class _Channel:
    """Messages on a socket that never blocks."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(False)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket = connection
        self._decoder = wire.Decoder()

    def connect(self, port: int) -> _Steps[None]:
        """Connect without blocking: Windows takes seconds to find that nobody listens."""
        with suppress(BlockingIOError):
            self._socket.connect((wire.HOST, port))
        while not self._ready(selectors.EVENT_WRITE):
            yield False
        if self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
            raise ConnectionRefusedError

    def send(self, message: wire.Message) -> _Steps[None]:
        unsent = memoryview(wire.encode(message))
        while unsent:
            ready = self._ready(selectors.EVENT_READ | selectors.EVENT_WRITE)
            if ready & selectors.EVENT_READ:  # the server interrupts only to refuse
                wire.expect((yield from self.receive()), wire.Failure)
            if writable := ready & selectors.EVENT_WRITE:
                unsent = unsent[self._socket.send(unsent) :]
            yield bool(writable)

    def receive(self) -> _Steps[wire.Message]:
        while (message := self._decoder.pop()) is None:
            if readable := self._ready(selectors.EVENT_READ):
                data = self._socket.recv(wire.MESSAGE_LIMIT)
                if not data:
                    raise ConnectionResetError
                self._decoder.feed(data)
            yield bool(readable)
        if isinstance(message, wire.Failure):
            raise BodycastError(message.text)
        return message

    def _ready(self, events: int) -> int:
        """Which of the events come within a moment. `select` fails once 1,024 files are open."""
        with selectors.DefaultSelector() as selector:
            selector.register(self._socket, events)
            return sum(ready for _, ready in selector.select(_PATIENCE_SECONDS))
