import contextlib
import io
import struct

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bodycast_core.errors import BodycastError
from bodycast_core.formats import wire

numbers = st.floats(allow_nan=False, allow_infinity=False)
messages = st.one_of(
    st.builds(wire.Hello, st.text(), st.integers(0, 2**32), st.text()),
    st.builds(wire.Request, st.text(), st.text(), st.none() | st.text(), height=numbers),
    st.builds(wire.Progress, numbers, st.text()),
    st.builds(wire.Chunk, st.binary()),
    st.builds(wire.Failure, st.text()),
)
values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.text() | st.binary(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text() | st.binary(), inner),
    max_leaves=5,
)


def decode(body):
    decoder = wire.Decoder()
    decoder.feed(struct.pack(">I", len(body)) + body)
    return decoder.pop()


@given(st.lists(messages), st.integers(1, 50))
def test_messages_survive_any_split_of_the_stream(sent, piece):
    stream, decoder, received = b"".join(map(wire.encode, sent)), wire.Decoder(), []
    for start in range(0, len(stream), piece):
        decoder.feed(stream[start : start + piece])
        received += iter(decoder.pop, None)
    assert received == sent


@given(st.binary() | values.map(msgpack.packb))
def test_garbage_is_refused(body):
    with pytest.raises(wire.ProtocolError):
        decode(body)


@given(messages, st.data())
def test_a_damaged_message_is_refused_or_is_a_message(message, data):
    body = bytearray(wire.encode(message)[4:])
    body[data.draw(st.integers(0, len(body) - 1))] = data.draw(st.integers(0, 255))
    with contextlib.suppress(wire.ProtocolError):
        assert isinstance(decode(body), wire.Message)


@pytest.mark.parametrize(
    "record",
    [
        {"type": "file"},
        {"type": "file", "size": "1"},
        {"type": "file", "size": True},
        {"type": "file", "size": 1, "path": "x"},
        {"type": "request", "kind": "fit", "name": "x", "height": "tall"},
        {"type": "progress", "fraction": float("nan"), "stage": ""},
    ],
)
def test_fields_are_checked(record):
    with pytest.raises(wire.ProtocolError):
        decode(msgpack.packb(record))


def test_an_oversized_message_is_refused_by_its_length_alone():
    decoder = wire.Decoder()
    decoder.feed(struct.pack(">I", wire.MESSAGE_LIMIT + 1))
    with pytest.raises(wire.ProtocolError, match="over the limit"):
        decoder.pop()


def test_a_name_that_is_not_unicode_is_sent():
    assert decode(wire.encode(wire.Request("fit", "caf\udce9"))[4:]).name == "caf?"


@pytest.mark.parametrize("size", [0, 1, wire.CHUNK_BYTES, 2 * wire.CHUNK_BYTES + 1])
def test_files_arrive_whole(size):
    data, receiver = (bytes(range(251)) * (size // 251 + 1))[:size], wire.FileReceiver()
    for message in wire.file_messages(*map(io.BytesIO, [data, b"", data])):
        assert not receiver.done
        receiver.add(decode(wire.encode(message)[4:]))
    assert receiver.done and [file.read() for file in receiver.files] == [data, b"", data]


def test_a_file_is_held_to_its_size():
    for size in (-1, wire.FILE_LIMIT + 1):
        with pytest.raises(BodycastError, match="limit"):
            wire.FileReceiver().add(wire.File(size))
    receiver = wire.FileReceiver()
    receiver.add(wire.File(1))
    with pytest.raises(wire.ProtocolError, match="add up"):
        receiver.add(wire.Chunk(b"ab"))


def test_a_port_is_read_only_from_a_finished_line():
    line = wire.announcement(50123)
    assert wire.announced_port(f"noise\n{line}\r\nnoise") == 50123
    assert wire.announced_port(line[:-1]) is None


def test_a_jobs_files_are_limited_together(monkeypatch):
    monkeypatch.setattr(wire, "FILE_LIMIT", 5)
    for contents, cause in (([b"abc"] * 2, "6 bytes"), ([b""] * 257, "more than 256")):
        receiver = wire.FileReceiver()
        with pytest.raises(BodycastError, match=cause):
            for message in wire.file_messages(*map(io.BytesIO, contents)):
                receiver.add(message)


def test_a_request_names_only_the_options_that_differ_from_their_defaults():
    sent = msgpack.unpackb(wire.encode(wire.Request("fit", "a", height=1.8))[4:])
    assert sent == {"type": "request", "kind": "fit", "name": "a", "height": 1.8}
