"""The built-in runner for cargo, on real crates."""

import pytest
from support import require
from toolchains import mutant

from falsify.runners.cargo import cfg
from falsify.runners.cargo.libtest import LibtestReader

LIBRARY = """
    pub fn step() -> u32 { 1 }
    pub fn first(items: &[u32]) -> u32 { if items.is_empty() { return 0; } items[0] }
    #[test] fn a_counts() { let mut n = 0; while n < 3 { n += step(); } }
    #[test] fn b_first() {
        assert_eq!(first(&[4]), 4);
        assert_eq!(first(&[]), 0);
    }
"""


def test_workspace_with_a_hang_an_abort_and_a_shared_target_folder(box):
    require("cargo")
    files = {
        "Cargo.toml": "[package]\nname = 'top'\nedition = '2021'\n[workspace]\nmembers = ['count']\n",
        "src/lib.rs": "",
        "count/Cargo.toml": "[package]\nname = 'count'\nedition = '2021'\n",
    }
    guard = ("items.is_empty()", "false", "b_first")
    box.write({**files, "count/src/lib.rs": LIBRARY}).spec(
        mutant("spin", "{ 1 }", "{ 0 }", "a_counts", "expect = 'hang'\ntimeout = 2"),
        mutant("abort", "{ 1 }", "{ std::process::abort() }", "a_counts"),
        mutant("exit", "{ 1 }", "{ std::process::exit(0) }", "a_counts"),
        mutant("at", *guard, "fails_at = 'first(&[])'\nfails_with = 'out of bounds'"),
        mutant("elsewhere", *guard, "fails_at = 'first(&[4])'"),
        top="file = 'count/src/lib.rs'\nsuite = ['--lib', '-q']",
    )
    done = box.check("--jobs", "1", CARGO_TARGET_DIR=str(box.folder / "shared"))
    proved = dict.fromkeys(("spin", "abort", "at"), "proved")
    assert done.verdicts == {**proved, "exit": "crashed", "elsewhere": "wrong-reason"}
    assert done.rows["abort"]["counts"]["passed"] == 1
    assert not (box.folder / "shared").exists()


def test_target_with_its_own_harness_is_one_test():
    reader = LibtestReader(["tests/a.rs", "tests/b.rs"])
    reader.feed(
        b"     Running tests/a.rs (target/debug/deps/a-0123456789abcdef)\n"
        b"thread 'main' panicked at tests/a.rs:1:1:\ntoo large\n"
        b"error: test failed, to rerun pass `--test a`\n"
        b"     Running tests/b.rs (target/debug/deps/b-0123456789abcdef)\n"
    )
    assert list(reader.report().running) == ["tests/b.rs"]
    reader.status = 101
    results = reader.report().results()
    assert {test: result.outcome for test, result in results.items()} == {
        "tests/a.rs": "failed",
        "tests/b.rs": "passed",
    }
    assert results["tests/a.rs"].failures[0].text == "too large"


@pytest.mark.parametrize(
    ("predicate", "holds"),
    [
        ("windows", False),
        ("not(test)", True),
        ("any()", False),
        ('all(test, feature = "on",)', True),
        ('all(unix, not(any(windows, feature="on")))', False),
        ('any(feature = "off", /* unix */ all(not(windows), unix))', True),
    ],
)
def test_cfg_predicates(predicate, holds):
    assert cfg.holds(f"#[cfg({predicate})]", {"unix", 'feature="on"'}) == holds
