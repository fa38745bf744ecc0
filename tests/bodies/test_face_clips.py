"""Live Link Face takes and Rhubarb cues, and face curves beside a body's motion."""

import random
from dataclasses import replace

import numpy as np
import pytest

from bodycast_core.body.expressions import ARKIT_SHAPES, EMOTIONS, VISEMES
from bodycast_core.body.open_body import open_body
from bodycast_core.body.skeleton import JOINT
from bodycast_core.errors import BodycastError
from bodycast_core.geometry.rotations import rotvecs_to_matrices
from bodycast_core.motion import BodyProportions, Motion, play, read_motion
from bodycast_core.motion.clip import t_posed_body
from bodycast_core.motion.face import face_weights, with_faces
from bodycast_core.motion.face_files import MAX_FACE_BYTES, is_face_file, read_face
from bodycast_core.options import Playback
from fuzzing.mutations import damaged_text
from made_faces import HI, cues_text, take_text

NAMES = (*ARKIT_SHAPES, *VISEMES)
STILL = Motion.still(np.zeros((55, 3)))


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        path = tmp_path / "face.txt"
        path.write_bytes(text if isinstance(text, bytes) else text.encode(encoding))
        return read_face(path)

    return read


def test_the_names_are_the_bodys_and_metas():
    assert sorted(ARKIT_SHAPES) == sorted(open_body().expression_names)
    sounds = "sil PP FF TH DD kk CH SS nn RR aa E I O U"
    assert list(VISEMES) == [f"viseme_{sound}" for sound in sounds.split()]
    assert all(mix.keys() <= {*ARKIT_SHAPES} for mix in (VISEMES | EMOTIONS).values())


@pytest.mark.parametrize("seed", range(24))
def test_a_take_keeps_its_times_and_values_however_it_was_saved(read, seed):
    draw = random.Random(seed)
    rate, step = draw.choice([(60, 1), (60, 2), (30, 1), (24, 1), (25, 1), (50, 1)])
    start = draw.choice([0, draw.randrange(86400 * rate), 86400 * rate - 10])  # or past midnight
    jaw = np.random.default_rng(seed).random(70)
    lines = take_text(70, start, rate, step, JawOpen=jaw, EyeBlinkLeft=1 - jaw).splitlines()
    kept = [0, *sorted(draw.sample(range(1, 69), 66)), 69]  # frames are dropped
    order = [0, 1, *draw.sample(range(2, 63), 61)]
    rows = [lines[0], *(lines[1 + row] for row in kept)]
    rows = [",".join(np.array(row.split(","))[order]) for row in rows]
    text = draw.choice([str, str.lower, str.upper])(draw.choice(["\n", "\r\n", "\r"]).join(rows))
    if draw.random() < 0.3:  # from a spreadsheet, in Europe
        text = text.replace(",", ";").replace("0.", "0,").replace("0,867", "0.867")
    clip = read(text + "\n" * draw.randrange(3), draw.choice(["utf-8", "utf-8-sig", "utf-16"]))
    np.testing.assert_allclose(clip.seconds, np.array(kept) * step / rate, atol=1e-6)
    np.testing.assert_allclose(clip.curves["jawOpen"], jaw[kept], atol=1e-9)
    np.testing.assert_allclose(clip.curves["eyeBlinkLeft"], 1 - jaw[kept], atol=1e-9)
    assert clip.head_rotvecs is None


@pytest.mark.parametrize("above", ["sep=;\n", '\nTake 3;;\n"Zoë, smiling"\n;;\n'])
def test_a_take_may_have_a_title_and_its_timecodes_in_any_column(read, above):
    clip = read(above + 'Jaw Open;"timecode"\n0,25;0:00:01:00,5\n;\n0,75;0:00:01:30,5\n')
    assert (clip.seconds.tolist(), clip.curves["jawOpen"].tolist()) == ([0, 0.5], [0.25, 0.75])


def test_frames_without_a_face_are_bridged_and_keep_the_sound_in_step(read):
    lines = take_text(7, JawOpen=[0, 0.2, 0, 0, 0.8, 0.8, 2]).splitlines()
    for row in (1, 3, 4):
        lines[row] = lines[row].split(",")[0] + ",0"
    face = with_faces(STILL, [read("\n".join([*lines, lines[-1]]))], 60, NAMES).face
    np.testing.assert_allclose(face["jawOpen"], [0.2, 0.2, 0.4, 0.6, 0.8, 0.8, 1], atol=1e-6)


def test_a_take_turns_the_head_only_if_it_recorded_it(read):
    walk = read_motion("walk")
    still = with_faces(walk, [read(take_text(2))], walk.fps, NAMES)
    np.testing.assert_array_equal(still.pose_rotvecs[:, :22], walk.pose_rotvecs[:, :22])
    nod = with_faces(STILL, [read(take_text(2, HeadPitch=0.3))], 30, NAMES)
    neck, head = rotvecs_to_matrices(nod.pose_rotvecs[0, [JOINT["neck"], JOINT["head"]]])
    np.testing.assert_allclose(neck @ head @ (0, 0, 1), (0, np.sin(0.3), np.cos(0.3)), atol=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_every_cue_is_reached_and_the_three_formats_agree(read, seed):
    draw = random.Random(seed)
    starts = np.cumsum([0, *(draw.choice([0.02, 0.04, 0.08, 0.3]) for _ in range(20))]).round(2)
    letters = ["X", *draw.choices("ABCDEFGHX", k=18), "X", "X"]
    cues, faces = list(zip(starts.tolist(), letters, strict=True)), []
    for layout in ("tsv", "xml", "json"):
        text = cues_text(cues, layout).replace("\n", draw.choice(["\n", "\r\n"]))
        text = text.lower() if layout == "tsv" and seed % 2 else text
        clip = read(text, draw.choice(["utf-8", "utf-8-sig", "utf-16"]))
        faces.append(face_weights(with_faces(STILL, [clip], 100, NAMES), list(VISEMES), {}))
    np.testing.assert_allclose(faces[0], faces[1], atol=1e-9)
    np.testing.assert_allclose(faces[0], faces[2], atol=1e-9)
    np.testing.assert_allclose(faces[0].sum(1), 1)
    assert len(faces[0]) == round(100 * starts[-1]) + 1
    sounds = dict(
        zip("ABCDEFGHX", ["PP", "SS", "E", "aa", "O", "U", "FF", "nn", "sil"], strict=True)
    )
    for middle, letter in zip(50 * (starts[:-1] + starts[1:]), letters, strict=False):
        assert faces[0][round(middle), list(VISEMES).index(f"viseme_{sounds[letter]}")] > 0.999


@pytest.mark.parametrize("line", ["{}.{},{}", "{},{};{};", '"{}.{}"\t"{}"', '"{},{}",{}'])
def test_cues_from_a_spreadsheet_are_the_same(read, line):
    text = "\n".join(line.format(*f"{start:.2f}".split("."), shape) for start, shape in HI)
    saved, own = read(text), read(cues_text(HI))
    np.testing.assert_array_equal(saved.seconds, own.seconds)
    np.testing.assert_array_equal(saved.curves["viseme_aa"], own.curves["viseme_aa"])


def test_a_second_line_is_refused_rather_than_played_over_the_first(read):
    with pytest.raises(BodycastError, match="one file of cues"):
        with_faces(STILL, [read(cues_text(HI))] * 2, 30, NAMES)


def test_speech_takes_the_mouth_of_a_performance_and_leaves_the_rest(read):
    take, cues = read(take_text(90, JawOpen=0.7, BrowInnerUp=0.5)), read(cues_text(HI))
    motion = with_faces(STILL, [cues, take], 20, NAMES)
    assert len(motion) == 31
    names = ["jawOpen", "browInnerUp", "viseme_aa", "own"]
    np.testing.assert_allclose(face_weights(motion, names, {"own": 0.3})[3], [0, 0.5, 1, 0.3])
    without_visemes = face_weights(motion, ["jawOpen"], {})
    assert without_visemes[3] == pytest.approx(VISEMES["viseme_aa"]["jawOpen"])


def test_face_curves_are_trimmed_resampled_looped_and_saved_with_their_motion(tmp_path):
    walk = read_motion("walk")
    walk = replace(walk, face={"jawOpen": np.arange(len(walk)) / walk.fps / 10})
    body = t_posed_body()
    figure = BodyProportions.of(body.bind_vertices, body.bind_joints, open_body().bind_rotations)
    play(walk, figure, 10, Playback(1, 3, loop=2, in_place=True)).save(tmp_path / "motion.npz")
    jaw = Motion.load(tmp_path / "motion.npz").face["jawOpen"]
    assert len(jaw) == 41
    np.testing.assert_allclose(jaw[[0, 10, 20, 30, 40]], [0.1, 0.2, 0.1, 0.2, 0.1], atol=1e-6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no mouth cues"),
        ("Once upon a time", "neither"),
        ("0.00\tX\n0.10\tQ\n", "mouth shape 'Q'"),
        ("0.50\tX\n0.10\tA\n", "order"),
        ("0.00\tX\n1e9\tA\n", "the limit is 100,000"),
        ('<!DOCTYPE a [<!ENTITY b "A">]><a><mouthCue start="0" end="1">&b;</mouthCue></a>', "nei"),
        ("0.00\tX\n\n0.10\n", "line 3 is not a time and a shape"),
        ("0.00\tX\nn/a\tA\n", "'n/a'"),
        ("nan\tX\n", "is no number"),
        ('{"mouthCues": [\n{"start": 0,}]}', "line 2"),
        ('{"mouthCues": [{"start": 0}]}', "a start, an end and a shape"),
        ("Timecode,JawOpen,JawLeft\n0:00:00:00,0,5,0,25\n", "Line 2 .* more cells"),
        ("Take 1\nTimecode,JawOpen\n\n0:00:00:00,#N/A\n", "Line 4 .* '#N/A' for jawOpen"),
        ('Timecode,JawOpen\n0:00:00:00,"0\n0:00:00:01,1\n', "Line 2 .* damaged"),
        ("Timecode,Frame\n00:00:00:00,1\n", "no column"),
        ("Timecode,JawOpen\n", "no frame"),
        ("Timecode,JawOpen,HeadYaw,HeadPitch,HeadRoll\n0:00:00:00,0,25,0,0\n", "radians"),
        ("Timecode,JawOpen\n00:00:00:00,nan\n", "Line 2"),
        ("Timecode,JawOpen\n00:00:00:00,0\n00:00:00:01\n", "Line 3"),
        ("Timecode,JawOpen\n00:09:00:00,0\n00:00:00:00,0\n", "backward"),
    ],
)
def test_a_bad_file_is_refused_with_its_reason(read, text, message):
    with pytest.raises(BodycastError, match=message):
        with_faces(STILL, [read(text)], 30, NAMES)


def test_a_vast_file_and_a_body_without_the_shapes_are_refused(read, tmp_path):
    with (tmp_path / "vast.csv").open("wb") as file:
        file.truncate(MAX_FACE_BYTES + 1)
    with pytest.raises(BodycastError, match="larger than 64 MB"):
        read_face(tmp_path / "vast.csv")
    with pytest.raises(BodycastError, match="100,001 rows"):
        read("Timecode,JawOpen" + "\n0" * 100_001)
    with pytest.raises(BodycastError, match="10 MB at most"):
        read("0 A\n" * 2_600_000)
    with pytest.raises(BodycastError, match="only the open body"):
        with_faces(STILL, [read(cues_text(HI))], 30, ["Exp000"])


def test_cues_in_json_are_told_from_a_pose(tmp_path):
    (tmp_path / "cues.JSON").write_text(cues_text(HI, "json"))
    (tmp_path / "pose.json").write_text('{"pose": []}')
    assert is_face_file(tmp_path / "cues.JSON")
    assert not is_face_file(tmp_path / "pose.json")


@pytest.mark.parametrize("layout", ["csv", "tsv", "xml", "json"])
def test_damage_gives_sound_curves_or_an_error(read, layout):
    text = take_text(3, 58, JawOpen=0.5, HeadYaw=0.1) if layout == "csv" else cues_text(HI, layout)
    for seed in range(200):
        try:
            clip = read(damaged_text(random.Random(seed), text.encode()))
            motion = with_faces(STILL, [clip], 1, NAMES)
        except BodycastError:
            continue
        weights = face_weights(motion, NAMES, {})
        assert 0 <= weights.min() <= weights.max() <= 1 + 1e-9, seed
        assert np.isfinite(motion.pose_rotvecs).all(), seed
