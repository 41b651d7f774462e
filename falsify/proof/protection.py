"""What a change's tests show: when a test counts as RED, whether it cannot fail, and what is gained or lost."""

import re
from collections.abc import Collection, Set
from typing import Literal, NamedTuple

from falsify.model.row import OnBase
from falsify.model.run import Failure, Result, Run
from falsify.model.words import code, plural, shorten
from falsify.proof.misfits import is_misfit

Adds = Literal["protection", "nothing", "unknown"]

_CRASH = re.compile(
    r"""(?!\w*(?:Assert|Mismatch|Fail))\w+(?:Error|Exception|Iteration)(?::|$)  # Python and JavaScript
    | (?:panic|fatal\ error):  # Go
    | called\ `Option::unwrap|index\ out\ of\ bounds|attempt\ to\ \w+\ .*(?:overflow|zero)  # Rust
    | .*\bSIG(?:SEGV|FPE|BUS|ILL)\b|(?:unknown\ )?C\+\+\ exception  # C and C++
    | The\ test\ ended\ its\ process""",
    re.VERBOSE,
)
PREVENTING = ("undo", "lines", "never-true", "always-true", "operand", "case")
"""The kinds of break that take away code which may be there to prevent a crash."""


def is_crash(message: str) -> bool:
    """Whether a failure's message is that of an uncaught error, as against a check that the test makes."""
    return bool(_CRASH.match(message.strip().partition("\n")[0]))


def counts_as_red(kind: str, message: str) -> bool:
    """Whether a failure under a break of this kind shows that the test can fail.

    A wrong value can crash any caller, even a test that checks nothing.
    """
    return kind in PREVENTING or not is_crash(message)


def noticing(run: Run, baseline: Run) -> set[str]:
    """The tests that pass in `baseline` and fail in `run`. An expected failure that passes is not among them."""
    passing = {test for test in run.failed if test in baseline.results and baseline.results[test].outcome == "passed"}
    return passing if run.ending == "finished" else set()


def red_tests(kind: str, run: Run, baseline: Run) -> set[str]:
    """Those of `noticing` that are RED: they fail in their own bodies, in a way that counts."""
    return {test for test in noticing(run, baseline) if _is_red(kind, run.results[test])}


def _is_red(kind: str, result: Result) -> bool:
    own = (each for each in result.failures or [Failure()] if each.phase == "call")
    return any(counts_as_red(kind, each.text) and not is_misfit(each, frozenset()) for each in own)


def is_missed(run: Run, baseline: Run) -> bool:
    """Whether tests ran under a break and none of them gave any sign of it."""
    has_stray_failure = run.exit_failed and not run.failed and not baseline.exit_failed
    is_whole = run.ending == "finished" and run.broken_modules.keys() <= baseline.broken_modules.keys()
    return is_whole and not has_stray_failure and not noticing(run, baseline)


def by_older_tests(run: Run, baseline: Run, older: Collection[str] | None = None) -> OnBase:
    """What a break does to the base's tests. `older` names them, if the run may have had others too."""
    caught = noticing(run, baseline)
    if caught if older is None else caught.intersection(older):
        return "caught"
    return "survived" if caught or is_missed(run, baseline) else "unknown"


class WithoutChange(NamedTuple):
    """What a test does with the code as it was on the base."""

    outcome: Literal["red", "green", "new-code", "unknown"]
    cause: str = ""
    hangs: bool = False
    errors: frozenset[str] = frozenset()
    """The types of the exceptions with which it fails."""


def without_change(test: str, run: Run, new_names: Set[str]) -> WithoutChange | None:
    """Read one test from a run on the base's code. None if another test kept it from running."""
    if test in run.running:
        hangs = run.ending == "timeout"
        return WithoutChange("red", "It hangs." if hangs else "It ends the test process.", hangs)
    if test not in run.results:
        return None if run.running else WithoutChange("new-code", _load_error(test, run))
    result = run.results[test]
    if result.outcome != "failed":
        return WithoutChange("green") if result.ran else WithoutChange("new-code", "It is skipped.")
    headline = "".join(each.headline for each in result.failures[:1])
    shows_nothing = bool(result.failures) and all(is_misfit(each, new_names) for each in result.failures)
    errors = frozenset(each.kind for each in result.failures)
    return WithoutChange("new-code" if shows_nothing else "red", code(headline) if headline else "", errors=errors)


def _load_error(test: str, run: Run) -> str:
    lines = (run.broken_modules.get(run.ids.file_of(test) or "") or run.problem).strip().split("\n")
    # A traceback ends with its cause. A failed build starts with it, on the line after the exit status.
    said = (lines[:2] if run.ending == "unbuilt" else lines)[-1].removeprefix("E ").strip()
    return code(shorten(said, 200)) if said else ""


class Search(NamedTuple):
    """How far the search went for a test that never went RED."""

    tried: int
    """The breaks under which it ran to its end."""
    untried: int = 0
    """The breaks of its code that a limit left out."""
    crashed: int = 0
    """How many of the tried breaks crashed it."""
    has_check: bool = False
    """Its text, or that of a helper, looks as if it asserts something. This is a guess."""
    uses_project: bool = False
    """It runs the project's code, or names its code or one of its files."""
    is_mapped: bool = True
    """The coverage map knows what it runs."""
    was_cut_short: bool = False
    """The limit for the whole change was reached before the test had had its share."""
    other_case_is_red: bool = False
    was_red_once: bool = False
    """It was RED in a quick run, under a break that could then not be proved."""


def excuse(search: Search) -> str:
    """Why a test that never went RED is no finding. Empty if it is one: its code was tried, and it cannot fail."""
    tried = plural(search.tried, "break")
    if search.other_case_is_red:
        return "Another case of the same test can fail."
    if search.was_red_once:
        return "It failed under a break, but that could not be confirmed."
    if search.was_cut_short:
        return f"The search for the whole change reached its limit after {tried} for this test."
    if not search.is_mapped:
        return "The coverage map could not tell which code it runs."
    if not search.has_check:
        return ""
    if search.uses_project and not search.tried:
        return "falsify has no break for what it checks."
    if 2 * search.crashed > search.tried:
        return "Most breaks of its code crashed it before its checks."
    return f"Only {tried} of {search.tried + search.untried} could be tried." if search.untried > search.tried else ""


def adds(on_base: Collection[OnBase], runs_new_code: bool) -> Adds:
    """What a test adds, from what the base's tests make of each break under which it is RED."""
    if "survived" in on_base:
        return "protection"
    return "nothing" if set(on_base) == {"caught"} and not runs_new_code else "unknown"


def catchers(kind: str, run: Run, baseline: Run, checking: Collection[str]) -> set[str]:
    """The base's tests that catch a break. A crash counts for those in `checking`, which assert something."""
    crashed = {
        test
        for test in noticing(run, baseline).intersection(checking)
        if not any(is_misfit(each, frozenset()) for each in run.results[test].failures)
    }
    return red_tests(kind, run, baseline) | crashed


def lost_with(caught: Set[str], caught_again: Set[str], control: Run, verdict_now: str) -> list[str]:
    """The tests whose protection is lost: they caught a break twice on the base, and no test of the branch does.

    `control` is a run of those tests on the base with no break.
    """
    if verdict_now not in ("survived", "not-loaded"):
        return []
    passed = {test for test, result in control.results.items() if result.outcome == "passed"}
    return sorted(passed & caught & caught_again)
