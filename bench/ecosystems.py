"""Time a second `falsify check --no-cache` beside the manual loop, on a package of each ecosystem.

Usage: ecosystems.py WORK_FOLDER [zod] [pflag] [semver] [googletest]

The mutants are guards, evenly spread over a part of one file. The first `check` finds which tests each one fails, and
the timed one holds it to that. The manual loop edits, builds incrementally, runs the same tests once, and restores.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit
from projects import ENV, GIT_USER, call
from speed import breaks

from falsify import languages

_VITEST_CONFIG = 'export default { resolve: { alias: { "zod/v3": new URL("src/v3", import.meta.url).pathname } } };\n'


class Subject(NamedTuple):
    fetch: Callable[[Path], None]
    file: str
    scope: str
    """Guards are taken from the defs whose dotted names start with this."""
    suite: list[str]
    by_hand: str
    """A shell line that builds and runs the same tests."""
    setup_by_hand: str = "true"
    passes_by_hand: int = 1
    """Go caches each build by its content. falsify's second command gains from that, so the manual loop may too."""
    mutants: int = 10


def debian(package: str, folder: str) -> Callable[[Path], None]:
    def fetch(root: Path) -> None:
        with tempfile.TemporaryDirectory() as temp:
            call("apt-get", "download", package, cwd=Path(temp))
            call("dpkg-deb", "--extract", next(Path(temp).glob("*.deb")), temp)
            shutil.copytree(next(Path(temp).glob(folder)), root)

    return fetch


def zod(root: Path) -> None:
    """The package ships its source and tests. The tests import it by name, so that name must lead to the source."""
    with tempfile.TemporaryDirectory() as temp:
        call("npm", "install", "--prefix", temp, "zod@3.25.76")
        shutil.copytree(Path(temp, "node_modules/zod/src"), root / "src")
    (root / "package.json").write_text('{"name": "subject", "type": "module", "scripts": {"test": "vitest run"}}\n')
    (root / "vitest.config.js").write_text(_VITEST_CONFIG)
    call("npm", "install", "--save-dev", "--no-package-lock", "vitest@3.2", cwd=root)


def semver(root: Path) -> None:
    """Its one dependency is optional. Without it, cargo needs no registry."""
    debian("librust-semver-dev", "usr/share/cargo/registry/semver-*")(root)
    manifest = tomlkit.parse((root / "Cargo.toml").read_bytes())
    del manifest["dependencies"]
    (root / "Cargo.toml").write_text(tomlkit.dumps(manifest), encoding="utf-8")


_ZOD_TESTS = ["src/v3/tests/string.test.ts"]
_SEMVER_TESTS = ["--test", "test_version", "--test", "test_version_req"]
_FILEPATH_TEST = "googletest-filepath-test"
SUBJECTS = {
    "zod": Subject(
        zod, "src/v3/types.ts", "ZodString._parse", _ZOD_TESTS, f"node_modules/.bin/vitest run {_ZOD_TESTS[0]}"
    ),
    "pflag": Subject(
        debian("golang-github-spf13-pflag-dev", "usr/share/gocode/src/github.com/spf13/pflag"),
        "flag.go",
        "FlagSet.parse",
        ["."],
        "go test -vet=off -count=1 .",
        passes_by_hand=2,
    ),
    "semver": Subject(
        semver,
        "src/parse.rs",
        "",
        _SEMVER_TESTS,
        f"cargo test --no-fail-fast {' '.join(_SEMVER_TESTS)}",
    ),
    "googletest": Subject(
        debian("googletest", "usr/src/googletest"),
        "googletest/src/gtest-filepath.cc",
        "",
        ["-Dgtest_build_tests=ON", "-DBUILD_GMOCK=OFF", "--target", _FILEPATH_TEST, "-R", _FILEPATH_TEST],
        f"cmake --build ../build -j{os.cpu_count()} --target {_FILEPATH_TEST} && ../build/googletest/{_FILEPATH_TEST}",
        "cmake -S . -B ../build -Dgtest_build_tests=ON -DBUILD_GMOCK=OFF",
        mutants=4,
    ),
}


def check(root: Path) -> tuple[float, list[dict[str, Any]]]:
    started = time.monotonic()
    command = [sys.executable, "-m", "falsify", "check", "--no-cache", "--format", "json"]
    done = subprocess.run(command, cwd=root, env=ENV, capture_output=True, text=True, check=False)
    if not done.stdout:
        sys.exit(done.stderr)
    return time.monotonic() - started, json.loads(done.stdout)["mutants"]


def write_spec(root: Path, subject: Subject) -> float:
    """Declare the mutants as the first `check` finds them to be. Returns the seconds that it took."""
    candidates = languages.generate(subject.file, (root / subject.file).read_bytes())
    guards = [one.edit for one in candidates if one.is_guard and (one.edit.scope or "").startswith(subject.scope)]
    tables: dict[str, dict[str, Any]] = {}
    for number in range(subject.mutants):
        edit, name = guards[number * len(guards) // subject.mutants], f"guard-{number}"
        table = {"id": name, "in": edit.scope, "delete_guard": edit.args[0], "occurrence": edit.occurrence}
        tables[name] = {key: value for key, value in table.items() if value} | {"expect": "green"}

    def write() -> None:
        document = {"file": subject.file, "suite": subject.suite, "mutant": list(tables.values())}
        (root / "mutants" / "bench.toml").write_text(tomlkit.dumps(document), encoding="utf-8")

    (root / "mutants").mkdir(exist_ok=True)
    write()
    seconds, rows = check(root)
    for row in rows:
        if row["verdict"] == "baseline-red":
            sys.exit(f"{row['cause']}\n{row['excerpt']}")
        if row["failed"]:
            tables[row["id"]] |= {"falsifier": row["failed"], "failures": "any"}
            del tables[row["id"]]["expect"]
    write()
    return seconds


def manual_loop(root: Path, subject: Subject) -> tuple[float, set[str]]:
    """The seconds for the loop, after a first build that is not timed, and the mutants that went red."""

    def shell(line: str, seconds: int = 600) -> int:
        command = ["timeout", str(seconds), "sh", "-c", line]
        return subprocess.run(command, cwd=root, env=ENV, capture_output=True, check=False).returncode

    every = breaks(root)
    if shell(subject.setup_by_hand) or shell(subject.by_hand):
        sys.exit(f"`{subject.by_hand}` fails in {root} with no mutant.")
    for _ in range(subject.passes_by_hand):
        started, red = time.monotonic(), set()
        for each in every:
            (root / each.file).write_bytes(each.after)
            try:
                red |= {each.id} if shell(subject.by_hand, 30) else set()
            finally:
                (root / each.file).write_bytes(each.before)
    return time.monotonic() - started, red


def main(work: Path, names: list[str]) -> None:
    print("| subject | first check | second check | manual loop | speed-up | verdicts | red under both |")
    print("|---|---|---|---|---|---|---|")
    for name in names or SUBJECTS:
        subject, root = SUBJECTS[name], work / name / "project"
        if not (root / ".git").exists():
            shutil.rmtree(root, ignore_errors=True)
            subject.fetch(root)
            (root / ".gitignore").write_text("node_modules/\ntarget/\nreports/\n")
            call("git", "init", "-q", cwd=root)
            call("git", "add", "-A", cwd=root)
            call("git", *GIT_USER, "commit", "-qm", "start", cwd=root)
        first = write_spec(root, subject)
        second, rows = check(root)
        by_hand, red = manual_loop(root, subject)
        verdicts = ", ".join(f"{count} {verdict}" for verdict, count in Counter(row["verdict"] for row in rows).items())
        differing = red ^ {row["id"] for row in rows if row["failed"]}
        agreement = f"{len(red - differing)}" + (
            f"; they differ on {', '.join(sorted(differing))}" if differing else ""
        )
        times = f"{first:.1f} s | {second:.1f} s | {by_hand:.1f} s | {by_hand / second:.2f}×"
        print(f"| {name} | {times} | {verdicts} | {agreement} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= SUBJECTS.keys():
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
