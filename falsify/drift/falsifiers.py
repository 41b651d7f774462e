"""Following a mutant's falsifiers and suite to where they are now."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from falsify import languages
from falsify.changes.similarity import words
from falsify.drift.following import Lost, follow, renames_between
from falsify.drift.history import History, Version
from falsify.drift.units import File, Unit
from falsify.model import Mutant
from falsify.runners import registry
from falsify.runners.inventory import is_inside

_MOST_VERSIONS = 30


@dataclass
class MovedTests:
    """Where a mutant's tests are now."""

    suite: tuple[str, ...]
    """Its arguments, with the files as they are named now."""
    successors: dict[str, Unit | None] = field(default_factory=dict)
    """For each falsifier whose source was found, the def or statement that now declares it. None if it is gone."""
    renames: dict[str, str] = field(default_factory=dict)
    origins: dict[str, Version] = field(default_factory=dict)
    """For each falsifier whose source was found, the version in which it was."""


def follow_tests(history: History, mutant: Mutant) -> MovedTests:
    """Trace each falsifier from the version in which its spec was written to the working tree."""
    found = MovedTests(())
    for falsifier in mutant.claim.falsifiers:
        for version, unit in islice(_declarations(history, mutant, falsifier), 1):
            found.successors[falsifier], found.origins[falsifier] = None, version
            with suppress(Lost, languages.Stale):
                successor = found.successors[falsifier] = follow(unit, version, history.now).unit
                found.renames |= renames_between(unit, successor)
    found.suite = _suite(history, mutant, list(filter(None, found.successors.values())))
    return found


def declares(unit: Unit, name: str) -> bool:
    """Whether a def has this name, or a call such as `it("title", ...)` this title."""
    if unit.is_def and f".{unit.scope}".endswith(f".{name}"):
        return True
    return any(word[0] == '"' and word[1:-1].strip() == name for word in words(unit.own)[:5])


def sources_of(version: Version, mutant: Mutant, test: str) -> list[Unit]:
    """The defs or statements that may declare a test in that version."""
    ids = registry.framework(mutant.suite.runner).ids
    place, name = ids.file_of(test), ids.name_of(test)
    paths = [place] if place and languages.language_of(place) else _near(version, mutant, place)
    files = (file for file in map(version.file, paths) if file and name in file.text)
    units = [unit for file in files for unit in _statements(file) if declares(unit, name)]
    # Classes may each have a test of one name, and then the id has the class's name too.
    return [unit for unit in units if len(units) == 1 or set(words(unit.scope.replace(".", " "))) <= set(words(test))]


def _declarations(history: History, mutant: Mutant, test: str) -> Iterator[tuple[Version, Unit]]:
    """Yield the def or statement that declares a test, in each version that has exactly one."""
    place = registry.framework(mutant.suite.runner).ids.file_of(test)
    for version, _ in islice(history.origins(mutant, [place] if place else []), _MOST_VERSIONS):
        if len(units := sources_of(version, mutant, test)) == 1:
            yield version, units[0]


def _near(version: Version, mutant: Mutant, folder: str | None) -> list[str]:
    """The test files to search for a test whose id names only a folder, or no place at all."""
    framework = registry.framework(mutant.suite.runner)
    files = filter(framework.is_test_file, version.history.files(version))
    return [path for path in files if folder is None or (posixpath.dirname(path) or ".") == folder]


def _statements(file: File) -> list[Unit]:
    try:
        return file.units("statement")
    except languages.Stale:
        return []


def _suite(history: History, mutant: Mutant, successors: list[Unit]) -> tuple[str, ...]:
    """The suite without what is gone, and with the files to which its tests have moved."""
    framework, root = registry.framework(mutant.suite.runner), history.listing.folder
    args, added = [], [unit.file.path for unit in successors]
    for index, arg in enumerate(mutant.suite.args):
        is_value = index > 0 and mutant.suite.args[index - 1].startswith("-") and "/" not in arg
        path = next(iter(framework.paths_in([arg])), None) if not is_value else None
        if path and not (root / path).exists():
            added += _moved(history, mutant, path)
        elif path and path != arg and framework.ids.file_of(arg) == path:  # the id of a test
            text = (history.now.read(path) or b"").decode(errors="replace")
            args.append(arg if set(words(arg.removeprefix(path))) <= set(words(text)) else path)
        else:
            args.append(arg)
    covered = framework.paths_in(args)
    if covered or len(args) < len(mutant.suite.args):  # otherwise it runs all the tests anyway
        outside = [path for path in added if path not in covered and not is_inside(path, covered)]
        args = [*framework.suite_for_files(outside), *args] if outside else args
    if mutant.claim.expect == "green" and len(args) < len(mutant.suite.args):
        return framework.suites_at(mutant.suite.args, root)[0]  # it must not be left with fewer tests
    return tuple(args)


def _moved(history: History, mutant: Mutant, path: str) -> list[str]:
    """Where the tests of a deleted file went: the files that now have its first and its last def."""
    versions = (version for version, _ in islice(history.origins(mutant, [path]), _MOST_VERSIONS))
    found = []
    for version, file in islice(((one, file) for one in versions if (file := one.file(path))), 1):
        units = [unit for unit in _statements(file) if unit.is_def] or _statements(file)
        for unit in units[:1] + units[-1:]:
            with suppress(Lost, languages.Stale):
                found.append(follow(unit, version, history.now).unit.file.path)
    return found
