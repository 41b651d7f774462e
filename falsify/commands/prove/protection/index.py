"""One version of the test code: which unit defines each test, and which units use each other."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import cache

from falsify.commands.prove.protection.units import Unit, is_check, stem, units_of
from falsify.model.ids import TestIds


class TestIndex:
    """A file is parsed when it is first needed."""

    __test__ = False

    def __init__(self, read: Callable[[str], bytes | None], paths: Collection[str], ids: TestIds) -> None:
        """`paths` are the files that belong to the tests as a whole."""
        self._read, self._paths, self._ids = read, paths, ids
        self._text = cache(lambda path: (read(path) or b"").decode(errors="replace"))
        self._declared = cache(lambda path: frozenset(re.findall(r"(\w+)\s*[(=]", self._text(path))))
        """The names that a file may define. One that it only imports, or has as part of a longer one, is not there."""
        self.parsed: dict[str, list[Unit]] = {}
        self._test_files: set[str | None] = set()
        # Both are by the last word of the name.
        self._units: defaultdict[str, list[Unit]] = defaultdict(list)
        self._tests: defaultdict[str, dict[str, None]] = defaultdict(dict)

    def add_tests(self, tests: Iterable[str]) -> None:
        for test in tests:
            self._tests[_last(self._function(test))][test] = None
            self._test_files.add(self._ids.file_of(test))

    def parse(self, paths: Iterable[str]) -> list[Unit]:
        paths = list(paths)
        for path in (path for path in paths if path not in self.parsed):
            self.parsed[path] = units_of(path, self._read(path), path in self._paths)
            for unit in self.parsed[path]:
                self._units[_last(_title(unit))].append(unit)
        return [unit for path in paths for unit in self.parsed[path]]

    def _function(self, test: str) -> str:
        """The id without its case, and without the number that tells it from another of the same name."""
        return re.sub(r"(?: #|/)\d+$", "", self._ids.function_of(test))

    def tests_of(self, unit: Unit) -> list[str]:
        tests = [test for test in self._tests[_last(_title(unit))] if self.unit_of(test) is unit]
        # An id that names no file may still name the module, as in Rust.
        in_module = [test for test in tests if self._ids.file_of(test) is None and stem(unit.path) in parts(test)]
        return in_module or tests

    def unit_of(self, test: str) -> Unit | None:
        """The unit that defines a test, among the files that were parsed. A method may be inherited."""
        file, function = self._ids.file_of(test), self._function(test)
        whole, pieces = parts(function), function.split("::")
        titles = [parts(" ".join(pieces[start:])) for start in range(len(pieces))]  # a title may have `::` in it
        found: dict[Unit, tuple[bool, int, bool]] = {}
        for unit in self._units[_last(function)]:
            name, dotted = parts(_title(unit)), parts(" ".join([*unit.scope, unit.title]))
            if unit.role == "examples":
                fits = is_here = test.startswith(unit.path) and _ends(whole, name)
            else:
                is_here = file in (None, unit.path, posixpath.dirname(unit.path) or ".")
                is_inherited = bool(unit.scope and unit.defines) and unit.name not in self._declared(file or "")
                has_prefix = file is None and "::" not in function and bool(unit.name) and _ends(whole, name)
                is_named = name in titles or has_prefix
                fits = is_named and (is_here or is_inherited) and unit.role in ("function", "statement")
            if name and fits:
                found[unit] = is_here and _ends(whole, dotted), len(dotted), stem(unit.path) in whole
        return max(reversed(found), key=found.__getitem__, default=None)  # of two namesakes, the later one runs

    def users(self, unit: Unit, names: Collection[str]) -> list[Unit]:
        """The other units that mention one of these names of `unit`, and can see it."""
        folder = posixpath.dirname(unit.path)
        found = [each for each in self.parse([unit.path]) if not each.words.isdisjoint(names)]
        for path in sorted(self._paths) if unit.role != "import" else ():
            is_below = unit.path not in self._test_files and path.startswith(f"{folder}/" if folder else "")
            is_visible = unit.role == "data" or is_below or stem(unit.path) in self._text(path)
            if path != unit.path and is_visible and any(name in self._text(path) for name in names):
                others = self.parse([path])
                its_own = {name for each in others if each.role != "import" for name in each.defines}
                found += [each for each in others if not each.words.isdisjoint(set(names) - its_own)]
        # A doc-test of Rust is a crate of its own, which sees no helper of the tests.
        found = [each for each in found if each.role != "examples" or not each.path.endswith(".rs")]
        return [each for each in found if each.role not in ("import", "data") and each.defines != unit.defines]

    def code_of(self, test: str) -> str:
        """The text of a test, and of the helpers that it names. Empty if the test cannot be found."""
        file, name = self._ids.file_of(test), _last(self._function(test))
        self.parse(path for path in self._paths if file in (path, posixpath.dirname(path) or "."))
        if self.unit_of(test) is None:
            self.parse(path for path in sorted(self._paths) if name in self._text(path))
        if (unit := self.unit_of(test)) is None:
            return ""
        named = (each for word in sorted(unit.words) for each in self._units.get(word, ()))
        helpers = [each for each in named if each.role == "function" and each.defines]
        return "\n".join(each.text or each.code for each in dict.fromkeys([unit, *helpers]))


def has_check(code: str) -> bool:
    """A guess at whether the result of `code_of` asserts anything. The test's own name does not count."""
    return not code or is_check(re.sub(r"""\A[^(]*\((?:(["'`]).*?\1)?""", "", code))


def parts(name: str) -> list[str]:
    return re.findall(r"\w+", name)


def _title(unit: Unit) -> str:
    """The examples of a whole module go by its name, and those of any other file by its path."""
    if unit.role == "examples" and not unit.name:
        return stem(unit.path) if unit.path.endswith(".py") else unit.path
    return unit.title


def _last(name: str) -> str:
    return "".join(parts(name)[-1:])


def _ends(whole: list[str], end: list[str]) -> bool:
    return whole[-len(end) :] == end
