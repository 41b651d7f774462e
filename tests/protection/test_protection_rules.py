import pytest

from falsify.model.run import Failure, Result, Run
from falsify.proof import protection
from falsify.proof.protection import Search


def run(**outcomes):
    """A run in which each test has an outcome, or fails with the given Failure."""
    return Run(
        results={
            test: Result("failed", failures=(outcome,)) if isinstance(outcome, Failure) else Result(outcome)
            for test, outcome in outcomes.items()
        }
    )


CHECK = Failure(kind="AssertionError", message="assert 0 == 99")
CRASH = Failure(kind="TypeError", message="unsupported format string passed to NoneType.__format__")


@pytest.mark.parametrize(
    "message",
    [
        "TypeError: Cannot read properties of undefined (reading 'x')",
        "StopIteration",
        "panic: runtime error: invalid memory address or nil pointer dereference",
        "called `Option::unwrap()` on a `None` value",
        "SIGSEGV - Segmentation violation signal",
    ],
)
def test_a_crash_is_red_only_where_a_guard_went(message):
    assert not protection.counts_as_red("stub", message)
    assert protection.counts_as_red("never-true", message)


@pytest.mark.parametrize(
    "message",
    [
        "assert None == 'TypeError: x'",
        "AssertionError: 1 != 2",
        "Failed: DID NOT RAISE <class 'ValueError'>",
        "Error: expect(received).toBe(expected)",
        "Of(0) = 1",
        "CHECK( fare(2) == 0 ) with 3 == 0",
    ],
)
def test_a_failed_check_is_red_under_any_break(message):
    assert protection.counts_as_red("stub", message)


def test_only_a_passing_tests_own_failure_is_red():
    baseline = run(checks="passed", trips="passed", fixture="passed", expected="xfailed", broken=CHECK)
    mutated = run(checks=CHECK, trips=CRASH, fixture=Failure("setup"), expected=Failure(), broken=CHECK)
    assert protection.red_tests("stub", mutated, baseline) == {"checks"}
    assert protection.catchers("stub", mutated, baseline, ["trips"]) == {"checks", "trips"}


def test_a_run_that_did_not_finish_has_not_missed_the_break():
    baseline = run(test="passed")
    assert protection.is_missed(run(test="passed"), baseline)
    assert not protection.is_missed(Run(ending="timeout"), baseline)
    assert not protection.is_missed(Run(broken_modules={"test_a.py": "ImportError"}), baseline)


def test_a_test_cannot_fail_only_if_its_code_was_tried():
    assert not protection.excuse(Search(tried=5, has_check=True, uses_project=True))
    assert not protection.excuse(Search(tried=5, untried=50, crashed=5, uses_project=True))
    assert not protection.excuse(Search(tried=5, crashed=2, has_check=True))
    assert protection.excuse(Search(tried=5, crashed=3, has_check=True))
    assert not protection.excuse(Search(tried=0, has_check=True))
    assert protection.excuse(Search(tried=5, untried=50, has_check=True))
    assert protection.excuse(Search(tried=0, has_check=True, uses_project=True))
    assert protection.excuse(Search(tried=5, was_cut_short=True))
    assert protection.excuse(Search(tried=5, is_mapped=False))


def test_a_loss_needs_two_catches_a_control_and_a_survivor():
    control = run(steady="passed", flaky="passed", needs_others=CHECK)
    caught = {"steady", "flaky", "needs_others"}
    assert protection.lost_with(caught, caught - {"flaky"}, control, "survived") == ["steady"]
    assert protection.lost_with(caught, caught, control, "timeout") == []
