"""Installing the probe beside a scratch tree, and the environment that makes processes see that tree."""

import os
import re
import shlex
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from falsify import probe
from falsify.runners.interpreter import inherited_environment
from falsify.scratch.guard import TreeGuard
from falsify.scratch.snapshot import Snapshot
from falsify.scratch.tree import Tree

# Any Python that a test starts reads this, so it has to parse on all of them.
_SITECUSTOMIZE = """\
import sys
if sys.version_info >= (3, 10):
    sys.dont_write_bytecode = False
    import _falsify_probe.boot
    _falsify_probe.boot.install({settings})
"""
# Stands in for `python` in shell scripts, and hands over to the one that the script would have found.
_SHIM = """\
#!/bin/sh
boot={boot}
case ":$PYTHONPATH:" in *":$boot:"*) ;; *) export PYTHONPATH="$boot${{PYTHONPATH:+:$PYTHONPATH}}" ;; esac
PATH="${{PATH%%"$boot/bin:"*}}${{PATH#*"$boot/bin:"}}" exec {name} "$@"
"""
_NOT_OURS = re.compile(r"(^|/)(tests?|testing|examples?|docs?|_?vendor(ed)?|third_party|node_modules|mutants|build)/")
_METADATA = ("pyproject.toml", "setup.cfg", "setup.py")
_NAME = re.compile(rb"""\bname\s*=\s*["']?([\w.-]+)""")


def install_probe(tree: Tree, targets: Iterable[str], guard: TreeGuard | None = None) -> dict[str, str]:
    """Put the probe in the worker's folder, and return the environment for its runs. `targets` may be mutated."""
    project, listing = tree.snapshot.project, tree.snapshot.listing
    env = translate(tree, inherited_environment())
    trusted = [os.path.normpath(tree.root / folder) for folder in project.config.source_roots]
    own = _source_roots(tree.snapshot, targets)
    roots = [*own, *(root for root in _subprojects(tree.snapshot) if root not in own)]
    settings = {
        "root": str(project.root),
        "mirror": tree.mirror,
        "tree": str(tree.root),
        "home": str(tree.home),
        "protected": guard.protected if guard else [str(project.root)],
        "closed": guard.closed if guard else [],
        "outside": tuple(guard.outside) if guard and not guard.is_watched else (),
        "uncopied": [str(project.root / path) for path in (*listing.left_out, *listing.linked, *listing.shared)],
        "writable": [str(project.root / folder) for folder in (*listing.environments, *listing.linked)],
        "source_roots": trusted + [str(tree.root / folder) for folder in roots],
        "bare_roots": trusted + [str(tree.root / folder) for folder in own if os.path.basename(folder) == "src"],
        "trusted_roots": trusted,
        "distributions": _distributions(tree.snapshot, roots),
        "targets": sorted({os.path.basename(target) for target in targets}),
        "write_bytecode": not env.get("PYTHONDONTWRITEBYTECODE"),
    }
    boot = tree.home / "boot"
    shutil.copytree(Path(probe.__file__).parent, boot / "_falsify_probe")
    (boot / "sitecustomize.py").write_text(_SITECUSTOMIZE.format(settings=ascii(settings)), encoding="ascii")
    (boot / "bin").mkdir()
    for name in filter(shutil.which, ("python", "python3")):
        (boot / "bin" / name).write_bytes(os.fsencode(_SHIM.format(boot=shlex.quote(str(boot)), name=name)))
        (boot / "bin" / name).chmod(0o755)
    (tree.home / "events").touch()
    if env.get("PYTHONHASHSEED", "random") in ("", "random"):
        env["PYTHONHASHSEED"] = "0"
    # The probe turns bytecode back on, once it can keep it out of the user's tree.
    env |= {"PYTHONDONTWRITEBYTECODE": "1", "PWD": str(tree.root)}
    return with_probe(tree, env | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(tree.temp)))


def with_probe(tree: Tree, env: Mapping[str, str]) -> dict[str, str]:
    boot, path = str(tree.home / "boot"), env.get("PYTHONPATH")
    if path and boot in path.split(os.pathsep):
        return dict(env)
    return {**env, "PYTHONPATH": f"{boot}{os.pathsep}{path}" if path else boot}


def translate(tree: Tree, env: Mapping[str, str]) -> dict[str, str]:
    """Point the paths into the project at the scratch tree, unless they lead to something that is not copied."""
    root = tree.snapshot.project.root

    def move(match: re.Match[str]) -> str:
        path = Path(match[0])
        existing = next(place for place in (path, *path.parents) if os.path.lexists(place))
        return tree.mirror + match[0] if os.path.normpath(existing) in tree.snapshot.entries else match[0]

    inside = re.compile(rf"""(?<![\w.-]){re.escape(str(root))}(?:/[^\s:;,'"]*|(?![^\s:;,'"]))""")
    return {name: value if name == "HOME" else inside.sub(move, value) for name, value in env.items()}


def _source_roots(snapshot: Snapshot, targets: Iterable[str]) -> list[str]:
    """The folders from which the project's packages could have been installed, outermost first."""
    entries = snapshot.listing.entries
    roots = {".", "src"} if "src" in entries else {"."}
    for target in targets:
        for folder in reversed(PurePosixPath(target).parents):
            if folder.name != "src" and f"{folder}/__init__.py" in entries:
                break
            roots.add(str(folder))
    return sorted(roots, key=lambda root: (root != ".", root.count("/"), root))


def _subprojects(snapshot: Snapshot) -> list[str]:
    """The other packages of a monorepo, whose installed copies may be stale."""
    entries = snapshot.listing.entries
    files = (path for path in entries if path.endswith(_METADATA) and os.path.basename(path) in _METADATA)
    folders = sorted({os.path.dirname(path) for path in files if not _NOT_OURS.search(path)} - {""})
    return [root for folder in folders for root in (folder, f"{folder}/src") if root in entries]


def _distributions(snapshot: Snapshot, roots: Iterable[str]) -> list[str]:
    files = [path for root in roots for name in _METADATA if (path := snapshot.root / root / name).is_file()]
    names = {name for path in files for name in _NAME.findall(path.read_bytes())}
    return sorted(re.sub(r"[-_.]+", "_", name.decode().lower()) for name in names)
