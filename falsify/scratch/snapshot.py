"""A frozen copy of the project. Workers' trees are made from it, so editing the project mid-run changes nothing.

The copy sits at the project's own absolute path below a mirror of `/`. Each folder on the way down holds links to its
real entries, so that a relative path that leaves the project reaches what it would from the real root.
"""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from falsify.model import Config, Project
from falsify.scratch import disk, repository
from falsify.scratch.listing import Entry, Listing, unreadable
from falsify.scratch.scratch_dir import ScratchDir
from falsify.system import git


class Snapshot:
    def __init__(self, project: Project, space: ScratchDir, listing: Listing, targets: Collection[str] = ()) -> None:
        """Copy what `listing` names: the working tree, or a revision. `targets` are the files that may be mutated."""
        self.targets = targets
        if listing.folder == project.root:
            listing.unshare(targets)
        self.project = project
        self.listing = listing
        self.mirror = str(space.folder())
        self.root = Path(self.mirror + str(project.root))
        self.entries: dict[str, Entry] = {}
        """Everything below `mirror`, by the absolute path that it stands for."""
        self._mirror_ancestors(space)
        self._copy_project()
        self._add_repositories()

    def _add(self, path: str, entry: Entry, source: str = "") -> None:
        disk.create(entry, source, self.mirror + path)
        self.entries[path] = entry

    def _mirror_ancestors(self, space: ScratchDir) -> None:
        """Make the folders from `/` down to the project, with a link for each of their other entries."""
        step = Path(self.project.root.anchor)
        for name in self.project.root.parts[1:]:
            with suppress(PermissionError), os.scandir(step) as scan:
                for other in list(scan):
                    if other.name not in (name, ".git", "__pycache__") and other.path != str(space.path):
                        target = self._sibling_link_target(other.path) if other.is_symlink() else other.path
                        self._add(other.path, Entry("link", target=target))
            step /= name
            self._add(str(step), Entry("folder"))

    def _sibling_link_target(self, path: str) -> str:
        """Where the copy of a link beside the project points. One that leads into the project must lead to the copy."""
        root, end = str(self.project.root), os.path.realpath(path)
        inner = end[len(root) + 1 :]
        is_copied = disk.is_within(end, root) and (inner in self.listing.entries or not os.path.lexists(end))
        return os.path.relpath(end, os.path.dirname(path)) if is_copied or disk.is_within(root, end) else path

    def _copy_project(self) -> None:
        root, source = self.project.root, self.listing.folder
        for path, entry in list(self.listing.entries.items()):
            try:
                copied = entry._replace(target=self._link_target(path, entry.target)) if entry.kind == "link" else entry
                self._add(f"{root}/{path}", copied, f"{source}/{path}")
            except FileNotFoundError:
                del self.listing.entries[path]
            except OSError as error:
                raise unreadable(path, error) from error
        for path in (*self.listing.linked, *self.listing.shared):
            self._add(f"{root}/{path}", Entry("link", target=f"{root}/{path}"))

    def _link_target(self, path: str, target: str) -> str:
        """Where the copy of a link points: into the copy, if the original ends in the project or above it."""
        root, source = str(self.project.root), str(self.listing.folder)
        end = os.path.realpath(f"{source}/{path}")
        if disk.is_within(end, source):
            end = root + end[len(source) :]
        if not disk.is_within(end, root) and not disk.is_within(root, end):
            return target
        inner = end[len(root) + 1 :]
        if inner and inner not in self.listing.entries and os.path.lexists(end):
            return end  # something that is not copied, such as a virtual environment
        parent = os.path.dirname(f"{root}/{path}")
        if not os.path.isabs(target) and os.path.normpath(os.path.join(parent, target)) == end:
            return target
        return os.path.relpath(end, parent)

    def _add_repositories(self) -> None:
        source = self.listing.folder
        places = {source / path: self.project.root / path for path in self.listing.repositories}
        if (top := git.top_of(source)) and top != source:
            places[top] = self.project.root.parents[len(source.parts) - len(top.parts) - 1]
        for origin, place in places.items():
            copy = Path(self.mirror + str(place))
            repository.copy_git_state(origin, copy)
            if (copy / ".git").is_dir():
                self.entries[f"{place}/.git"] = Entry("folder")
                for path, entry in Listing(copy / ".git", Config()).entries.items():
                    self.entries[f"{place}/.git/{path}"] = entry
