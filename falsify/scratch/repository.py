"""A scratch tree's own git repository. It reads the user's objects, and shares nothing that git writes."""

import os
import shutil
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from falsify.model.errors import FalsifyError
from falsify.system import git

_SHARED = ("config", "packed-refs", "refs", "reftable", "info", "shallow")
_PER_WORKTREE = ("HEAD", "index", "config.worktree", "sharedindex.*")
# Any other folder belongs to a tool, such as git-crypt, whose filter may need it.
_GITS_OWN = frozenset(
    {*_SHARED, "objects", "hooks", "logs", "modules", "worktrees", "branches", "rr-cache"}
    | {"rebase-apply", "rebase-merge", "sequencer"}
)
_TOOL_FILES, _TOOL_BYTES = 200, 1 << 20
_QUIET = (f"core.hooksPath={os.devnull}", "core.fsmonitor=false", "commit.gpgSign=false", "rerere.enabled=false")
_IDENTITY = {
    **{f"GIT_{role}_NAME": "falsify" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "falsify@example.invalid" for role in ("AUTHOR", "COMMITTER")},
}


def _git_folders(top: Path) -> tuple[Path, Path]:
    """Where git keeps the state of the checkout at `top`, and where it keeps what all its worktrees share."""
    own = top / ".git"
    if own.is_file():  # a linked worktree or a submodule
        own = top / os.fsdecode(own.read_bytes()).removeprefix("gitdir:").strip()
    pointer = own / "commondir"
    return own, own / os.fsdecode(pointer.read_bytes()).strip() if pointer.is_file() else own


def folders_of(root: Path, inner: Iterable[str]) -> list[str]:
    """The real paths of git's files for the project at `root`, and for the repositories at `inner` paths in it."""
    tops = [top for top in (git.top_of(root), *(root / path for path in inner)) if top]
    return sorted({os.path.realpath(path) for top in tops for path in (top / ".git", *_git_folders(top))})


def essential_parts(folder: Path) -> list[Path]:
    """Those parts of a git folder that no ordinary git command removes."""
    return [path for path in (folder, folder / "HEAD", folder / "objects", folder / "refs") if path.exists()]


def copy_git_state(source: Path, target: Path) -> None:
    """Give the folder `target` a `.git` with the refs and index of the checkout at `source`."""
    own, common = _git_folders(source)
    if not (own / "HEAD").is_file():
        return
    new = target / ".git"
    (new / "objects" / "info").mkdir(parents=True)
    (new / "objects" / "info" / "alternates").write_bytes(os.fsencode((common / "objects").resolve()) + b"\n")
    for folder, patterns in ((common, _SHARED), (own, _PER_WORKTREE)):
        tools = (path for path in folder.iterdir() if path.name not in _GITS_OWN and _is_small_folder(path))
        for path in (*(path for pattern in patterns for path in folder.glob(pattern)), *tools):
            if path.is_dir():
                shutil.copytree(path, new / path.name, ignore=shutil.ignore_patterns("*.lock"), dirs_exist_ok=True)
            else:
                shutil.copyfile(path, new / path.name)
    (new / "refs").mkdir(exist_ok=True)
    for config in new.glob("config*"):
        text = config.read_bytes().lower()
        # Either setting would send git in the copy back to the user's files, or leave it with none.
        for key, sign in (("core.worktree", b"worktree"), ("core.bare", b"bare = true")):
            if sign in text:
                git.call(Path(target.anchor), "config", "--file", str(config), "--unset-all", key)
    _disable_hooks(target)
    if own != common and (own / "reftable").is_dir():  # the copied table has the main worktree's HEAD
        if branch := git.ask(source, "symbolic-ref", "--quiet", "HEAD"):
            _run(target, "symbolic-ref", "HEAD", branch)
        else:
            _run(target, "update-ref", "--no-deref", "HEAD", git.commit(source, "HEAD"))


def _is_small_folder(folder: Path) -> bool:
    """Whether it holds a few settings or keys, as against a store of objects or a socket."""
    paths = list(islice(folder.rglob("*"), _TOOL_FILES))
    is_plain = 0 < len(paths) < _TOOL_FILES and all(path.is_dir() or path.is_file() for path in paths)
    return is_plain and sum(path.stat().st_size for path in paths) < _TOOL_BYTES


def _disable_hooks(target: Path) -> None:
    """`hooks/` is not copied, but git 2.54 also takes hooks from any level of configuration."""
    found = git.call(target, "config", "-z", "--name-only", "--get-regexp", r"^hook\..+\.event$").stdout
    for key in filter(None, os.fsdecode(found).split("\0")):
        _run(target, "config", "--replace-all", key.removesuffix("event") + "enabled", "false")


def check_out(root: Path, commit: str, folder: Path, merging: str | None = None) -> Path:
    """Check `commit` out in the empty `folder`, perhaps merge another into it, and return the project's place there."""
    top = git.top_of(root)
    if top is None:
        raise FalsifyError(f"{root} is not in a git repository.")
    copy_git_state(top, folder)
    (folder / ".git" / "index").unlink(missing_ok=True)
    _run(folder, "checkout", "--quiet", "--force", "--no-recurse-submodules", "--detach", commit)
    if merging:
        _merge(folder, merging, commit)
    for line in git.paths(folder, "ls-files", "--stage", "-z"):
        details, _, path = line.partition("\t")
        if details.startswith("160000 ") and os.path.lexists(top / path / ".git"):
            check_out(top / path, details.split()[1], folder / path)
    return folder / root.relative_to(top)


def _merge(folder: Path, head: str, base: str) -> None:
    try:
        _run(folder, "merge", "--quiet", "--no-edit", "--ff", "--no-verify-signatures", head)
    except git.GitError as error:
        if not (conflicts := git.paths(folder, "diff", "--name-only", "--diff-filter=U", "-z")):
            raise
        raise FalsifyError(
            f"HEAD does not merge cleanly into {base[:7]}: there is a conflict in {', '.join(conflicts)}. "
            "Merge or rebase onto the base, resolve it, commit, and run this again."
        ) from error


def _run(folder: Path, *args: str) -> None:
    """Run a command that writes to one of falsify's own repositories."""
    git.output(folder, *(word for setting in _QUIET for word in ("-c", setting)), *args, env=_IDENTITY)
