"""The projects that the benchmark runs on: published packages with generated specs, and made-up ones of any size."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

import tomlkit

from falsify import languages

ENV = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "PYTEST", "VIRTUAL_ENV"))}
GIT_USER = ("-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "commit.gpgSign=false")
PROVED_A_FILE, SURVIVORS_A_FILE, TRIED_A_FILE = 4, 1, 8

# Each source package, what its tests need, and the files to mutate with the suite for each.
PUBLISHED = {
    "click==8.1.8": (
        [],
        {
            "src/click/core.py": ["tests/test_options.py", "tests/test_arguments.py"],
            "src/click/parser.py": ["tests/test_options.py", "tests/test_arguments.py"],
            "src/click/formatting.py": ["tests/test_formatting.py"],
        },
    ),
    "packaging==24.2": (
        ["pretend"],
        {
            "src/packaging/utils.py": ["tests/test_utils.py"],
            "src/packaging/metadata.py": ["tests/test_metadata.py"],
            "src/packaging/tags.py": ["tests/test_tags.py"],
        },
    ),
    "networkx==3.4.2": (
        ["numpy", "scipy", "pandas"],
        {
            "networkx/algorithms/dag.py": ["networkx/algorithms/tests/test_dag.py"],
            "networkx/classes/graph.py": ["networkx/classes/tests/test_graph.py"],
            "networkx/convert_matrix.py": ["networkx/tests/test_convert_pandas.py"],
        },
    ),
}


def call(*command: object, cwd: Path | None = None) -> None:
    subprocess.run([str(word) for word in command], cwd=cwd, env=ENV, check=True, capture_output=True)


def environment(folder: Path, *requirements: object) -> Path:
    """The interpreter of a virtual environment, made if it is not there."""
    python = folder / "bin" / "python"
    if not (folder / "ready").exists():
        venv.create(folder, symlinks=True, with_pip=True, clear=True)
        call(python, "-m", "pip", "install", *requirements)
        (folder / "ready").touch()
    return python


def commit(root: Path) -> None:
    call("git", "init", "-q", cwd=root)
    call("git", "add", "-Af", cwd=root)
    call("git", *GIT_USER, "commit", "-qm", "start", cwd=root)


def unpacked(work: Path, requirement: str) -> Path:
    """A published source package as a git repository, downloaded if it is not there."""
    name = requirement.partition("==")[0]
    root = work / name / requirement.replace("==", "-")
    if not root.exists():
        with tempfile.TemporaryDirectory() as folder:
            call(sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", name, "-d", folder, requirement)
            root.mkdir(parents=True)
            call(
                "tar", "xf", next(Path(folder).glob("*.tar.gz")), "-C", root, "--strip-components=1", "--no-same-owner"
            )
        commit(root)
    return root


def published(work: Path, requirement: str) -> tuple[Path, Path]:
    """A package's source, installed editable and given specs. Returns its root and interpreter."""
    name = requirement.partition("==")[0]
    extras, files = PUBLISHED[requirement]
    root = unpacked(work, requirement)
    python = environment(work / name / "env", "pytest", *extras, "-e", root)
    if not (root / "mutants" / "bench.toml").exists():
        _write_specs(root, python, files)
    return root, python


def _write_specs(root: Path, python: Path, files: dict[str, list[str]]) -> None:
    """Try guards spread evenly over each file. Keep the first few that a test pins, and one that none does."""
    spec = root / "mutants" / "bench.toml"
    spec.parent.mkdir(exist_ok=True)
    tables = []
    for file, suite in files.items():
        data = (root / file).read_bytes()
        conditions = [guard.condition for guard in languages.guards(file, data)]
        unique = [condition for condition in conditions if conditions.count(condition) == 1]
        for number, condition in enumerate(unique[:: max(1, len(unique) // TRIED_A_FILE)]):
            name = f"{Path(file).stem.strip('_')}-{number}"
            tables.append({"id": name, "file": file, "suite": suite, "delete_guard": condition, "expect": "green"})
    spec.write_text(tomlkit.dumps({"mutant": tables}), encoding="utf-8")
    command = [sys.executable, "-m", "falsify", "check", "--python", str(python), "--format", "json"]
    rows = json.loads(subprocess.run(command, cwd=root, env=ENV, capture_output=True, check=False).stdout)["mutants"]
    kept = []
    for file in files:
        found = [(table, row) for table, row in zip(tables, rows, strict=True) if table["file"] == file]
        caught = [
            (table, row["failed"]) for table, row in found if row["verdict"] == "extra-failures" and row["failed"]
        ]
        missed = [table for table, row in found if row["verdict"] == "proved"]
        claims = [
            *caught[:PROVED_A_FILE],
            *((table, caught[0][1][:1]) for table in missed[:SURVIVORS_A_FILE] if caught),
        ]
        kept += [{k: v for k, v in table.items() if k != "expect"} | {"falsifier": tests} for table, tests in claims]
    spec.write_text(tomlkit.dumps({"mutant": kept}), encoding="utf-8")


def made_up(root: Path, suites: int, ballast: int = 0) -> Path:
    """Suites of ten quick tests, each of which pins one guard, and `ballast` files that nothing reads."""
    shutil.rmtree(root, ignore_errors=True)
    files = {"pytest.ini": "[pytest]\npythonpath = src\n", "src/rules/__init__.py": ""}
    for suite in range(suites):
        source, tests, spec = "", f"from rules import part{suite}\n", f'file = "src/rules/part{suite}.py"\n'
        for n in range(10):
            source += f"def cap{n}(value):\n    if value > {n}:\n        return {n}\n    return value\n\n\n"
            tests += f"\n\ndef test_cap{n}():\n    assert part{suite}.cap{n}(99) == {n}\n"
            spec += f'\n[[mutant]]\nid = "cap-{suite}-{n}"\ndelete_guard = "value > {n}"\n'
            spec += f'falsifier = "tests/test_part{suite}.py::test_cap{n}"\n'
        files[f"src/rules/part{suite}.py"] = source
        files[f"tests/test_part{suite}.py"] = tests
        files[f"mutants/part{suite}.toml"] = spec
    files |= {f"data/{number // 100}/{number}.txt": f"{number}\n" * 100 for number in range(ballast)}
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    commit(root)
    return root
