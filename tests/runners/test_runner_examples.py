"""The examples, and the tables in docs/runners.md."""

import re
import shutil

import pytest
from support import REPOSITORY, require
from toolchains import mutant

BLOCKS = re.findall(r"```toml\n(.*?)```", (REPOSITORY / "docs/runners.md").read_text(encoding="utf-8"), re.DOTALL)


def documented(word):
    (block,) = (block for block in BLOCKS if word in block)
    return block


def copy_example(box, name, word):
    """Copy an example, whose runner must be the one in the docs."""
    skipped = shutil.ignore_patterns("build", "target", "reports", ".falsify")
    shutil.copytree(REPOSITORY / "examples" / name, box.root, dirs_exist_ok=True, ignore=skipped)
    (spec,) = (box.root / "mutants").iterdir()
    assert documented(word) in spec.read_text()
    return spec


def test_cpp(box):
    require("cmake", "ctest", "make", "c++", header="doctest/doctest.h")
    spec = copy_example(box, "cpp", "ctest")
    spec.write_text(f"{spec.read_text()}\n{documented('careless')}")
    done = box.check("--jobs", "1")
    assert done.verdicts == {"negative-guard": "proved", "timeout-route": "proved", "careless": "unviable"}
    assert done.rows["timeout-route"]["failed"] == ["timeout in minutes::timeout in minutes"]
    assert "unused variable" in done.rows["careless"]["excerpt"]


def test_rust(box):
    require("cargo")
    copy_example(box, "rust", '"cargo"')
    done = box.check()
    assert (done.status, done.verdicts) == (0, {"spare-dashes": "proved"})
    assert done.rows["spare-dashes"]["failed"] == ["closing_punctuation", "tests::run_of_separators"]


def test_shell(box):
    copy_example(box, "shell", "cases.sh")
    done = box.check()
    assert (done.status, done.verdicts) == (0, {"status-check": "proved", "wait-bound": "proved"})
    assert done.rows["status-check"]["failed"] == ["error-exit", "killed"]


@pytest.mark.parametrize("reporter", ["tap", "junit"])
def test_node(box, reporter):
    require("node")
    tests = """
        const { describe, it, test } = require("node:test");
        const assert = require("node:assert");
        test("plain", () => assert.equal(require("./cart.js")(2), 10));
        describe("cart", () => {
          it("refund", () => assert.equal(require("./cart.js")(-1), 0, "priced a refund"));
        });
    """
    box.write({"cart.js": "module.exports = (qty) => (qty < 0 ? 0 : qty * 5);\n", "cart.test.js": tests})
    box.spec(
        mutant("guard", "qty < 0", "false", "refund", "fails_with = 'priced a refund'"),
        mutant("syntax", "qty < 0", "qty <", ["plain", "refund"]),
        mutant("unbound", "? 0", "? zero", "refund"),
        top=f"file = 'cart.js'\n{documented(f'reporter={reporter}')}",
    )
    assert box.check().verdicts == {"guard": "proved", "syntax": "unviable", "unbound": "unviable"}
