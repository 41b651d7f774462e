"""`falsify prove` on projects that have a build or a test script."""

import json
import venv

from prove_support import branch, prove, status_at
from support import require

CARGO = {
    "Cargo.toml": '[package]\nname = "fee"\nversion = "0.1.0"\nedition = "2021"\n',
    ".gitignore": "reports/\ntarget/\nCargo.lock\n",
}
FEE = """
/// ```no_run
/// println!("{}", fee::fee(1));
/// ```
pub fn fee(n: u32) -> u32 {
    n * 2
}

#[test]
fn doubles() {
    assert_eq!(fee(3), 6);
}
"""
DEMO = 'fn main() {\n    let n = fee::fee(1);\n    println!("{}", n);\n}\n'


def test_examples_that_cargo_only_compiles_are_no_findings(box):
    require("cargo")
    base = {**CARGO, "src/lib.rs": FEE, "examples/demo.rs": DEMO}
    change = {"src/lib.rs": FEE.replace("fee(1)", "fee(5)"), "examples/demo.rs": DEMO.replace("fee(1)", "fee(5)")}
    done = prove(branch(box, base, change))
    [demo] = [entry for entry in done.json["account"] if entry["file"] == "examples/demo.rs"]
    assert (demo["status"], demo["reason"]) == ("not-judged", "It belongs to no tested package.")
    assert [test["outcome"] for test in done.json["tests"]] == ["skipped"]
    assert done.status == 0


def test_cmake_tests_behind_an_undeclared_variable_are_turned_on(box):
    require("cmake", "cc")
    manifest = """
        cmake_minimum_required(VERSION 3.21)
        project(fee C)
        add_library(fee fee.c)
        if(WITH_TESTS)
          enable_testing()
          add_executable(fee_test fee_test.c)
          target_link_libraries(fee_test fee)
          add_test(NAME doubles COMMAND fee_test)
        endif()
    """
    test = "int fee(int);\nint main(void) {\n    return fee(3) != 6;\n}\n"
    code = "int fee(int n) {\n    return n * 2;\n}\n"
    base = {"CMakeLists.txt": manifest, "fee_test.c": test, "fee.c": code.replace("2", "3")}
    done = prove(branch(box, base, {"fee.c": code}))
    assert status_at(done, "fee.c", 2) == "pinned"
    assert done.status == 0


def test_a_break_builds_only_the_cmake_targets_whose_tests_reach_it(box):
    require("cmake", "cc")
    manifest = """
        cmake_minimum_required(VERSION 3.21)
        project(fee C)
        enable_testing()
        foreach(name low high slow)
          add_executable(${name} ${name}_test.c fee.c)
          add_test(NAME "${name}+1" COMMAND ${name})
        endforeach()
    """
    test = "int fee(int);\nint main(void) {\n    return fee(%d) != %d;\n}\n"
    slow = "#include <unistd.h>\nint main(void) {\n    return usleep(500000);\n}\n"
    code = "int fee(int n) {\n    return n * 2;\n}\n"
    tests = {"low_test.c": test % (1, 2), "high_test.c": test % (9, 18), "slow_test.c": slow}
    branch(box, {"CMakeLists.txt": manifest, **tests, "fee.c": code.replace("2", "3")}, {"fee.c": code})
    row = prove(box).rows["undo-fee"]
    assert (row["verdict"], row["failed"]) == ("proved", ["high+1", "low+1"])
    assert row["suite"][2:] == ["--target", "high", "--target", "low"]

    spec = f"file = 'fee.c'\nsuite = {json.dumps(row['suite'])}\n[[mutant]]\nid = 'fee'\nfalsifier = {row['failed']}\n"
    box.write({"mutants/fee.toml": spec + "replace = { from = 'n * 2', to = 'n * 3' }\n"})
    again = box.run("check", "--format", "json").rows["fee"]
    assert (again["verdict"], again["baseline"]) == ("proved", row["baseline"])


def test_a_break_builds_only_the_cargo_targets_whose_tests_reach_it(box):
    require("cargo")
    code = "pub fn fee(n: u32) -> u32 {\n    n * 2\n}\n"
    slow = "#[test]\nfn works() {\n    std::thread::sleep(std::time::Duration::from_millis(500));\n}\n"
    tests = {"tests/fees.rs": "#[test]\nfn works() {\n    assert_eq!(fee::fee(3), 6);\n}\n", "tests/slow.rs": slow}
    branch(box, {**CARGO, **tests, "src/lib.rs": code.replace("* 2", "* 3")}, {"src/lib.rs": code})
    row = prove(box, "--write").rows["undo-fee"]
    assert (row["verdict"], row["suite"]) == ("proved", ["--test=fees"])
    assert box.run("check", "--no-cache").status == 0


def test_a_program_that_the_test_script_lacks_is_named(box):
    require("node", "npm")
    manifest = '{"scripts": {"test": "echo checking && absent-linter && node --test"}}'
    test = 'require("node:test")("loads", () => require("./fee"));\n'
    base = {"package.json": manifest, "fee.test.js": test, "fee.js": "exports.fee = 1;\n"}
    done = prove(branch(box, base, {"fee.js": "exports.fee = 2;\n"}))
    [entry] = done.json["account"]
    assert "absent-linter" in entry["reason"]
    assert done.status == 3


def test_unittest_takes_its_pattern_from_the_projects_own_command(box):
    venv.create(box.folder / "bare", symlinks=True)
    check = """
        import unittest, fee

        class Fee(unittest.TestCase):
            def test_doubles(self):
                self.assertEqual(fee.fee(3), 6)
    """
    base = {"Makefile": 'test:\n\tpython -m unittest discover -p "*_checks.py"\n', "fee_checks.py": check}
    branch(box, {**base, "fee.py": "def fee(n):\n    return n\n"}, {"fee.py": "def fee(n):\n    return n * 2\n"})
    done = prove(box, "--python", box.folder / "bare/bin/python")
    assert status_at(done, "fee.py", 2) == "pinned"
    assert done.status == 0
