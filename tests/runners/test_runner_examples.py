"""The examples, and the table in docs/custom-runners.md."""

import re
import shutil

from support import REPOSITORY, require
from toolchains import mutant


def copy_example(box, name):
    """Copy an example, and return its spec."""
    skipped = shutil.ignore_patterns("build", "target", "reports", ".falsify")
    shutil.copytree(REPOSITORY / "examples" / name, box.root, dirs_exist_ok=True, ignore=skipped)
    (spec,) = (box.root / "mutants").iterdir()
    return spec


def test_cpp(box):
    require("cmake", "ctest", "make", "c++", header="doctest/doctest.h")
    spec = copy_example(box, "cpp")
    careless = mutant("careless", "if (port > highest) return std::nullopt;", "", "port out of range")
    spec.write_text(f"{spec.read_text()}\n[[mutant]]\n{careless}")
    done = box.check("--jobs", "1")
    assert done.verdicts == {"negative-guard": "proved", "timeout-route": "proved", "careless": "unviable"}
    row = done.rows["timeout-route"]
    assert row["failed"] == ["timeout in minutes"]
    assert row["assertions"] == [5, 1]
    assert "unused variable" in done.rows["careless"]["excerpt"]


def test_rust(box):
    require("cargo")
    copy_example(box, "rust")
    done = box.check()
    assert done.verdicts == {"spare-dashes": "proved"}
    assert done.rows["spare-dashes"]["failed"] == ["closing_punctuation", "tests::run_of_separators"]


def test_shell(box):
    page = (REPOSITORY / "docs/custom-runners.md").read_text(encoding="utf-8")
    assert re.findall(r"```toml\n(.*?)```", page, re.DOTALL)[0] in copy_example(box, "shell").read_text()
    done = box.check()
    assert done.verdicts == {"status-check": "proved", "wait-bound": "proved"}
    assert done.rows["status-check"]["failed"] == ["error-exit", "killed"]
