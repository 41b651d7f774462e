"""What specs and configuration mean once they are read: defaults applied, paths checked."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

EditKind = Literal["delete_guard", "reroute", "replace", "delete", "unwrap", "swap", "stub", "revert", "text", "patch"]
Expect = Literal["red", "hang", "green"]
Isolation = Literal["auto", "fresh"]


class Edit(Struct, frozen=True):
    """One edit. `args` is `(from, to)` for reroute, replace and text, the pair for swap, and else the one value.

    Paths are POSIX, from the project root, with links resolved. A patch has its own path in `args`, and no `file`.
    """

    kind: EditKind
    args: tuple[str, ...]
    file: str | None = None
    scope: str | None = None
    occurrence: int | Literal["all"] | None = None


class Claim(Struct, frozen=True):
    """What must happen under a mutant."""

    expect: Expect = "red"
    falsifiers: tuple[str, ...] = ()
    failures: int | Literal["any"] | None = None
    also_fails: tuple[str, ...] = ()
    fails_with: str | None = None
    fails_at: str | None = None

    @property
    def is_pinned(self) -> bool:
        return self.expect == "green" or bool(self.falsifiers)


class Results(Struct, frozen=True, forbid_unknown_fields=True):
    """Where a command's results are: in JUnit XML, or in the lines that match these patterns."""

    junit: str | None = None
    passed: str | None = None
    failed: str | None = None
    skipped: str | None = None
    started: str | None = None


class Command(Struct, frozen=True, forbid_unknown_fields=True):
    """A runner other than the built-in ones."""

    test: tuple[str, ...]
    results: Results | Literal["tap"]
    build: tuple[str, ...] = ()


Runner = Command | Literal["pytest", "cargo"]


class Suite(Struct, frozen=True):
    """All that decides which tests run and how. Mutants with equal suites share a baseline."""

    args: tuple[str, ...] = ()
    runner: Runner = "pytest"
    env: tuple[tuple[str, str], ...] = ()
    timeout: float | None = None


class Mutant(Struct, frozen=True):
    """A declared break. `suite_declared` is false where `suite.args` came from the falsifiers' files, or is empty."""

    id: str
    spec: str
    edits: tuple[Edit, ...]
    claim: Claim = Claim()
    suite: Suite = Suite()
    suite_declared: bool = False
    why: str | None = None


class Config(Struct, frozen=True, forbid_unknown_fields=True):
    """`[tool.falsify]`, or `falsify.toml`. A flag of the same name wins."""

    python: str | None = None
    jobs: int | None = None
    timeout: float | None = None
    memory_limit: int | None = None
    repeat: int = 1
    isolation: Isolation = "auto"
    exclude: tuple[str, ...] = ()
    link: tuple[str, ...] = ()
    copy_limit: int = 2048
    source_roots: tuple[str, ...] = ()
    gates: dict[str, str | tuple[str, ...]] = {}
    runners: dict[str, Command] = {}


class Project(Struct, frozen=True):
    """A project root, with its links resolved, and its configuration."""

    root: Path
    config: Config = Config()
