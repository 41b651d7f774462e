"""Finding the cargo features and Go tags without which a change's own tests are not built.

Tests that the project's plain command leaves out may need a service, so they run only where a false finding would
otherwise be made: where code that is built has changed too. Code that is left out with them is listed, with the flag.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from falsify.changes.files import File
from falsify.languages.diff import changed_ranges, split_lines
from falsify.languages.source import load
from falsify.model.inventory import Inventory


def arguments_for_changed_tests(inventory: Inventory, files: Sequence[File]) -> tuple[str, ...]:
    """The arguments to put before the suite's. Each flag comes once, since a second `-tags` would replace the first."""
    if not any(omission.enable for file in files for omission in inventory.left_out.get(file.path, ())):
        return ()
    places = [(file.path, line) for file in files if file.path in inventory.sources for line in _changed_lines(file)]
    if not any(inventory.role(*place) == "source" for place in places):
        return ()
    values = defaultdict(set)
    for place in places:
        if inventory.role(*place) == "test" and (omission := inventory.omission(*place)):
            for flag, _, value in (argument.partition("=") for argument in omission.enable):
                values[flag].add(value)
    return tuple(f"{flag}={','.join(sorted(each))}" for flag, each in sorted(values.items()))


def _changed_lines(file: File) -> Iterator[int]:
    """The lines that are new and not blank, and the one that follows each removal."""
    before, after = (split_lines(load(file.path, data or b"").text) for data in (file.before, file.after))
    for _, _, start, end in changed_ranges(before, after):
        yield from [start + 1] if start == end else (place + 1 for place in range(start, end) if after[place].strip())
