"""What each of a project's files is to one suite, as the suite's own toolchain tells it."""

from typing import Literal

from msgspec import Struct

Role = Literal["test", "left-out", "untested", "source", "other"]
Lines = tuple[int, int]
"""The first and the last, counted from 1."""


class Omission(Struct, frozen=True):
    """Code that the suite does not build, because of the platform, a build tag, a feature or a definition."""

    reason: str
    """The condition that does not hold here, as the source spells it: `//go:build windows`, `#[cfg(windows)]`."""
    lines: Lines | None = None
    """None for the whole file."""
    switch: int = 0
    """The line that has the condition, if one does. An edit there may bring the code back in."""
    enable: tuple[str, ...] = ()
    """Arguments that bring the code in when they are put before the suite's. Empty where none are known to."""

    def covers(self, line: int) -> bool:
        return self.lines is None or self.lines[0] <= line <= self.lines[1]


class Inventory(Struct, frozen=True, kw_only=True):
    """Paths are POSIX, from the project root. Ranges of lines are given only for the files that may be mutated."""

    test_files: frozenset[str] = frozenset()
    """The files in which the runner collects tests. One may hold code under test too, as in Rust or with doctests."""
    test_code: frozenset[str] = frozenset()
    """The files that only tests use: files of tests, helpers, fixtures and snapshots."""
    test_folders: tuple[str, ...] = ()
    """The folders in which every file is test code."""
    test_lines: dict[str, tuple[Lines, ...]] = {}
    """The parts of other files that only tests use, such as a `#[cfg(test)]` module."""
    sources: frozenset[str] = frozenset()
    """The source files in the runner's languages. Those that no other field names are the code under test."""
    untested: frozenset[str] = frozenset()
    """The sources that belong to no tested package, such as those of a demo or of a documentation site."""
    left_out: dict[str, tuple[Omission, ...]] = {}
    tests: tuple[str, ...] | None = None
    """The ids of the tests, where the tool can list them without running them. Go lists no subtests."""
    problem: str = ""
    """Why the toolchain could not answer. The other fields are then guessed from the names of the files."""

    def role(self, path: str, line: int | None = None) -> Role:
        """What a file, or one of its lines, is. `other` is anything but this runner's source, or a missing file."""
        is_test_line = line and any(first <= line <= last for first, last in self.test_lines.get(path, ()))
        if is_test_line or path in self.test_code or path.startswith(tuple(f"{one}/" for one in self.test_folders)):
            return "test"
        if self.omission(path, line):
            return "left-out"
        if path in self.untested:
            return "untested"
        return "source" if path in self.sources else "other"

    def omission(self, path: str, line: int | None = None) -> Omission | None:
        """Why the whole file, or this line of it, is not built. Test code can be left out too."""
        found = (one for one in self.left_out.get(path, ()) if one.lines is None or (line and one.covers(line)))
        return next(found, None)
