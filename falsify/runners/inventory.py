"""What the runners share in making an `Inventory`."""

import os
import posixpath
import re
from collections.abc import Collection, Iterable
from pathlib import Path, PurePosixPath

from falsify.runners.base import Job, WorkerContext

_TEST_FOLDER = re.compile(r"(?i)(unit[-_]?|self)?test(s|ing)?|__tests__|specs?")


class ProjectFiles:
    """The project's files as one job sees them: the snapshot's, with the job's contents laid over them."""

    def __init__(self, context: WorkerContext, job: Job) -> None:
        self._root, self._contents = context.tree.snapshot.root, job.contents
        paths = {*context.tree.snapshot.listing.files(), *job.contents}
        self.paths = sorted(path for path in paths if job.contents.get(path, b"") is not None)
        self.targets = sorted(set(context.tree.snapshot.targets).intersection(self.paths))
        """Those that may be mutated."""

    def ending_in(self, suffixes: tuple[str, ...]) -> frozenset[str]:
        return frozenset(path for path in self.paths if path.endswith(suffixes))

    def read(self, path: str) -> bytes:
        return self._contents.get(path) or (b"" if path in self._contents else (self._root / path).read_bytes())


def is_inside(path: str, folders: Iterable[str]) -> bool:
    return any(folder == "." or path.startswith(f"{folder}/") for folder in folders)


def path_in_project(root: Path, path: str) -> str:
    """A path from the root, for one that a tool gave. The tool may have reached the tree through a link."""
    return os.path.relpath(os.path.realpath(path), os.path.realpath(root))


def dependencies_in(file: Path) -> list[str]:
    """The files that a compiler says it read, in a dependency file in make's format. Empty if there is no such file."""
    text = os.fsdecode(file.read_bytes()).replace("\\\n", " ") if file.is_file() else ""
    words = re.findall(r"(?:\\.|\S)+", text.partition("\n")[0].partition(": ")[2])
    return [re.sub(r"\\([ #])", r"\1", word).replace("$$", "$") for word in words]


def test_folders(tests: Collection[str], sources: Collection[str]) -> tuple[str, ...]:
    """The folders that hold only test code, given the files that are known to be tests and all the source files.

    No tool says which files are helpers and fixtures. They are taken to be those in a folder that does hold tests,
    and that either is named for them or has mostly tests, none of which is named after a source file there.
    """
    folders = {str(folder) for test in tests for folder in PurePosixPath(test).parents} - {"."}
    found: list[str] = []
    for folder in sorted(folders):
        is_named = _TEST_FOLDER.fullmatch(posixpath.basename(folder))
        if not is_inside(folder, found) and (is_named or _has_mostly_tests(folder, tests, sources)):
            found.append(folder)
    return tuple(found)


def _has_mostly_tests(folder: str, tests: Collection[str], sources: Collection[str]) -> bool:
    own = [PurePosixPath(test).stem for test in tests if test.startswith(f"{folder}/")]
    code = [path for path in sources if path not in tests]
    helpers = [PurePosixPath(path).stem for path in code if path.startswith(f"{folder}/")]
    is_most_of_the_code = 2 * len(helpers) >= len(code)
    has_subject = any(helper in test for helper in helpers for test in own)
    return len(own) > len(helpers) and not is_most_of_the_code and not has_subject
