"""Each reader of results, on the text that real tools print."""

import random
from textwrap import dedent

import pytest

from falsify.model import Results
from falsify.model.run import Result
from falsify.runners.cargo.libtest import LibtestReader
from falsify.runners.cmake.xml_reports import XmlReader
from falsify.runners.results.base import Report
from falsify.runners.results.junit import JUnitReader
from falsify.runners.results.patterns import PatternReader
from falsify.runners.results.tap import TapReader

ROWS = Results(passed=r"^ok (\w+)", failed=r"^FAIL (\w+)")


def read(reader, text):
    data = dedent(text).lstrip("\n").encode()
    for start in range(0, len(data), 7):
        reader.feed(data[start : start + 7])
    return reader.report()


def outcomes(report):
    return {test: result.outcome for test, result in report.results().items()}


def failure(report, test):
    return report.results()[test].failures[0]


def test_tap_directives_and_names():
    report = read(
        TapReader(),
        """
        1..6
        ok 1 - issue \\# skip
        not ok 2 wrong
        # got 3
        okay, not a test
        ok 3 - later # SKIP no network
        not ok 4 - someday # todo
        ok 5
        ok 2nd try
        """,
    )
    expected = {"issue # skip": "passed", "wrong": "failed", "later": "skipped", "someday": "xfailed"}
    assert outcomes(report) == expected | {"5": "passed", "2nd try": "passed"}
    assert failure(report, "wrong").text == "got 3"
    assert (report.problem, report.unfinished, report.is_sealed) == ("", "", True)


def test_tap_subtests_fold_and_yaml_is_no_result():
    report = read(
        TapReader(),
        """
            not ok 1 - inner
              ---
              error: |-
                boom
                ok 7 - quoted
              name: 'TypeError'
              stack: |-
                frame
              ...
            1..1
        ok 1 - outer
        """,
    )
    assert outcomes(report) == {"outer": "failed"}
    assert failure(report, "outer").text == "TypeError: boom\nok 7 - quoted"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("1..2\nok 1 - a\n", "plan is for 2 tests, and 1"),
        ("ok 1 - a\nBail out! no database\n1..1\n", "no database"),
        ("ok 1 - a\n    not ok 1 - b\n", "a subtest failed"),
    ],
)
def test_tap_that_cannot_be_trusted(text, complaint):
    report = read(TapReader(), text)
    assert complaint in report.problem + report.unfinished


def test_patterns_prefer_a_failure_and_leave_the_name_out_of_its_message():
    reader = PatternReader(Results(passed=r"^(\w+):", failed=r"^(\w+): FAIL"))
    report = read(reader, "\x1b[31mone\x1b[0m: FAIL\r\n  got 2\nnoise\n  more\ntwo: fine\n")
    assert outcomes(report) == {"one": "failed", "two": "passed"}
    assert failure(report, "one").text == "FAIL\ngot 2"


@pytest.mark.parametrize(
    ("text", "stuck"),
    [
        ("ok a\n", ["b"]),
        ("ok c\nok a\n", ["b"]),
        ("ok b\n", []),
        ("ok a\nok b\nok c\n", []),
        ("ok a\n".ljust(4096, "x"), []),
    ],
    ids=["in order", "the only one left", "out of order", "none left", "a full buffer"],
)
def test_stuck_test_is_inferred_only_where_that_is_sound(text, stuck):
    reader = PatternReader(ROWS, ["a", "b", "c"])
    read(reader, text)
    assert list(reader.next_in_line()) == stuck


def test_endless_results_are_cut_off():
    reader = TapReader(["1"])
    reader.feed(b"ok\n" * 50_000)
    report = reader.report()
    assert report.problem == "over 10,001 results were printed"
    assert len(report.results()) == 10_002


def junit(tmp_path, body, status=1):
    (tmp_path / "out.xml").write_text(body)
    reader = JUnitReader(tmp_path, "out.xml")
    reader.status = status
    return reader.report()


def test_junit_dialects(tmp_path):
    report = junit(
        tmp_path,
        """<testsuites>
        <testcase classname="n" name="loose" time="?"/>
        <testsuite><testsuite>
          <testcase classname="a" name="same"><error message="exception">out of range</error></testcase>
          <testcase classname="b" name="same" status="disabled"/>
          <testcase name="todo"><skipped type="todo"/><failure/></testcase>
          <testcase name="ctest"><failure message=""/><system-out>banner\nERROR: 1 == 2</system-out></testcase>
          <testcase name="fixture"><error message="failed on setup with x">def f():\nE   x</error></testcase>
          <testcase name="lucky"><flakyFailure/></testcase>
        </testsuite></testsuite></testsuites>""",
    )
    expected = {"n::loose": "passed", "a::same": "failed", "b::same": "skipped", "todo": "xfailed"}
    assert outcomes(report) == expected | {"ctest": "failed", "fixture": "failed", "lucky": "passed"}
    assert report.other_names(report.results()) == ({"loose": "n::loose"}, {"same": ["a::same", "b::same"]})
    assert "out of range" in failure(report, "a::same").text
    assert failure(report, "ctest").headline == "ERROR: 1 == 2"
    assert (failure(report, "fixture").phase, failure(report, "fixture").text) == ("setup", "failed on setup with x")
    assert report.results()["lucky"].reran


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("<testsuite><testcase name='a'/>", "cannot be read as JUnit XML"),
        ("<html/>", "cannot be read as JUnit XML"),
        ("<testsuite><error message='boom'/><testcase name='a'/></testsuite>", "outside any test"),
        (
            "<testsuite><testcase name='a'><skipped message='Unable to find executable'/></testcase></testsuite>",
            "program of the test `a` is missing",
        ),
    ],
)
def test_junit_that_cannot_be_trusted(tmp_path, body, complaint):
    report = junit(tmp_path, body)
    assert complaint in report.problem + report.unfinished


LIB = "     Running unittests src/lib.rs (target/debug/deps/shop-0123456789abcdef)\n\n"
OTHER = "     Running tests/it.rs (target/debug/deps/it-0123456789abcdef)\n\n"


def passing(name):
    return f"running 1 test\ntest {name} ... ok\n\ntest result: ok. 1 passed; 0 failed; 0 ignored; 0 measured\n\n"


def test_cargo_is_not_fooled_by_what_tests_print():
    printed = """\
        running 3 tests
        test noisy ... from a child
        test ghost ... FAILED
        ok
        test slow ... ignored, takes an hour
        test wrong - should panic ... ok
        FAILED

        failures:

        ---- wrong stdout ----
        test echo ... ok
        test result: ok. 3 passed; 0 failed; 0 ignored; 0 measured

        thread 'wrong' (7) panicked at src/lib.rs:8:4:
        too large
        stack backtrace:
           0: frame

        failures:
            wrong

        test result: FAILED. 1 passed; 1 failed; 1 ignored; 0 measured

        error: test failed, to rerun pass `--lib`
    """
    report = read(LibtestReader(), LIB + dedent(printed))
    assert outcomes(report) == {"noisy": "passed", "slow": "skipped", "wrong": "failed"}
    assert failure(report, "wrong").text == "too large"
    assert (report.problem, report.unfinished) == ("", "")


def test_cargo_ids_stay_those_of_the_baseline():
    text = LIB + passing("smoke") + OTHER + passing("smoke") + "   Doc-tests shop\n" + passing("a.rs - f (line 3)")
    baseline = read(LibtestReader(), text)
    assert list(baseline.results()) == ["src/lib.rs::smoke", "tests/it.rs::smoke", "a.rs - f (line 3)"]
    assert baseline.other_names(baseline.results())[0]["a.rs - f"] == "a.rs - f (line 3)"
    tests = list(baseline.results())
    assert list(read(LibtestReader(tests), text.replace("line 3", "line 2")).results()) == tests
    assert list(read(LibtestReader(tests), LIB + "running 1 test\ntest smoke ... ").running) == ["src/lib.rs::smoke"]


@pytest.mark.parametrize(
    "text",
    [
        "running 1 test\ntest a ... ",
        "error: test failed, to rerun pass `--lib`\n",
    ],
    ids=["exit 0", "before its first test"],
)
def test_cargo_target_that_ends_early(text):
    report = read(LibtestReader(["a", "b"]), LIB + text + OTHER + passing("b"))
    assert "`src/lib.rs` ended early" in report.problem


def test_cargo_test_that_aborts_has_failed_and_lost_messages_are_run_again():
    text = (
        "running 3 tests\ntest a ... FAILED\ntest b ... \nstack overflow\nerror: test failed, to rerun pass `--lib`\n"
    )
    reader = LibtestReader(["a", "b", "c"])
    report = read(reader, LIB + text)
    assert (outcomes(report), report.is_cut_short, report.problem) == ({"b": "failed"}, True, "")
    assert failure(report, "b").text == "The test ended its process. stack overflow"
    assert "was killed" in read(reader, "  process didn't exit successfully (signal: 9, SIGKILL: kill)\n").problem


def test_tests_that_share_a_name_keep_apart():
    report = read(TapReader(), "ok 1 - a\nnot ok 2 - a\nok 3 - b\n")
    assert outcomes(report) == {"a #1": "passed", "a #2": "failed", "b": "passed"}
    assert report.other_names(report.results()) == ({}, {"a": ["a #1", "a #2"]})
    assert list(read(TapReader(), "ok 1 - a\n").results(["a #1", "a #2"])) == ["a #1"]


def test_no_result_is_lost_and_no_alias_is_ambiguous():
    chance = random.Random(1)
    for _ in range(300):
        names = chance.choices(["a", "a #1", "a #2", "x::a", "y::x::a", "y::b"], k=chance.randrange(8))
        report = Report([(name, Result("passed", str(place))) for place, name in enumerate(names)])
        results = report.results()
        assert [result.reason for result in results.values()] == list(map(str, range(len(names))))
        for alias, test in report.other_names(results)[0].items():
            pairs = zip(names, results, strict=True)
            assert [id_ for name, id_ in pairs if any(f"::{one}".endswith(f"::{alias}") for one in (name, id_))] == [
                test
            ]


def test_tap_subtests_in_braces_belong_to_the_test_before_them():
    report = read(
        TapReader(),
        """
        not ok 1 - high {
            not ok 1 - capped
            # got 20
            1..1
        }
        ok 2 - innocent
        ok 3 - parses {
        not ok 4 slow # timeout after 1s
        1..4
        """,
    )
    assert outcomes(report) == {"high": "failed", "innocent": "passed", "parses {": "passed", "slow": "failed"}
    assert (failure(report, "high").text, failure(report, "slow").text) == ("got 20", "timeout after 1s")


@pytest.mark.parametrize(
    ("said", "phase", "is_hidden"),
    [
        ("# (from function `setup' in test file t.bats, line 1)", "setup", False),
        ("# (from function `teardown' in test file t.bats, line 2)", "teardown", False),
        ("# (from function `setup_db' in test file t.bats, line 3)", "call", False),
        ("  ---\n  failureType: 'hookFailed'\n  ...", "setup", False),
        ("# got 3", "call", True),
    ],
)
def test_phase_is_read_where_the_runner_shows_it(said, phase, is_hidden):
    report = read(TapReader(), f"not ok 1 a\n{said}\n")
    assert (failure(report, "a").phase, report.hides_phases) == (phase, is_hidden)


def test_unittests_tracebacks_go_to_their_own_tests():
    text = "a (m.T.a) ... ERROR\nb (m.T.b) ... ERROR\n"
    for name, function in ("a", "setUp"), ("b", "b"):
        text += (
            f'ERROR: {name} (m.T.{name})\nTraceback (most recent call last):\n  File "m.py", line 1, in {function}\n'
        )
    report = read(PatternReader(Results(passed=r"^(\w+) .* ok$", failed=r"^(\w+) .* ERROR$")), text)
    assert [failure(report, name).phase for name in "ab"] == ["setup", "call"]
    assert report.hides_phases  # nothing shows that `b` is a test's method, and not a clean-up


@pytest.mark.parametrize(("status", "outcome"), [(0, "xfailed"), (1, "failed")])
def test_junit_failure_that_the_runner_does_not_count(tmp_path, status, outcome):
    body = f"""<testsuites><testsuite doctest_version="2.4.9">
        <testcase classname="{tmp_path}/t.cpp" name="warns"><failure type="WARN"/></testcase>
        <testcase name="checks"><failure type="CHECK"/></testcase>
        <testcase name="tagged"><skipped message="TEST_CASE tagged with !mayfail"/><failure/></testcase>
        </testsuite></testsuites>"""
    assert outcomes(junit(tmp_path, body, status)) == {"t.cpp::warns": "passed", "checks": outcome, "tagged": "xfailed"}


def test_catch2_cases_fixtures_and_a_report_that_stops_short(tmp_path):
    source = 'struct F {\n  F() { REQUIRE(f()); }\n};\nTEST_CASE_METHOD(F, "fixture") {}\n'
    source += 'TEST_CASE("own") {\n  CHECK(g());\n}\n'
    (tmp_path / "t.cpp").write_text(source)

    def case(name, line, at, success="false"):
        check = f'<Expression success="false" type="CHECK" filename="t.cpp" line="{at}"><Original>g()</Original>'
        body = f'<Section>{check}<Expanded>0</Expanded></Expression></Section><OverallResult success="{success}"/>'
        return f'<TestCase name="{name}" filename="t.cpp" line="{line}">{body}</TestCase>'

    def report_of(ending):
        cases = case("fixture", 4, 2) + case("own", 5, 6) + case("may fail", 5, 6, "true")
        (tmp_path / "out.xml").write_text(f"<Catch>{cases}{ending}")
        return XmlReader(tmp_path / "out.xml", True, str(tmp_path), is_filtered=False).report()

    report = report_of('<OverallResults successes="3" failures="2"/></Catch>')
    assert outcomes(report) == {"fixture": "failed", "own": "failed", "may fail": "xfailed"}
    own = failure(report, "own")
    assert (failure(report, "fixture").phase, own.phase) == ("setup", "call")
    assert (own.text, own.statement) == ("CHECK( g() ) with 0", "CHECK(g());")
    assert [result.assertions for _, result in report.tests if result.assertions] == [(5, 2)]
    cut = report_of('<TestCase name="stuck">')
    assert (list(cut.running), bool(cut.unfinished), report.unfinished) == (["stuck"], True, "")
