"""Many mutants on one build, each behind a switch."""

import pickle
import subprocess
import sys

from support import require

_RUN_ALL = """
import logging, pickle, sys
from pathlib import Path
from falsify import languages
from falsify.engine import runs
from falsify.engine.pool import Engine
from falsify.engine.switches import Switches
from falsify.model import Edit, Suite
from falsify.scratch.listing import Listing
from falsify.scratch.scratch_dir import ScratchDir
from falsify.spec.project import open_project

runner, edits = pickle.load(sys.stdin.buffer)
logging.basicConfig(level=logging.DEBUG)
project, suite = open_project(Path.cwd()), Suite(runner=runner)
paths = {edit[2] for edit in edits.values()}
with ScratchDir() as space, Engine(project, space, Listing(project.root, project.config), paths) as engine:
    worker = engine.workers[0]
    mutations = {name: languages.resolve([Edit(*edit)], engine.sources) for name, edit in edits.items()}
    baseline = runs.baseline(worker, suite)
    assert baseline.is_green, baseline.output
    switches = Switches(suite, baseline, mutations)
    found = {name: switches.run(worker, engine.job(suite, baseline), name) for name in edits}
    failed = {name: run and [test.rpartition("::")[2] for test in run.failed] for name, run in found.items()}
    failed |= {name: "endless" for name, run in found.items() if run and run.ending == "timeout" and run.exit_failed}
pickle.dump(failed, sys.stdout.buffer)
"""
CMAKE = """
cmake_minimum_required(VERSION 3.16)
project(limit C)
add_compile_options(-std=c89 -pedantic -Wall -Wextra -Werror)
add_executable(check cap.c check.c)
enable_testing()
add_test(NAME check COMMAND check)
"""


def failures(box, runner, **edits):
    """The tests that fail under each edit, or None for one that has to be built alone."""
    request = pickle.dumps((runner, edits))
    done = subprocess.run(
        [sys.executable, "-c", _RUN_ALL], input=request, cwd=box.root, env=box.env, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    return pickle.loads(done.stdout)


def test_go(box):
    require("go")
    source = """
        package limit

        import "strconv"

        func Cap(n int) int {
            most := 9
            if n < 0 {
                return 0
            }
            for n > 99 {
                n /= 2
            }
            return min(n, most)
        }

        func Parse(text string) (err error) {
            defer func() { _ = err }()
            n, err := strconv.Atoi(text + "0")
            _ = n
            return err
        }
        """
    tests = """
        package limit

        import "testing"

        func TestNegative(t *testing.T) { if Cap(-1) != 0 { t.Fail() } }
        func TestLarge(t *testing.T) { if Cap(20) != 9 { t.Fail() } }
        """
    windows = "package limit\n\nfunc other() int { return 1 }\n"
    box.write({"go.mod": "module example.invalid/limit\n\ngo 1.22\n", "cap.go": source, "cap_test.go": tests})
    box.write({"cap_windows.go": windows})
    assert failures(
        box,
        "go",
        guard=("delete_guard", ("n < 0",), "cap.go"),
        boundary=("replace", ("n < 0", "n <= 0"), "cap.go"),
        declaration=("replace", ("9", "10"), "cap.go"),
        loop=("replace", ("n > 99", "true"), "cap.go"),
        stub=("stub", ("0",), "cap.go", "Cap"),
        mistyped=("replace", ("min(n, most)", '"text"'), "cap.go"),
        hides_result=("replace", ('"0"', '"1"'), "cap.go"),
        not_compiled=("replace", ("1", "2"), "cap_windows.go"),
    ) == {
        "guard": ["TestNegative"],
        "boundary": [],
        "declaration": ["TestLarge"],
        "loop": "endless",
        "stub": ["TestLarge"],
        "mistyped": None,
        "hides_result": None,
        "not_compiled": None,
    }


def test_rust(box):
    require("cargo")
    source = """
        #![no_std]
        #![deny(warnings)]

        pub const fn least() -> i32 { 0 }

        pub fn cap(n: i32) -> i32 {
            let most = 9; // a copy of this block has no comment
            if n < 0 {
                return least();
            }
            #[cfg(any())]
            missing(1);
            while n > 99 {} n.min(most)
        }

        #[test]
        fn negative() { assert_eq!(cap(-1), 0); }

        #[test]
        fn large() { assert_eq!((cap(20), line!()), (most_of(), 20)); }

        #[cfg(test)]
        fn most_of() -> i32 { 9 }
        """
    manifest = '[package]\nname = "limit"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n'
    box.write({"Cargo.toml": manifest, "src/lib.rs": source})
    assert failures(
        box,
        "cargo",
        guard=("delete_guard", ("n < 0",), "src/lib.rs"),
        declaration=("replace", ("9", "10"), "src/lib.rs", "cap"),
        loop=("replace", ("n > 99", "n > 0"), "src/lib.rs"),
        tail=("replace", ("n.min(most)", "n.max(most)"), "src/lib.rs"),
        mistyped=("replace", ("n.min(most)", "n.min(most) > 1"), "src/lib.rs"),
        constant=("replace", ("0", "1"), "src/lib.rs", "least"),
        not_compiled=("replace", ("1", "2"), "src/lib.rs", "cap"),
    ) == {
        "guard": ["negative"],
        "declaration": ["large"],
        "loop": "endless",
        "tail": ["large"],
        "mistyped": None,
        "constant": None,
        "not_compiled": None,
    }


def test_c(box):
    require("cmake", "gcc")
    source = """
        int cap(int n) {
            int most = 9;
            if (n < 0) return 0;
            switch (n) {
            case 4: n += 1; break;
            }
            while (n > 99) n /= 2;
            return n > most ? most : n;
        }
        """
    main = "int cap(int);\nint main(void) { return cap(-1) != 0 || cap(4) != 5; }\n"
    box.write({"CMakeLists.txt": CMAKE, "cap.c": source, "check.c": main})
    assert failures(
        box,
        "cmake",
        guard=("delete_guard", ("n < 0",), "cap.c"),
        statement=("delete", ("n += 1;",), "cap.c"),
        loop=("replace", ("n > 99", "n >= 0"), "cap.c"),
        arm=("delete_guard", ("n > most",), "cap.c"),
        unknown=("replace", ("n += 1", "m += 1"), "cap.c"),
    ) == {"guard": ["check"], "statement": ["check"], "loop": "endless", "arm": [], "unknown": None}


def test_a_build_that_changes_an_outcome_is_not_used(box):
    require("cmake", "gcc")
    source = "int line(int n) {\n  if (n < 0) return 0;\n  return __LINE__;\n}\n"
    main = "int line(int);\nint main(void) { return line(1) != 3; }\n"
    box.write({"CMakeLists.txt": CMAKE, "cap.c": source, "check.c": main})
    assert failures(box, "cmake", guard=("delete_guard", ("n < 0",), "cap.c")) == {"guard": None}
