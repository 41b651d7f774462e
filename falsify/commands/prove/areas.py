"""Sorting the changed files by the runner whose tests cover them, and by what each file is to those tests."""

import posixpath
import re
from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import replace

from falsify import languages
from falsify.changes.files import File
from falsify.changes.hunks import WORD
from falsify.commands.prove.pieces import Compared, compare
from falsify.languages.source import Source, load
from falsify.model import Project, Suite
from falsify.model.receipt import Unjudged
from falsify.runners import registry
from falsify.runners.framework import Framework

_PROSE = re.compile(
    r"\.(md|mdx|rst|adoc)$|(^|/)(README|CHANGE(S|LOG)|NEWS|HISTORY|LICEN[CS]E|COPYING|AUTHORS|NOTICE)[^/.]*(\.txt)?$"
)
_PACKAGING = re.compile(r"(^|/)(PKG-INFO|MANIFEST\.in|[^/]+\.(egg|dist)-info/.*|[^/]*[.-]lock(\.\w+)?|go\.sum)$")
_UNDECODED = re.compile("[\udc80-\udcff]")
_TOOLING = re.compile(
    r"(^|/)(setup|noxfile|manage)\.py$|\.config\.\w+$|^(\.|(docs?|examples?|scripts|tools|bench\w*|build|dist)/)"
)


@dataclass
class Area:
    """The part of a change that one suite covers. A change in one language usually has one area."""

    whole: Suite
    """All the tests."""
    code: list[Compared] = field(default_factory=list)
    """The code under test, which may have tests among it."""
    if_read: list[Compared] = field(default_factory=list)
    """Data, tooling and other languages, which are judged only if the tests read them."""
    tests: list[Compared] = field(default_factory=list)
    """The files that belong to the tests as a whole."""

    @property
    def framework(self) -> Framework:
        return registry.framework(self.whole.runner)

    @cached_property
    def named_by_tests(self) -> set[str]:
        """The words in the changed test files, among which are the names of the modules that they test."""
        return {word for each in self.tests for word in WORD.findall(each.source.text)}

    def suite(self, args: tuple[str, ...]) -> Suite:
        return Suite(args, self.whole.runner) if args else self.whole

    def has_code(self, project: Project, path: str) -> bool:
        """Whether a file, changed or not, is source code that this area's tests are meant to cover."""
        is_source = path.endswith(registry.SOURCE_SUFFIXES) and not self.framework.is_test_code(path)
        return is_source and not _TOOLING.search(path) and _whole_suite(project, path) == self.whole


def sort_into_areas(project: Project, files: list[File]) -> tuple[list[Area], list[Unjudged], list[str]]:
    """The areas, the files that cannot be judged, and the paths that only configure the project."""
    areas: dict[Suite, Area] = {}
    unjudged, configuration = [], []
    suites = {file: _whole_suite(project, file.path) for file in files}
    # A file that no runner claims goes with the other changed code, and failing that with Python's tests.
    usual = next((suite for file, suite in suites.items() if suite and languages.language_of(file.path)), None)
    for file, suite in suites.items():
        suite = suite or usual or Suite((), registry.for_mutant(project, None, ()))
        area = areas.setdefault(suite, Area(suite))
        framework, path = area.framework, file.path
        is_test = framework.is_test_code(path)
        if not is_test and (_PROSE.search(path) or _PACKAGING.search(path)):
            continue
        is_hidden = any(part.startswith(".") for part in path.split("/"))
        if not is_test and (
            is_hidden or posixpath.basename(path) in (*framework.configuration_files, *framework.manifests)
        ):
            configuration.append(path)
        elif isinstance(compared := _compared(file), Unjudged):
            if is_test:  # the runner will say what is wrong with it
                area.tests.append(Compared(file, Source(path, "")))
            else:
                unjudged.append(replace(compared, blocking=compared.blocking and area.has_code(project, path)))
        elif is_test:
            area.tests.append(compared)
        elif area.has_code(project, path):
            area.code.append(compared)
        elif compared.hunks and file.after is not None:
            area.if_read.append(compared)
    return [area for area in areas.values() if area.code or area.if_read or area.tests], unjudged, configuration


def _whole_suite(project: Project, path: str) -> Suite | None:
    runner = registry.detect(project, path)
    return None if runner is None else Suite(registry.framework(runner).whole_suite(project.root, path), runner)


def _compared(file: File) -> Compared | Unjudged:
    if any(b"\0" in (data or b"") for data in (file.before, file.after)):
        return Unjudged(file.path, "It is a binary file.")
    try:
        if any(_UNDECODED.search(load(file.path, data or b"").text) for data in (file.before, file.after)):
            return Unjudged(file.path, "It is not valid UTF-8, so no spec could quote it.")
        return compare(file)
    except languages.Stale as error:
        return Unjudged(file.path, f"{error.cause} {error.fix}".strip(), blocking=_is_broken_now(file))


def _is_broken_now(file: File) -> bool:
    """Whether it is the working tree's version that does not parse, and not just the base's."""
    try:
        compare(file._replace(before=None))
    except languages.Stale:
        return True
    return False
