"""What a baseline shows of the files that the tests and their build read."""

import posixpath
from functools import cache
from pathlib import Path

from falsify.model.inventory import Inventory
from falsify.model.run import Run
from falsify.proof.reading import loaded_elsewhere
from falsify.scratch.listing import Listing
from falsify.system import git

COMPILED = (".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".rs", ".go", ".pyx", ".pxd", ".zig", ".f", ".f90")
_SCRIPTS = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".vue", ".svelte")


def is_read(path: str, baseline: Run) -> bool | None:
    """Whether the tests, or their build, read a file or a copy of it. None where that cannot be told."""
    if path in baseline.loaded or reads_a_copy(path, baseline):
        return True
    inputs = baseline.footprint.opened  # with those of a kept build, which this run did not read again
    if baseline.read is None or inputs is None or baseline.ending != "finished":
        return None
    return path in baseline.read or path in inputs


def reads_a_copy(path: str, baseline: Run) -> bool:
    """Whether the tests take a file from the user's own tree or from an installed copy, where no mutant can be."""
    return path in baseline.bypassed or bool(loaded_elsewhere(path, baseline))


def unbuilt_output(path: str, baseline: Run, listing: Listing) -> str | None:
    """An ignored file that the tests load, and that may have been built from a source file which they do not read."""
    ignored = _ignored(listing.folder)
    for loaded in sorted(baseline.read or ()):
        if loaded.startswith(ignored) and loaded in listing.entries and "node_modules/" not in loaded:
            if path.endswith(COMPILED) and _is_machine_code(listing.folder / loaded):
                return loaded
            if path.endswith(_SCRIPTS) and loaded.endswith(_SCRIPTS):
                return loaded
    return None


def is_ignored(path: str, listing: Listing) -> bool:
    """Whether git ignores a file, or a folder above it."""
    return any(path.startswith(each) if each.endswith("/") else path == each for each in _ignored(listing.folder))


def is_snapshot(path: str, inventory: Inventory) -> bool:
    """Whether a data file is named after a file of tests in or above its folder, as snapshots and golden files are."""
    if path in inventory.sources:
        return False
    for test in inventory.test_files & inventory.test_code:
        folder, name = posixpath.split(test)
        parts = path.removeprefix(f"{folder}/").split("/")
        stems = {part.rpartition(".")[0] or part for part in parts}
        if path.startswith(folder) and not stems.isdisjoint([name, name.rpartition(".")[0]]):
            return True
    return False


@cache
def _ignored(root: Path) -> tuple[str, ...]:
    return tuple(git.ignored(root, "--directory"))


def _is_machine_code(file: Path) -> bool:
    if not file.is_file() or file.suffix == ".pyc":
        return False
    with file.open("rb") as opened:
        return opened.read(4) in (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\0asm")
