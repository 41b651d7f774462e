"""Reading the log of hits, and crediting each hit to the tests that may have made it.

Every process of a run appends to one file, a record a line, so the file has them in the order in which they happened.
A record is `PROCESS KIND VALUE`:

| kind | value | meaning |
| `+`, `-` | a test | It starts, or ends, in this process. The process then logs each slot anew. |
| `h` | slots | They were hit. |
| `s` | slots | They were hit during an import or a shared fixture. |
| `t` | a slot and a test | It was hit in the thread of that test. |
| `(`, `)` | | A shared fixture starts, or ends. |
| `x` | | The process will not pass over a hit for having logged it before: it has ended, or it logs each test's. |
| `n` | a number | With no mutant on, its switches have been asked this often. It says so each time that doubles. |
| `e` | | Under a mutant, its switches have been asked too often, so it ends. |
"""

import math
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache, reduce
from itertools import accumulate
from operator import or_

_STRIDE = 64
"""A mask is as long as the suite, so keeping one for each test would take memory by the square of its size."""


class _Starts:
    """Where in the log some tests start, with their logged names."""

    def __init__(self, starts: list[tuple[int, str]], mask_of: Callable[[str], int]) -> None:
        self._places, self._names = [place for place, _ in starts], [name for _, name in starts]
        self._mask_of = mask_of
        strides = (self._mask(begin, begin + _STRIDE) for begin in reversed(range(0, len(starts), _STRIDE)))
        self._from_stride = [*accumulate(strides, or_, initial=0)][::-1]

    def between(self, first: int, last: int | None = None) -> int:
        begin = bisect_left(self._places, first)
        if last is not None:
            return self._mask(begin, bisect_left(self._places, last))
        stride = math.ceil(begin / _STRIDE)
        return self._mask(begin, stride * _STRIDE) | self._from_stride[stride]

    def _mask(self, begin: int, end: int) -> int:
        return _union(map(self._mask_of, self._names[begin:end]))


class Hits:
    """The tests of each slot, as bit masks. `mask_of` gives the tests that a logged name stands for, or 0."""

    def __init__(self, log: bytes, mask_of: Callable[[str], int], ran: int) -> None:
        self.own: defaultdict[int, int] = defaultdict(int)
        self.inherited: defaultdict[int, int] = defaultdict(int)
        self._mask_of, self._ran = lru_cache(2 * _STRIDE)(mask_of), ran
        lines = (line.split(" ", 2) for line in log.decode(errors="replace").split("\n")[:-1])
        records = [(line[0], line[1], line[2]) for line in lines if len(line) == 3]
        starts = [
            (process, place, test)
            for place, (process, kind, test) in enumerate(records)
            if kind == "+" and self._mask_of(test)
        ]
        by_process = defaultdict(list)
        for process, place, test in starts:
            by_process[process].append((place, test))
        self._all_starts = _Starts([start[1:] for start in starts], self._mask_of)
        self._starts = {process: _Starts(own, self._mask_of) for process, own in by_process.items()}
        self._exits = {process: place for place, (process, kind, _) in enumerate(records) if kind == "x"}
        self.untracked = 0 if any(kind == "t" for _, kind, _ in records) else ran & ~self._all_starts.between(0)
        """The tests that ran, and whose hits cannot be told from those of others."""
        self._running: defaultdict[str, dict[str, int]] = defaultdict(dict)
        self._ended: dict[str, int] = {}
        self._fixtures = 0
        for place, record in enumerate(records):
            self._take(place, *record)

    def _take(self, place: int, process: str, kind: str, value: str) -> None:
        if kind == "+" and self._mask_of(value):
            self._running[process][value] = self._mask_of(value)
        elif kind == "-" and value in self._running[process]:
            self._ended[process] = self._running[process].pop(value)
        elif kind in "()":
            self._fixtures += 1 if kind == "(" else -1
        elif kind == "t":
            slot, _, test = value.partition(" ")
            self.own[int(slot)] |= self._mask_of(test) or self._ran
        elif kind in "hs":
            own, inherited = self._credit(place, process, kind == "s")
            for found, tests in ((self.own, own), (self.inherited, inherited if own or inherited else self._ran)):
                for number in map(int, value.split()) if tests else ():
                    found[number] |= tests

    def _credit(self, place: int, process: str, is_shared: bool) -> tuple[int, int]:
        """The tests that may have made a hit, and those that may depend on it."""
        if process in self._starts:
            running = _innermost(self._running[process])
            if running and not is_shared:
                return running, 0
            following = self._starts[process].between(place)
            if is_shared:
                return 0, running | following | self.untracked
            # Between tests, it is the set-up of those that follow or the teardown of the last.
            return self.untracked, following | self._ended.get(process, 0)
        running = _union(map(_innermost, self._running.values()))
        if self._fixtures or not running:
            own, inherited = self.untracked, running | self._all_starts.between(place)
        else:  # a child logs a slot only once, so it may hit it again for as long as it lives
            own, inherited = running | self.untracked, self._all_starts.between(place, self._exits.get(process))
        return (0, own | inherited) if is_shared else (own, inherited)


def values_of(log: bytes, kinds: str) -> list[int]:
    """The first number in each record of these kinds, or 0 where it has none."""
    return [int(value or 0) for value in re.findall(rb"^\S+ [%b] (\d*)" % kinds.encode(), log, re.MULTILINE)]


def _innermost(running: dict[str, int]) -> int:
    """The running tests, without any that waits for a subtest."""
    return _union(mask for test, mask in running.items() if not any(other.startswith(f"{test}/") for other in running))


def _union(masks: Iterable[int]) -> int:
    return reduce(or_, masks, 0)
