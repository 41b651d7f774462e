"""The breaks of the code that some tests run, in the branch's version of that code and in the base's."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import NamedTuple

from msgspec.structs import replace

from falsify import languages
from falsify.changes import similarity
from falsify.changes.files import File
from falsify.commands.prove.protection.units import WORD
from falsify.languages import Candidate, Statement
from falsify.languages.source import Source, load
from falsify.model import Edit
from falsify.model.contents import Contents
from falsify.model.coverage import Coverage

Line = tuple[str, int]
"""A file, and a line in it."""

MOST_LINES = 400
"""For which breaks are generated in one search. Those that the fewest tests run are taken."""
_NAMED_RARITY = 64
"""Code that runs at import is ranked as if so many tests ran it. It is broken only for a test that names it."""
_CONDITIONS = {"never-true": True, "always-true": False}
"""The value that a condition must have had, for each of its breaks to matter."""


class Version:
    """The code under test on one side of the change. `contents` are laid over the working tree to make it."""

    def __init__(
        self,
        sources: languages.Sources,
        contents: Contents,
        function_of: Callable[[str], str] = str,
        is_code: Callable[[str, int], bool] = lambda *_: True,
    ) -> None:
        self._sources, self.contents, self._is_code = sources, contents, is_code
        self._function_of = cache(function_of)
        self.coverage = Coverage()
        self.source: Callable[[str], Source] = cache(lambda path: load(path, self.read(path) or b""))
        self._outline = cache(self._outline_of)
        self._defs = cache(lambda path: list(self._defs_of(path, self._outline(path))))

    def read(self, path: str) -> bytes | None:
        return self.contents[path] if path in self.contents else self._sources.read(path)

    def at_revision(self, revision: str, path: str) -> bytes | None:
        return self._sources.at_revision(revision, path)

    def mutated(self, edits: Sequence[Edit]) -> Contents | None:
        """This version under a mutant, as contents. None if the mutant does not fit, or plainly cannot run."""
        with suppress(languages.Stale, languages.BadSnippet):
            mutation = languages.resolve(edits, self)
            if not mutation.defect:
                return {**self.contents, **{path: change.after for path, change in mutation.files.items()}}
        return None

    def _outline_of(self, path: str) -> Sequence[Statement]:
        with suppress(languages.Stale):
            return languages.outline(path, self.read(path) or b"")
        return ()

    def _defs_of(self, path: str, block: Iterable[Statement]) -> Iterator["_Def"]:
        source = self.source(path)
        for each in (each for each in block if each.kind not in ("inert", "import") and not each.is_test):
            lines = source.lines_of((each.start, each.end))
            body = next((inner[0].start for inner in each.blocks if inner), None)
            head = lines if body is None else range(lines.start, max(source.line_at(body), lines.start + 1))
            if each.name or body is None:
                yield _Def(frozenset([each.name.rpartition(".")[2]]) if each.name else each.binds, each, head, lines)
            for inner in each.blocks if each.kind != "function" else ():
                yield from self._defs_of(path, inner)

    def lines_for(self, test: str, words: Collection[str]) -> set[Line]:
        """The lines that a test runs, the heads of the functions that they are in, and what it or they name.

        `words` are those of the test's code. A function that it only names counts if it runs nothing else, and is
        taken whole if the map cannot tell.
        """
        ran = self.coverage.lines_of(test)
        found = {(path, line) for path, lines in ran.items() for line in lines}
        used = {word for path, line in found for word in WORD.findall(self.source(path).line(line))}
        for path in {*ran, *self._files_with(frozenset(words))}:
            own, is_known = ran.get(path, set()), self.is_mapped(test, [path])
            for each in self._defs(path):
                is_function, is_named = each.statement.kind == "function", not each.names.isdisjoint(words)
                if is_function and is_named and not is_known:
                    found.update((path, line) for line in each.lines)
                elif (is_function and (not own.isdisjoint(each.lines) or (is_named and not ran))) or (
                    not is_function and (is_named or (own and not each.names.isdisjoint(used)))
                ):
                    found.update((path, line) for line in each.head)
        return {line for line in found if self._is_code(*line)}

    def _files_with(self, words: frozenset[str]) -> list[str]:
        return [path for path, own in self._words.items() if not own.isdisjoint(words)]

    @cached_property
    def _words(self) -> dict[str, frozenset[str]]:
        """The words of each mapped file, at the start of a line or after a keyword such as `def`: likely names."""
        texts = {path: (self.read(path) or b"").decode(errors="replace") for path in self.coverage.files}
        heads = {path: (line.partition("(")[0].partition("=")[0] for line in texts[path].split("\n")) for path in texts}
        return {path: frozenset(word for head in heads[path] for word in WORD.findall(head)) for path in texts}

    def is_mapped(self, test: str, paths: Iterable[str]) -> bool:
        """Whether the map knows all that a test runs in these files."""
        bit = 1 << self.coverage.tests.index(test) if test in self.coverage.tests else 0
        return bool(bit) and not any(file.unknown or file.disturbed & bit for file in map(self.coverage.file, paths))

    def breaks_on(self, lines: Collection[Line]) -> list[Candidate]:
        """The mutants of these lines: removals, swaps and reroutes."""
        by_path: defaultdict[str, set[int]] = defaultdict(set)
        for path, line in sorted(lines, key=lambda line: (self._runners(line), line))[:MOST_LINES]:
            by_path[path].add(line)
        outlines = {path: self._outline(path) for path in by_path}
        outlines |= {path: self._outline(path) for path in self._files_with(self._names_on(by_path))[:20]}
        found = []
        for path, own in sorted(by_path.items()):
            with suppress(languages.Stale):
                data = self.read(path) or b""
                found += [*languages.generate(path, data, own), *languages.reroutes(path, data, own, outlines)]
        return [each for each in found if each.line in by_path[each.file]]

    def _names_on(self, lines: Mapping[str, set[int]]) -> frozenset[str]:
        """The names on these lines that look like those of classes, whose relatives a reroute needs."""
        texts = (self.source(path).line(line) for path in lines for line in lines[path])
        return frozenset(word for text in texts for word in WORD.findall(text) if word[0].isupper())

    def _runners(self, line: Line) -> int:
        return len(set(map(self._function_of, self.coverage.tests_running(line[0], [line[1]]))))

    def reaching(self, target: Candidate) -> frozenset[str] | None:
        """The tests that a break can affect, if that is known. That of a condition needs it to go the other way."""
        source = self.source(target.file)
        start, end = (source.line_start(line) + column - 1 for line, column in (target.start, target.end))
        if target.kind in _CONDITIONS and (branch := self.coverage.branch_at(target.file, start, end)):
            return branch.true if _CONDITIONS[target.kind] else branch.false
        if target.kind == "stub":  # its head runs at import, and so for every test
            own = (each.statement for each in self._defs(target.file) if target.line in each.head)
            start = next((block[0].start for each in own for block in each.blocks if block), start)
            return self.coverage.tests_reaching_span(target.file, start, end) or None
        return self.coverage.tests_reaching_span(target.file, start, end)

    def running(self, target: Candidate) -> frozenset[str]:
        """Those of `reaching` that were seen to run the code themselves, and not only at import."""
        seen = self.coverage.tests_running(target.file, range(target.start[0], target.end[0] + 1))
        reaching = self.reaching(target)
        return seen if reaching is None else seen & reaching

    def rarity(self, target: Candidate, ignored: Collection[str] = ()) -> int:
        """0 if no test reaches a break, 1 for one test function, 2 for up to three, 3 for up to seven, and so on."""
        reaching = self.reaching(target)
        if reaching is not None and not reaching.difference(ignored):
            return 0
        tests = self.running(target)
        if not tests:  # it runs at import, as a default or a decorator does for its function
            around = (each for each in self._defs(target.file) if target.line in each.head)
            tests = self.coverage.tests_running(target.file, [line for each in around for line in each.lines])
        if not tests:
            return _NAMED_RARITY.bit_length()
        return len(set(map(self._function_of, tests.difference(ignored)))).bit_length()


class _Def(NamedTuple):
    """A function, the head of a class, or a statement outside every function."""

    names: frozenset[str]
    statement: Statement
    head: range
    lines: range


class LineMap:
    """Where each line of the base is now. Lines are followed within a file first, and then to other changed files."""

    def __init__(self, files: Iterable[File]) -> None:
        self._changed: set[str] = set()
        self._now: dict[Line, Line] = {}
        left: tuple[dict[Line, bytes], dict[Line, bytes]] = {}, {}
        for file in files:
            sides = _lines(file.origin or file.path, file.before), _lines(file.path, file.after)
            self._changed.update({file.origin, file.path})
            self._pair(*sides)
            left[0].update(sides[0])
            left[1].update(sides[1])
        self._pair(*left)
        self._before = {now: before for before, now in self._now.items()}

    def _pair(self, old: dict[Line, bytes], new: dict[Line, bytes]) -> None:
        """Record the lines that two sides share, and take them out of both."""
        before, after = list(old), list(new)
        texts = ([text.decode("latin-1") for text in side.values()] for side in (old, new))
        for at, to in list(similarity.aligned(*texts)):
            self._now[before[at]] = after[to]
            del old[before[at]], new[after[to]]

    def now(self, line: Line) -> Line | None:
        return self._now.get(line) if line[0] in self._changed else line

    def on_base(self, target: Candidate, now: Version, base: Version) -> Candidate | None:
        """The same break in the base's code. None if that code is new."""
        if target.file not in self._changed:
            return target
        if (found := self._before.get((target.file, target.start[0]))) is None:
            return None
        path, shift = found[0], found[1] - target.start[0]
        edit = replace(target.edit, file=path)
        end = target.end[0] + shift, target.end[1]
        moved = replace(target, file=path, line=target.line + shift, start=(found[1], target.start[1]), end=end)
        if edit.kind == "stub":
            return replace(moved, edit=edit)
        with suppress(languages.Stale, languages.BadSnippet):
            edit = replace(edit, scope=None, occurrence=None)
            here = languages.matches(replace(edit, file=target.file), now.read(target.file) or b"")
            rank = sum(each.line == target.start[0] and each.column < target.start[1] for each in here)
            there = enumerate(languages.matches(edit, base.read(path) or b""), 1)
            for number, place in [pair for pair in there if pair[1].line == found[1]][rank : rank + 1]:
                start, end = (place.line, place.column), (place.end_line, place.end_column)
                return replace(moved, edit=replace(edit, occurrence=number), start=start, end=end)
        return None


def _lines(path: str, data: bytes | None) -> dict[Line, bytes]:
    return {(path, number): text.strip() for number, text in enumerate((data or b"").splitlines(), 1)}
