"""Putting probes or switches into a set of files, whatever their languages."""

import json
import mmap
import os
import struct
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from contextlib import contextmanager, suppress
from functools import partial, reduce
from operator import or_
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from falsify.coverage import python
from falsify.coverage.errors import places_of_errors
from falsify.coverage.log import Hits
from falsify.coverage.probes import Probes
from falsify.languages import Mutation, Stale
from falsify.languages.language import language_in
from falsify.languages.source import Source, exclusively, load
from falsify.languages.splices import Splice
from falsify.model.contents import WithMode
from falsify.model.coverage import FileCoverage, Layout

if TYPE_CHECKING:
    from falsify.coverage.dialect import Dialect
    from falsify.languages.grammars.grammar import Grammar
    from falsify.languages.grammars.tree import Node


class ProbedFile(NamedTuple):
    layout: Layout
    numbers: range
    """The number under which each slot is logged."""
    loaded: int | None
    """The slot that stands for the file's being loaded, in a language whose files run from the top."""

    def credited(self, hits: Hits, before: FileCoverage) -> tuple[dict[int, int], dict[int, int]]:
        """The file's `own` and `inherited` tests, from a run's hits and from what was known before."""
        own, inherited = dict(before.own), dict(before.inherited)
        for found, logged in ((own, hits.own), (inherited, hits.inherited)):
            for slot, number in enumerate(self.numbers):
                if mask := logged.get(number):
                    found[slot] = found.get(slot, 0) | mask
        if self.loaded is not None and (own or inherited):  # its probe comes last, and a script may exit before that
            inherited[self.loaded] = reduce(or_, [*own.values(), *inherited.values()])
        return own, inherited


class Instrumenter:
    """Makes the probed versions of the files of one run, whose log is in the folder `home`."""

    def __init__(self, home: Path, read: Callable[[str], bytes | None]) -> None:
        self._home, self._read = home, read
        self.contents: dict[str, bytes] = {}
        """What to lay over the tree."""
        self.probed: dict[str, ProbedFile] = {}
        self.refused: dict[str, str] = {}
        """The files that cannot have probes, and why."""
        self.switches: dict[str, int] = {}
        """The number of each mutant that has a switch."""
        self._dialects: set[Dialect] = set()
        self._count = 0

    def probe(self, paths: Iterable[str], avoid: Mapping[str, Set[int]]) -> None:
        """Put probes in these files, but not in the functions that cover the lines to `avoid`."""
        for path in paths:
            try:
                with exclusively():
                    self._probe(path, avoid.get(path, frozenset()))
            except Stale as stale:
                self.refused[path] = stale.cause
            except RecursionError:
                self.refused[path] = "its code is nested too deeply"

    def mark_tests(self, paths: Iterable[str]) -> None:
        """Have the tests in any of these files log their start and end, in the languages where no reporter does."""
        for path in sorted(set(paths) - self.contents.keys()) if self._dialects else ():
            with exclusively(), suppress(Stale, RecursionError):
                if any(dialect.may_hold_tests(path, partial(self._bytes, path)) for dialect in self._dialects):
                    self._mark(Probes(load(path, self._bytes(path)), self._count))

    def switch(self, mutations: Mapping[str, Mutation]) -> None:
        """Put mutants that `can_switch` behind switches. Any that has no sound place for one is left out."""
        from falsify.coverage.switches import Switcher
        from falsify.languages.grammars.tree import parse

        by_file: defaultdict[str, dict[str, Mutation]] = defaultdict(dict)
        for name, mutation in mutations.items():
            [(path, change)] = mutation.files.items()
            if change.before == self._read(path):  # or its offsets are those of another version
                by_file[path][name] = mutation
        for path, own in by_file.items():
            with exclusively(), suppress(Stale, RecursionError):
                probes = Probes(load(path, self._bytes(path)), self._count)
                grammar, dialect = _tables(probes.source)
                assert dialect.switching
                splices = {name: _splices(probes.source, mutation) for name, mutation in own.items()}
                if numbers := Switcher(probes, grammar, dialect, dialect.switching).add(splices):
                    self._finish(probes, dialect, parse(grammar, probes.source.text))
                    self.switches |= numbers

    def refused_switches(self, errors: str) -> set[str]:
        """The mutants that a compiler's messages blame."""
        from falsify.coverage.switches import blamed

        numbers: set[int] = set()
        for path, data in self.contents.items():
            with exclusively():
                source = load(path, data)
                # In C the header comes first, and then the lines are numbered from 1 again.
                hidden = source.line_at(source.text.find("#line 1\n")) if "#line 1\n" in source.text else 0
                places = ((line + hidden, column) for line, column in places_of_errors(path, errors))
                offsets = [source.line_start(line) + min(column - 1, len(source.line(line))) for line, column in places]
                numbers |= blamed(*_tables(source), source.text, offsets)
        return {name for name, number in self.switches.items() if number in numbers}

    @contextmanager
    def logging(self, mutant: str | None = None, most_calls: int = 0) -> Iterator[Path]:
        """Make the files that the runtimes need, with one switch on or none, and yield the log.

        That the log exists tells the runtimes of an instrumented run. Under a mutant, a process ends once its
        switches have been asked `most_calls` times.
        """
        log = self._home / "hits"
        if self._dialects:
            chosen = 0 if mutant is None else self.switches[mutant] + 1
            (self._home / "shared").write_bytes(struct.pack("=III", 1, chosen, most_calls if most_calls < 2**32 else 0))
            header, text = self._home / "hits.h", self._c_header()
            if not header.exists() or header.read_text(encoding="utf-8") != text:  # or the build would be out of date
                header.write_text(text, encoding="utf-8")
        log.write_bytes(b"")
        try:
            yield log
        finally:
            log.unlink()

    def _bytes(self, path: str) -> bytes:
        if (data := self._read(path)) is None:
            raise Stale("there is no such file")
        return data

    def _probe(self, path: str, avoid: Set[int]) -> None:
        probes = Probes(load(path, self._bytes(path)), self._count)
        if probes.source.python:
            loaded: int | None = python.add_probes(probes)
            self._keep(probes)
        else:
            loaded = self._walk(probes, avoid)
        self.probed[path] = ProbedFile(probes.layout(), probes.numbers, loaded)

    def _walk(self, probes: Probes, avoid: Set[int]) -> int | None:
        from falsify.coverage.walker import Walker  # a Python project need not pay for importing ast-grep
        from falsify.languages.grammars.tree import parse

        grammar, dialect = _tables(probes.source)
        root = parse(grammar, probes.source.text)
        if dialect.runs_from_top and root.errors:
            raise Stale("falsify cannot parse all of it")
        if dialect.mark_tests and dialect.may_hold_tests(probes.source.path, partial(self._bytes, probes.source.path)):
            dialect.mark_tests(probes, root)
        loaded = Walker(probes, grammar, dialect, avoid).file(root)
        self._finish(probes, dialect, root)
        return loaded

    def _mark(self, probes: Probes) -> None:
        from falsify.languages.grammars.tree import parse

        grammar, dialect = _tables(probes.source)
        root = parse(grammar, probes.source.text)
        if dialect.mark_tests and dialect.mark_tests(probes, root):
            self._finish(probes, dialect, root)

    def _finish(self, probes: Probes, dialect: "Dialect", root: "Node") -> None:
        probes.slot()  # the first number names the file's runtime, so no two files may share it
        dialect.add_runtime(probes, root, self._home)
        self._dialects.add(dialect)
        self._keep(probes)

    def _keep(self, probes: Probes) -> None:
        self.contents[probes.source.path] = probes.text().encode(probes.source.encoding, "surrogateescape")
        self._count = probes.numbers.stop

    def _c_header(self) -> str:
        from falsify.coverage.dialect import runtime

        texts = {"LOG": self._home / "hits", "SHARED_FILE": self._home / "shared"}
        return runtime(
            "hits.h",
            **{key: json.dumps(str(text), ensure_ascii=False) for key, text in texts.items()},
            ERRNO='"__error"' if sys.platform == "darwin" else '"__errno_location"',
            COUNT=self._count,
            APPEND=os.O_WRONLY | os.O_APPEND,
            READ_WRITE=os.O_RDWR,
            PROTECTION=mmap.PROT_READ | mmap.PROT_WRITE,
            MAP_SHARED=mmap.MAP_SHARED,
        )


def can_switch(mutation: Mutation) -> bool:
    """Whether a mutant is an edit of one file, in a language that has switches."""
    [(path, (before, after)), *others] = mutation.files.items()
    if others or mutation.defect or before is None or after is None or isinstance(after, WithMode):
        return False
    with exclusively(), suppress(Stale):
        source = load(path, before)
        return not source.python and _tables(source)[1].switching is not None
    return False


def _splices(source: Source, mutation: Mutation) -> list[Splice]:
    start = source.line_start
    return [
        Splice(start(site.line) + site.column - 1, start(site.end_line) + site.end_column - 1, site.replacement)
        for site in mutation.sites
    ]


def _tables(source: Source) -> "tuple[Grammar, Dialect]":
    from falsify.coverage.dialects import BY_NAME

    grammar = getattr(language_in(source), "grammar", None)
    if grammar is None or grammar.name not in BY_NAME or source.path.endswith(".d.ts"):
        raise Stale("falsify has no probes for such a file")
    return grammar, BY_NAME[grammar.name]
