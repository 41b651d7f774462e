"""The files that would change what a run imports merely by being there.

One input stands for them all: `<import shop,test_cart from .:src:tests>` names the top-level modules that a run loaded,
and the folders in which Python may have looked for them. The standard library's names go without saying.
"""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import lru_cache

_INPUT = re.compile(r"<import (\S*) from (.*)>", re.DOTALL)
_INSTALLED = re.compile(r"-packages/([^\W\d]\w*)(?:/|\.py$|\.[\w.-]*so$)")


def is_input(name: str) -> bool:
    return bool(_INPUT.fullmatch(name))


def input_for(read: Iterable[str], outside: Iterable[frozenset[str]], paths: Collection[str]) -> str:
    """The input of runs that read those of the project's `paths`, and those files outside it."""
    names = {name for files in outside for name in _installed(files)}
    folders = {"."}
    pending = {path.removesuffix(".py") for path in read if path.endswith(".py")}
    while pending:
        steps = {os.path.split(path) for path in pending}
        for folder, name in steps:
            if not folder or f"{folder}/__init__.py" not in paths:  # only a package is surely not on sys.path
                folders.add(folder or ".")
                names.add(name)
        pending = {folder for folder, _ in steps if folder}
    return f"<import {','.join(sorted(filter(str.isidentifier, names)))} from {':'.join(sorted(folders))}>"


@lru_cache(maxsize=64)
def _installed(files: frozenset[str]) -> set[str]:
    return {match[1] for path in files if (match := _INSTALLED.search(path))} - {"__pycache__"}


class Modules:
    """The files among `paths` that Python could import."""

    def __init__(self, paths: Collection[str]) -> None:
        self._by_folder: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
        self._winners: list[str] = []
        """Packages and extensions, which Python prefers to the `.py` file of the same name beside them."""
        for path in paths:
            if path.endswith((".py", ".so")):
                folder, _, file = path.removesuffix("/__init__.py").rpartition("/")
                name = file.partition(".")[0]
                self._by_folder[folder or "."].append((name, path))
                if (plain := f"{folder}/{name}.py".lstrip("/")) != path and plain in paths:
                    self._winners.append(path)
        self._paths = paths

    def members(self, input: str) -> list[str]:
        """The files that answer to an input's names in its folders, or that make one of those a package."""
        listed, _, places = input.removeprefix("<import ").removesuffix(">").partition(" from ")
        names, folders = set(listed.split(",")), places.split(":")
        packages = [f"{folder}/{name}".removeprefix("./") for folder in folders for name in names]
        # A namespace package is put together from every folder of its name.
        portions = [path for path in packages if path in self._paths and f"{path}/__init__.py" not in self._paths]
        wanted = names | sys.stdlib_module_names
        found = {path for place in (*folders, *portions) for name, path in self._by_folder[place] if name in wanted}
        found.update(path for folder in folders if (path := f"{folder}/__init__.py".removeprefix("./")) in self._paths)
        found.update(path for path in self._winners if any(path.startswith(f"{package}/") for package in packages))
        return sorted(found)
