import numpy as np

from bodycast.avatars.texture.quilting import quilt
from bodycast.avatars.texture.sampling import Seen

ROWS, COLUMNS = np.mgrid[:120, :180]
FRONT = (np.abs(COLUMNS - 90) < 35).astype(np.float32)
NO_GUESS = Seen(np.zeros((120, 180, 3), np.float32), 0 * FRONT)


def continued(grey):
    """The back of a chart of which the front was seen."""
    colours = np.dstack([grey * FRONT] * 3).astype(np.float32)
    confidence = np.stack([FRONT, FRONT])
    painting = quilt(
        Seen(np.stack([colours, colours]), confidence), np.ones_like(confidence), NO_GUESS, 18
    )
    np.testing.assert_allclose(painting[FRONT > 0], colours[FRONT > 0], atol=0.01)
    return painting[:, :40, 0]


def test_a_belt_goes_all_the_way_round():
    belted = np.where(np.abs(ROWS - 60) < 4, 30, 200)
    assert np.abs(continued(belted) - belted[:, :40]).max() < 10


def test_a_pattern_stays_a_pattern():
    dotted = np.where(np.hypot(ROWS % 14 - 7, COLUMNS % 14 - 7) < 4, 30, 200)
    assert continued(dotted).std() > 0.7 * dotted.std()


def test_a_pattern_that_is_larger_than_a_patch_comes_through_whole():
    slanted = np.where((ROWS + COLUMNS) % 26 < 13, 100, 150)
    back, front = continued(slanted)[:, :20], slanted[:, 89:69:-1]
    assert np.corrcoef(back.ravel(), front.ravel())[0, 1] > 0.9


def test_a_button_on_plain_cloth_does_not():
    buttoned = np.where(np.hypot(ROWS - 60, COLUMNS - 80) < 4, 30, 200)
    assert continued(buttoned).min() > 185


def test_nothing_seen_gives_no_painting():
    nothing = np.zeros((2, 120, 180), np.float32)
    assert (
        quilt(Seen(np.zeros((2, 120, 180, 3), np.float32), nothing), nothing + 1, NO_GUESS, 18)
        is None
    )
