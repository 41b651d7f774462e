"""A project's Go modules, and how a suite names their packages."""

import os
import posixpath
import re
from functools import cache
from pathlib import Path

from falsify.runners.framework import folders_of

MANIFEST = "go.mod"
_COMMENT = re.compile(r"//.*")
_USE = re.compile(r"(?m)^\s*use\s*(?:\(([^)]*)\)|(\S+))")
_REPLACEMENT = re.compile(r'=>\s*"?(\.[^\s"]*)')


def is_package(arg: str) -> bool:
    return arg == "." or arg.startswith("./")


def folder_of_package(arg: str) -> str:
    return posixpath.normpath(arg.removesuffix("..."))


def module_of(root: Path, path: str) -> str | None:
    """The folder of the module that holds a file or a folder."""
    return next((folder for folder in folders_of(path) if (root / folder / MANIFEST).is_file()), None)


def modules_testing(root: Path, home: str) -> list[str]:
    """The module at `home`, and those with tests that share a `go.work` with it or that `replace` a module by it."""
    workspace = _workspace(root, home)
    others = (
        other
        for other in _modules_with_tests(root)
        if other in workspace or home in _paths(other, _REPLACEMENT.findall(_text(root / other / MANIFEST)))
    )
    return sorted({home, *others})


def _workspace(root: Path, home: str) -> set[str]:
    """The modules of the `go.work` that has the module at `home`."""
    top = next((folder for folder in folders_of(home) if (root / folder / "go.work").is_file()), None)
    if top is None or os.environ.get("GOWORK") == "off":
        return set()
    members = _paths(top, " ".join(map("".join, _USE.findall(_text(root / top / "go.work")))).split())
    return members if home in members else set()


@cache
def _modules_with_tests(root: Path) -> set[str]:
    found = set()
    for folder, subfolders, files in os.walk(root):
        subfolders[:] = [name for name in subfolders if name[0] not in "._" and name not in ("testdata", "vendor")]
        if any(name.endswith("_test.go") for name in files):
            found.add(module_of(root, Path(folder).relative_to(root).as_posix()))
    return {home for home in found if home}


def _paths(folder: str, words: list[str]) -> set[str]:
    return {posixpath.normpath(posixpath.join(folder, word.strip('"'))) for word in words}


def _text(file: Path) -> str:
    return _COMMENT.sub("", file.read_text("utf-8-sig", errors="replace"))
