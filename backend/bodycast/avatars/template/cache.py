"""Caching what is worked out from a body model's surface alone."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Concatenate, ParamSpec, TypeVar, cast

from bodycast_core.body.model import BodyModel

_Made = TypeVar("_Made")
_Others = ParamSpec("_Others")


@dataclass(frozen=True)
class _Surface:
    """A model as a cache key: models that differ only in their components are equal."""

    content: tuple[bytes, ...]
    model: BodyModel = field(compare=False)


def for_each_surface(
    make: Callable[Concatenate[BodyModel, _Others], _Made],
) -> Callable[Concatenate[BodyModel, _Others], _Made]:
    """Keep the last few answers of a function of a model, and of hashable, unnamed arguments."""

    @lru_cache(maxsize=3)
    def remembered(surface: _Surface, *others: Hashable) -> _Made:
        return make(surface.model, *others)  # type: ignore[arg-type, call-arg]

    def lookup(model: BodyModel, /, *others: Hashable) -> _Made:
        arrays = (model.template, model.faces, model.uv, model.uv_faces)
        return remembered(_Surface(tuple(a.tobytes() for a in arrays), model), *others)

    return cast("Callable[Concatenate[BodyModel, _Others], _Made]", lookup)
