"""Keeping coverage maps between commands.

A map is reused when today's baseline had the same tests and outcomes as the one that it was made with, and read the
same things. No test's id is stored, since one may hold a secret.
"""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from falsify.engine.inputs import Digests, digest, digest_of
from falsify.engine.pool import Engine
from falsify.model import Suite
from falsify.model.contents import Contents
from falsify.model.coverage import FileCoverage
from falsify.model.run import INQUIRY, Run
from falsify.runners import registry
from falsify.runners.interpreter import inherited_environment
from falsify.system.files import write_atomic

FOLDER = ".falsify/coverage"
MOST_MAPS = 8


class _StoredFile(Struct, array_like=True):
    version: str
    coverage: FileCoverage


class CoverageCache:
    """The stored files of one suite's map. It holds nothing if the baseline's inputs are not all known."""

    def __init__(self, engine: Engine, suite: Suite, contents: Contents, baseline: Run) -> None:
        self._engine = engine
        self._digests = Digests(engine.snapshot.listing, engine.snapshot.root)
        is_known = baseline.footprint.opened is not None and not baseline.footprint.is_opaque
        key = digest_of(self._inputs(suite, contents, baseline)) if is_known else None
        self._path = engine.project.root / FOLDER / key if key else None

    def find(self, paths: Iterable[str]) -> dict[str, FileCoverage]:
        stored = _read(self._path)
        return {path: stored[path].coverage for path in paths if _is_current(self._engine, self._digests, stored, path)}

    def add(self, files: dict[str, FileCoverage]) -> None:
        """Store the files that were measured with no mishap, since the next try may go better."""
        sound = {path: file for path, file in files.items() if not (file.unknown or file.disturbed)}
        if not (self._path and sound):
            return
        stored = _read(self._path)
        stored |= {path: _StoredFile(_version(self._engine, self._digests, path), file) for path, file in sound.items()}
        with suppress(OSError, ValueError):  # a name that is not text, or a mask of more digits than Python prints
            write_atomic(self._path, msgspec.json.encode(stored))
            for old in sorted(self._path.parent.iterdir(), key=os.path.getmtime)[:-MOST_MAPS]:
                old.unlink()

    def _inputs(self, suite: Suite, contents: Contents, baseline: Run) -> Iterable[str]:
        engine, digests, footprint = self._engine, self._digests, baseline.footprint
        yield from (repr(suite), engine.python, repr(sorted(inherited_environment().items())))
        own = (path for path in Path(__file__).parent.parent.rglob("*.*") if path.suffix != ".pyc")
        yield from map(_stamp, sorted(map(str, own)))
        yield from (f"{test} {result.outcome}" for test, result in baseline.results.items())
        yield from baseline.collected
        yield from (f"{path} {data is not None and digest(data)}" for path, data in sorted(contents.items()))
        names = {*(footprint.opened or ()), *(baseline.read or ())}
        names.update(os.path.normpath(f"{folder}/*") for folder in footprint.listed)
        yield from (f"{name} {digests[name]}" for name in sorted(names))
        yield from (_stamp(path) for path in sorted(footprint.outside) if not path.endswith(INQUIRY))
        # Only Python's reads are seen behind a link, such as `node_modules`.
        is_watched = registry.capabilities(suite).runs_in_python
        yield from map(digests.stamp_below, [*digests.listing.shared, *(() if is_watched else digests.listing.linked)])


def may_be_stored(engine: Engine, paths: Collection[str]) -> bool:
    """Whether some stored map has these files as they are now. Only a baseline can tell if that map still holds."""
    digests, maps = Digests(engine.snapshot.listing, engine.snapshot.root), (engine.project.root / FOLDER).glob("*")
    return any(all(_is_current(engine, digests, stored, path) for path in paths) for stored in map(_read, maps))


def _read(path: Path | None) -> dict[str, _StoredFile]:
    with suppress(OSError, ValueError):
        return msgspec.json.decode(path.read_bytes(), type=dict[str, _StoredFile]) if path else {}
    return {}


def _version(engine: Engine, digests: Digests, path: str) -> str:
    return f"{digests[path]} {path in engine.targets}"


def _is_current(engine: Engine, digests: Digests, stored: dict[str, _StoredFile], path: str) -> bool:
    return path in stored and stored[path].version == _version(engine, digests, path)


def _stamp(path: str) -> str:
    with suppress(OSError):
        info = os.stat(path)
        return path if os.path.isdir(path) else f"{path} {info.st_size} {info.st_mtime_ns}"
    return path
