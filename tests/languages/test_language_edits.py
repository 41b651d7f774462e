"""The structural edits outside Python, as text in and text out."""

import pytest
from language_support import FRAMES, after, body_after, mutation, stale

from falsify.languages import BadSnippet, validate
from falsify.model import Edit


@pytest.mark.parametrize(
    ("suffix", "body", "condition", "expected"),
    [
        ("js", "if (s === '') return;", 's === ""', "if (false && (s === '')) return;"),
        ("js", "// if (a) x\nif (/* b */ (a)) g('a');", "a", "// if (a) x\nif (/* b */ (false && (a))) g('a');"),
        ("js", "if (a) g(); else if (b ?? c) h();", "b??c", "if (a) g(); else if (false && (b ?? c)) h();"),
        ("js", "assert(a > 0, 'a');", "a > 0", "assert(true || (a > 0), 'a');"),
        ("js", "if (a && b && c) g();", "a && ...", "if (false && (a && b && c)) g();"),
        ("jsx", "return <A b={c ? 1 : 2} />;", "c", "return <A b={false && (c) ? 1 : 2} />;"),
        ("ts", "if (<T>a < 0) g();", "<T>a < ...", "if (!true && (<T>a < 0)) g();"),
        ("tsx", "return a! ? <A /> : null;", "a!", "return !true && (a!) ? <A /> : null;"),
        ("go", "if x := g(); x > 0 {}", "x > 0", "if x := g(); false && (x > 0) {}"),
        ("go", "if e := g(); e {}\nif e {}", "e := g(); e", "if e := g(); false && (e) {}\nif e {}"),
        (
            "go",
            "switch {\ncase a:\n}\nswitch b {\ncase a:\n}",
            "a",
            "switch {\ncase false && (a):\n}\nswitch b {\ncase a:\n}",
        ),
        ("rs", "match a { B(x) if x > 1 => 1, _ => 2 }", "x > 1", "match a { B(x) if true || (x > 1) => 1, _ => 2 }"),
        ("rs", 'assert!(a > b, "c");', "a > b", 'assert!(true || (a > b), "c");'),
        ("rs", "vec![if a { 1 } else { 2 }]", "a", "vec![if false && (a) { 1 } else { 2 }]"),
        ("c", "if (IS_SET(a)) return;", "IS_SET(...)", "if (0 && (IS_SET(a))) return;"),
        ("h", "assert(a * b);", "a * b", "assert(1 || (a * b));"),
        ("cpp", "if (int x = g(); x < 1) h();", "x < 1", "if (int x = g(); false && (x < 1)) h();"),
        (
            "cpp",
            "if (auto p = g()) h(p); else k();",
            "auto p = g()",
            "if (false) { if (auto p = g()) h(p); } else k();",
        ),
    ],
)
def test_a_guard_is_switched_off(suffix, body, condition, expected):
    assert body_after(suffix, body, "delete_guard", condition) == expected


@pytest.mark.parametrize(
    ("suffix", "body", "old", "new", "expected"),
    [
        ("js", "return a * 2;", "a", "b + c", "return (b + c) * 2;"),
        ("js", "return a.b;", "a", "x ? y : z", "return (x ? y : z).b;"),
        ("js", "return x && a <= b;", "a <= b", "a < b", "return x && a < b;"),
        ("js", "return a ?? c;", "a", "x || y", "return (x || y) ?? c;"),
        ("js", "return 1 -a;", "a", "-b", "return 1 -(-b);"),
        ("js", "o.a = a;", "a", "b", "o.a = b;"),
        ("js", "g({ retry: true, n: 1 });", "retry: true", "retry: false", "g({ retry: false, n: 1 });"),
        ("js", "g(1, ...r); h('...');", "h('...')", "k()", "g(1, ...r); k();"),
        ("js", "g(1, ...r); g(1, 2);", "g(1, ...r)", "k()", "k(); g(1, 2);"),
        ("js", "return `a${a}`;", "a", "b", "return `a${b}`;"),
        ("js", "if (x) a(); else b();", "a()", "c(); d();", "if (x) { c(); d(); } else b();"),
        ("js", "a();\n// why\nb();\nc();", "a(); b()", "b(); a()", "b(); a();\nc();"),
        ("ts", "throw new E('x');", "throw new E(...)", "return", "return;"),
        ("go", "if a {\n\treturn 1, nil\n}", "return 1, nil", "return 0, e", "if a {\n\treturn 0, e\n}"),
        ("go", "g(T{\n\tA: 1,\n})", "g(T{A: 1})", "h()", "h()"),
        ("go", "for a {\n\tb()\n\tc()\n}", "for a { ... }", "d()", "d()"),
        ("rs", "a.len()", "a", "b as u8", "(b as u8).len()"),
        ("rs", 'write!(f, "{}", a + 1)', "a + 1", "a", 'write!(f, "{}", a)'),
        ("rs", "let a = [0; 3]; let b = [0, 3];", "[0, 3]", "[]", "let a = [0; 3]; let b = [];"),
        ("rs", "if a { b() } c()", "if a { ... }", "d()", "d(); c()"),
        ("c", "return a || b;", "b", "c && d", "return a || (c && d);"),
        ("c", "if (a) { b(); c(); }", "if (a) { ... }", "d()", "d();"),
        ("cpp", "int x = g<int>(1);", "int x = g<int>(...)", "int x = 0", "int x = 0;"),
    ],
)
def test_a_replacement_means_what_it_says(suffix, body, old, new, expected):
    assert body_after(suffix, body, "replace", old, new) == expected


@pytest.mark.parametrize(
    ("suffix", "body", "code", "expected"),
    [
        ("js", "a();\n  b();\nc();", "b()", "a();\nc();"),
        ("js", "if (x) a(); else b();", "a()", "if (x) {} else b();"),
        ("js", "a()\nb()\n;[1].map(c)", "b()", "a()\n;[1].map(c)"),
        ("js", "g(a, b, c);", "b", "g(a, c);"),
        ("js", "g({ a: 1, b: 2 });", "b: ...", "g({ a: 1 });"),
        ("js", "g([\n  a,\n  b,\n]);", "b", "g([\n  a,\n]);"),
        ("js", "return x && (a || b) && c;", "x", "return (a || b) && c;"),
        ("ts", "class A {\n  @memo\n  b() {}\n}", "@memo", "class A {\n  b() {}\n}"),
        ("go", "defer m.Unlock()", "defer m.Unlock()", "if false { defer m.Unlock() };"),
        ("go", "return a && ok", "ok", "return a && (true || (ok))"),
        ("go", "for {\n\tbreak\n}", "break", "for {\n}"),
        ("rs", "g((a, b));", "b", "g((a, ));"),
        ("rs", "g((a, b));", "a", "g((b,));"),
        ("rs", "match a {\n  1 => b,\n  _ => c,\n}", "1 => b", "match a {\n  _ => c,\n}"),
        ("c", "if (x) free(a); else b();", "free(a)", "if (x) { if (0) { free(a); } } else b();"),
        ("cpp", "return !p || p->x;", "!p", "return (false && (!p)) || p->x;"),
        ("cpp", "a();\nstd::lock_guard<M> l(m);", "std::lock_guard<M> l(m)", "a();"),
    ],
)
def test_a_deletion_leaves_code_that_parses(suffix, body, code, expected):
    assert body_after(suffix, body, "delete", code) == expected


def test_all_occurrences_of_neighbouring_items_go():
    assert body_after("c", "g(x, a, a);", "delete", "a", occurrence="all") == "g(x);"


@pytest.mark.parametrize(
    ("path", "code", "expected"),
    [
        (
            "m.js",
            "import { a } from 'a'; const a = 1; a = 2; o.a; g(a);",
            "import { a } from 'a'; const a = 1; a = 2; o.a; g(b);",
        ),
        ("m.js", "function a(a, { a }) { return { a }; }", "function a(a, { a }) { return { a: b }; }"),
        ("m.ts", "class C extends a {}", "class C extends b {}"),
        ("m.jsx", "x = <a c='a'>a</a>;", "x = <b c='a'>a</b>;"),
        ("m.go", "func a(a int) { a, c := 1, 2; g(a) }", "func a(a int) { a, c := 1, 2; g(b) }"),
        ("m.rs", "use m::a; fn a(a: u8) { let a = 1; vec![a]; }", "use m::a; fn a(a: u8) { let a = 1; vec![b]; }"),
        ("m.cpp", "int a(int& a); int c = a<int>();", "int a(int& a); int c = b<int>();"),
    ],
)
def test_only_a_use_is_rerouted(path, code, expected):
    assert after(path, code, "reroute", "a", "b") == expected


@pytest.mark.parametrize(
    ("path", "code", "scope"),
    [
        ("m.js", "class P { done() { g(); } other() { g(); } }", "P.done"),
        ("m.js", "P.prototype.done = function () { g(); }; g();", "P.done"),
        ("m.js", "module.exports = { done() { g(); } }; g();", "done"),
        ("m.js", "exports.done = function inner() { g(); }; g();", "done"),
        ("m.js", "export const api = { done: () => { g(); } }; g();", "api.done"),
        ("m.ts", "namespace N { export class P { done = () => { g(); }; } } g();", "N.P.done"),
        ("m.go", "func (p *P[T]) done() { g(); }\nfunc done() { g() }", "P.done"),
        ("m.go", "type P int\nfunc (P) done() { g(); }\nfunc done() { g() }", "P"),
        ("m.rs", "impl<T> fmt::Debug for a::P<T> { fn done() { g(); } } fn done() { g(); }", "P::done"),
        ("m.rs", "mod m { fn done() { g(); } } fn done() { g(); }", "m.done"),
        ("m.cpp", "namespace n { template <class T> T* P<T>::done() { g(); } } void done() { g(); }", "P.done"),
        ("m.cpp", "namespace n::m { struct P { P& operator<(P) { g(); } }; } void h() { g(); }", "n.m.P.operator<"),
        ("m.c", "#ifdef X\nstatic int *done(void) { g(); }\n#endif\nvoid h(void) { g(); }", "done"),
    ],
)
def test_in_is_dotted(path, code, scope):
    assert after(path, code, "reroute", "g", "k", scope=scope) == code.replace("g();", "k();", 1)


@pytest.mark.parametrize(
    ("path", "code", "value", "expected"),
    [
        ("m.js", "const f = (a) => a.b;", "''", "const f = (a) => { if (true) { return ''; } return a.b; };"),
        (
            "m.go",
            "func f() (int, error) { g() }",
            "0, nil",
            "func f() (int, error) { if true { return 0, nil; }; g() }",
        ),
        ("m.c", "void f(int a) { g(a); }", "()", "void f(int a) { if (1) { return; } g(a); }"),
    ],
)
def test_a_stub_returns_first(path, code, value, expected):
    assert after(path, code, "stub", value, scope="f") == expected


def test_revert_with_in_keeps_the_tests_in_the_file():
    then = "/// Old.\nfn f() -> u8 {\n    1\n}\n"
    now = "/// New.\r\n#[inline]\r\nfn f() -> u8 {\r\n    2\r\n}\r\n#[test]\r\nfn t() {}\r\n"
    expected = "/// New.\r\nfn f() -> u8 {\r\n    1\r\n}\r\n#[test]\r\nfn t() {}\r\n"
    assert after("m.rs", now, "revert", "HEAD", scope="f", then=then) == expected
    assert "had no def" in stale("m.rs", now, "revert", "HEAD", scope="t", then=then)
    assert "changes nothing" in stale("m.rs", "fn f()->u8{ /* one */ 1 }", "revert", "HEAD", scope="f", then=then)


def test_a_go_import_that_an_edit_leaves_unused_is_kept_for_its_effects():
    code = 'package p\nimport (\n"errors"\nf "fmt"\n"os"\n)\nfunc g() { h(errors.New(f.Sprint()), os.Args) }\n'
    expected = 'package p\nimport (\n_ "errors"\n_ "fmt"\n"os"\n)\nfunc g() { h(nil, os.Args) }\n'
    assert after("m.go", code, "replace", "errors.New(...)", "nil") == expected


@pytest.mark.parametrize("suffix", FRAMES)
def test_bytes_outside_the_edit_stay(suffix):
    code = FRAMES[suffix].format('// caf@ 😀\ng("é@", a);').replace("\n", "\r\n")
    data = b"\xef\xbb\xbf" + code.encode().replace(b"@", b"\xe9")
    assert after(f"m.{suffix}", data, "replace", "a", "h(\nb)") == data.replace(b" a)", b" h(\r\nb))")


def test_a_file_in_utf_16_is_named_as_such():
    assert "UTF-16" in stale("m.cpp", "int f() { return a; }".encode("utf-16"), "replace", "a", "b")


def test_a_long_chain_of_branches_can_be_edited():
    body = " else ".join(f"if (a == {n}) g();" for n in range(600))
    assert body_after("c", body, "delete_guard", "a == 599").endswith("if (0 && (a == 599)) g();")


def test_a_miss_says_what_is_near():
    code = "class Cart {\n  check(q) { if (q < 0) g(); }\n  total(q) { if (q > 9) g(); }\n}\n"
    assert "The nearest is `q < 0`" in stale("m.js", code, "delete_guard", "q <= 0")
    assert "It matches in `Cart.total`" in stale("m.js", code, "delete_guard", "q > 9", scope="Cart.check")
    assert "The nearest is `Cart.check`" in stale("m.js", code, "delete_guard", "q < 0", scope="check")
    assert 'in = "Cart.check"' in stale("m.js", code, "delete", "g()")
    assert "try `replace`" in stale("m.js", code, "delete", "q < 0")
    assert "changes nothing" in stale("m.js", code, "replace", "q < 0", "(q<0)")
    assert "needs a function" in stale("m.js", code, "stub", "1", scope="Cart")
    assert "changes nothing" in stale("m.go", "func f() error { return nil }", "stub", "nil", scope="f")


@pytest.mark.parametrize(
    ("path", "kind", "args", "says"),
    [
        ("m.go", "delete_guard", ("if a {",), "only the condition"),
        ("m.go", "delete_guard", ("not a",), "does not parse as Go"),
        ("m.rs", "replace", ("a) + (b", "c"), "does not parse as Rust"),
        ("m.ts", "replace", ("f(...)", "g(...)"), "cannot carry"),
        ("m.c", "delete", (" ",), "is empty"),
        ("m.c", "stub", ("0",), "needs `in`"),
        ("m.js", "swap", ("a", "b"), "only in Python"),
        ("m.sh", "delete_guard", ("a |",), "does not parse as Shell"),
        ("M.java", "delete_guard", ("a && b",), "use a `text` or `patch` edit"),
    ],
)
def test_a_bad_snippet_is_refused_before_any_file_is_read(path, kind, args, says):
    with pytest.raises(BadSnippet, match=says):
        validate(Edit(kind, args, path))


@pytest.mark.parametrize("suffix", FRAMES)
def test_a_mutant_that_does_not_parse_has_a_defect(suffix):
    made = mutation(f"m.{suffix}", FRAMES[suffix].format("g(1);"), "text", "g(1)", "g((1")
    assert "does not parse" in made.defect


def test_what_the_parser_cannot_judge_is_left_to_the_build():
    with_macro = "API int f(void) NOTHROW { FOREACH(x, xs) { if (x) g(1); } }\n"
    assert mutation("m.c", with_macro, "delete_guard", "x").defect is None
    assert mutation("m.c", "void f(void) { g(1); }\n", "text", "g(1);", "FOREACH(x, xs) { g(x); }").defect is None
