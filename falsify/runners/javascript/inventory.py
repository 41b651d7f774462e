"""The inventory of a JavaScript suite, from the files that its runners found."""

import posixpath
from collections.abc import Collection, Sequence
from pathlib import Path

from falsify.model.inventory import Inventory
from falsify.runners.base import Job, WorkerContext
from falsify.runners.inventory import ProjectFiles, is_inside, test_folders
from falsify.runners.javascript import packages
from falsify.runners.javascript.framework import SUFFIXES
from falsify.runners.javascript.script import Call

_RUNNERS_FOLDERS = {"__mocks__", "__snapshots__"}


def javascript_inventory(context: WorkerContext, job: Job, calls: Sequence[Call]) -> Inventory:
    files = ProjectFiles(context, job)
    present = {path for path in files.paths if "node_modules" not in path.split("/")}
    sources = frozenset(present & files.ending_in(SUFFIXES))
    collected = frozenset(present.intersection(path for call in calls for path in call.files))
    # vitest can also collect tests from inside the code that they test.
    tests = {path for path in collected if b"import.meta.vitest" not in files.read(path)}
    helpers = {path for call in calls for path in call.helpers} | {f"{path}.snapshot" for path in collected}
    helpers |= {path for path in present if not _RUNNERS_FOLDERS.isdisjoint(path.split("/"))}
    root = context.tree.snapshot.root
    manifests = (path for path in present if posixpath.basename(path) == "package.json" and (root / path).is_file())
    untested = _untested_packages(root, {posixpath.dirname(path) or "." for path in manifests}, collected)
    return Inventory(
        test_files=collected,
        test_code=frozenset(tests | (helpers & present)),
        test_folders=test_folders(tests, sources),
        sources=sources,
        untested=frozenset(path for path in sources if is_inside(path, untested)),
    )


def _untested_packages(root: Path, folders: Collection[str], tests: Collection[str]) -> list[str]:
    """The private packages, such as demos, that have no tests and on which no other package depends."""
    used = {name for folder in folders for name in packages.dependencies_of(root / folder)}
    return [
        folder
        for folder in folders
        if (manifest := packages.manifest(root / folder)).get("private")
        and manifest.get("name") not in used
        and not packages.scripts_of(root / folder).get("test")
        and not any(is_inside(test, [folder]) for test in tests)
        and folder != "."
    ]
