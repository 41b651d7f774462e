"""Weaken one assertion or drop one test at a time, and see whether `falsify prove` finds what is lost.

Usage: protection.py WORK_FOLDER [PACKAGE...] [OPTION...]

A real loss is a mutant that a full `discover` catches before the change and misses after it. After the change, a mutant
can only be missed if no other test is known to catch it, so plain pytest is run on just those mutants.
Every few losses, a second full `discover` checks that shortcut. Plain pytest also checks each loss that `prove` claims.
"Other losses" are those that it upholds in changes where `discover` has none.
"""

import argparse
import ast
import json
import random
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import PIPE
from typing import Any, NamedTuple

import projects
from projects import ENV, call

SUBJECTS = {"cachetools": ("5.5.2", []), "itsdangerous": ("2.2.0", ["freezegun"])}
"""Each package's release, and what its tests need."""
SEED = 1
OPTIONS = ["-xq", "--tb=no", "--assert=plain", "-pno:cacheprovider"]
FORKER = """
import os, signal, sys, pytest
for line in sys.stdin:
    if not os.fork():
        signal.alarm(20)
        pytest.main(line.split())
        sys.stdout.flush()
        os._exit(0)
    os.wait()
    print("\\n\\0", flush=True)
"""
"""Runs pytest in a fork, for each line of arguments."""
Row = dict[str, Any]


class Weakening(NamedTuple):
    kind: str
    path: str
    line: int
    test: str
    text: str
    """The whole file afterwards."""


class Truth(NamedTuple):
    lost: str
    """The id of one mutant that is lost, if any is."""
    discover_agrees: bool | None
    """Whether a full `discover` after the change shows a loss too, if one was run."""


def weakenings(root: Path) -> Iterator[Weakening]:
    """Each test dropped, and each of its assertions reduced to running the code that it checks."""
    for file in sorted((root / "tests").rglob("*.py")):
        path, text = file.relative_to(root).as_posix(), file.read_text(encoding="utf-8")
        functions = (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.FunctionDef))
        for test in (node for node in functions if node.name.startswith("test")):
            first = min(node.lineno for node in (test, *test.decorator_list))
            yield Weakening("drop", path, first, test.name, _replaced(text, test, "pass", first))
            for node in ast.walk(test):
                if isinstance(node, ast.stmt) and (weaker := _without_check(node)):
                    yield Weakening("weaken", path, node.lineno, test.name, _replaced(text, node, weaker, node.lineno))


def _without_check(node: ast.stmt) -> str | None:
    if isinstance(node, ast.Assert):
        return f"assert ({ast.unparse(node.test)}) is not None"
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        name = ast.unparse(node.value.func)
        if name.startswith("self.assert") and "Raises" not in name:
            return f"self.assertTrue([{', '.join(map(ast.unparse, node.value.args))}])"
    if isinstance(node, ast.With) and isinstance(expected := node.items[0].context_expr, ast.Call):
        name = ast.unparse(expected.func)
        if name.lower().endswith("raises"):
            return ast.unparse(node).replace(ast.unparse(expected), f"{name}(Exception)", 1)
    return None


def _replaced(text: str, node: ast.stmt, code: str, first: int) -> str:
    lines = text.splitlines(keepends=True)
    lines[first - 1 : node.end_lineno] = [f"{' ' * node.col_offset}{line}\n" for line in code.splitlines()]
    return "".join(lines)


class Subject:
    def __init__(self, work: Path, name: str) -> None:
        version, extras = SUBJECTS[name]
        self.root = projects.unpacked(work, f"{name}=={version}")
        self._python = projects.environment(work / name / "env", "pytest", *extras, "-e", self.root)
        call("git", "checkout", "-q", "--", ".", cwd=self.root)
        command = [str(self._python), "-B", "-c", FORKER]
        self._forker = subprocess.Popen(command, cwd=self.root, env=ENV, stdin=PIPE, stdout=PIPE, text=True)

    def falsify(self, *arguments: str) -> list[Row]:
        command = [sys.executable, "-m", "falsify", *arguments, "--python", str(self._python), "--format", "json"]
        done = subprocess.run(command, cwd=self.root, env=ENV, capture_output=True, text=True, check=False)
        if not done.stdout:
            raise SystemExit(done.stderr)
        rows: list[Row] = json.loads(done.stdout)["mutants"]
        return rows

    @contextmanager
    def changed(self, change: Weakening) -> Iterator[None]:
        (self.root / change.path).write_text(change.text, encoding="utf-8")
        try:
            yield
        finally:
            call("git", "checkout", "-q", "--", change.path, cwd=self.root)

    @contextmanager
    def mutated(self, row: Row) -> Iterator[None]:
        subprocess.run(["git", "apply", "-"], cwd=self.root, input=row["diff"].encode(), check=True)
        try:
            yield
        finally:
            call("git", "checkout", "-q", "--", "src", cwd=self.root)

    def passes(self, row: Row) -> bool:
        """Whether plain pytest passes under a row's mutant."""
        command = [str(self._python), "-B", "-m", "pytest", *OPTIONS]
        with self.mutated(row), suppress(subprocess.TimeoutExpired):
            return subprocess.run(command, cwd=self.root, env=ENV, capture_output=True, timeout=60).returncode == 0
        return False

    def catchers(self, row: Row, tests: Iterable[str]) -> list[str]:
        """The first of these tests, or of all, to fail under a row's mutant. It saves the start of a new pytest."""
        assert self._forker.stdin
        assert self._forker.stdout
        with self.mutated(row):
            print(*OPTIONS, *tests, file=self._forker.stdin, flush=True)
            output = "".join(iter(self._forker.stdout.readline, "\0\n"))
        return re.findall(r"^(?:FAILED|ERROR) (\S+::\w+)", output, re.MULTILINE)


def _is_lost(subject: Subject, change: Weakening, row: Row, caught: list[Row]) -> bool:
    """Whether a mutant is missed after the change. A test that catches it is added to the row, to save later runs."""

    def others(each: Row) -> list[str]:
        functions = (test.partition("[")[0] for test in each["failed"])
        return [test for test in functions if not test.endswith(f"::{change.test}")]

    if others(row):
        return False
    near = sorted(caught, key=lambda each: (each["file"] != row["file"], abs(each["line"] - row["line"])))
    likely = list(dict.fromkeys(test for each in near for test in others(each)))[:5]
    found = subject.catchers(row, likely) or subject.catchers(row, [])
    row["failed"] += found
    return not found and subject.passes(row)


def find_truth(subject: Subject, changes: list[Weakening], full_every: int) -> Iterator[Truth]:
    """What each change really loses. This is kept in the work folder, since `prove` has no part in it."""
    store = subject.root.parent / "truth.json"
    known = json.loads(store.read_bytes()) if store.exists() else {"changes": []}
    if "caught" not in known:
        known["caught"] = [row for row in subject.falsify("discover", "src") if row["verdict"] in ("caught", "proved")]
    yield from (Truth(*each) for each in known["changes"][: len(changes)])
    for change in changes[len(known["changes"]) :]:
        with subject.changed(change):
            lost = (row["id"] for row in known["caught"] if _is_lost(subject, change, row, known["caught"]))
            truth = Truth(next(lost, ""), None)
            if truth.lost and (1 + sum(bool(each[0]) for each in known["changes"])) % full_every == 0:
                missed = {row["id"] for row in subject.falsify("discover", "src") if row["verdict"] == "survived"}
                truth = truth._replace(discover_agrees=not missed.isdisjoint(row["id"] for row in known["caught"]))
        known["changes"].append(truth)
        store.write_text(json.dumps(known), encoding="utf-8")
        yield truth


def measure(subject: Subject, change: Weakening, truth: Truth) -> Counter[str]:
    with subject.changed(change):
        claimed = [row for row in subject.falsify("prove", "HEAD") if row["origin"] == "lost" and row["finding"]]
        missed_now = [row for row in claimed if subject.passes(row)]
    upheld = [row for row in missed_now if not subject.passes(row)]
    said = f"real loss: {truth.lost or None}, {len(claimed)} claimed, {len(upheld)} upheld"
    print(f"{change.kind} {change.path}:{change.line} {change.test}: {said}", file=sys.stderr, flush=True)
    counts = Counter({"run": 1, "found" if truth.lost else "other": bool(upheld)})
    return counts + Counter(claims=len(claimed), denied=len(claimed) - len(upheld))


def sample(root: Path, size: int) -> list[Weakening]:
    """Drops and weakenings in turn. A larger sample starts with the smaller one."""
    everything = list(weakenings(root))
    random.Random(SEED).shuffle(everything)
    by_kind = ([each for each in everything if each.kind == kind] for kind in ("drop", "weaken"))
    return [each for pair in zip(*by_kind, strict=False) for each in pair][:size]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("work", type=Path)
    parser.add_argument("packages", nargs="*", default=list(SUBJECTS))
    parser.add_argument("--changes", type=int, default=40, help="for each package, half of each kind")
    parser.add_argument("--full-every", type=int, default=10, help="repeat `discover` after every Nth real loss")
    parser.add_argument("--harmless", type=int, default=40, help="run `prove` on at most so many changes with no loss")
    options = parser.parse_intermixed_args()
    print("| package | changes | real losses | runs | found | other losses | claims | denied | `discover` agrees |")
    print("|" + "---|" * 9)
    for name in options.packages:
        subject = Subject(options.work.resolve(), name)
        changes = sample(subject.root, options.changes)
        total, checks = Counter[str](), list[bool]()
        for change, truth in zip(changes, find_truth(subject, changes, options.full_every), strict=True):
            total["real" if truth.lost else "harmless"] += 1
            checks += [] if truth.discover_agrees is None else [truth.discover_agrees]
            if truth.lost or total["harmless"] <= options.harmless:
                total += measure(subject, change, truth)
        figures = [len(changes), *(total[key] for key in ("real", "run", "found", "other", "claims", "denied"))]
        print(f"| {name} {SUBJECTS[name][0]} | {' | '.join(map(str, figures))} | {sum(checks)} of {len(checks)} |")


if __name__ == "__main__":
    main()
