"""Keeping runs from changing the user's tree, and finding out whether they did where the kernel cannot stop them."""

import os
import re
import shutil
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from falsify.model.errors import Exit, FalsifyError
from falsify.model.words import some
from falsify.scratch import outside, repository
from falsify.scratch.listing import Entry, Listing
from falsify.scratch.scratch_dir import ScratchDir
from falsify.scratch.snapshot import Snapshot
from falsify.system import process
from falsify.system.launcher import launcher
from falsify.system.platform import IS_LINUX
from falsify.system.process import Restriction
from falsify.system.protection import LANDLOCK, MOUNT, parents_of, with_other_views

FILTER, PYTHON_ONLY = "seccomp filter", "Python guard only"
_WRITTEN_BY_FALSIFY = ("reports", "mutants")
_EDITOR_STATE = re.compile(r"(^|/)(\.idea|\.vscode|\.DS_Store|\.#[^/]*|\.[^/]*\.sw[a-p]|[^/]*~)(/|$)")


class TreeChanged(FalsifyError):
    """The user's tree changed during a run that the kernel was not protecting."""

    status = Exit.CANNOT_JUDGE


class TreeGuard:
    """Until it is closed, it restricts every process that falsify supervises.

    The project and its git folders are read-only. Outside them, a mutant is held to the rules in `outside`.
    """

    def __init__(self, snapshot: Snapshot, space: ScratchDir) -> None:
        self.snapshot, self._space = snapshot, space
        root, listing = snapshot.project.root, snapshot.listing
        own = [str(root), *repository.folders_of(root, listing.repositories)]
        self.protected = with_other_views(own) if IS_LINUX else own
        writable = [str(space.path), *(os.path.realpath(root / path) for path in listing.linked)]
        self.outside = outside.open_ledger(root, space.path, self.protected)
        with launcher.held_on_success():
            self._restriction = self._choose(writable)
        self._lock = threading.Lock()
        process.restrictions.append(self._restriction)
        if not self._restriction.method:
            self._before = dict((listing if listing.folder == root else self._list()).entries)
            self._git_parts = [part for path in own[1:] for part in repository.essential_parts(Path(path))]

    @property
    def method(self) -> str:
        """What protects the user's files, as the receipt names it."""
        tree = self._restriction.method
        if self.is_watched or self.is_allow_listed:
            return tree or FILTER
        return f"{tree}, and outside the project {PYTHON_ONLY}" if tree else PYTHON_ONLY

    @property
    def is_watched(self) -> bool:
        """Whether the kernel asks the supervisor about each change to a file."""
        return self._restriction.watched is not None

    @property
    def is_allow_listed(self) -> bool:
        """Whether Landlock keeps all runs, the baseline too, within the temp folders."""
        return bool(self._restriction.allowed)

    @property
    def closed(self) -> list[str]:
        """The folders outside the project in which a run can neither add nor remove an entry."""
        return sorted(parents_of(self.protected)) if self._restriction.method == LANDLOCK else []

    def drop_allow_list(self) -> None:
        """Start processes without Landlock's allow-list from now on, since the baseline has to write elsewhere."""
        with self._lock:
            place = process.restrictions.index(self._restriction)
            process.restrictions[place] = self._restriction = self._restriction._replace(allowed=())

    def close(self) -> None:
        with self._lock:
            process.restrictions.remove(self._restriction)
        launcher.release()
        outside.save_stores(self.snapshot.project.root, self.outside)

    def check(self) -> None:
        """Raise TreeChanged if the kernel was not protecting the tree, and it is no longer as it was."""
        if self._restriction.method:
            return
        before, now = self._before, self._list().entries
        root, paths = self.snapshot.project.root, sorted(before.keys() | now.keys())
        changed = [path for path in paths if _is_real_change(root, path, before.get(path), now.get(path))]
        changed += [os.path.relpath(part, root) for part in self._git_parts if not part.exists()]
        if changed:
            raise TreeChanged(
                f"YOUR WORKING TREE CHANGED during the run: {some(changed, 10)}. The kernel is not protecting it here, "
                f"so a test or a mutant may have done this, and no result counts.{self._rescue(changed)} "
                "If the change was your own, run falsify again. Put what another program keeps writing under `exclude`."
            )

    def _choose(self, writable: list[str]) -> Restriction:
        """The strongest restriction that this kernel accepts."""
        nothing = Restriction("", self.protected, writable, str(self._space.folder()))
        if not (IS_LINUX and self.snapshot.project.config.kernel_protection):
            return nothing
        methods = [MOUNT, LANDLOCK]
        # Landlock closes the folders above the project. A new machine's tools have yet to make their files there.
        if os.environ.get("CI") and parents_of(self.protected) & {os.path.expanduser("~"), "/tmp"}:
            methods.remove(LANDLOCK)
        choices = [nothing._replace(method=method, watched=self.outside) for method in (*methods, "")]
        choices += [nothing._replace(method=method, allowed=[*self.outside.free, "/dev"]) for method in methods]
        choices += [nothing._replace(method=method) for method in methods]
        return next(filter(process.works, choices), nothing)

    def _list(self) -> Listing:
        project = self.snapshot.project
        return Listing(project.root, project.config, skip=str(self._space.path), unshared=self.snapshot.targets)

    def _rescue(self, changed: list[str]) -> str:
        """Save the snapshot's copies of these files where they will outlast the run, and say where."""
        snapshot = self.snapshot
        saved = set(changed).intersection(snapshot.listing.files())
        if saved and snapshot.listing.folder == snapshot.project.root:
            with suppress(OSError):
                folder = Path(tempfile.mkdtemp(prefix="rescued-by-falsify-"))
                for path in saved:
                    (folder / path).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(snapshot.root / path, folder / path)
                return f" The files as they were before the run are in {folder}."
        return ""


def _is_real_change(root: Path, path: str, before: Entry | None, now: Entry | None) -> bool:
    """Whether this is a change, and not one that falsify, its own output or an open editor makes."""
    if before == now or _EDITOR_STATE.search(path):
        return False
    return now is None or not (path.partition("/")[0] in _WRITTEN_BY_FALSIFY or _is_output(root / path, before))


def _is_output(file: Path, before: Entry | None) -> bool:
    """Whether falsify's output may be going to this file: directly, or through a pipe that had only just made it."""
    with suppress(OSError):
        if any(os.path.samestat(file.stat(), os.fstat(descriptor)) for descriptor in (1, 2)):
            return True
    return before is not None and before.kind == "file" and not before.size and file.suffix != ".py"
