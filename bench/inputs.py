"""How often a survivor gets an input, and how often a rewrite that hides one is cleared.

Usage: inputs.py WORK_FOLDER [PACKAGE==VERSION ...]

For each package, `discover` judges one shard of the mutants. Plain pytest then runs each suggested test without and
with its mutant. Last, survivors are hidden in ruff's rewrite of their function, one to a function, for `prove`.
"""

import ast
import difflib
import json
import random
import subprocess
import sys
from collections import Counter, defaultdict
from itertools import islice, zip_longest
from pathlib import Path

import projects
from projects import ENV, call

# Each package, and the source to mutate.
PACKAGES = {"isodate==0.7.2": "src/isodate", "parse==1.20.2": "parse.py", "schedule==1.2.2": "schedule"}
SHARD = "1/3"
MOST_ROUNDS = 6
RULES = "SIM,C4,RET,PERF,PIE,FURB,UP008,UP028,UP031,UP032,PLR1714,PLR5501,RUF005"


class Subject:
    def __init__(self, work: Path, requirement: str) -> None:
        self.root = projects.unpacked(work, requirement)
        self.python = projects.environment(self.root.parent / "env", "pytest", "ruff==0.14.0", "-e", self.root)
        self.reset()

    def reset(self) -> None:
        call("git", "checkout", "-q", ".", cwd=self.root)

    def run(self, *command: object, text: str = "") -> subprocess.CompletedProcess[str]:
        words = [str(word) for word in command]
        return subprocess.run(words, cwd=self.root, env=ENV, input=text, capture_output=True, text=True, check=False)

    def falsify(self, *args: str) -> dict:
        # With a budget, the search is not cut short on a busy machine.
        options = ("--python", self.python, "--format", "json", "--budget", 7200)
        return json.loads(self.run(sys.executable, "-m", "falsify", *args, *options).stdout)

    def apply(self, diff: str) -> None:
        self.run("git", "apply", text=diff).check_returncode()

    def pytest(self, *tests: str) -> int:
        for stale in self.root.rglob("*.pyc"):
            stale.unlink()
        return self.run(self.python, "-m", "pytest", "-q", "-p", "no:cacheprovider", *tests).returncode

    def rewritten(self, text: str) -> str:
        options = ("--isolated", "--no-cache", "--target-version=py310", f"--select={RULES}")
        return self.run(
            self.python.with_name("ruff"), "check", "--fix-only", "--unsafe-fixes", *options, "-", text=text
        ).stdout


def check_tests(subject: Subject, receipt: dict) -> Counter[str]:
    """Count the rows whose test passes with the whole patch applied, and fails alone under the row's mutant."""
    rows = [row for row in receipt["mutants"] if row.get("difference", {}).get("test")]
    if not rows:
        return Counter()
    subject.apply(receipt["patch"])
    all_pass = subject.pytest(*{row["difference"]["test"] for row in rows}) == 0
    counts = Counter(tests=len(rows))
    for row in rows:
        test, file = row["difference"]["test"], subject.root / row["file"]
        passes, original = all_pass or subject.pytest(test) == 0, file.read_bytes()
        subject.apply(row["diff"])
        holds = passes and subject.pytest(test) == 1
        file.write_bytes(original)
        counts["as claimed"] += holds
        if not holds:
            print(f"not as claimed: {row['id']} {test}", file=sys.stderr)
    subject.reset()
    return counts


def functions(text: str) -> dict[str, str]:
    """The text of each function and method, by its dotted name. Those that share a name are left out."""
    lines, tree = text.splitlines(keepends=True), ast.parse(text)
    scopes = [("", tree), *((f"{node.name}.", node) for node in tree.body if isinstance(node, ast.ClassDef))]
    found = [
        (prefix + node.name, node)
        for prefix, scope in scopes
        for node in scope.body
        if isinstance(node, ast.FunctionDef)
    ]
    counts = Counter(name for name, _ in found)
    return {name: "".join(lines[node.lineno - 1 : node.end_lineno]) for name, node in found if counts[name] == 1}


def changed_lines(old: str, new: str) -> set[int]:
    """Of `new`, from 0. A removal counts as the lines on either side."""
    steps = difflib.SequenceMatcher(None, old.splitlines(), new.splitlines(), autojunk=False).get_opcodes()
    return {line for tag, _, _, a, b in steps if tag != "equal" for line in range(a, b) or (a - 1, a)}


def hidden_mutants(subject: Subject, survivors: list[dict]) -> dict[tuple[str, str], list[dict]]:
    """For each function that ruff rewrites, its survivors. Those on rewritten lines come first, in a seeded order."""
    found = defaultdict(list)
    for row in random.Random(0).sample(survivors, len(survivors)):
        text = (subject.root / row["file"]).read_text()
        subject.apply(row["diff"])
        mutated_text = (subject.root / row["file"]).read_text()
        subject.reset()
        old, mutated, clean, hiding = map(
            functions, (text, mutated_text, *map(subject.rewritten, (text, mutated_text)))
        )
        for name in (name for name in old if mutated.get(name, old[name]) != old[name]):
            # A rewrite that needs a new import is left out, as only the function is carried over.
            needs_import = "contextlib." in hiding[name] or "operator." in hiding[name]
            if hiding[name] not in (mutated[name], clean[name]) and not needs_import:
                lines = changed_lines(clean[name], hiding[name])
                near = {line + step for line in changed_lines(mutated[name], hiding[name]) for step in (-1, 0, 1)}
                case = {
                    "row": row,
                    "old": old[name],
                    "new": hiding[name],
                    "lines": lines,
                    "touched": bool(lines & near),
                }
                found[row["file"], name].append(case)
    return {key: sorted(cases, key=lambda case: not case["touched"]) for key, cases in found.items()}


def check_rewrites(subject: Subject, survivors: list[dict]) -> Counter[str]:
    """A mutant counts as cleared if its lines have `no-difference`, and no finding is on them."""
    by_function, counts = hidden_mutants(subject, survivors), Counter[str]()
    for turn in islice(zip_longest(*by_function.values()), MOST_ROUNDS):
        cases = [(path, name, case) for (path, name), case in zip(by_function, turn, strict=True) if case]
        for path, _, case in cases:
            (subject.root / path).write_text((subject.root / path).read_text().replace(case["old"], case["new"]))
        account = subject.falsify("prove", "HEAD")["account"]
        for path, name, case in cases:
            first = (subject.root / path).read_text().partition(case["new"])[0].count("\n") + 1
            statuses = {
                entry["status"]
                for entry in account
                if entry["file"] == path and entry.get("scope", "").startswith(name)
                if "lines" not in entry
                or any(entry["lines"][0] <= first + n <= entry["lines"][1] for n in case["lines"])
            }
            is_cleared = "no-difference" in statuses and "unpinned" not in statuses
            counts.update(hidden=1, touched=case["touched"], cleared=is_cleared, reported="unpinned" in statuses)
            if "unpinned" not in statuses:
                print(f"{sorted(statuses)}: {case['row']['id']}\n{case['row']['diff']}", file=sys.stderr)
        subject.reset()
    return counts


def main(work: Path, requirements: list[str]) -> None:
    columns = ("reached", "differences", "tests", "as claimed", "hidden", "touched", "reported", "cleared")
    print(f"| package | {' | '.join(columns)} |\n|" + "---|" * (1 + len(columns)))
    for requirement in requirements:
        subject = Subject(work, requirement)
        receipt = subject.falsify("discover", PACKAGES[requirement], "--shard", SHARD)
        (subject.root.parent / "discover.json").write_text(json.dumps(receipt))
        reached = [
            row for row in receipt["mutants"] if row["verdict"] == "survived" and row.get("survival") != "not-reached"
        ]
        counts = Counter(reached=len(reached), differences=sum("difference" in row for row in reached))
        print(requirement, dict(counts), file=sys.stderr, flush=True)
        counts.update(check_tests(subject, receipt))
        counts.update(check_rewrites(subject, reached))
        print(f"| {requirement} | {' | '.join(str(counts[column]) for column in columns)} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2:] or list(PACKAGES))
