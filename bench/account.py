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
from pathlib import Path
from typing import Any

import projects
from projects import ENV, GIT_USER, call
from unidiff import PatchSet

SUBJECTS = {"h11==0.16.0": "h11", "parse==1.20.2": "parse.py", "tabulate==0.9.0": "tabulate"}
"""Each source package, and the code to mutate."""
EXTRAS = {"parse==1.20.2": ["pytest-cov"]}
LISTED = ("unpinned", "noted")
SHARDS = 8


def falsify(root: Path, python: Path, *args: str) -> dict[str, Any]:
    command = [sys.executable, "-m", "falsify", *args, "--python", str(python), "--format", "json"]
    done = subprocess.run(command, cwd=root, env=ENV, capture_output=True, check=False)
    if not done.stdout:
        raise SystemExit(done.stderr.decode(errors="replace"))
    return json.loads(done.stdout)


def survivors(root: Path, python: Path, code: str, count: int, chance: random.Random) -> list[str]:
    """The diffs of some survivors. Shards are judged, in a seeded order, only until there are enough."""
    found: list[str] = []
    for shard in chance.sample(range(1, SHARDS + 1), SHARDS):
        if len(found) < count:
            rows = falsify(root, python, "discover", code, "--shard", f"{shard}/{SHARDS}")["mutants"]
            found += [row["diff"] for row in rows if row["verdict"] == "survived"]
    return chance.sample(sorted(found), min(count, len(found)))


def status_of(diff: str, account: list[dict[str, Any]]) -> str:
    """The most pressing status among the lines that a diff adds and the removals in its file."""
    [file] = PatchSet(diff)
    added = {line.target_line_no for hunk in file for line in hunk if line.is_added}
    entries = (entry for entry in account if entry["file"] == file.path)
    statuses = {
        entry["status"]
        for entry in entries
        if "lines" not in entry or not added.isdisjoint(range(entry["lines"][0], entry["lines"][1] + 1))
    }
    return next((status for status in LISTED if status in statuses), min(statuses, default="absent"))


def measure(work: Path, requirement: str, count: int, seed: int) -> Counter[str]:
    root = projects.unpacked(work, requirement)
    python = projects.environment(root.parent / "env", "pytest", *EXTRAS.get(requirement, []))
    kept = root.parent / f"survivors-{seed}-{count}.json"
    if not kept.exists():
        kept.write_text(json.dumps(survivors(root, python, SUBJECTS[requirement], count, random.Random(seed))))
    tally: Counter[str] = Counter()
    for diff in json.loads(kept.read_text()):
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
    parser.add_argument("--count", type=int, default=105, help="changes for each package")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", choices=SUBJECTS, help="measure one package")
    args = parser.parse_args()
    missed = 0
    print("| package | changes | `unpinned` | `noted` | any other status |\n|" + "---|" * 5)
    for requirement in [args.only] if args.only else SUBJECTS:
        tally = measure(args.work.resolve(), requirement, args.count, args.seed)
        others = {status: count for status, count in tally.items() if status not in LISTED}
        missed += sum(others.values())
        cells = [requirement.replace("==", " "), tally.total(), *map(tally.__getitem__, LISTED), others or 0]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
