"""Videos and folders of frames, as streams of pictures."""

import re
import time

import av
import numpy as np
import pytest
from PIL import Image

from bodycast.photo.colour_spaces import of_video
from bodycast.photo.video import open_video
from bodycast_core.errors import BodycastError
from made_videos import number_of, numbered_frames, write_video

FILES = {
    "h264.mp4": {},
    "hevc.mov": {"codec": "libx265", "pix_fmt": "yuv420p10le"},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"deadline": "realtime"}},
    "h264.mkv": {},
    "mpeg4.mp4": {"codec": "mpeg4", "max_b_frames": 2},
    "mjpeg.mov": {"codec": "mjpeg", "color_range": 2},
}


def numbers(video, indices=None):
    return [number_of(frame.rgb) for frame in video.frames(indices)]


@pytest.mark.parametrize("name", FILES)
def test_any_frames_of_any_part_are_the_right_ones(tmp_path, name):
    path = write_video(tmp_path / name, numbered_frames(120), **FILES[name])
    video = open_video(path)
    assert (video.size, video.fps) == ((128, 96), 30)
    assert video.times == pytest.approx(np.arange(120) / 30, abs=1e-3)
    assert numbers(video) == list(range(120))
    random = np.random.default_rng(0)
    for _ in range(8):
        first, last = np.sort(random.choice(120, 2, replace=False))
        part = open_video(path, first / 30, last / 30)
        assert len(part) == last - first + 1
        rows = np.unique(random.integers(len(part), size=4))
        assert numbers(part, rows) == list(first + rows)


def test_a_thinned_video_has_every_so_many_frames(tmp_path):
    video = open_video(write_video(tmp_path / "a.mp4", numbered_frames(40))).thinned(10)
    assert (video.fps, numbers(video)) == (10, list(range(0, 40, 3)))
    assert number_of(video.photo(4).rgb) == round(30 * video.times[4]) == 12


def test_uneven_frames_keep_their_times(tmp_path):
    times = np.cumsum([0, *[1 / 30] * 20, *[1 / 12] * 9])
    video = open_video(write_video(tmp_path / "dark.mov", numbered_frames(30), times=times))
    assert video.times == pytest.approx(times)
    assert video.fps == pytest.approx(30)
    assert numbers(video) == list(range(30))


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("quarters", range(4))
def test_frames_are_shown_as_the_display_matrix_says(tmp_path, quarters, mirrored):
    shown = numbered_frames(6)
    stored = np.rot90(shown[:, :, ::-1] if mirrored else shown, -quarters, (1, 2))
    video = open_video(write_video(tmp_path / "a.mov", stored, display=(90 * quarters, mirrored)))
    assert video.size == (128, 96)
    assert np.abs(video.photo(5).rgb.astype(int) - shown[5]).mean() < 5
    assert next(video.frames(max_side=64)).rgb.shape == (48, 64, 3)


@pytest.mark.parametrize(("transfer", "signal"), [(18, (160, 140, 120)), (16, (125, 115, 105))])
def test_hdr_skin_looks_as_in_a_photo_whatever_else_is_in_the_frame(tmp_path, transfer, signal):
    frames = np.full((2, 96, 128, 3), signal, np.uint8)
    frames[1, :32] = 255
    tags = {"color_primaries": 9, "color_trc": transfer, "colorspace": 9, "pix_fmt": "yuv420p10le"}
    video = open_video(write_video(tmp_path / "hdr.mov", frames, "libx265", **tags))
    dull, glaring = (frame.rgb[80, 64].astype(int) for frame in video.frames())
    assert dull == pytest.approx(of_video(9, transfer).to_srgb(frames[0])[0, 0], abs=5)
    assert np.abs(dull - signal).max() > 15
    assert glaring == pytest.approx(dull, abs=3)


def test_a_folder_plays_in_the_order_of_its_numbers(tmp_path):
    for number, frame in enumerate(numbered_frames(12)):
        Image.fromarray(frame).save(tmp_path / f"frame{number}.png")
    assert numbers(open_video(tmp_path)) == list(range(12))
    assert numbers(open_video(tmp_path, 0.8, 1.0, folder_fps=10)) == [8, 9, 10]
    Image.new("RGB", (96, 96)).save(tmp_path / "frame5.png")
    with pytest.raises(BodycastError, match=r"frame5\.png is not the size"):
        numbers(open_video(tmp_path))


def test_a_folders_other_pictures_are_never_played_as_frames(tmp_path):
    frames = numbered_frames(4)
    for name, frame in zip(("f0.png", "f1.png", "cover.png", "f0_mask.png"), frames, strict=True):
        Image.fromarray(frame).save(tmp_path / name)
    assert numbers(open_video(tmp_path)) == [0, 1]
    with pytest.raises(BodycastError, match=r"no frames between .* lasts 0\.1 seconds"):
        open_video(tmp_path, 9)
    Image.fromarray(frames[3]).save(tmp_path / "f1_mask.png")
    with pytest.raises(BodycastError, match=r"several series .* f0\.png and f0_mask\.png"):
        open_video(tmp_path)


@pytest.mark.parametrize("muxer", [None, {"live": "1"}])
def test_a_long_video_is_refused_at_once_and_a_part_of_it_is_not(tmp_path, muxer):
    frames, times = numbered_frames(100), 10.0 * np.arange(100)
    path = write_video(tmp_path / "long.mkv", frames, times=times, muxer=muxer)
    began = time.process_time()
    with pytest.raises(BodycastError, match="limit of 10 minutes"):
        open_video(path)
    assert time.process_time() - began < 1
    assert numbers(open_video(path, 900, 930)) == [90, 91, 92, 93]
    with pytest.raises(BodycastError, match="no frames between that start and end"):
        open_video(path, 2000)


@pytest.mark.parametrize(
    ("name", "muxer"), [("a.mp4", None), ("a.mp4", {"movflags": "faststart"}), ("a.mkv", None)]
)
def test_a_file_that_is_cut_short_is_not_taken_for_a_short_one(tmp_path, name, muxer):
    path = write_video(tmp_path / name, numbered_frames(200), muxer=muxer)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(BodycastError, match="damaged or incomplete"):
        open_video(path)


@pytest.mark.parametrize(
    ("name", "muxer"),
    [
        ("h264.mp4", {"movflags": "faststart"}),
        ("h264.mp4", {"movflags": "frag_keyframe+empty_moov"}),
        ("h264.mkv", None),
        ("h264.mkv", {"live": "1"}),
        ("vp9.webm", None),
    ],
)
@pytest.mark.parametrize("kept", [0, 5])
def test_one_missing_frame_is_told_with_an_end_that_works(tmp_path, name, muxer, kept):
    path = write_video(tmp_path / name, numbered_frames(50), muxer=muxer, **FILES[name])
    with av.open(str(path)) as container:
        last = max(packet.pos for packet in container.demux() if packet.size)
    path.write_bytes(path.read_bytes()[: last + kept])
    with pytest.raises(BodycastError, match="damaged or incomplete") as refusal:
        open_video(path)
    end = float(re.search(r"stops after ([\d.]+)", str(refusal.value))[1])
    assert end >= 1.4
    assert numbers(open_video(path, end=end)) == list(range(round(30 * end) + 1))


@pytest.mark.parametrize(("suffix", "trimmed"), [(".mov", 0), (".mov", 7), (".mkv", 0)])
def test_an_edit_list_longer_sound_and_a_trailer_are_no_damage(tmp_path, suffix, trimmed):
    plain, path = write_video(tmp_path / "a.mp4", numbered_frames(40)), tmp_path / f"b{suffix}"
    with av.open(str(plain)) as source, av.open(str(path), "w") as container:
        picture = container.add_stream_from_template(source.streams.video[0])
        sound = container.add_stream("aac", 8000, layout="mono")
        for packet in filter(lambda packet: packet.size, source.demux()):
            early = trimmed * packet.duration  # the muxer hides what comes before 0
            packet.pts, packet.dts, packet.stream = packet.pts - early, packet.dts - early, picture
            container.mux(packet)
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 24000), np.float32), "fltp", "mono")
        silence.sample_rate, silence.pts = 8000, 0
        container.mux([*sound.encode(silence), *sound.encode()])
    path.write_bytes(path.read_bytes() + b"a maker's own data, as some phones append")
    assert numbers(open_video(path)) == list(range(trimmed, 40))


@pytest.mark.parametrize("name", ["h264.mp4", "vp9.webm", "mpeg4.mp4"])
def test_damage_anywhere_gives_frames_or_plain_words(tmp_path, name):
    path = write_video(tmp_path / name, numbered_frames(30), **FILES[name])
    whole, random, refused = path.read_bytes(), np.random.default_rng(1), 0
    for _ in range(40):
        damaged = bytearray(whole)
        at = random.integers(len(whole) - 60)
        damaged[at : at + 60] = random.bytes(60)
        path.write_bytes(damaged)
        try:
            video = open_video(path)
            assert len(numbers(video)) == len(video)
        except BodycastError:
            refused += 1
    assert refused


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.mp4", "ffconcat version 1.0\nfile other.mp4\n"),
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.mp4\n#EXT-X-ENDLIST\n"),
    ],
)
def test_a_playlist_cannot_open_another_file(tmp_path, name, text):
    write_video(tmp_path / "other.mp4", numbered_frames(5))
    (tmp_path / name).write_text(text)
    with pytest.raises(BodycastError, match="not an MP4"):
        open_video(tmp_path / name)


def test_a_name_is_never_taken_for_a_protocol(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "other.mp4", numbered_frames(5))
    with pytest.raises(BodycastError, match="cannot be read: No such file"):
        open_video(type(tmp_path)("concat:other.mp4|other.mp4"))


def test_a_tag_in_another_encoding_does_no_harm(tmp_path):
    path = write_video(tmp_path / "clip.mp4", numbered_frames(5))
    path.write_bytes(path.read_bytes().replace(b"VideoHandler", b"Vid\xe9oHandler"))
    assert number_of(open_video(path).photo(3).rgb) == 3
