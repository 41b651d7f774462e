"""Deleted guards and stubs really build with warnings as errors, and no longer run what they switch off.

In each program, a guard's branch gives 1 and the other way gives 0. The program prints the sum.
"""

import shutil
import subprocess

import pytest
from language_support import resolved

from falsify.languages import guards, outline
from falsify.model import Edit

GO = """\
package main

import (
	"errors"
	"fmt"
	"strings"
)

type pair struct{ a int }

func helper() bool { return true }

func guarded(table map[string]int) int {
	_, ok := table["a"]
	if !ok {
		return len(errors.New("x").Error())
	}
	if n := strings.Count("a", "a"); n > 0 {
		return n
	} else if helper() {
		return 1
	}
	switch {
	case table == nil:
		return 1
	}
	return 0
}

func stubbed(text string) (n, m int, p pair, err error) { return len(text), 0, pair{}, nil }

func main() {
	n, _, _, _ := stubbed("a")
	fmt.Println(guarded(nil) + n)
}
"""

RUST = """\
#![deny(warnings)]
use std::cmp::max;

struct Holder { name: Option<String> }

fn helper() -> bool { true }

fn guarded(holder: &Holder, limit: usize, known: Option<u8>) -> usize {
    let mut sum = 0;
    if helper() || limit > 3 { sum += max(1, 0); }
    sum += if let Some(ref name) = holder.name { name.len() } else if let Some(_) = known { 1 } else { 0 };
    let Some(n) = known else { return 1 };
    assert!(limit > 0, "no limit");
    sum + match n { m if m > 9 => 0, _ => 1 }
}

fn stubbed(text: &str) -> Result<usize, ()> { let n = text.len(); Ok(n) }

fn main() {
    println!("{}", guarded(&Holder { name: Some("a".into()) }, 1, Some(1)) + stubbed("a").unwrap());
}
"""

C = """\
#include <assert.h>
#include <stdio.h>
#define EITHER(a) a || helper()

static int helper(void) { return 1; }

static int guarded(int a, int b, int c) {
  int only = a + 1;
  assert(c && b);
  if (only > 0) return 1;
  else if (EITHER(a)) return 1;
  return b ? 1 : 0;
}

static int stubbed(const char *text) { return text[0] == 'a'; }

int main(void) { printf("%d\\n", guarded(1, 1, 1) + stubbed("a")); }
"""

CPP = C.replace(
    "  assert(",
    """\
  if (const int *p = &only) return *p; else if (int n = helper(); n > 0) return n;
  if (int n = helper()) return n; else b += n;
  if constexpr (sizeof(int) > 1) return 1;
  assert(""",
)

TYPESCRIPT = """\
declare const console: { log(n: number): void };
const helper = (): boolean => true;

function guarded(value: string | number, limit: number): number {
  const only = limit + 1;
  if (typeof value === "string") return value.length;
  else if (only > 0 || helper()) return 1;
  return helper() ? 1 : 0;
}

const stubbed = (text: string): number => text.length;

console.log(guarded("a", 1) + (stubbed("a") ?? 0));
export {};
"""

WARNINGS = ["-Wall", "-Wextra", "-Werror", "-o", "program"]
STRICT = ["--strict", "--noUnusedLocals", "--noUnusedParameters", "--allowUnreachableCode", "false", "--lib", "es5"]


@pytest.mark.parametrize(
    ("path", "code", "count", "build", "run"),
    [
        ("main.go", GO, 4, ["go", "build", "-o", "program"], ["./program"]),
        ("main.rs", RUST, 6, ["rustc", "--edition", "2021", "-o", "program"], ["./program"]),
        ("main.c", C, 4, ["gcc", *WARNINGS], ["./program"]),
        ("main.cpp", CPP, 8, ["g++", "-std=c++17", *WARNINGS], ["./program"]),
        ("main.ts", TYPESCRIPT, 3, ["tsc", *STRICT, "--module", "commonjs"], ["node", "main.js"]),
    ],
    ids=["go", "rust", "c", "cpp", "typescript"],
)
def test_every_guard_deleted_and_a_stub_still_build(tmp_path, path, code, count, build, run):
    if not shutil.which(build[0]):
        pytest.skip(f"needs {build[0]}")
    data = code.encode()
    found = guards(path, data)
    assert len(found) == count
    for condition in dict.fromkeys(guard.condition for guard in found):
        data = resolved(Edit("delete_guard", (condition,), path, occurrence="all"), data).files[path].after
    (value,) = (each.stub for each in outline(path, data) if each.name == "stubbed")
    (tmp_path / path).write_bytes(resolved(Edit("stub", (value,), path, "stubbed"), data).files[path].after)

    built = subprocess.run([*build, path], cwd=tmp_path, capture_output=True, text=True)
    assert built.returncode == 0, built.stdout + built.stderr
    assert subprocess.run(run, cwd=tmp_path, capture_output=True, text=True).stdout == "0\n"
