"""Setting up the ledger of what unmutated runs change outside the project. `probe/outside.py` has its rules."""

import os
from contextlib import suppress
from pathlib import Path

from falsify.model.errors import FalsifyError
from falsify.probe.channel import is_within
from falsify.probe.outside import STORE, Ledger, append
from falsify.system.files import write_atomic
from falsify.system.process import OutsideRules

_TEMP_FOLDERS = ("/tmp", "/var/tmp", "/dev/shm", "/dev/mqueue", "/proc")
_SAVED_STORES = ".falsify/stores"
"""The caches that earlier baselines wrote to. A baseline whose build is reused may not run the compiler at all."""


def open_ledger(root: Path, space: Path, protected: list[str]) -> OutsideRules:
    """The rules for the runs in `space`. The home folder and the project are guarded even within a temp folder."""
    home, temp = os.path.realpath(os.path.expanduser("~")), str(space.parent)
    free = [*map(os.path.realpath, _TEMP_FOLDERS), str(space)]
    free += [] if any(is_within(folder, temp) for folder in (home, *protected)) else [temp]
    rules = OutsideRules(str(space / "outside"), free, [home, *protected], home)
    for store in filter(None, [*_saved_stores(root), _runtime_folder()]):
        append(rules.ledger, (STORE, store, False, False))
    return rules


def save_stores(root: Path, rules: OutsideRules) -> None:
    """Remember the compilers' caches that baselines wrote to, for the next command."""
    ledger, saved = Ledger(*rules), _saved_stores(root)
    ledger.refresh()
    stores = {store for store in ledger.stores - {_runtime_folder()} if os.path.isdir(store)}
    if stores != saved and (root / _SAVED_STORES).parent.is_dir():
        with suppress(FalsifyError):
            write_atomic(root / _SAVED_STORES, os.fsencode("\0".join(sorted(stores))))


def _saved_stores(root: Path) -> set[str]:
    try:
        return set(filter(None, os.fsdecode((root / _SAVED_STORES).read_bytes()).split("\0")))
    except OSError:
        return set()


def _runtime_folder() -> str:
    """Tools make temp files there, but it also holds what the user's session needs."""
    folder = os.environ.get("XDG_RUNTIME_DIR")
    return os.path.realpath(folder) if folder else ""
