"""The test frameworks for C++, and telling which of them a program uses."""

import mmap
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Protocol

from falsify.runners.cmake.googletest import GoogleTestReader
from falsify.runners.cmake.xml_reports import XmlReader
from falsify.runners.command.options import without_options
from falsify.runners.results.base import Reader

_LONGEST_FILTER = 100_000  # Linux takes no argument of over 128 kB
_REPORT_OPTIONS = ("-r", "--reporter", "--reporters", "--dt-reporters", "-o", "--out", "-d", "--durations")
# A test that GoogleTest takes as disabled is DISABLED for ctest, so the last of these makes no difference here.
_HIDES_RESULTS = re.compile(r"-a|--abort(-after=.*)?|--gtest_(brief|fail_fast|also_run_disabled_tests)(=.*)?")


class _ReaderMaker(Protocol):
    def __call__(self, results: Path, statements: bool, folder: str, *, is_filtered: bool) -> Reader: ...


class Kind(NamedTuple):
    """A test framework for C++."""

    marks: tuple[bytes, ...]
    """Each program that uses it holds one of these, whether it is linked in or is a shared library."""
    filter_flag: str
    """What comes before its filter, in an argument."""
    separator: str
    filter_for: Callable[[str], str]
    report_flags: tuple[str, ...]
    reader: _ReaderMaker

    def arguments(self, given: Sequence[str], cases: Sequence[str], results: Path) -> list[str]:
        """The arguments that a test is `given`, changed to report each case, and to run only `cases` if any."""
        args = [arg for arg in without_options(given, _REPORT_OPTIONS) if not _HIDES_RESULTS.fullmatch(arg)]
        if cases:  # they are among those that its own filter selects
            own = args[0].removeprefix(self.filter_flag) if len(args) == 1 else "-"
            args = [*(args if own.startswith("-") else ()), self._filter(cases)]
        return [*args, *(flag.format(results) for flag in self.report_flags)]

    def batches(self, cases: Sequence[str]) -> Iterator[Sequence[str]]:
        """The cases, in groups whose filter fits in one argument."""
        size = max(1, _LONGEST_FILTER // (2 * max(map(len, cases), default=0) + 1))
        return (cases[start : start + size] for start in range(0, len(cases), size))

    def _filter(self, cases: Sequence[str]) -> str:
        return self.filter_flag + self.separator.join(map(self.filter_for, cases))


KINDS = (
    Kind(
        (b"_ZN7testing8internal", b"gtest_list_tests", b"[  PASSED  ] "),
        "--gtest_filter=",
        ":",
        str,
        (),
        GoogleTestReader,
    ),
    Kind(
        (b"_ZN7doctest6detail", b"doctest version is"),
        "--test-case=",
        ",",
        lambda name: re.sub(r"[,\\]", "?", name),
        ("--dt-reporters=xml", "--dt-out={}", "--dt-duration=true", "--dt-no-breaks=true"),
        XmlReader,
    ),
    Kind(
        (b"_ZN5Catch7AutoReg", b"list-reporters"),
        "",
        ",",
        lambda name: re.sub(r"""([][\\,*~"]|^-)""", r"\\\1", name),
        ("--reporter", "xml", "--out", "{}", "--durations", "yes"),
        XmlReader,
    ),
)


def kind_of(program: str) -> Kind | None:
    with (
        suppress(OSError, ValueError),
        open(program, "rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        if os.access(program, os.X_OK) and data[:2] != b"#!":
            return next((kind for kind in KINDS if any(data.find(mark) >= 0 for mark in kind.marks)), None)
    return None
