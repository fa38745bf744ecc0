"""The messages of `bodycast serve`, and their framing (docs/reference/protocol.md).

A frame is a four-byte big-endian length, then a msgpack map of "type" and the message's fields.
Nothing here touches a socket, so the blocking server and the polling client share all of it.
"""

import io
import math
import re
import struct
import typing
from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import BinaryIO, TypeAlias, TypeVar

import msgpack

from ..errors import BodycastError
from ..options import Footage, RequestOptions

PROTOCOL = 1
HOST = "127.0.0.1"
TOKEN_VARIABLE = "BODYCAST_TOKEN"
PATHS_VARIABLE = "BODYCAST_READS_PATHS"  # if it is set, a request may name a video by its path
SENT_VIDEO = ""  # as a request's video: the first file is the video

CHUNK_BYTES = 2**20
MESSAGE_LIMIT = CHUNK_BYTES + 2**10
HELLO_LIMIT = 2**10  # all that a peer may send before it has shown the token
FILE_LIMIT = 2**30  # of a job's photos together, and of its results
MOST_FILES = 256
THUMBNAIL_PIXELS = 256

_LENGTH = struct.Struct(">I")
_ANNOUNCEMENT = f"Listening on {HOST}:"


class ProtocolError(BodycastError):
    """The peer sent something that the protocol does not allow."""


@dataclass(frozen=True)
class Hello:
    """The client's first message. Its form, and `Failure`'s, stay the same in every protocol."""

    token: str
    protocol: int
    version: str  # Bodycast's, to name in a refusal


@dataclass(frozen=True)
class Request(RequestOptions):
    """The connection's one job. Its photos follow. With a correction, a mask is second."""

    kind: str  # "fit", "scan", "avatar", "refit", "people", "thumbnail", "track" or "pin"
    name: str  # the photo's stem
    correction: str | None = None  # an earlier fit with its pins, as `pins.Correction`'s text
    has_parsing: bool = False  # with a correction: a painted parsing follows the mask
    video: str | None = None  # a video or a folder on the backend's machine, or SENT_VIDEO
    start: float = Footage.start
    end: float | None = Footage.end
    fps: float = Footage.fps
    frame: int = 0  # to pin: a row of the track
    edits: str = ""  # to pin: all of that frame's `pins.Edits`, as JSON


@dataclass(frozen=True)
class Welcome:
    version: str


@dataclass(frozen=True)
class File:
    """Chunks that add up to this many bytes follow."""

    size: int
    last: bool = True  # or another file follows this one


@dataclass(frozen=True)
class Chunk:
    data: bytes


@dataclass(frozen=True)
class Progress:
    fraction: float
    stage: str


@dataclass(frozen=True)
class Failure:
    text: str  # for the user


Message: TypeAlias = Hello | Welcome | Request | File | Chunk | Progress | Failure
Expected = TypeVar("Expected", bound=Message)

_TYPES = {message_type.__name__.lower(): message_type for message_type in typing.get_args(Message)}


def encode(message: Message) -> bytes:
    """Frame a message. A request leaves out its defaults, so a new option breaks no backend."""
    record = {"type": type(message).__name__.lower(), **vars(message)}
    for field in fields(message) if isinstance(message, Request) else ():
        if record[field.name] == field.default:
            del record[field.name]
    body = msgpack.packb(record, unicode_errors="replace")  # a file name may not be Unicode
    return _LENGTH.pack(len(body)) + body


class Decoder:
    """Takes a stream's bytes in pieces of any size, and gives its messages."""

    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, data: bytes) -> None:
        self._buffer += data

    def pop(self, limit: int = MESSAGE_LIMIT) -> Message | None:
        """The next message, once it is whole. One over the limit is refused by its length."""
        if len(self._buffer) < _LENGTH.size:
            return None
        (length,) = _LENGTH.unpack_from(self._buffer)
        if length > limit:
            raise ProtocolError(f"A message of {length:,} bytes is over the limit of {limit:,}.")
        end = _LENGTH.size + length
        if len(self._buffer) < end:
            return None
        body = self._buffer[_LENGTH.size : end]
        del self._buffer[:end]
        return _decode(body)


def expect(message: Message, message_type: type[Expected]) -> Expected:
    if not isinstance(message, message_type):
        names = type(message).__name__.lower(), message_type.__name__.lower()
        raise ProtocolError("The message '{}' came where '{}' was due.".format(*names))
    return message


def file_messages(*files: BinaryIO) -> Iterator[Message]:
    """Whole seekable files, read a chunk at a time."""
    for number, file in enumerate(files, 1):
        size = file.seek(0, 2)
        _check_file_size(size)
        file.seek(0)
        yield File(size, number == len(files))
        while size:
            data = file.read(min(size, CHUNK_BYTES))
            if not data:
                raise BodycastError("The file changed while it was being read.")
            size -= len(data)
            yield Chunk(data)


class FileReceiver:
    """Keeps what `file_messages` sends, and no more than is announced. Files end up rewound."""

    def __init__(self) -> None:
        self.files: list[BinaryIO] = []
        self._size, self._missing, self._last = 0, 0, False

    @property
    def done(self) -> bool:
        return self._last and not self._missing

    def add(self, message: Message) -> None:
        if self._missing:
            data = expect(message, Chunk).data
            if not 0 < len(data) <= self._missing:
                raise ProtocolError("The chunks do not add up to the file's size.")
            self.files[-1].write(data)
            self._missing -= len(data)
        else:
            file = expect(message, File)
            self._size += file.size
            _check_file_size(file.size)
            _check_file_size(self._size)
            if len(self.files) == MOST_FILES:
                raise ProtocolError(f"There are more than {MOST_FILES} files.")
            self.files.append(io.BytesIO(bytes(file.size)))  # growing it would copy it
            self._missing, self._last = file.size, file.last
        if not self._missing:
            self.files[-1].seek(0)


def announcement(port: int) -> str:
    """The line that a server prints once it accepts connections."""
    return f"{_ANNOUNCEMENT}{port}"


def announced_port(output: str) -> int | None:
    match = re.search(re.escape(_ANNOUNCEMENT) + r"(\d+)\s", output)
    return int(match[1]) if match else None


def _check_file_size(size: int) -> None:
    if not 0 <= size <= FILE_LIMIT:
        raise BodycastError(f"The file has {size:,} bytes; the limit is {FILE_LIMIT >> 30} GiB.")


def _decode(body: bytearray) -> Message:
    try:
        record = msgpack.unpackb(body, max_array_len=0, max_map_len=64, max_ext_len=0)
        message = _TYPES[record.pop("type")](**record)
    except (ValueError, TypeError, KeyError, AttributeError, msgpack.UnpackException) as error:
        raise ProtocolError("A message is not in Bodycast's protocol.") from error
    for field in fields(message):
        allowed, value = typing.get_args(field.type) or (field.type,), getattr(message, field.name)
        if type(value) not in allowed and not (type(value) is int and float in allowed):
            raise ProtocolError(f"A message's '{field.name}' has the wrong type.")
        if type(value) is float and not math.isfinite(value):
            raise ProtocolError(f"A message's '{field.name}' is not a finite number.")
    return message
