"""The coverage map of projects in JavaScript, TypeScript, Go, Rust and C++."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from map_support import Map
from support import require

CAP_JS = """
"use strict"
const rate = () => 7;
const RATE = rate()
function cap(n) {
  if (n < 0) return 0
  else if (n > 9) { return 9 }
  switch (n) {
    case 1:
    case 2: return "few";
    default: break;
  }
  for (const each of []) console.log(each)
  return n % 2 ? "odd" : "even";
}
function unused() {}
if (require.main === module) console.log("from a child");
module.exports = { cap };
"""
TESTS_JS = """
const { execFileSync } = require("node:child_process");
const { cap } = require("./cap.js");
test("negative", () => { cap(-1) });
test("child", () => { execFileSync(process.execPath, ["cap.js"], { env: {} }) });
test("three", () => { cap(3) });
"""
CAP_TS = """
export interface Box { size: number }
export function size(box: Box | null, fallback: string | number): number {
  if (box === null && typeof fallback === "number") return fallback + 1;
  if (!box) throw new Error("none");
  return box.size;
}
"""


def install(box, package):
    installed = Path(os.environ.get("FALSIFY_NODE_MODULES", os.devnull), package)
    if not installed.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {package} in FALSIFY_NODE_MODULES")
    (box.root / "node_modules" / ".bin").mkdir(parents=True, exist_ok=True)
    (box.root / "node_modules" / package).symlink_to(installed)
    (box.root / "node_modules" / ".bin" / package).symlink_to((installed.parent / ".bin" / package).resolve())


@pytest.mark.parametrize(
    ("runner", "script"), [("node", "node --test"), ("jest", "jest"), ("mocha", "mocha -u tdd --check-leaks *.test.js")]
)
def test_javascript(box, runner, script):
    require("node")
    if runner != "node":
        install(box, runner)
    header = 'const { test } = require("node:test");' if runner == "node" else ""
    package = json.dumps({"scripts": {"test": script}})
    box.write({"package.json": package, "cap.js": CAP_JS, "cap.test.js": header + TESTS_JS})
    found = Map(box, runner, "cap.js")
    assert found.runs == 1
    assert found.reaching("return 0") == "negative"
    assert found.reaching("return 9") == ""
    assert found.ways("n < 0") == ("negative", "three")
    assert found.ways("n > 9") == ("", "three")
    assert found.ways("2: return") == ("", "three")
    assert found.reaching('"odd"') == "three"
    assert found.reaching('"even"') == ""
    assert found.reaching("console.log(each)") == ""
    assert found.reaching('console.log("from a child")') == "child"
    assert found.reaching("7") == "child negative three"


def test_typescript_under_vitest(box):
    require("node")
    install(box, "vitest")
    tests = """
        import { test } from "vitest";
        import { size } from "./size";
        test("boxed", () => { size({ size: 1 }, 0) });
        test("fallback", () => { size(null, 0) });
        """
    package = json.dumps({"type": "module", "scripts": {"test": "vitest run"}})
    box.write({"package.json": package, "size.ts": CAP_TS, "size.test.ts": tests})
    found = Map(box, "vitest", "size.ts")
    assert found.ways("box === null") == ("fallback", "boxed")
    assert found.reaching("throw") == ""
    assert found.reaching("interface") is None


def test_typescript_with_probes_still_narrows_types(tmp_path):
    from falsify.coverage.instrument import Instrumenter

    compiler = Path(os.environ.get("FALSIFY_NODE_MODULES", os.devnull), "typescript/bin/tsc")
    require("node", str(compiler))
    probes = Instrumenter(tmp_path, lambda path: CAP_TS.encode())
    probes.probe(["size.ts"], {})
    (tmp_path / "size.ts").write_bytes(probes.contents["size.ts"])
    options = ["--strict", "--noEmit", "--noUnusedLocals", "--lib", "es5", "--skipLibCheck", "size.ts"]
    done = subprocess.run([compiler, *options], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_go(box):
    require("go")
    source = """
        package limit

        type flag bool

        const most = 9

        var rate = func() int { return 7 }()

        func Cap(n int) int {
            if off := flag(n < 0); off {
                return 0
            }
            for n > 100 {
                n /= 2
            }
            switch {
            case n > most:
                return 9
            case n == 4:
            }
            return n
        }
        """
    tests = """
        package limit_test

        import (
            "testing"

            "example.invalid/limit"
        )

        func TestNegative(t *testing.T) { limit.Cap(-1) }

        func TestTable(t *testing.T) {
            for _, n := range []int{3, 10} {
                t.Run(string(rune('a'+n)), func(t *testing.T) { limit.Cap(n) })
            }
        }
        """
    box.write({"go.mod": "module example.invalid/limit\n\ngo 1.22\n", "cap.go": source, "cap_test.go": tests})
    found = Map(box, "go", "cap.go")
    assert found.runs == 1
    assert found.reaching("return 0") == "TestNegative"
    assert found.reaching("n /= 2") == ""
    assert found.ways("n > 100") == ("", "TestTable/d TestTable/k")
    assert found.ways("n > most") == ("TestTable/k", "TestTable/d")
    assert found.reaching("most = 9") is None
    assert found.coverage.ran_only_in_setup("cap.go", [7]) is True


def test_rust(box):
    require("cargo")
    source = """
        #![no_std]
        #![forbid(unsafe_code)]
        #![deny(warnings)]

        pub const fn most() -> i32 {
            if true { 9 } else { 8 }
        }

        /// ```
        /// limit::inner::first(None);
        /// ```
        pub mod inner {
            pub fn first(n: Option<i32>) -> i32 {
                let Some(n) = n else { return -7 };
                n
            }
        }

        pub fn cap(n: i32) -> i32 {
            assert!(n != 13);
            if n < 0 {
                return 0;
            }
            #[cfg(any())]
            missing();
            match n {
                big if big > most() => most(),
                _ => inner::first(Some(n)),
            }
        }

        pub fn refused() -> usize {
            [0; if 1 < 2 { 3 } else { 4 }].len()
        }

        #[test]
        fn negative() { cap(-1); }

        #[test]
        fn three() { cap(3); }
        """
    manifest = '[package]\nname = "limit"\nversion = "0.1.0"\nedition = "2021"\n'
    box.write({"Cargo.toml": manifest, "src/lib.rs": source})
    found = Map(box, "cargo", "src/lib.rs")
    assert found.reaching("return 0") == "negative"
    assert found.ways("big > most()") == ("", "three")
    assert found.ways("n != 13") == ("negative three", "")
    assert found.reaching("inner::first(Some") == "three"
    assert found.reaching("return -7").startswith("src/lib.rs")
    assert found.reaching("9 }") is None
    assert found.reaching(".len()") is None


def test_c_and_cpp(box):
    require("cmake", "c++", header="gtest/gtest.h")
    source = """
        #include <errno.h>
        int cap(int n) {
            int most = 9;
            if (n < 0) return 0;
            switch (n) {
            case 1:
            case 2:
                return 2;
            }
            return n > most ? most : n + errno;
        }
        """
    header = """
        extern "C" int cap(int);
        constexpr int twice(int n) { return n ? 2 * n : 0; }
        #define CAP_CONSTEXPR constexpr
        CAP_CONSTEXPR int thrice(int n) { return 3 * n; }
        inline int half(int n) {
            if (int rest = n % 2) { return rest; }
            return n / 2;
        }
        """
    tests = """
        #include <gtest/gtest.h>
        #include "cap.hpp"
        static_assert(twice(1) == 2 && thrice(1) == 3, "");
        TEST(Cap, negative) { cap(-1); }
        TEST(Cap, three) { cap(3); half(4); }
        """
    build = """
        cmake_minimum_required(VERSION 3.16)
        project(limit C CXX)
        set(CMAKE_C_FLAGS "-std=c89 -Wall -Wextra -Werror -Wdeclaration-after-statement")
        enable_testing()
        add_executable(tests tests.cpp cap.c)
        target_link_libraries(tests gtest_main gtest pthread)
        add_test(NAME tests COMMAND tests)
        """
    box.write({"CMakeLists.txt": build, "cap.c": source, "cap.hpp": header, "tests.cpp": tests})
    found = Map(box, "cmake", "cap.c", "cap.hpp")
    assert found.runs == 1
    assert found.ways("n < 0") == ("Cap.negative", "Cap.three")
    assert found.reaching("return 2;") == ""
    assert found.ways("n > most") == ("", "Cap.three")
    assert found.reaching("return rest") == ""
    assert found.reaching("n / 2") == "Cap.three"
    assert found.reaching("2 * n") is found.reaching("3 * n") is None


def test_shell_under_a_custom_runner(box):
    script = """
        #!/bin/sh
        set -e
        check() {
          [ -n "$1" ] || { echo "no name"; return 3; }
          if [ "$1" = root ]; then
            echo refused
          elif grep -q x <<T
        y
        T
          then echo found
          fi
        }
        check "$1" && :
        echo "status $?"
        """
    tests = 'test "$(sh check.sh "" | tail -n 1)" = "status 3" && echo ok empty\nsh check.sh ada && echo ok named\n'
    box.write({"check.sh": script, "tests.sh": tests})
    runner = '[runners.table]\ntest = ["sh", "tests.sh"]\nresults = { passed = "^ok (.+)", failed = "^FAIL (.+)" }\n'
    found = Map(box.write({"falsify.toml": runner}), "table", "check.sh")
    assert found.runs == 1
    assert found.coverage.untracked == {"empty", "named"}
    assert found.reaching("return 3") == "empty named"
    assert found.reaching("echo refused") == ""
    assert found.ways('[ "$1" = root ]') == ("", "empty named")
