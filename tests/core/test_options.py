"""The table of options, and what is made from it."""

import pytest

from bodycast_core.errors import BodycastError
from bodycast_core.options import (
    EXPORT_OPTIONS,
    LIMITS,
    OPTIONS,
    ExportKeywords,
    Keywords,
    Options,
)


def test_every_option_is_a_typed_keyword():
    assert list(Keywords.__annotations__) == list(OPTIONS)
    assert list(ExportKeywords.__annotations__) == list(EXPORT_OPTIONS)


@pytest.mark.parametrize("name", LIMITS)
def test_limits_hold(name):
    low, high = LIMITS[name]
    assert getattr(Options(**{name: high}), name) == high
    for value in (0.99 * low, 1.01 * high, float("nan")):
        with pytest.raises(BodycastError, match=f"must be from {low} to {high}"):
            Options(**{name: value})
