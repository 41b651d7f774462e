"""Time `falsify discover` beside `mutmut run` on published modules, and print a Markdown table.

    python bench/versus_mutmut.py WORK_FOLDER

Both tools get the same module, test file, interpreter and number of workers. Each run starts with no stored results,
and the times include start-up. Exits 1 if a verdict differs under `--isolation fresh`, or the target is missed.
"""

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

MUTMUT = "mutmut==3.10.0"
WORKERS = "2"
TARGET = 2.0


class Subject(NamedTuple):
    name: str
    version: str
    package: str
    module: str
    tests: str
    isolation: str = "fork"
    """The quickest `process_isolation` under which mutmut works there."""


SUBJECTS = (
    Subject("humanize", "4.17.0", "src/humanize", "src/humanize/filesize.py", "tests/test_filesize.py", "forkserver"),
    Subject("humanize", "4.17.0", "src/humanize", "src/humanize/lists.py", "tests/test_lists.py", "forkserver"),
)


class Timing(NamedTuple):
    seconds: float
    cpu: float
    mutants: int

    @property
    def rate(self) -> float:
        return self.mutants / self.seconds

    def __str__(self) -> str:
        return f"{self.mutants} in {self.seconds:.1f} s ({self.cpu:.1f} s CPU): {self.rate:.1f} a second"


def call(*command: object, cwd: Path, allowed: tuple[int, ...] = (0,)) -> str:
    # Both tools run as they do for users, with bytecode cached.
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True, check=False)
    if done.returncode not in allowed:
        sys.exit(f"{' '.join(map(str, command))} exited {done.returncode}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def timed(*command: object, cwd: Path, allowed: tuple[int, ...] = (0,)) -> tuple[float, float, str]:
    def cpu() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    started, spent = time.monotonic(), cpu()
    output = call(*command, cwd=cwd, allowed=allowed)
    return time.monotonic() - started, cpu() - spent, output


def prepare(subject: Subject, work: Path) -> tuple[Path, Path]:
    """The unpacked project, and the `bin` folder of an environment that has it, pytest and mutmut."""
    stem = f"{subject.name}-{subject.version}"
    root, home, ready = work / stem, work / f"{stem}-env", work / f"{stem}-ready"
    if not ready.exists():
        call(sys.executable, "-m", "venv", "--clear", home, cwd=work)
        pip = home / "bin" / "pip"
        call(pip, "download", "--no-deps", "--no-binary", subject.name, f"{subject.name}=={subject.version}", cwd=work)
        call("tar", "xzf", f"{stem}.tar.gz", cwd=work)
        call(pip, "install", "pytest", MUTMUT, "-e", root, cwd=work)
        ready.touch()
    settings = {
        "source_paths": [subject.package],
        "only_mutate": [subject.module],
        "pytest_add_cli_args_test_selection": [subject.tests],
        "process_isolation": subject.isolation,
    }
    # Subjects may share a project, so an earlier one's table is replaced.
    file, header = root / "pyproject.toml", "\n[tool.mutmut]\n"
    table = "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
    file.write_text(file.read_text(encoding="utf-8").partition(header)[0] + header + table, encoding="utf-8")
    return root, home / "bin"


def clear(root: Path) -> None:
    for name in ("mutants", ".falsify"):
        shutil.rmtree(root / name, ignore_errors=True)


def run_mutmut(subject: Subject, root: Path, programs: Path) -> Timing:
    clear(root)
    seconds, cpu, _ = timed(programs / "mutmut", "run", "--max-children", WORKERS, cwd=root)
    results = json.loads((root / "mutants" / f"{subject.module}.meta").read_bytes())["exit_code_by_key"]
    return Timing(seconds, cpu, sum(status is not None for status in results.values()))


def run_falsify(subject: Subject, root: Path, programs: Path, *flags: str) -> tuple[Timing, list[object]]:
    clear(root)
    command = [sys.executable, "-m", "falsify", "discover", subject.module, "--suite", subject.tests, *flags]
    command += ["--python", str(programs / "python"), "--jobs", WORKERS, "--format", "json"]
    seconds, cpu, output = timed(*command, cwd=root, allowed=(0, 1))
    verdicts: list[object] = [(row["line"], row["edit"], row["verdict"]) for row in json.loads(output)["mutants"]]
    return Timing(seconds, cpu, len(verdicts)), verdicts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path, help="the folder for downloads and environments, which are reused")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each tool, of which the quickest counts")
    parser.add_argument("--no-fresh", action="store_true", help="skip the slow check against `--isolation fresh`")
    parser.add_argument("--only", choices=[subject.module for subject in SUBJECTS], help="one module")
    args = parser.parse_args()
    work = args.work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    print(
        f"| module | {MUTMUT.replace('==', ' ')} | falsify discover | ratio | verdicts as under `--isolation fresh` |"
    )
    print("|---|---|---|---|---|")
    is_met = True
    for subject in (each for each in SUBJECTS if args.only in (None, each.module)):
        place = prepare(subject, work)
        rounds = [(run_mutmut(subject, *place), *run_falsify(subject, *place)) for _ in range(args.rounds)]
        theirs, ours = min(each[0] for each in rounds), min(each[1] for each in rounds)
        agreement = "not checked"
        if not args.no_fresh:
            fresh = run_falsify(subject, *place, "--isolation", "fresh")[1]
            same = min(sum(a == b for a, b in zip(each[2], fresh, strict=True)) for each in rounds)
            agreement = f"{same} of {len(fresh)}"
            is_met &= same == len(fresh)
        is_met &= ours.rate >= TARGET * theirs.rate
        name = f"{subject.name} {subject.version} `{Path(subject.module).name}`"
        print(f"| {name} | {theirs} | {ours} | {ours.rate / theirs.rate:.1f}× | {agreement} |", flush=True)
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
