"""Progress reports. Each step counts from 0 to 1, whatever part of the job it is."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import TypeVar

from tqdm import tqdm

# Takes the share of the job that is done, and the step's name. It may raise `CancelledError`.
Listener = Callable[[float, str], None]

_BAR = "{l_bar}{bar}| {elapsed}<{remaining}"
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Reporter:
    """Reports the progress of one span of a job to a listener."""

    listener: Listener
    start: float = 0.0
    end: float = 1.0

    def __call__(self, step: str, done: float = 0.0) -> None:
        self.listener(min(self.start + (self.end - self.start) * done, self.end), step)

    def split(self, *weights: float) -> list["Reporter"]:
        """Divide the span into consecutive ones, in proportion to the time that each takes."""
        length, total = self.end - self.start, sum(weights) or 1
        marks = (self.start + length * each / total for each in accumulate(weights, initial=0.0))
        return [Reporter(self.listener, *span) for span in pairwise(marks)]

    def each(self, items: Sequence[_Item]) -> Iterator[tuple[_Item, "Reporter"]]:
        """Pair each item with an equal part of the span."""
        return zip(items, self.split(*[1] * len(items)), strict=True)


SILENT = Reporter(lambda done, step: None)
NOTICES = Reporter(lambda done, step: tqdm.write(step))  # prints each step, for rare ones


@contextmanager
def progress_bar(inputs: int = 0) -> Iterator[Reporter]:
    """Show a bar on a terminal, with the input's number if a count of inputs is given."""
    with tqdm(total=1.0, bar_format=_BAR, disable=None, leave=False) as bar:

        def show(done: float, step: str) -> None:
            number = min(int(done * inputs + 1e-9) + 1, inputs)
            bar.set_description(f"{number}/{inputs} {step}" if inputs else step, refresh=False)
            bar.update(done - bar.n)

        yield Reporter(show)
