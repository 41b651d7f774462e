"""A frozen copy of the project. Workers' trees are made from it, so editing the project mid-run changes nothing.

The copy sits at the project's own absolute path below a mirror of `/`. Each folder on the way down holds links to its
real entries, so that a relative path that leaves the project reaches what it would from the real root.
"""

import os
from contextlib import suppress
from pathlib import Path

from falsify import git
from falsify.errors import FalsifyError
from falsify.model import Config, Project
from falsify.scratch import disk, repository
from falsify.scratch.listing import Entry, Listing, unreadable
from falsify.scratch.space import Space


class Snapshot:
    def __init__(self, project: Project, space: Space, listing: Listing) -> None:
        """Copy what `listing` names: the working tree, or a revision from `list_revision`."""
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

    def _mirror_ancestors(self, space: Space) -> None:
        step = Path(self.project.root.anchor)
        for name in self.project.root.parts[1:]:
            with suppress(PermissionError):
                for other in os.listdir(step):
                    path = os.path.join(step, other)
                    if other not in (name, ".git", "__pycache__") and path != str(space.path):
                        self._add(path, Entry("link", target=path))
            step /= name
            self._add(str(step), Entry("folder"))

    def _copy_project(self) -> None:
        root, source = self.project.root, self.listing.folder
        for path, entry in list(self.listing.entries.items()):
            try:
                aimed = entry._replace(target=self._aim(path, entry.target)) if entry.kind == "link" else entry
                self._add(f"{root}/{path}", aimed, f"{source}/{path}")
            except FileNotFoundError:
                del self.listing.entries[path]
            except OSError as error:
                raise unreadable(path, error) from error
        for path in self.listing.linked:
            self._add(f"{root}/{path}", Entry("link", target=f"{root}/{path}"))

    def _aim(self, path: str, target: str) -> str:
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
        if (top := repository.top_of(source)) and top != source:
            places[top] = self.project.root.parents[len(source.parts) - len(top.parts) - 1]
        for origin, place in places.items():
            copy = Path(self.mirror + str(place))
            repository.borrow(origin, copy)
            if (copy / ".git").is_dir():
                self.entries[f"{place}/.git"] = Entry("folder")
                for path, entry in Listing(copy / ".git", Config()).entries.items():
                    self.entries[f"{place}/.git/{path}"] = entry


def list_revision(project: Project, space: Space, commit: str, merging: str | None = None) -> Listing:
    """Check a commit out in `space`. Files that git ignores come along, since tests may need generated ones."""
    folder = repository.check_out(project.root, commit, space.folder(), merging)
    if not folder.is_dir():
        raise FalsifyError(f"The project's folder does not exist at {commit[:7]}.")
    working = Listing(project.root, project.config, skip=str(space.path))
    ignored = set(
        git.paths(project.root, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z")
    )
    for path in [*working.entries, *working.linked]:
        entry = working.entries.get(path, Entry("link", target=f"{project.root}/{path}"))
        parent = os.path.dirname(path)
        if path in ignored or f"{path}/" in ignored or f"{parent}/" in ignored:
            ignored.add(f"{path}/")
            target = folder / path
            if not os.path.lexists(target) and target.parent.is_dir() and target.parent.resolve() == target.parent:
                disk.create(entry, f"{project.root}/{path}", str(target))
    listing = Listing(folder, project.config)
    listing.environments = working.environments
    return listing
