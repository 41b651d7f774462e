"""Where a survivor differs from the present code, and which tests go there."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import zip_longest
from typing import NamedTuple, TypeVar

from falsify import languages
from falsify.languages.source import load
from falsify.languages.splices import shared_ends
from falsify.model.coverage import Coverage

T = TypeVar("T")
MOST_TESTS = 16
"""Whose calls are recorded for one survivor."""


class Place(NamedTuple):
    """`slots` and `nearby` are as in a `Question`. `tests` may all run the code, and the most telling come first."""

    slots: Sequence[int] = ()
    nearby: Sequence[int] = ()
    tests: Sequence[str] = ()
    running: Collection[str] = ()
    """Those of `tests` that can notice a break there. For code in a function, that is not all who import its file."""


def place_of(path: str, now: bytes, other: bytes, coverage: Coverage) -> Place:
    """Near a difference is the function around it; or, outside any, the functions that use the names it binds."""
    if coverage.file(path).unknown:
        return Place()
    source = load(path, now)
    start, tail = shared_ends(source.text, languages.decode(path, other))
    end = len(source.text) - tail
    statements = [each for each, _ in languages.walk(languages.outline(path, now))]
    touched = [each for each in statements if each.start <= end and start <= each.end + 1]
    names = {name for each in touched if not each.blocks for name in each.binds}
    functions = [each for each in statements if each.kind == "function"]
    users = [each for each in functions if not names.isdisjoint(each.reads | each.members)]
    around = [each for each in touched if each.kind == "function"] or users or functions
    near = {
        line for span in [(start, end), *((each.start, each.end) for each in around)] for line in source.lines_of(span)
    }

    running = coverage.tests_running(path, near)
    ranks = (
        running & (coverage.tests_reaching_span(path, start, end) or set()),
        running,
        coverage.tests_reaching(path, near),
    )
    tests = (test for rank in ranks if rank for test in _spread([test for test in coverage.tests if test in rank]))
    layout = coverage.file(path).layout
    slots = {slot for slot in layout.slots_at(start, end) if slot >= 0}
    nearby = slots | {slot for slot in layout.slots_on(near) if slot >= 0}
    found = list(dict.fromkeys(tests))
    reaching = coverage.tests_reaching_span(path, start, end)
    return Place(sorted(slots), sorted(nearby), found, found if reaching is None else (reaching | running) or found)


def _spread(tests: Sequence[str]) -> list[str]:
    """The same tests, in an order whose start has the most different test functions and files."""
    groups = defaultdict[str, list[str]](list)
    for test in tests:
        groups[test.partition("[")[0]].append(test)
    scattered = [_scattered(group) for group in _scattered(list(groups.values()))]
    return [test for turn in zip_longest(*scattered) for test in turn if test]


def _scattered(items: list[T]) -> list[T]:
    step = max(1, len(items) // MOST_TESTS)
    return [item for offset in range(step) for item in items[offset::step]]
