"""The text that is to be inserted into one file, and the record of which probe stands for which code."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from heapq import heappop, heappush
from itertools import pairwise

from falsify.languages.model import Span
from falsify.languages.source import Source
from falsify.model.coverage import Condition, Layout, Slots


class Probes:
    """Walk the code in source order, and from the outside in. A probe must move no line."""

    def __init__(self, source: Source, first_number: int) -> None:
        self.source = source
        self.numbers = range(first_number, first_number)
        """The number under which each slot is logged, which is unique among the files of a run."""
        self._inserts: list[tuple[int, str]] = []
        self._regions: list[tuple[Span, Slots]] = []
        self._conditions: list[Condition] = []

    def slot(self) -> int:
        self.numbers = range(self.numbers.start, self.numbers.stop + 1)
        return len(self.numbers) - 1

    def insert(self, offset: int, text: str, is_outermost: bool = False) -> None:
        """Texts at one offset stay in the order in which they are given, after any that `is_outermost`."""
        self._inserts.insert(0 if is_outermost else len(self._inserts), (offset, text))

    @contextmanager
    def around(self, span: Span, template: str) -> Iterator[None]:
        """Put a template around a span, whose place in it is `§`. What the block inserts goes inside."""
        before, _, after = template.partition("§")
        self.insert(span[0], before)
        yield
        self.insert(span[1], after)

    def wrap_all(self, wrappers: Iterable[tuple[Span, str, str]]) -> None:
        """Put texts before and after spans that nest, which may come in any order."""
        ordered = sorted(wrappers, key=lambda wrapper: (wrapper[0][0], -wrapper[0][1]))
        for (start, end), _, after in reversed(ordered):
            self.insert(end, after if start < end else "")
        for (start, end), before, after in ordered:
            self.insert(start, before if start < end else before + after)

    def cover(self, span: Span, *slots: int) -> None:
        """Say that this text cannot run unless one of the slots is hit. It overrides what was said of it before."""
        self._regions.append((span, slots))

    def condition(self, span: Span, true: Slots, false: Slots, acts_when: bool = True, is_inert: bool = False) -> None:
        self._conditions.append(Condition(*span, self.source.line_at(span[0]), true, false, acts_when, is_inert))

    def text(self) -> str:
        parts, done = [], 0
        for offset, text in sorted(self._inserts, key=lambda insert: insert[0]):
            parts += [self.source.text[done:offset], text]
            done = offset
        return "".join([*parts, self.source.text[done:]])

    def layout(self) -> Layout:
        source, starts, slots = self.source, *self._flattened()
        lines: dict[int, Slots] = {}
        for (start, end), own in zip(pairwise([*starts, len(source.text)]), slots, strict=True):
            for line in range(source.line_at(start), source.line_at(end) + 1):
                if source.text[max(start, source.line_start(line)) : min(end, source.line_start(line + 1))].strip():
                    lines[line] = tuple(dict.fromkeys([*lines.get(line, ()), *own]))
        return Layout(starts, slots, lines, sorted(self._conditions, key=lambda each: (each.start, -each.end)))

    def _flattened(self) -> tuple[list[int], list[Slots]]:
        """The offsets at which the slots change, and the slots from each on."""
        waiting = sorted(enumerate(self._regions), key=lambda each: each[1][0], reverse=True)
        active: list[tuple[int, int, Slots]] = []
        starts: list[int] = []
        found: list[Slots] = []
        for offset in sorted({offset for span, _ in self._regions for offset in span}):
            while waiting and waiting[-1][1][0][0] <= offset:
                rank, ((_, end), slots) = waiting.pop()
                heappush(active, (-rank, end, slots))
            while active and active[0][1] <= offset:
                heappop(active)
            if active and found[-1:] != [active[0][2]]:
                starts.append(offset)
                found.append(active[0][2])
        return starts, found
