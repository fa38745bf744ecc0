"""`bodycast serve` as a process, through a client that knows only the protocol."""

import contextlib
import io
import os
import shutil
import socket
import struct
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from bodycast_core import __version__
from bodycast_core.formats import wire
from bodycast_core.motion.track import Track
from bodycast_core.result_file import read_result
from made_videos import write_standing

TOKEN = "the token"
HELLO = wire.Hello(TOKEN, wire.PROTOCOL, __version__)
SERVE = [shutil.which("bodycast", path=sysconfig.get_path("scripts")), "serve"]


@contextlib.contextmanager
def serving(token):
    with subprocess.Popen(
        [*SERVE, "--exit-with-stdin"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {wire.TOKEN_VARIABLE: token},
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def server():
    with serving(TOKEN) as process:
        yield process


@pytest.fixture(scope="module")
def port(server):
    return wire.announced_port(server.stdout.readline())


def connect(port, *messages):
    client = socket.create_connection(("127.0.0.1", port), timeout=300)
    client.sendall(b"".join(m if isinstance(m, bytes) else wire.encode(m) for m in messages))
    return client


def replies(client):
    decoder = wire.Decoder()
    with client:
        while data := client.recv(2**20):
            decoder.feed(data)
            yield from iter(decoder.pop, None)


def job(port, photo, kind="fit", **options):
    file = wire.file_messages(io.BytesIO(photo.read_bytes()))
    return connect(port, HELLO, wire.Request(kind, "name", **options), *file)


def result_of(messages):
    return read_result(io.BytesIO(b"".join(m.data for m in messages if type(m) is wire.Chunk)))


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ([wire.Hello("wröng", wire.PROTOCOL, __version__)], "token is wrong"),
        ([wire.Hello("", 99, "9.0")], "token is wrong"),
        ([wire.Hello(TOKEN, 99, "9.0")], f"(version {__version__}, protocol {wire.PROTOCOL})"),
        ([wire.Request("fit", "name")], "'hello' was due"),
        ([b"GET / HTTP/1.1\r\n\r\n"], "over the limit"),
        ([struct.pack(">I", wire.HELLO_LIMIT + 1)], "over the limit"),
        ([HELLO, struct.pack(">I", wire.MESSAGE_LIMIT + 1)], "over the limit"),
        ([HELLO, b"\0\0\0\3\xc1\xc1\xc1"], "not in Bodycast's protocol"),
        ([HELLO, wire.Request("fit", "name"), wire.File(2**40)], "the limit is 1 GiB"),
        ([HELLO, wire.Request("dance", "name"), wire.File(0)], "cannot make a 'dance'"),
        ([HELLO, wire.Request("thumbnail", "name"), wire.File(0)], "is not a JPEG"),
    ],
)
def test_a_refusal_names_its_cause(port, messages, cause):
    assert cause in list(replies(connect(port, *messages)))[-1].text


def test_a_job_gives_progress_then_the_result_while_others_stall(port, example_photo):
    with connect(port), connect(port, HELLO, wire.Request("fit", "stalled"), wire.File(9)):
        messages = list(replies(job(port, example_photo, "avatar", height=1.6, gender="female")))
    assert messages[0] == wire.Welcome(__version__)
    fractions = [m.fraction for m in messages if isinstance(m, wire.Progress)]
    assert fractions == sorted(fractions) and 0.5 < fractions[-1] <= 1
    result = result_of(messages)
    assert (result.name, result.model.gender) == ("name", "female") and result.avatar
    assert result.measurements.height == pytest.approx(1.6, abs=0.005)


@pytest.mark.parametrize(
    "options", [{"gender": "other"}, {"height": 183}, {"focal_mm": -1}, {"body": "a\0"}]
)
def test_a_bad_option_is_refused_in_plain_words(port, example_photo, options):
    assert "unexpectedly" not in list(replies(job(port, example_photo, **options)))[-1].text


def test_hanging_up_cancels_a_job_and_spares_the_others(port, example_photo):
    running, queued, kept = (job(port, example_photo, "avatar") for _ in range(3))
    queued.shutdown(socket.SHUT_WR)
    for message in replies(running):
        if isinstance(message, wire.Progress) and message.fraction > 0:
            with contextlib.suppress(OSError):  # a second time
                running.shutdown(socket.SHUT_WR)
    assert message == list(replies(queued))[-1] == wire.Failure("Cancelled.")
    assert result_of(replies(kept)).avatar


def test_a_server_makes_its_own_token_and_ends_with_its_input():
    with serving("") as process:
        token = process.stdout.readline().split()[-1]
        port = wire.announced_port(process.stdout.readline())
        hello = wire.Hello(token, wire.PROTOCOL, __version__)
        assert next(replies(connect(port, hello))) == wire.Welcome(__version__)
        process.stdin.close()
        assert process.wait(60) == 0


@pytest.mark.parametrize("greeting", [(), (HELLO,)], ids=["silent", "with the token"])
def test_1100_idle_clients_do_not_stop_a_job(port, example_photo, greeting):
    resource = pytest.importorskip("resource")
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.ExitStack() as stack:
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 1400), hard))
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, (soft, hard))
        idle = [stack.enter_context(connect(port, *greeting)) for _ in range(1100)]
        *_, last = messages = list(replies(job(port, example_photo)))
        assert type(last) is wire.Chunk and result_of(messages).name == "name"
        assert "too many idle connections" in list(replies(idle[500]))[-1].text


def test_a_port_in_use_is_reported(port):
    run = subprocess.run([*SERVE, "--port", str(port)], capture_output=True, text=True, timeout=60)
    assert run.returncode == 1 and f"Cannot listen on port {port}" in run.stderr


def test_a_scan_comes_at_the_detail_asked_for(port, example_photo):
    messages = list(replies(job(port, example_photo, "scan", detail_mm=15.0)))
    fractions = [m.fraction for m in messages if type(m) is wire.Progress]
    assert fractions == sorted(fractions)
    assert 3000 < len(result_of(messages).scan.mesh.faces) < 40_000
    *_, failure = replies(job(port, example_photo, "scan", surface="solid"))
    assert "closed or sheets" in failure.text


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_500_jobs_leave_memory_files_and_threads_flat(server, port, example_photo):
    """Jobs that end in every way."""
    small = io.BytesIO()
    Image.open(example_photo).resize((90, 120)).save(small, "JPEG")
    padded = io.BytesIO(small.getvalue() + bytes(300_000))

    def hundred_jobs():
        for _ in range(25):
            for kind, last in (("thumbnail", wire.Chunk), ("refit", wire.Failure)):
                request = wire.Request(kind, "name")
                *_, end = replies(connect(port, HELLO, request, *wire.file_messages(padded)))
                assert type(end) is last
            assert "protocol" in list(replies(connect(port, HELLO, b"\0\0\0\1\xc1")))[-1].text
            half_sent = connect(port, HELLO, request, wire.File(2**20), wire.Chunk(bytes(2**19)))
            half_sent.shutdown(socket.SHUT_WR)
            assert list(replies(half_sent)) == [wire.Welcome(__version__)]
        folder = Path(f"/proc/{server.pid}")
        megabytes = (
            int((folder / "statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6
        )
        return np.array([megabytes, *(len(list((folder / n).iterdir())) for n in ("fd", "task"))])

    first, *_, last = (hundred_jobs() for _ in range(5))
    assert (last - first < (15, 4, 4)).all()


def test_a_sent_video_is_tracked_with_progress_and_a_named_one_is_refused(
    port, example_photo, tmp_path
):
    video = write_standing(tmp_path / "standing.mp4", example_photo, 3)
    messages = list(replies(job(port, video, "track", video=wire.SENT_VIDEO)))
    shares = [each.fraction for each in messages if type(each) is wire.Progress]
    assert len(set(shares)) > 2 and shares == sorted(shares)
    content = b"".join(each.data for each in messages if type(each) is wire.Chunk)
    assert Track.load(io.BytesIO(content)).seen.tolist() == [True] * 3
    *_, refusal = replies(job(port, video, "track", video=str(video)))
    assert "reads no video by its path" in refusal.text
