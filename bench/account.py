"""Commit each of some of `discover`'s survivors as a change, and see what `falsify prove` says of its lines.

The tests are known to miss such a change, so it needs no labels: each must be listed as `unpinned` or `noted`.
Prints a Markdown table, and exits 1 if one is not.
"""

import argparse
import json
import random
import shutil
import subprocess
import sys
from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import Any

import projects
from projects import ENV, GIT_USER, call
from unidiff import PatchSet

SUBJECTS = {
    "isodate==0.7.2": ("src/isodate", ["1/3"]),
    "parse==1.20.2": ("parse.py", ["1/3"]),
    "schedule==1.2.2": ("schedule", ["1/3", "2/3"]),
}
"""Each source package, the code to mutate, and the shards of its mutants whose survivors are all taken."""
LISTED = ("unpinned", "noted")


def falsify(root: Path, python: Path, *args: str) -> dict[str, Any]:
    command = [sys.executable, "-m", "falsify", *args, "--python", str(python), "--format", "json"]
    done = subprocess.run(command, cwd=root, env=ENV, capture_output=True, check=False)
    if not done.stdout:
        raise SystemExit(done.stderr.decode(errors="replace"))
    return json.loads(done.stdout)


def survivors(root: Path, python: Path, code: str, shard: str) -> list[str]:
    """The diffs of a shard's survivors. They are kept, so that a second measurement needs no `discover`."""
    kept = root.parent / f"discover-{shard.replace('/', '-of-')}.json"
    if not kept.exists():
        kept.write_text(json.dumps(falsify(root, python, "discover", code, "--shard", shard)))
    return [row["diff"] for row in json.loads(kept.read_text())["mutants"] if row["verdict"] == "survived"]


def status_of(diff: str, account: list[dict[str, Any]]) -> str:
    """The most pressing status among the lines that a diff adds and the removals in its file."""
    [file] = PatchSet(diff)
    added = {line.target_line_no for hunk in file for line in hunk if line.is_added}
    # A line that goes from within a statement changes the lines around it.
    added = added or {
        after.target_line_no for hunk in file for line, after in pairwise(hunk) if line.is_removed and after.is_context
    }
    entries = (entry for entry in account if entry["file"] == file.path)
    statuses = {
        entry["status"]
        for entry in entries
        if "lines" not in entry or not added.isdisjoint(range(entry["lines"][0], entry["lines"][1] + 1))
    }
    return next((status for status in LISTED if status in statuses), min(statuses, default="absent"))


def measure(work: Path, requirement: str, seed: int) -> Counter[str]:
    root = projects.unpacked(work, requirement)
    python = projects.environment(root.parent / "env", "pytest", "-e", root)
    code, shards = SUBJECTS[requirement]
    diffs = [diff for shard in shards for diff in survivors(root, python, code, shard)]
    tally: Counter[str] = Counter()
    for diff in random.Random(seed).sample(diffs, len(diffs)):
        subprocess.run(["git", "apply", "-"], cwd=root, input=diff.encode(), check=True)
        call("git", *GIT_USER, "commit", "-qam", "A survivor", cwd=root)
        try:
            status = status_of(diff, falsify(root, python, "prove", "HEAD~1", "--jobs", "1")["account"])
        finally:
            call("git", "reset", "-q", "--hard", "HEAD~1", cwd=root)
            shutil.rmtree(root / "reports", ignore_errors=True)
        tally[status] += 1
        print(status if status in LISTED else f"{status}:\n{diff}", file=sys.stderr, flush=True)
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder for the packages")
    parser.add_argument("--seed", type=int, default=1, help="for the order of the changes")
    parser.add_argument("--only", choices=SUBJECTS, help="measure one package")
    args = parser.parse_args()
    missed = 0
    print("| package | changes | `unpinned` | `noted` | any other status |\n|" + "---|" * 5)
    for requirement in [args.only] if args.only else SUBJECTS:
        tally = measure(args.work.resolve(), requirement, args.seed)
        others = {status: count for status, count in tally.items() if status not in LISTED}
        missed += sum(others.values())
        cells = [requirement.replace("==", " "), tally.total(), *map(tally.__getitem__, LISTED), others or 0]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
