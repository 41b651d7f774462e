"""Cargo's files, and keeping its target folder inside the scratch tree, so that no two trees share one."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from falsify.scratch.tree import Tree

MANIFEST = "Cargo.toml"
_FOLDER_VARIABLES = ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR")
_FOLDER_KEY = re.compile(rb"""^[^#\n]*\b(?:target|build)-dir\s*=\s*["'](.*)""", re.MULTILINE)


def is_workspace(manifest: Path) -> bool:
    return manifest.is_file() and re.search(rb"(?m)^\s*\[workspace[].]", manifest.read_bytes()) is not None


def own_target(tree: Tree, root: Path) -> dict[str, str]:
    """The variables that put the target folder in `root`, which is the tree's or leads to it."""
    is_taken = f"{tree.snapshot.project.root}/target" in tree.snapshot.entries
    return dict.fromkeys(_FOLDER_VARIABLES, str(root / (".falsify-target" if is_taken else "target")))


def settings_files(folder: Path, env: Mapping[str, str]) -> list[Path]:
    """Where cargo, when it runs in `folder`, looks for its configuration."""
    home = Path(env.get("CARGO_HOME") or os.path.expanduser("~/.cargo"))
    folders = (home, *(place / ".cargo" for place in (folder, *folder.parents)))
    return [place / name for place in folders for name in ("config.toml", "config")]


def containment(tree: Tree, env: Mapping[str, str]) -> dict[str, str]:
    """For a command that may run cargo: a target folder in the tree, if cargo is set to use one outside it."""
    folders = [env[name] for name in _FOLDER_VARIABLES if env.get(name)]
    for file in settings_files(tree.root, env):
        with suppress(OSError):
            values = _FOLDER_KEY.findall(file.read_bytes())
            folders += [os.path.join(file.parent.parent, os.fsdecode(value)) for value in values]
    is_inside = ("{" not in path and (tree.root / path).resolve().is_relative_to(tree.root) for path in folders)
    return {} if all(is_inside) else own_target(tree, tree.root)
