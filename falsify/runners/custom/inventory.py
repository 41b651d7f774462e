"""The inventory of a `[runner]` table's suite. No tool can be asked, so it comes from what a run read and reported."""

import posixpath
import re
from collections.abc import Collection, Iterable, Sequence

from falsify import languages
from falsify.model.inventory import Inventory
from falsify.runners.command.syntax import language_of as script_language
from falsify.runners.inventory import ProjectFiles, test_folders
from falsify.runners.results.base import name_of

_NAMED_FOR_TESTS = re.compile(r"(?i:(?<![a-z])(test|spec)s?(?![a-z]))|(Test|Spec)s?\b|\.(bats|t)$")
_WORD = re.compile(r"\w+")


def declared_inventory(
    files: ProjectFiles, argv: Sequence[str], tests: Collection[str], read: Collection[str], has_build: bool
) -> Inventory:
    """A file of tests is the script that the command starts, or one that spells out the names of the tests.

    `tests` are the ids that a run reported, and `read` the files that its test command read.
    """
    present = {path for path in files.paths if "node_modules" not in path.split("/")}
    read = present.intersection(read)
    texts = {path: files.read(path) for path in read}
    scripts = {path for path in read if script_language(path, texts[path])}
    sources = scripts | {path for path in present if languages.language_of(path)}
    arguments = [path for path in map(posixpath.normpath, argv) if path in present]
    found = set(arguments[:1])
    if found == read and not has_build:  # a script that tests itself is code too
        return Inventory(test_files=frozenset(found), sources=frozenset(sources))

    names = _Names(files, tests)
    likely = filter(_NAMED_FOR_TESTS.search, read | sources if has_build else read)
    found |= {path for path in (*arguments[:1], *likely) if names.claim(path)}
    # What is left may be a table of cases. Code may have the same words, so a script has to have most of them.
    names.drop(posixpath.splitext(posixpath.basename(path))[0] for path in read)
    tables = [path for path in read if path not in sources or script_language(path, texts[path]) in ("shell", "perl")]
    for path in sorted(tables, key=lambda path: (-len(names.spelt_in(path)), path in sources, path)):
        is_most = 2 * len(names.spelt_in(path)) > len(names.unclaimed)
        if (is_most or path not in sources) and names.claim(path):
            found.add(path)
    return Inventory(
        test_files=frozenset(found),
        test_code=frozenset(found),
        test_folders=test_folders(found, sources),
        sources=frozenset(sources),
    )


class _Names:
    """The tests' own names, and which of them have not yet been found in a file."""

    def __init__(self, files: ProjectFiles, tests: Iterable[str]) -> None:
        self._files = files
        titles = (name_of(test).rpartition("::")[2] for test in tests)
        self._words = {title: set(_WORD.findall(title)) for title in titles if any(map(str.isalpha, title))}
        self.unclaimed = set(self._words)

    def spelt_in(self, path: str) -> set[str]:
        """The unclaimed names that are in a file, or are its path."""
        text = f"{path}\n{self._files.read(path).decode(errors='replace')}"
        words = set(_WORD.findall(text))
        return {name for name in self.unclaimed if self._words[name] <= words and name in text}

    def claim(self, path: str) -> bool:
        """Take the names in a file to be defined there. Returns whether it has any."""
        self.drop(spelt := self.spelt_in(path))
        return bool(spelt)

    def drop(self, names: Iterable[str]) -> None:
        self.unclaimed.difference_update(names)
