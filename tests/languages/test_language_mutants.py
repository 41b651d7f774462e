"""The mutants that are generated in each language."""

import pytest
from language_support import resolved

from falsify.languages import generate, removals
from falsify.languages.grammars import tree


def results(path, code, kind):
    """The file under each generated mutant of one kind."""
    data = code.encode()
    made = [resolved(each.edit, data) for each in generate(path, data) if each.kind == kind]
    assert [mutation.defect for mutation in made if mutation.defect] == []
    return [mutation.files[path].after.decode() for mutation in made]


@pytest.mark.parametrize(
    ("path", "code", "call", "values"),
    [
        ("m.py", "def f(x):\n    return 2 * §\n", "max(x - 1, 0)", ["(x - 1)", "0"]),
        ("m.ts", "function f(x: number) { return 2 * §; }", "Math.max(x - 1, 0)", ["(x - 1)", "0"]),
        ("m.go", "package m\nfunc f(x int) int { y := 3; return § }", "min(x, y)", ["y"]),
        ("m.rs", "fn f(x: i32) -> i32 { § }", "x.max(0)", ["x"]),
        ("m.cpp", "int f(int x) { return §; }", "std::min(x, 9)", ["x", "9"]),
    ],
)
def test_a_bound_is_dropped_with_its_call_so_that_it_makes_no_type_error(path, code, call, values):
    assert results(path, code.replace("§", call), "argument") == [code.replace("§", value) for value in values]


def test_a_boolean_of_rust_is_swapped():
    assert results("m.rs", "fn f() -> bool { true }", "literal") == ["fn f() -> bool { false }"]


def test_rust_keeps_what_it_needs_in_order_to_build():
    code = "fn f(a: bool) -> u8 { g(); match a { true => h(), false => () }; unsafe { i() } }"
    assert results("m.rs", code, "case") == []
    assert [each.text for each in removals("m.rs", code.encode()) if each.kind == "statement"] == ["g();"]


def test_the_clause_of_a_go_loop_gets_no_braces():
    code = "package m\nfunc f() { for i := g(); h(i); i++ { k() } }"
    assert results("m.go", code, "operator") == [code.replace("++", "--")]


def test_the_cost_of_a_mutant_does_not_grow_with_its_file(monkeypatch):
    data = "".join(f"function f{n}(a){{if(a>{n})g(a);return a+1}}" for n in range(200)).encode()
    edits = [each.edit for each in removals("m.js", data)][::97]
    sizes, parser = [], tree.SgRoot
    monkeypatch.setattr(tree, "SgRoot", lambda code, language: sizes.append(len(code)) or parser(code, language))
    assert [resolved(edit, data).defect for edit in edits] == [None] * len(edits)
    assert 0 < max(sizes) < 200


def test_a_shell_script_loses_options_and_later_assignments():
    code = "n=0\nn=1\ngrep -i x f\n"
    assert results("m.sh", code, "argument") == ["n=0\nn=1\ngrep  x f\n"]
    assert results("m.sh", code, "statement") == ["n=0\n:\ngrep -i x f\n", "n=0\nn=1\n:\n"]


@pytest.mark.parametrize(
    ("path", "code", "value"),
    [
        ("m.go", "package m\nfunc f() (*T, map[int]int) { return g() }", "new(T), make(map[int]int)"),
        ("m.rs", "fn f() -> Option<bool> { g() }", "Some(false)"),
        ("m.ts", "async function f(): Promise<Cart> { return g(); }", "{} as never"),
        ("m.c", "PUBLIC(flag) f(void) { if (g()) return 1; return h(); }", "0"),
    ],
)
def test_a_stub_returns_a_value_that_a_caller_can_use(path, code, value):
    assert [each.edit.args for each in removals(path, code.encode()) if each.kind == "stub"] == [(value,)]


def test_a_bare_logger_is_known_by_its_message():
    found = removals("m.js", b"debug('reading %s', name); log(total);")
    assert [each.note for each in found if each.kind == "statement"] == ["logging", None]
