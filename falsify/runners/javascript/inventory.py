"""The inventory of a JavaScript suite, from the files that its runners found."""

import json
import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from falsify.model.inventory import Inventory
from falsify.runners.base import Job, WorkerContext
from falsify.runners.inventory import ProjectFiles, is_inside, test_folders
from falsify.runners.javascript import packages
from falsify.runners.javascript.framework import SUFFIXES
from falsify.runners.javascript.script import Call

_ENTRY_POINTS = ("files", "main", "module", "exports", "bin")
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
    folders = {posixpath.dirname(path) or "." for path in manifests}
    untested = _untested_packages(root, folders, collected)
    untested += [demo for folder in folders for demo in _demos(root, folder, files, sources, collected)]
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


def _demos(
    root: Path, package: str, files: ProjectFiles, sources: Collection[str], tests: Collection[str]
) -> Iterator[str]:
    """A package's folders that import it as its users do, such as examples or a documentation site.

    A folder is no demo if it has tests, or if the tests, the manifest or a file beside that lead to it. The script that
    `index.html` loads is part of the site, and does not count.
    """
    manifest, prefix = packages.manifest(root / package), f"{package}/".removeprefix("./")
    own = {path: path.removeprefix(prefix) for path in sources if path.startswith(prefix)}
    folders = {own[path].partition("/")[0] for path in files.targets if "/" in own.get(path, "")}
    name = re.escape(str(manifest.get("name")))
    imports_package = re.compile(rf"""(?:from |require\()["'](?:{name}|\.\./?)["']""".encode()).search
    entry_points = json.dumps([manifest.get(key) for key in _ENTRY_POINTS]).encode()
    page = files.read(f"{prefix}index.html") if f"{prefix}index.html" in files.paths else b""
    beside = [path for path in own if "/" not in own[path] and f'/{own[path]}"'.encode() not in page]
    for folder in sorted(folders):
        inside = [path for path in own if own[path].startswith(f"{folder}/")]
        if any(path in tests for path in inside) or not any(imports_package(files.read(path)) for path in inside):
            continue
        leads_there = re.compile(rf"""["'/]{re.escape(folder)}["'/]""".encode()).search
        others = (files.read(path) for path in own if path in tests or path in beside)
        if not (leads_there(entry_points) or any(map(leads_there, others))):
            yield prefix + folder
