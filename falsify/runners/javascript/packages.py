"""Reading `package.json`: which folders have tests, and which runner names them.

The name only says that a package's test script is worth following. What runs is whatever that script starts.
"""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from falsify.runners.framework import folders_of

_RUNNER = re.compile(r"(?:\b|_)(vitest|jest|mocha)\b|--test(?![\w-])")
_INSTALLED_RUNNERS = ("vitest", "jest", "mocha")
_PLACEHOLDER = "no test specified"  # what `npm init` writes


class Package(NamedTuple):
    """A folder in which tests run."""

    folder: str
    runner: str
    scripts: tuple[str, ...] = ()
    """The names of the scripts that may start a runner. The first that does is the package's test command."""


def packages_around(root: Path, path: str) -> list[Package]:
    """The packages with tests that hold a file or a folder, nearest first."""
    folders = manifest_folders(root, path)
    if found := [package for folder in folders if (package := _package(root, folder))]:
        return found
    has_other_runner = any(_test_scripts(root / folder) for folder in folders)
    return [Package(folders[0], "node")] if folders and not has_other_runner else []


def manifest_folders(root: Path, path: str) -> list[str]:
    """The folders with a `package.json` that hold a file or a folder, nearest first."""
    return [folder for folder in folders_of(path) if (root / folder / "package.json").is_file()]


def is_workspace(folder: Path) -> bool:
    return "workspaces" in manifest(folder) or (folder / "pnpm-workspace.yaml").is_file()


def scripts_of(folder: Path) -> dict[str, str]:
    return {name: text for name, text in _table(folder, "scripts").items() if isinstance(text, str)}


def dependencies_of(folder: Path) -> set[str]:
    return {name for kind in ("dependencies", "devDependencies", "peerDependencies") for name in _table(folder, kind)}


def installed(folder: Path, name: str) -> Path | None:
    """The folder of the package that an import of `name` would find from `folder`."""
    places = (place / "node_modules" / name for place in (folder, *folder.parents))
    return next((place for place in places if (place / "package.json").is_file()), None)


def manifest(folder: Path) -> dict[str, Any]:
    return _parse((folder / "package.json").read_bytes())


def _package(root: Path, folder: str) -> Package | None:
    scripts = _test_scripts(root / folder)
    runner = _own_runner(root / folder) or _runner_of_members(root / folder)
    others = [name for name, text in scripts.items() if name != "test" and _RUNNER.search(text)]
    return Package(folder, runner, (*scripts.keys() & {"test"}, *others[:1])) if runner else None


def _own_runner(folder: Path) -> str | None:
    scripts = _test_scripts(folder)
    if named := _RUNNER.search("\n".join(scripts.values())):
        return named[1] or "node"
    for runner in _INSTALLED_RUNNERS:
        is_configured = runner in manifest(folder) or any(folder.glob(f"{runner}.config.*"))
        is_started_by_tool = "test" in scripts and (folder / "node_modules" / runner).is_dir()
        if runner in dependencies_of(folder) or is_configured or is_started_by_tool:
            return runner
    return "node" if re.search(r"\b(node|tsx) ", scripts.get("test", "")) else None


def _runner_of_members(folder: Path) -> str | None:
    """For the root of a workspace, the runner that most of its members have."""
    files = (file for depth in ("*", "*/*") for file in folder.glob(f"{depth}/package.json"))
    members = [file.parent for file in files if file.parts[-3] != "node_modules"] if is_workspace(folder) else []
    runners = sorted(filter(None, map(_own_runner, members)))
    return max(runners, key=runners.count, default=None)


def _test_scripts(folder: Path) -> dict[str, str]:
    """`test` comes first."""
    scripts = sorted(scripts_of(folder).items(), key=lambda script: script[0] != "test")
    return {name: text for name, text in scripts if re.match(r"tests?\b|unit$", name) and _PLACEHOLDER not in text}


def _table(folder: Path, key: str) -> dict[str, Any]:
    return value if isinstance(value := manifest(folder).get(key), dict) else {}


@cache
def _parse(text: bytes) -> dict[str, Any]:
    try:
        data = json.loads(text)
    except ValueError:  # node names the fault when it runs
        return {}
    return data if isinstance(data, dict) else {}
