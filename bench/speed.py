"""Time `falsify check` beside the manual loop. Usage: speed.py WORK_FOLDER [published] [made-up]"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import projects
from projects import ENV

from falsify import languages, spec
from falsify.scratch.sources import Folder


class Timing(NamedTuple):
    seconds: float
    megabytes: float
    """The peak of the largest single process."""


class Break(NamedTuple):
    id: str
    suite: tuple[str, ...]
    file: str
    before: bytes
    after: bytes
    falsifiers: tuple[str, ...]


def breaks(root: Path) -> list[Break]:
    found = []
    for mutant in spec.load(spec.open_project(root)):
        [(file, (before, after))] = languages.resolve(mutant.edits, Folder(root, root)).files.items()
        found.append(Break(mutant.id, mutant.suite.args, file, before or b"", after or b"", mutant.claim.falsifiers))
    return found


def timed(command: Sequence[object], root: Path) -> tuple[float, int]:
    started = time.monotonic()
    done = subprocess.run([str(word) for word in command], cwd=root, env=ENV, capture_output=True, check=False)
    return time.monotonic() - started, done.returncode


def manual_loop(root: Path, python: Path) -> tuple[float, set[str]]:
    """One cold pytest for each baseline and each mutant, with warm bytecode. Also says which mutants went red."""

    def write(each: Break, data: bytes) -> None:
        (path := root / each.file).write_bytes(data)
        for bytecode in path.parent.glob(f"__pycache__/{path.stem}.*.pyc"):
            bytecode.unlink()

    every, red = breaks(root), set()
    for _ in ("to warm the bytecode", "timed"):
        total = sum(timed([python, "-m", "pytest", "-q", *suite], root)[0] for suite in {each.suite for each in every})
    for each in every:
        write(each, each.after)
        seconds, status = timed([python, "-m", "pytest", "-q", *each.suite], root)
        write(each, each.before)
        total += seconds
        red |= {each.id} if status else set()
    return total, red


def falsify(root: Path, python: Path, cached: bool = False) -> Timing:
    if not cached:
        shutil.rmtree(root / ".falsify", ignore_errors=True)
    command = [str(Path(sys.executable).with_name("falsify")), "check", "--python", str(python)]
    started = time.monotonic()
    process = subprocess.Popen(command, cwd=root, env=ENV, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    peak = os.wait4(process.pid, 0)[2].ru_maxrss / 1024
    return Timing(time.monotonic() - started, peak)


def rows(root: Path) -> list[dict[str, object]]:
    found: list[dict[str, object]] = json.loads((root / "reports" / "falsify.json").read_bytes())["mutants"]
    return found


def side_by_side(name: str, root: Path, python: Path) -> tuple[float, Timing, Timing]:
    manual, red = manual_loop(root, python)
    ours, again = falsify(root, python), falsify(root, python, cached=True)
    if red != {row["id"] for row in rows(root) if row["failed"]}:
        raise SystemExit(f"{name}: falsify and plain pytest disagree")
    repeat = f"{again.seconds:.2f} s ({sum(bool(row['cached']) for row in rows(root))} reused)"
    cells = [name, len(rows(root)), *(f"{seconds:.1f} s" for seconds in (manual, ours.seconds))]
    print("|", " | ".join(map(str, [*cells, f"{manual / ours.seconds:.1f}×", repeat])), "|", flush=True)
    return manual / ours.seconds, ours, again


def main(work: Path, parts: Sequence[str]) -> None:
    print("| project | mutants | manual loop | falsify | speed-up | falsify again |\n|" + "---|" * 6)
    notes = []
    if "published" in parts:
        ratios = [side_by_side(name, *projects.published(work, name))[0] for name in projects.PUBLISHED]
        notes.append(f"Published packages, geometric mean: {statistics.geometric_mean(ratios):.1f}× the manual loop.")
    if "made-up" in parts:
        python = projects.environment(work / "plain", "pytest")
        small = projects.made_up(work / "small", 10)
        _, hundred, again = side_by_side("ten suites of ten quick tests", small, python)
        cold = statistics.median(
            timed([python, "-m", "pytest", "-q", "tests/test_part0.py"], small)[0] for _ in range(5)
        )
        many = falsify(projects.made_up(work / "many", 50), python)
        large = falsify(projects.made_up(work / "large", 10, ballast=20_000), python)
        notes += [
            f"Nothing changed: {again.seconds:.2f} s, against {cold:.2f} s for one cold pytest run.",
            f"500 mutants: {many.seconds:.1f} s, {many.seconds / hundred.seconds:.1f}× the time of 100, "
            f"with no process over {many.megabytes:.0f} MB.",
            f"100 mutants among 20,000 more files: {large.seconds:.1f} s.",
        ]
    print("", *(f"- {note}" for note in notes), sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2:] or ("published", "made-up"))
