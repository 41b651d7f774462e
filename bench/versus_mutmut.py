"""Time `falsify discover` beside `mutmut run` on whole published packages, and print a Markdown table.

Both tools get the same package, tests, interpreter and number of workers. Each starts with no stored results, and the
times include start-up. A tool that has not finished within the budget is stopped, and what it has judged counts.
The time of `discover` is that of its last verdict, after which it looks for inputs.
Exits 1 if plain pytest disagrees with a sampled verdict.
"""

import argparse
import json
import os
import random
import re
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import projects
from projects import ENV

MUTMUT = "mutmut==3.10.0"
WORKERS = 2
MEMORY_KB = 4 * 1024 * 1024
PYTEST_SECONDS = 180
SLOW_SUITE_SECONDS = 2
"""In a slower suite, a catch is checked by running the test that `discover` names. A survivor always meets them all."""
JsonRow = dict[str, Any]


class Subject(NamedTuple):
    requirement: str
    package: str
    tests: tuple[str, ...]
    extras: tuple[str, ...] = ()
    isolation: str = "fork"
    """The quickest `process_isolation` under which mutmut works there."""
    also_copy: tuple[str, ...] = ()
    """What the tests read, and mutmut would not copy."""
    budget: float = 45
    """Seconds for each tool."""


SUBJECTS = {
    "inflection": Subject("inflection==0.5.1", "inflection", ("test_inflection.py",)),
    "humanize": Subject(
        "humanize==4.17.0",
        "src/humanize",
        ("tests", "--ignore=tests/test_benchmarks.py"),
        ("freezegun",),
        "forkserver",
        ("scripts",),
    ),
    "cachetools": Subject("cachetools==5.5.2", "src/cachetools", ("tests",)),
    "more-itertools": Subject("more-itertools==10.8.0", "more_itertools", ("tests",), budget=110),
}


class Timing(NamedTuple):
    seconds: float
    judged: int
    generated: int

    @property
    def rate(self) -> float:
        return self.judged / self.seconds

    def __str__(self) -> str:
        of = f" of {self.generated}" if self.judged < self.generated else ""
        return f"{self.judged}{of} in {self.seconds:.0f} s"


def prepare(subject: Subject, work: Path) -> tuple[Path, Path]:
    """The unpacked project, and an interpreter that has it, pytest and mutmut."""
    root = projects.unpacked(work, subject.requirement)
    python = projects.environment(root.parent / "env", "pytest", MUTMUT, *subject.extras, "-e", root)
    settings = {
        "source_paths": [subject.package],
        "pytest_add_cli_args_test_selection": subject.tests,
        "process_isolation": subject.isolation,
        "also_copy": subject.also_copy,
    }
    file, header = root / "pyproject.toml", "\n[tool.mutmut]\n"
    own = file.read_text(encoding="utf-8").partition(header)[0] if file.exists() else ""
    table = "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
    file.write_text(own + header + table, encoding="utf-8")
    for name in ("mutants", ".falsify"):
        shutil.rmtree(root / name, ignore_errors=True)
    return root, python


def with_memory_limit(*command: str) -> list[str]:
    """The command with a limit on each of its processes, since some mutants allocate without end."""
    return ["sh", "-c", f'ulimit -v {MEMORY_KB} && exec "$@"', "sh", *command]


def stored_statuses(path: Path) -> list[int | None]:
    """mutmut writes this file anew after each result, so it may be found half written."""
    for _ in range(10_000):
        with suppress(json.JSONDecodeError):
            return list(json.loads(path.read_bytes())["exit_code_by_key"].values())
        time.sleep(0.001)
    raise SystemExit(f"{path} is not JSON.")


def run_mutmut(root: Path, python: Path, budget: float) -> Timing:
    command = with_memory_limit(str(python.with_name("mutmut")), "run", "--max-children", str(WORKERS))
    started = time.monotonic()
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, cwd=root, env=ENV, stdout=quiet, stderr=quiet, start_new_session=True) as process:
        try:
            with suppress(subprocess.TimeoutExpired):
                process.wait(budget)
            statuses = [status for path in (root / "mutants").rglob("*.meta") for status in stored_statuses(path)]
            seconds = time.monotonic() - started
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)  # an interrupt does not always stop it
    shutil.rmtree(root / "mutants")
    return Timing(seconds, sum(status is not None for status in statuses), len(statuses))


def run_falsify(subject: Subject, root: Path, python: Path, budget: float) -> tuple[Timing, dict[str, Any]]:
    command = [sys.executable, "-m", "falsify", "discover", subject.package, *(f"--suite={a}" for a in subject.tests)]
    command += ["--python", str(python), "--jobs", str(WORKERS), "--budget", str(budget), "--format", "json"]
    started = time.monotonic()
    with tempfile.TemporaryFile() as output:
        with subprocess.Popen(command, cwd=root, env=ENV, stdout=output, stderr=subprocess.PIPE) as process:
            ends = [time.monotonic() for line in process.stderr or () if re.match(rb"\[(\d+)/\1] ", line)]
        output.seek(0)
        found = json.load(output)
    judged, seconds = len(found["mutants"]), min([*ends, time.monotonic()]) - started
    return Timing(seconds, judged, judged + len(found["pending"])), found


def plain_verdict(subject: Subject, copy: Path, python: Path, tests: Sequence[str]) -> str:
    """What plain pytest finds in a copy of the project, whose code comes ahead of the installed one."""
    for folder in list(copy.joinpath(subject.package).rglob("__pycache__")):
        shutil.rmtree(folder)
    env = ENV | {"PYTHONPATH": str(copy.joinpath(subject.package).parent)}
    command = [str(python), "-m", "pytest", "-qx", *tests]
    limited = with_memory_limit(*command)
    try:
        run = subprocess.run(limited, cwd=copy, env=env, capture_output=True, check=False, timeout=PYTEST_SECONDS)
    except subprocess.TimeoutExpired:
        return "timeout"
    return {0: "survived", 1: "caught"}.get(run.returncode, f"status {run.returncode}")


def disagreements(
    subject: Subject, root: Path, python: Path, rows: list[JsonRow], red: list[str], is_slow: bool
) -> list[str]:
    """The ids of the rows whose edit, made with git, does something else under plain pytest."""

    def check_share(number: int) -> list[str]:
        copy, found = root.with_name(f"copy-{number}"), []
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(root, copy, symlinks=True, ignore=shutil.ignore_patterns("__pycache__", ".falsify"))
        for row in rows[number::WORKERS]:
            subprocess.run(["git", "apply", "-"], cwd=copy, input=row["diff"].encode(), check=True)
            tests = (
                row["failed"]
                if is_slow and row["failed"]
                else [*subject.tests, *(f"--deselect={test}" for test in red)]
            )
            found += [row["id"]] if plain_verdict(subject, copy, python, tests) != row["verdict"] else []
            subprocess.run(["git", "apply", "-R", "-"], cwd=copy, input=row["diff"].encode(), check=True)
        return found

    with ThreadPoolExecutor(WORKERS) as pool:
        return [name for share in pool.map(check_share, range(WORKERS)) for name in share]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path, help="the folder for downloads and environments, which are reused")
    parser.add_argument("--only", nargs="+", choices=SUBJECTS, default=SUBJECTS, help="the packages to measure")
    parser.add_argument("--budget", type=float, help="seconds for each tool on each package (default: 45 to 110)")
    parser.add_argument("--sample", type=int, default=100, help="verdicts a package to check against plain pytest")
    args = parser.parse_args()
    print(
        "| package | suite | mutmut | `discover` | mutants a second | again | as under plain pytest |\n|" + "---|" * 7
    )
    ratios, wrong = [], []
    for subject in map(SUBJECTS.__getitem__, args.only):
        root, python = prepare(subject, args.work.resolve())
        budget = args.budget or subject.budget
        started = time.monotonic()
        subprocess.run([python, "-m", "pytest", "-q", *subject.tests], cwd=root, env=ENV, capture_output=True)
        suite_seconds = time.monotonic() - started
        theirs = run_mutmut(root, python, budget)
        if not theirs.judged:
            sys.exit(f"mutmut judged nothing. Run it in {root} to see why.")
        ours, found = run_falsify(subject, root, python, budget)
        again = f"{run_falsify(subject, root, python, budget)[0].seconds:.1f} s" if found["complete"] else "–"
        rows = [row for row in found["mutants"] if row["verdict"] in ("caught", "survived")]
        sample = random.Random(0).sample(rows, min(args.sample, len(rows)))
        wrong += (
            differing := disagreements(
                subject, root, python, sample, found["already_red"], suite_seconds > SLOW_SUITE_SECONDS
            )
        )
        ratios.append(ours.rate / theirs.rate)
        cells = [subject.requirement.replace("==", " "), f"{suite_seconds:.1f} s", theirs, ours, f"{ratios[-1]:.2f}×"]
        cells += [again, f"{len(sample) - len(differing)} of {len(sample)}"]
        print("|", " | ".join(map(str, cells)), "|", flush=True)
    print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.2f}× mutmut's mutants a second.", *wrong, sep="\n")
    return int(bool(wrong))


if __name__ == "__main__":
    sys.exit(main())
