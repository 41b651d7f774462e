"""The project root, and its configuration."""

import os
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from falsify.model import Config, Project
from falsify.model.errors import FalsifyError
from falsify.runners import registry
from falsify.spec import runner
from falsify.spec.document import Document, KeyPath
from falsify.spec.paths import Paths
from falsify.spec.problems import Problems
from falsify.spec.quoting import quoted

SPECS = "mutants"


def open_project(start: Path) -> Project:
    """The project that the folder `start` is in, with its configuration."""
    root = find_root(start)
    found = _configuration(root)
    return Project(root, _ConfigReader(root, *found).config()) if found else Project(root)


def find_root(start: Path) -> Path:
    """The root of the project that the folder `start` is in. A folder that is in none is a project of its own."""
    if not start.is_dir():
        raise FalsifyError(f"{quoted(str(start))} is not a folder. `-C` takes the folder to start in.")
    start = start.resolve()
    return next(filter(_is_root, (start, *start.parents)), start)


def refuse_other_project(project: Project, path: str) -> None:
    """Raise FalsifyError if falsify was started outside any project, and `path` leads into one.

    Otherwise the tests of all that project's neighbours would be run.
    """
    place = project.root / path
    inner = next(filter(_is_root, (place, *place.parents)), project.root)
    if not _is_root(project.root) and inner != project.root:
        folder = os.path.relpath(inner, project.root)
        raise FalsifyError(f"{quoted(path)} is in the project at {quoted(folder)}. Run falsify there, or use `-C`.")


def _is_root(folder: Path) -> bool:
    if os.path.isdir(folder / SPECS) or os.path.exists(folder / ".git"):
        return True
    # mutmut copies the project's pyproject.toml into mutants/.
    return folder.name != SPECS and any(os.path.isfile(folder / name) for name in ("falsify.toml", "pyproject.toml"))


def _configuration(root: Path) -> tuple[Document, KeyPath, Any] | None:
    found: tuple[Document, KeyPath, Any] | None = None
    if (root / "pyproject.toml").is_file():
        document = Document(root, "pyproject.toml")
        tools = document.data.get("tool")
        for name, table in tools.items() if isinstance(tools, dict) else ():
            if name == "falsify":
                found = document, ("tool", name), table
            elif name.lower() in ("falsify", "falsify-mutants", "falsify_mutants"):
                raise FalsifyError(f"{document.place(('tool', name))}: write `[tool.falsify]`, not `[tool.{name}]`.")
    if (root / "falsify.toml").is_file():
        if found:
            raise FalsifyError(
                f"{found[0].place(found[1])}: both `[tool.falsify]` and falsify.toml configure this project. Keep one."
            )
        document = Document(root, "falsify.toml")
        found = document, (), document.data
    return found


class _ConfigReader:
    """Validates the configuration table, and tidies its paths and patterns."""

    def __init__(self, root: Path, document: Document, path: KeyPath, table: Any) -> None:
        self._root = root
        self._document = document
        self._path = path
        self._table = table
        self._problems = Problems()

    def config(self) -> Config:
        config = self._problems.convert(self._document, self._path, self._snake_cased(), Config)
        config = self._checked(config) if config else Config()
        self._problems.raise_any()
        return config

    def _complain(self, key: str, message: str) -> None:
        self._problems.add(self._document, (*self._path, key), message)

    def _snake_cased(self) -> Any:
        if not isinstance(self._table, dict):
            return self._table
        table = {}
        for key, value in self._table.items():
            snake = key.replace("-", "_")
            name = snake if snake in Config.__struct_fields__ else key
            if name in table:
                self._complain(key, f"`{name}` is set twice, once with a hyphen. Keep one.")
            table[name] = value
        return table

    def _checked(self, config: Config) -> Config:
        config = replace(config, exclude=self._globs("exclude", config.exclude), link=self._globs("link", config.link))
        for glob in sorted({*config.exclude} & {*config.link}):
            self._complain("link", f"{quoted(glob)} is in both `exclude` and `link`. Keep one.")
        for name, command in config.gates.items():
            if not name.strip() or not name.isprintable():
                self._complain("gates", f"a gate's name must be one line of printable text, not {quoted(name)}.")
            elif isinstance(command, tuple) and not command[0].strip():
                self._complain("gates", f"the gate {quoted(name)} must start with a program.")
        paths = Paths(Project(self._root, config))
        roots, runners = [], {}
        for typed in config.source_roots:
            with self._problems.at(self._document, (*self._path, "source_roots")):
                roots.append(paths.copied(typed))
                if not os.path.isdir(self._root / roots[-1]):
                    raise FalsifyError(f"`source_roots` has {quoted(typed)}, which is not a folder in {self._root}.")
        for name, table in config.runners.items():
            with self._problems.at(self._document, (*self._path, "runners", name)):
                if name in registry.BUILT_IN:
                    raise FalsifyError(
                        f"`{name}` is a built-in runner. Delete this table to use it, or give this one another name "
                        "and put that in the `runner` key of its specs."
                    )
                runners[name] = runner.checked(table, paths)
        return replace(config, source_roots=tuple(roots), runners=runners)

    def _globs(self, key: str, typed: tuple[str, ...]) -> tuple[str, ...]:
        globs = tuple(glob.replace("\\", "/") for glob in typed)
        for glob in globs:
            parts = set(glob.split("/"))
            if glob.startswith("!"):
                self._complain(key, f"`{key}` has {quoted(glob)}, but a pattern cannot be negated.")
            elif ".." in parts or glob.startswith(("~/", f"{self._root}/")):
                self._complain(key, f"`{key}` has {quoted(glob)}. Give a name, or a path down from the project root.")
            elif parts <= {"", ".", "*", "**"}:
                self._complain(key, f"`{key}` has {quoted(glob)}, which would leave nothing to copy.")
        return globs
