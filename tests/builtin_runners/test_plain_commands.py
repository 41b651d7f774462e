"""falsify's baseline has the ids and outcomes of the project's own command, and its inventory is the toolchain's."""

import json
import os
import re
import shutil
import subprocess
import sys
from functools import partial
from xml.etree import ElementTree

import pytest
from running import inventory, runner
from support import require

from falsify.runners import registry

WORDS = {"ok": "passed", "pass": "passed", "run": "passed", "fail": "failed", "failed": "failed", "error": "failed"}


def plain(box, line):
    """What a shell line prints in a copy of the project."""
    copy = shutil.copytree(box.root, box.folder / "plain", dirs_exist_ok=True)
    env = {name: value for name, value in os.environ.items() if name != "CARGO_TARGET_DIR"}
    done = subprocess.run(line, shell=True, cwd=copy, env=env, text=True, capture_output=True, check=False)
    return done.stdout + done.stderr


def outcome(word):
    return WORDS.get(word.lower(), "skipped")


def outcomes(run):
    assert run.ending == "finished", (run.problem, run.output)
    return {test: result.outcome for test, result in run.results.items()}


def roles(found, expected):
    """The role of each place in `expected`, which is a path or a (path, line)."""
    return {place: found.role(*([place] if isinstance(place, str) else place)) for place in expected}


def unittest_outcomes(output):
    found = re.findall(r"(?m)^(?:Doctest: (\S+)|\w+ \(([\w.]+)\)) \.\.\. (\w+)", output)
    return {doctest or name: outcome(word) for doctest, name, word in found}


def dotted(found):
    """Ids as unittest prints them. It has a doctest under the name of its function alone."""
    names = (test.replace(".py::", ".") if test.count("::") == 2 else test.partition("::")[2] for test in found)
    return {re.sub("/|::", ".", name): word for name, word in zip(names, found.values(), strict=True)}


CASE = "import {0}\nclass T({0}.{1}):\n    def test_ok(self): pass\n    def test_no(self): self.fail()\n"
needs_whole_names = pytest.mark.skipif(sys.version_info < (3, 11), reason="unittest prints whole names from 3.11")


def test_pytest(box):
    files = {
        "pytest.ini": "[pytest]\npython_files = check_*.py\ntestpaths = checks\naddopts = -m 'not slow' -x\n",
        "checks/check_a.py": """
            import pytest
            @pytest.mark.parametrize("n", [0, 1])
            def test_n(n): assert n
            @pytest.mark.slow
            def test_slow(): pass
            def test_later(): pytest.skip()
        """,
        "test_elsewhere.py": "def test_it(): pass\n",
    }
    printed = plain(box.write(files), f"{sys.executable} -m pytest -v --maxfail=0 -p no:randomly")
    with runner(box, "pytest") as run:
        assert outcomes(run()) == {test: word.lower() for test, word in re.findall(r"(?m)^(\S+::\S+) (\w+)", printed)}


@needs_whole_names
def test_unittest(box):
    case = CASE.format("unittest", "TestCase")
    files = {
        "falsify.toml": "",
        "limits.py": "def cap(n):\n    '''\n    >>> cap(10)\n    9\n    '''\n    return min(n, 9)\n",
        "testcap.py": case,
        "checks/__init__.py": """
            import doctest, limits
            from . import listed
            def load_tests(loader, tests, pattern):
                tests.addTests([loader.loadTestsFromModule(listed), doctest.DocTestSuite(limits)])
                return tests
        """,
        "checks/listed.py": case,
        "checks/test_unlisted.py": case,
        "scripts/test_by_hand.py": "raise SystemExit",
    }
    printed = plain(box.write(files), f"{sys.executable} -m unittest -v")
    with runner(box, "unittest") as run:
        found = dotted(outcomes(run()))
        doctest = outcomes(run(only=frozenset({"limits.py::limits.cap"})))
    assert found == unittest_outcomes(printed)
    assert len(found) == 5
    assert doctest == {"limits.py::limits.cap": "passed"}
    expected = {"limits.py": "source", "testcap.py": "test", "checks/listed.py": "test"}
    assert roles(inventory(box, "unittest"), expected) == expected


@needs_whole_names
def test_django_app_with_a_demo_site(box):
    pytest.importorskip("django")
    case = CASE.format("django.test", "SimpleTestCase")
    files = {
        "falsify.toml": "",
        "tox.ini": "[testenv]\ncommands = python -m django test --settings=tests.settings\n",
        "CHANGES.rst": "",
        "demo/manage.py": "raise SystemExit",
        "app/__init__.py": "",
        "tests/__init__.py": "import app",
        "tests/settings.py": "SECRET_KEY = 'x'",
        "tests/tests.py": case,
        "tests/test_more.py": case,
    }
    printed = plain(box.write(files), f"{sys.executable} -m django test --settings=tests.settings -v2")
    with runner(box, "django") as run:
        baseline = run()
    found = dotted(outcomes(baseline))
    assert baseline.read is None or "CHANGES.rst" not in baseline.footprint.opened
    assert found == unittest_outcomes(printed)
    assert len(found) == 4
    expected = {"app/__init__.py": "source", "tests/settings.py": "test", "demo/manage.py": "untested"}
    assert roles(inventory(box, "django"), expected) == expected


def test_go_workspace(box):
    require("go")
    test = 'package {}\nimport ("testing"{})\nfunc TestOk(t *testing.T) {{ {} }}\n'
    files = {
        "falsify.toml": "",
        "go.work": "go 1.21\nuse (\n\t./core\n\t./api // its tests cover core\n)\n",
        "core/go.mod": "module x.invalid/core\ngo 1.21\n",
        "core/core.go": "package core\nconst One = 1\n",
        "core/core_plan9.go": "package core\n",
        "core/remote.go": "//go:build remote && !plan9\n\npackage core\n",
        "core/only/other.go": "//go:build plan9\n\npackage only\n",
        "core/check/check.go": 'package check\nimport "testing"\nfunc Skip(t *testing.T) { t.Skip() }\n',
        "core/core_test.go": test.format("core", '; "x.invalid/core/check"', "check.Skip(t)"),
        "core/testdata/a.txt": "",
        "core/_examples/main.go": "package main\n",
        "api/go.mod": "module x.invalid/api\ngo 1.21\n",
        "api/api_test.go": test.format("api", '; "x.invalid/core"', "if core.One == 1 { t.Fail() }"),
    }
    printed = plain(box.write(files), "cd api; go test -json -vet=off ./...; cd ../core; go test -json -vet=off ./...")
    events = [json.loads(line) for line in printed.splitlines()]
    ends = [event for event in events if "Test" in event and "Elapsed" in event]
    suite = registry.framework("go").whole_suite(box.root, "core/core.go")
    with runner(box, "go") as run:
        found = outcomes(run(*suite))
    assert found == {f"{one['Package'].partition('/')[2]}::{one['Test']}": outcome(one["Action"]) for one in ends}
    assert len(found) == 2
    listed = inventory(box, "go", *suite)
    expected = {
        "core/core.go": "source",
        **dict.fromkeys(["core/core_plan9.go", "core/remote.go", "core/only/other.go"], "left-out"),
        **dict.fromkeys(["core/check/check.go", "core/core_test.go", "core/testdata/a.txt"], "test"),
        "core/_examples/main.go": "untested",
    }
    assert roles(listed, expected) == expected
    assert listed.omission("core/remote.go").enable == ("-tags=remote",)
    assert listed.omission("core/only/other.go").enable == ()


def test_cargo(box):
    require("cargo")
    files = {
        "Cargo.toml": """
            package = { name = "own-lib", edition = "2021" }
            features = { extra = [], default = ["on"], on = [] }
            test = [{ name = "table", harness = false }, { name = "more", required-features = ["extra"] }]
        """,
        "src/lib.rs": """
            pub fn one() -> u32 { 1 }
            #[cfg(all(feature = "extra", not(target_os = "none")))]
            pub fn extra() {}
            #[cfg(any(feature = "on", target_os = "none"))]
            pub fn on() {}
            #[cfg(target_os = "none")]
            mod bare;
            #[cfg(test)]
            mod checks;
            mod support;
            #[test] #[ignore]
            fn later() {}
        """,
        "src/bare.rs": "",
        "src/checks.rs": "#[test] fn good() {}\n#[test] fn bad() { panic!() }\n",
        "src/support.rs": "#![cfg(test)]\n",
        "tests/table.rs": "fn main() { assert!(std::env::args().len() == 1 && own_lib::one() == 1); }",
        "tests/more.rs": "",
    }
    printed = plain(box.write(files), "cargo test --no-fail-fast")
    with runner(box, "cargo") as run:
        whole = run()
        mutated = {"src/lib.rs": (box.root / "src/lib.rs").read_bytes().replace(b"{ 1 }", b"{ 2 }")}
        again = partial(run, contents=mutated, expected=tuple(whole.collected))
        chosen = again(only=frozenset({"tests/table.rs"}))
        others = again(only=frozenset({"checks::good"}))
        control = again(contents={}, only=frozenset({"tests/table.rs", "checks::good"}))
    found = {test: outcome(word) for test, word in re.findall(r"(?m)^test (\S+) \.\.\. (\w+)", printed)}
    assert outcomes(whole) == found | {"tests/table.rs": "passed"}
    assert outcomes(chosen) == {"tests/table.rs": "failed"}
    assert "src/checks.rs" not in (chosen.read or ())
    assert outcomes(others) == {"checks::good": "passed"}
    assert outcomes(control) == {"checks::good": "passed", "tests/table.rs": "passed"}
    listed = inventory(box, "cargo")
    expected = {
        **dict.fromkeys([("src/lib.rs", 1), ("src/lib.rs", 5)], "source"),
        **dict.fromkeys([("src/lib.rs", 3), "src/bare.rs"], "left-out"),
        **dict.fromkeys([("src/lib.rs", 12), "src/checks.rs", "src/support.rs", "tests/table.rs"], "test"),
    }
    assert roles(listed, expected) == expected
    assert listed.omission("src/lib.rs", 3).enable == ("--features=extra",)
    assert listed.omission("tests/more.rs").enable == ("--features=extra",)


def test_ctest(box):
    require("cmake", "make", "c++", header="gtest/gtest.h")
    files = {
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.21)
            project(p C CXX)
            enable_testing()
            include(GoogleTest)
            file(STRINGS lib.h VERSION REGEX VERSION)
            add_executable(unit cases.cpp lib.c)
            target_link_libraries(unit gtest gtest_main)
            gtest_discover_tests(unit PROPERTIES FAIL_REGULAR_EXPRESSION overflow)
            add_executable(drive drive.c lib.c)
            add_executable(demo demo/demo.c)
            add_test(NAME "a \\"plain\\" one" COMMAND drive)
            add_test(NAME inverted COMMAND drive)
            add_test(NAME skips COMMAND sh -c "exit $CODE")
            add_test(NAME off COMMAND drive)
            set_tests_properties(inverted PROPERTIES WILL_FAIL ON)
            set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 7 ENVIRONMENT "A=b;CODE=7" TIMEOUT 100)
            set_tests_properties(off PROPERTIES DISABLED ON)
        """,
        "lib.h": "#define VERSION 1\n",
        "lib.c": """
            #include "lib.h"
            #ifdef NEVER_SET
            #include "other.h"
            #else
            int ticket(void) { static int last; return last += VERSION; }
            #endif
        """,
        "other.h": "",
        "other.c": "",
        "drive.c": "int ticket(void);\nint main(void) { return ticket() != 1; }\n",
        "demo/demo.c": "int main(void) { return 0; }\n",
        "cases.cpp": """
            #include <gtest/gtest.h>
            extern "C" int ticket();
            TEST(A, First) { EXPECT_EQ(ticket(), 1); }
            TEST(A, AlsoFirst) { EXPECT_EQ(ticket(), 1); }
            TEST(A, Prints) { puts("overflow"); }
            TEST(A, Aborts) { abort(); }
        """,
    }
    plain(box.write(files), "cmake -B out && cmake --build out && ctest --test-dir out --output-junit all.xml")
    cases = ElementTree.parse(box.folder / "plain/out/all.xml").iter("testcase")
    with runner(box, "cmake") as run:
        whole = run()
        again = partial(run, contents={"lib.h": b"#define VERSION 2\n"}, expected=tuple(whole.collected))
        chosen = again(only=frozenset({'a "plain" one'}))
        others = again(only=frozenset({"A.First"}))
    assert outcomes(whole) == {case.get("name"): outcome(case.get("status")) for case in cases}
    assert len(whole.failed) == 3
    assert outcomes(chosen) == {'a "plain" one': "failed"}
    assert outcomes(others) == {"A.First": "failed"}
    assert not any(path.endswith("cases.cpp.o") for path in chosen.read or ())
    expected = {
        **dict.fromkeys(["lib.h", ("lib.c", 5)], "source"),
        **dict.fromkeys([("lib.c", 3), "other.h", "other.c"], "left-out"),
        **dict.fromkeys(["drive.c", "cases.cpp"], "test"),
        "demo/demo.c": "untested",
    }
    assert roles(inventory(box, "cmake"), expected) == expected
