"""How ctest's verdict on a test and the report of its cases are put together."""

from collections import defaultdict

import pytest

from falsify.runners.cmake.ctest import CTest, Invocation, results_file
from falsify.runners.cmake.ctest_reader import CTestReader
from falsify.runners.cmake.frameworks import KINDS

GOOGLETEST, _, CATCH2 = KINDS
SUMMARY = "[==========] 2 tests from 1 test suite ran."


def read(folder, kind, lines, verdict, **properties):
    test = CTest("unit", ["unit"], {"WORKING_DIRECTORY": folder, **properties}, kind)
    reader = CTestReader([Invocation(test)], folder, False, defaultdict(set))
    output = "".join(f"1: {line}\n" for line in ["Test timeout computed to be: 9", *lines])
    reader.feed(f"    Start 1: unit\n{output}1/1 Test #1: unit .....{verdict}    0.01 sec\n".encode())
    reader.status = 0 if "Passed" in verdict else 8
    return reader.report()


def outcomes(report):
    return {test: result.outcome for test, result in report.tests}


def passing(*names):
    return [line for name in names for line in (f"[ RUN      ] {name}", f"[       OK ] {name} (0 ms)")]


def test_program_that_ctest_fails_though_its_cases_pass(tmp_path):
    assert read(tmp_path, GOOGLETEST, [*passing("A.a", "A.b"), SUMMARY], "***Failed").has_stray_failure
    assert outcomes(read(tmp_path, GOOGLETEST, [*passing("A.a"), SUMMARY], "***Failed")) == {"A.a": "failed"}


@pytest.mark.parametrize("verdict", ["   Passed", "Subprocess killed***Exception:"], ids=["exit 0", "killed"])
def test_case_is_not_blamed_for_such_an_end(tmp_path, verdict):
    report = read(tmp_path, GOOGLETEST, ["[ RUN      ] A.a"], verdict)
    assert report.problem
    assert not report.tests


def test_catch2_case_that_fails_and_skips_and_its_captured_output(tmp_path):
    xml = "<Catch2TestRun><TestCase name='a'>%s</TestCase></Catch2TestRun>"
    results_file(tmp_path, 1).write_text(xml % "<Failure>no</Failure><OverallResult success='false' skips='1'/>")
    [(_, result)] = read(tmp_path, CATCH2, [], "***Failed").tests
    assert (result.outcome, result.failures[0].message) == ("failed", "no")
    results_file(tmp_path, 1).write_text(xml % "<OverallResult success='true'><StdErr>leak</StdErr></OverallResult>")
    assert outcomes(read(tmp_path, CATCH2, [], "   Passed")) == {"a": "passed"}
    assert outcomes(read(tmp_path, CATCH2, [], "   Passed", FAIL_REGULAR_EXPRESSION=["le+ak"])) == {"a": "failed"}
