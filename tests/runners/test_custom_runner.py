"""A `[runner]` table: which files are its tests, and which failures under it are no proof."""

from support import require
from toolchains import mutant

from falsify.engine.inventory import inventory_of
from falsify.engine.pool import Engine
from falsify.model import Command, Results, Suite
from falsify.scratch.listing import Listing
from falsify.scratch.scratch_dir import ScratchDir
from falsify.spec import open_project


def roles(box, *argv):
    project = open_project(box.root)
    runner = Command(argv, Results(passed=r"^ok (\S+)", failed=r"^FAIL (\S+)"))
    with ScratchDir() as space, Engine(project, space, listing := Listing(project.root, project.config)) as engine:
        found = inventory_of(engine.workers[0], Suite((), runner))
    assert not found.problem
    return {path: found.role(path) for path in listing.files()}


def test_the_tests_are_the_harness_and_its_table_though_the_code_has_the_same_words(box):
    harness = 'while read -r name; do sh "$1" "$name" && echo "ok $name"; done < rows.txt'
    files = {"run.sh": harness, "rows.txt": "add\nremove\n", "tool": "#!/bin/sh\ncase $1 in add|remove) ;; esac"}
    box.write({"falsify.toml": "", "notes.txt": "add remove", "self.sh": "echo ok self", **files})
    assert roles(box, "sh", "./run.sh", "tool") == {
        "run.sh": "test",
        "rows.txt": "test",
        "tool": "source",
        "self.sh": "source",
        "notes.txt": "other",
        "falsify.toml": "other",
    }
    assert roles(box, "sh", "self.sh")["self.sh"] == "source"


def with_node(box):
    """A file of node:test tests, and a script that node takes as one test."""
    require("node")
    tests = """
        const { describe, it } = require("node:test");
        const assert = require("node:assert");
        describe("cart", () => {
          it("refund", () => assert.equal(require("./cart.js")(-1), 0, "priced a refund"));
        });
    """
    script = 'require("node:assert").equal(require("./cart.js")(2), 10);'
    cart = "module.exports = (qty) => (qty < 0 ? 0 : qty * 5);\n"
    return box.write({"cart.js": cart, "cart.test.js": tests, "script.test.js": script})


def test_broken_javascript_proves_nothing_in_tap(box):
    both = ["refund", "*script.test.js"]
    with_node(box).spec(
        mutant("guard", "qty < 0", "false", "refund", "fails_with = 'priced a refund'"),
        mutant("script", "* 5", "* 4", "*script.test.js"),
        mutant("named", "? 0", "? zero", "refund", "fails_with = 'ReferenceError'"),
        mutant("syntax", "qty < 0", "qty <", both),
        mutant("unbound", "? 0", "? zero", "refund"),
        mutant("unbound-in-script", "* 5", "* five", "*script.test.js"),
        mutant("no-module", "* 5", '* require("./five")', "*script.test.js"),
        mutant("no-method", "? 0", "? qty.zero()", "refund"),
        mutant("throws", "module.exports", "null.x; module.exports", both),
        top='file = "cart.js"\n[runner]\ntest = ["node", "--test", "--test-reporter=tap"]\nresults = "tap"',
    )
    broken = ("syntax", "unbound", "unbound-in-script", "no-module", "no-method", "throws")
    assert box.check().verdicts == {
        **dict.fromkeys(("guard", "script", "named"), "proved"),
        **dict.fromkeys(broken, "unviable"),
    }


def test_a_script_whose_error_junit_leaves_out_proves_nothing(box):
    test = '["node", "--test", "--test-reporter=junit", "--test-reporter-destination=out.xml"]'
    with_node(box).spec(
        mutant("guard", "qty < 0", "false", "refund"),
        mutant("unbound-in-script", "* 5", "* five", "*script.test.js"),
        top=f'file = "cart.js"\n[runner]\ntest = {test}\nresults = {{ junit = "out.xml" }}',
    )
    assert box.check().verdicts == {"guard": "proved", "unbound-in-script": "unviable"}
