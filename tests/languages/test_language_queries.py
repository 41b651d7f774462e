"""Guards, outlines and generated mutants outside Python."""

import subprocess

import pytest
from language_support import after, resolved

from falsify.languages import generate, guards, language_of, matches, outline, scope_at
from falsify.languages.source import load

RUST = b"""\
use std::fmt;

impl Ratio {
    #[inline]
    pub fn percent(&self, whole: u32) -> Option<u32> {
        debug_assert!(whole < 9);
        if whole == 0 || self.off {
            return None;
        }
        if whole > 5 {
            log::warn!("large");
        }
        if whole == 0 { panic!("a bad whole") } // pragma: no mutate
        Some(1)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn half() {
        if 1 < 2 {}
    }
}
"""

SHELL = b"""\
#!/usr/bin/env bash
check() {
  if [ -z "$1" ] || [ "$1" = - ]; then
    echo empty
  elif [ "$1" = b ]; then
    echo b
  fi
  [ "$1" != c ] || { echo c; return; }
  [[ $1 == d ]] && echo d
  cd . && :
}
for word in "" b c d; do check "$word"; done
"""


@pytest.mark.parametrize(
    ("path", "data", "name"),
    [
        ("a/b.mts", b"", "TypeScript"),
        ("b.hpp", b"", "C++"),
        ("run", b"#!/bin/sh\n", "Shell"),
        ("run", b"#!/usr/bin/env node\n", "JavaScript"),
        ("run", b"#!/usr/bin/python3\n", "Python"),
        ("run", b"#!/usr/bin/fish\n", None),
        ("b.json", b"{}", None),
    ],
)
def test_a_language_is_known_by_suffix_or_program(path, data, name):
    assert getattr(language_of(path, data), "name", None) == name


def test_a_guard_has_a_snippet_that_finds_it():
    code = b"class A {\n  b() {\n    if (\n      x && // why\n      y\n    ) {\n      g(c ? 1 : 2);\n    }\n  }\n}\n"
    found = guards("m.ts", code)
    assert [(each.condition, each.header, each.place.scope) for each in found] == [
        ("x && y", range(3, 7), "A.b"),
        ("c", range(0), "A.b"),
    ]
    assert all(matches(each.edit("m.ts"), code) == [each.place] for each in found)
    assert [scope_at("m.ts", code, line) for line in (1, 2, 10, 11)] == ["A", "A.b", "A", None]


def test_a_function_that_shares_a_line_with_a_guard_is_not_its_scope():
    assert scope_at("m.js", b"function f() {\n  if (a) return { b: () => 1 };\n}\n", 2) == "f"


def test_macros_around_definitions_do_not_hide_them():
    code = b"""\
BEGIN_NAMESPACE
class LIB_API Parser : public Base {
  LIB_INLINE bool done() const LIB_NOEXCEPT {
    if (a) return true;
  }
};
END_NAMESPACE
"""
    assert {each.edit.scope for each in generate("m.h", code)} == {"Parser.done"}
    assert code[outline("m.h", code)[0].blocks[0][0].start :].startswith(b"LIB_INLINE")


def test_generated_mutants_leave_out_tests_and_noise():
    found = generate("m.rs", RUST)
    assert {each.line for each in found} == {5, 7, 14}
    assert [each.edit.args[0] for each in found if each.is_guard] == ["whole == 0 || self.off"]
    assert all(resolved(each.edit, RUST).sites[0].line == each.line for each in found)
    assert generate("m.rs", RUST, {11, 13}) == []


def test_each_kind_of_shell_guard_is_deleted():
    printed = []
    for each in (each for each in generate("run", SHELL) if each.is_guard):
        script = resolved(each.edit, SHELL).files["run"].after
        printed.append(subprocess.run(["bash"], input=script, capture_output=True, check=True).stdout.decode().split())
    assert printed == [["b", "c", "d"], ["empty", "c", "d"], ["empty", "b", "d"], ["empty", "b", "c"]]
    assert [each.place.scope for each in guards("run", SHELL)] == ["check"] * 4


def summary(statements):
    return [
        (each.kind, each.name, *(summary(block) for block in each.blocks if each.kind == "class"))
        for each in statements
    ]


def test_an_outline_has_defs_tests_and_what_needs_no_pinning():
    use, impl, tests = outline("m.rs", RUST)
    (percent,) = impl.blocks[0]
    assert (use.kind, impl.name, percent.name, percent.stub) == ("import", "Ratio", "percent", "Some(0)")
    assert RUST[percent.start : percent.end].startswith(b"#[inline]")
    assert [each.note for each in percent.blocks[0]] == ["assert", None, "logging", "pragma", None]
    assert (impl.is_test, tests.is_test, tests.blocks[0][0].is_test) == (False, True, True)


@pytest.mark.parametrize(
    ("path", "code", "expected"),
    [
        (
            "m.ts",
            "import a from 'a'; export type T = 1; export const f = () => {}; describe('d', _ => { it(`t`, _ => {}) })",
            [("import", ""), ("inert", ""), ("function", "f"), ("class", "d", [("function", "t")])],
        ),
        (
            "m.go",
            'package p\nimport (\n"a"\n"b"\n)\nfunc (p *P) f() {}\nvar x = 1\n',
            [("inert", ""), ("import", ""), ("import", ""), ("function", "P.f"), ("statement", "")],
        ),
        (
            "m.cpp",
            '#include <a>\nnamespace n { struct S { void f() {} }; }\nTEST(A, B) {}\nTEST_CASE("c d") {}\n',
            [
                ("import", ""),
                ("class", "n", [("class", "S", [("function", "f")])]),
                ("function", "A.B"),
                ("function", "c d"),
            ],
        ),
    ],
)
def test_an_outline_names_defs_and_tests(path, code, expected):
    assert summary(outline(path, code.encode())) == expected


@pytest.mark.parametrize(
    ("path", "code", "value"),
    [
        ("m.rs", "fn f() -> io::Result<(u8, &str)> { g() }", 'Ok((0, "",))'),
        ("m.rs", "#[derive(Default, Debug)] struct S; fn f() -> S { g() }", "Default::default()"),
        ("m.rs", "#[derive(Default)] struct T; struct S; fn f() -> S { g() }", ""),
        ("m.go", "func f() error { return nil }", ""),
        ("m.c", "struct s f(void) { return g(); }", "(struct s){0}"),
        ("m.cpp", "const S& f() { return g(); }", ""),
        ("m.cpp", "auto f() -> void { g(); }", "()"),
    ],
)
def test_a_function_is_stubbed_only_with_a_value_that_builds_and_differs(path, code, value):
    assert outline(path, code.encode())[-1].stub == value


def test_a_prototype_needs_no_pinning():
    code = b"int f(int a); template <class T> T* g(); int h(int a = 1); int (*p)(int); void k() { Lock l(m); }"
    *declarations, function = outline("m.cpp", code)
    assert [each.head_without_notes for each in (*declarations, *function.blocks[0])] == ["", "", None, None, None]


@pytest.mark.parametrize(
    ("guard", "is_gone"), [("if a {\nreturn\n}", True), ("if h(); a {}", False), ("if a {} else { h() }", False)]
)
def test_a_deleted_guard_is_the_same_as_none_if_nothing_of_it_runs(guard, is_gone):
    deleted = after("m.go", f"func f() {{\n{guard}\ng()\n}}", "delete_guard", "a")
    assert language_of("m.go").same(load("m.go", deleted.encode()), load("m.go", b"func f() { g() }")) is is_gone


def test_types_change_a_statement_but_not_its_untyped_form():
    plain, typed, other = (
        outline("m.ts", code)[0]
        for code in (
            b"function f(a) { return g('a', a) }",
            b'function f<T>(a: T): T {\n  // why\n  return g<T>("a", (a! as T),);\n}',
            b"function f(a) { return g('a ', a) }",
        )
    )
    assert plain.code != typed.code
    assert plain.untyped == typed.untyped
    assert plain.untyped != other.untyped
    assert plain.head == other.head
