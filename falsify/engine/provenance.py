"""Which commit a tree is, and how it differs from it."""

import os
from typing import NamedTuple

from falsify import git
from falsify.engine.inputs import Digests, digest_of, is_report
from falsify.scratch.repository import top_of

HASHED_BYTES = 8 << 20


class Provenance(NamedTuple):
    commit: str | None
    dirty: bool
    prefix: str
    tree: str


def describe(digests: Digests) -> Provenance:
    folder, entries = digests.listing.folder, digests.listing.entries
    # If HEAD does not have this folder, git fails on the last question and still answers the others.
    done = git.call(folder, "rev-parse", "--show-prefix", "HEAD", "HEAD:./") if top_of(folder) else None
    prefix, commit, tree, *_ = os.fsdecode(done.stdout if done else b"").split("\n") + [""] * 3
    if commit in ("", "HEAD"):  # no repository, or no commit yet
        return Provenance(None, False, prefix, _contents(digests.unignored, digests))
    status = git.paths(folder, "status", "--porcelain", "--no-renames", "--untracked-files=all", "-z", "--", ".")
    changed = {line[3:].removeprefix(prefix).rstrip("/"): line[:2] for line in status}
    # What is untracked and not even copied, such as bytecode, has no bearing on a run.
    dirty = sorted(
        path for path, state in changed.items() if not is_report(path) and (state != "??" or path in entries)
    )
    return Provenance(commit, bool(dirty), prefix, digest_of([tree, _contents(dirty, digests)]))


def _contents(paths: list[str], digests: Digests) -> str:
    def identify(path: str) -> str:
        entry = digests.listing.entries.get(path)
        return f"{path}={entry.size if entry and entry.size > HASHED_BYTES else digests[path]}"

    return digest_of(map(identify, paths))
