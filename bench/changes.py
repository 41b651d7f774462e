"""Time `falsify prove` on the change from one release of a package to the next. Usage: changes.py WORK_FOLDER"""

import json
import shutil
import sys
from pathlib import Path

import projects
from projects import GIT_USER, call
from speed import timed

# Each package's two releases, and what its tests need.
CHANGES = {
    "cachetools": ("5.5.1", "5.5.2", []),
    "click": ("8.1.6", "8.1.7", []),
    "h11": ("0.15.0", "0.16.0", []),
    "pyjwt": ("2.10.0", "2.10.1", []),
    "python-dotenv": ("1.1.0", "1.1.1", ["click==8.1.8", "sh"]),
}


def branch(work: Path, name: str) -> tuple[Path, Path]:
    """A repository with the older release on `main` and the newer on a branch, and an interpreter that has it."""
    old, new, extras = CHANGES[name]
    root = work / name / "project"
    if not root.exists():
        shutil.copytree(projects.unpacked(work, f"{name}=={old}"), root)
        call("git", "branch", "-M", "main", cwd=root)
        call("git", "checkout", "-qb", "work", cwd=root)
        call("git", "rm", "-qr", ".", cwd=root)
        source = projects.unpacked(work, f"{name}=={new}")
        shutil.copytree(source, root, ignore=shutil.ignore_patterns(".git"), dirs_exist_ok=True)
        call("git", "add", "-Af", cwd=root)
        call("git", *GIT_USER, "commit", "-qm", new, cwd=root)
    python = projects.environment(work / name / "env", "pytest", *extras, "-e", root)
    shutil.rmtree(root / ".falsify", ignore_errors=True)
    return root, python


def main(work: Path) -> None:
    print("| change | rows | all the tests once | `prove` | 3 s plus 3 runs |\n|" + "---|" * 5)
    for name, (old, new, _) in CHANGES.items():
        root, python = branch(work, name)
        for _ in ("to warm the bytecode", "timed"):
            plain = timed([python, "-m", "pytest", "-q", "--continue-on-collection-errors"], root)[0]
        seconds, status = timed([sys.executable, "-m", "falsify", "prove", "--python", python], root)
        if status > 1:
            raise SystemExit(f"{name}: falsify exited {status}")
        rows = len(json.loads((root / "reports" / "falsify.json").read_bytes())["mutants"])
        print(
            f"| {name} {old} → {new} | {rows} | {plain:.1f} s | {seconds:.1f} s | {3 + 3 * plain:.1f} s |", flush=True
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
