"""The sentences for each cause of a verdict: what happened, and what to do.

They are for a reader who has not heard of mutation testing, so they speak of an edit and of tests.

In a template, `{file:code}` is a code span and `{tests:tests}` names a few tests. A part in `[[double brackets]]` is
left out unless all the facts in it are there.
"""

import re
from string import Formatter
from typing import Any, NamedTuple

from falsify.model.causes import Cause, CauseCode
from falsify.model.words import code


class _Words(NamedTuple):
    cause: str
    fix: str = ""
    fix_without_spec: str | None = None
    """The advice for an edit that `prove` or `discover` made, where it differs."""


SURVIVALS = {
    "not-reached": "the code was never reached",
    "never-true": "the guard's condition was never true",
    "unnoticed": "the code ran and no assertion noticed",
}
_RUNNING = "[[ in {running:tests}]]"
_MAKE_VIABLE = "Change the edit so that the code still loads: a test that fails on broken code proves nothing."
_MAKE_VIABLE_OR_DECLARE = f"{_MAKE_VIABLE} If the guard is there to prevent that, say so in `fails_with`."
_MAKE_ROOM = "Make room in the temp folder, or set `TMPDIR` to a larger one."
_MAKE_GREEN = "Make the tests pass in a copy of the project, or narrow {suite}."
_RAISE_LIMIT = "raise `timeout` in the spec, or `--timeout`"
_LET_FINISH = "Choose an edit that fails a test and lets the run finish, or narrow `suite`."
_ENABLE = "A test that does not run and pass can show nothing: enable it, or name another."
_DECLARE = "If that is right, declare it:"
_UNREAD = "nothing in the build or the run read {file:code}."
_BUILD_IT = "If the tests use a file that was built from it, give the runner a `build`. Otherwise widen {suite}."

_WORDS: dict[CauseCode, _Words] = {
    "edit-does-not-fit": _Words("{problem}", "{advice}"),
    "no-test-file": _Words(
        "The test {test:code} is not in the suite: there is no such file.", "Give its path from the project root."
    ),
    "no-such-test": _Words(
        "The test {test:code} is not in the suite.",
        "Check the id, `suite`, and options such as `-m` and `-k` that deselect tests.",
    ),
    "ambiguous-test": _Words(
        "{test:code} is the name of {count} tests.", "Give each test a name of its own, or use one of:"
    ),
    "baseline-overran": _Words(
        f"Even without the edit, the tests overrun {{limit:g}} s{_RUNNING}.",
        f"Narrow `suite`, or {_RAISE_LIMIT}.",
        "Narrow `--suite`, or raise `--timeout`.",
    ),
    "baseline-cut-short": _Words(f"Even without the edit, {{problem}}{_RUNNING}.", _MAKE_GREEN),
    "baseline-failed": _Words("Even without the edit, {tests:tests} failed.", _MAKE_GREEN),
    "baseline-status": _Words(
        "Even without the edit, the runner ends with a failing status, though no test failed ({counts}).", _MAKE_GREEN
    ),
    "baseline-empty": _Words(
        "Even without the edit, no test passes ({counts}).",
        "Check {suite}, and that the runner finds and runs the tests by itself.",
    ),
    "module-skipped": _Words("The module of the test {test:code} is skipped.", _ENABLE),
    "test-not-run": _Words("The test {test:code} is {state}.", _ENABLE),
    "invalid-edit": _Words("{problem}", _MAKE_VIABLE, ""),
    "does-not-build": _Words("With the edit, {problem}.", _MAKE_VIABLE, ""),
    "does-not-import": _Words("With the edit, {file:code} does not import: {error:code}.", _MAKE_VIABLE_OR_DECLARE, ""),
    "missing-name": _Words(
        "With the edit, {file:code} uses a name that is not there: {error:code}.", _MAKE_VIABLE_OR_DECLARE, ""
    ),
    "misfit": _Words("With the edit, a name or a call no longer fits: {error:code}.", _MAKE_VIABLE, ""),
    "disk-full": _Words("The disk filled up while the tests ran.", _MAKE_ROOM),
    "no-space-error": _Words(
        "With the edit, the run failed for want of disk space.",
        f"{_MAKE_ROOM} If the test only pretends that, put the error's words in `fails_with`.",
        _MAKE_ROOM,
    ),
    "write-refused": _Words(
        "With the edit, the run tried to change {file}, which it otherwise leaves alone. falsify refused that, and "
        "the tests may have failed only for that reason.",
        "To have it judged, give the tests a temp folder in place of the real one, as by setting `HOME`.",
    ),
    "cut-short": _Words(f"With the edit, {{problem}}{_RUNNING}.", _LET_FINISH, ""),
    "out-of-memory": _Words(
        f"With the edit, {{problem}}{_RUNNING}.", "If the tests need that much, raise `--memory-limit`.", ""
    ),
    "results-missing": _Words("With the edit, the runner ended with no result for {tests:tests}.", _LET_FINISH, ""),
    "overran": _Words(
        f"With the edit, the tests overran {{limit:.3g}} s{_RUNNING}[[, and {{failed:tests}} failed]].",
        f'If hanging is the point, name that test and add `expect = "hang"`; if it is slow, {_RAISE_LIMIT}.',
        "If the edit only makes them slow, raise `--timeout`.",
    ),
    "not-the-declared-hang": _Words(
        f"With the edit, the tests overran {{limit:.3g}} s{_RUNNING}[[, and {{failed:tests}} failed]].",
        "Only a test that the spec names may hang, for far longer than it usually takes, and nothing may fail: "
        f"{_RAISE_LIMIT}, or narrow `suite`.",
    ),
    "red-after-hang": _Words(
        f"The test hung as declared, but the tests after it do not pass ({{summary}}){_RUNNING}.",
        "Narrow `suite`, or declare those tests in `also_fails`.",
    ),
    "read-by-absolute-path": _Words(
        "Nothing failed, and the tests read {file:code} from your working tree, by an absolute path.",
        "Have them find it by a relative path, or from `__file__`.",
    ),
    "not-imported": _Words(
        "Nothing failed, and no test process is known to have loaded {file:code}.",
        "Add a test that imports it, or widen {suite}.",
    ),
    "not-read": _Words(f"Nothing failed, and {_UNREAD}", _BUILD_IT),
    "not-built": _Words(
        "Nothing failed, and the edited part of {file:code} is not built here: {condition:code}.",
        "Judge it where that code is built[[, as with {enable:code} in {suite}]].",
    ),
    "failed-unread": _Words(f"Tests failed, but {_UNREAD}", _BUILD_IT),
    "runs-disagree": _Words(
        "{count} runs with the same edit disagree.",
        "Find what varies between runs: time, randomness, or an outside file or service.",
    ),
    "passed-on-rerun": _Words("{tests:tests} passed only on a rerun.", "Make the test deterministic."),
    "not-restored": _Words(
        "With the edit taken out again, the same tests do not pass ({summary}).",
        "Make the tests clean up the outside files or services that they use.",
    ),
    "survived": _Words(
        "Nothing failed: no test noticed the edit.", "Add a test that depends on what the edit changes."
    ),
    "not-reached": _Words(
        f"Nothing failed: {SURVIVALS['not-reached']}.", "Add a test that reaches it, or widen {suite}."
    ),
    "never-true": _Words(f"Nothing failed: {SURVIVALS['never-true']}.", "Add a test whose input sets the guard off."),
    "unnoticed": _Words(f"Nothing failed: {SURVIVALS['unnoticed']}.", "Assert on what this code changes."),
    "read-leftovers": _Words(
        "Nothing failed, but the edited code may not have run.",
        "The run read these outside files, which an earlier run wrote. If they cache the old code, turn that off:",
    ),
    "failure-not-counted": _Words(
        "{tests:tests} reported a failure that the runner does not count: it exits with status 0.",
        "Make that failure fail the run.",
    ),
    "only-status-failed": _Words(
        "No test failed, though the runner ended with a failing status.", "Add a test that fails by itself."
    ),
    "no-hang": _Words(
        "No test hung, and {tests:tests} failed.", 'Remove `expect = "hang"`, and name the test that fails.'
    ),
    "other-test-failed": _Words(
        "{silent:tests} did not fail, but {tests:tests} did.", "Strengthen the test that passed, or declare this:"
    ),
    "too-few-failed": _Words("{count} of the named tests failed, and `failures` is {declared}.", _DECLARE),
    "too-many-failed": _Words("{count} of the named tests failed, and the spec declares {declared}.", _DECLARE),
    "others-failed": _Words(
        "Besides the test that should fail, {tests:tests} failed.",
        "Narrow the edit, or if that is right, declare it:",
        "",
    ),
    "unrelated-failed": _Words("{tests:tests} failed too.", "Narrow the edit.", ""),
    "green-failed": _Words(
        "The spec says that nothing fails, but {tests:tests} failed.", "If that is right, replace `expect`:"
    ),
    "green-status": _Words(
        "The spec says that nothing fails, but the runner ended with a failing status.",
        "See from its output what the edit broke.",
    ),
    "test-vanished": _Words(
        "{tests:tests} passed without the edit, and did not run with it.",
        "Choose an edit that does not skip, rename or remove tests.",
        "",
    ),
    "failed-in-fixture": _Words(
        "{test:code} failed in {phase}, not in the test itself: {error:code}.",
        "Move the call under test out of the fixture and into the test.",
    ),
    "other-error": _Words(
        "{test:code} failed with {error:code}, not with {declared:code}.",
        "Check the failure; if it is the right one, change `fails_with`.",
    ),
    "other-statement": _Words(
        "{test:code} did not fail at {declared:code}[[, but at {statement:code}]].",
        "Check the failure; if it is the right one, change `fails_at`.",
    ),
    "failed-as-declared": _Words("{tests:tests} failed, as declared ({counts})."),
    "hung-as-declared": _Words("{tests:tests} hung for the limit of {limit:.3g} s, as declared."),
    "green-as-declared": _Words("Nothing failed, as declared ({counts})."),
    "caught": _Words("{test:code} failed[[: {error:code}]]."),
}

_ADVICE_FOR_FACT = {
    "disk_full": _MAKE_ROOM,
    "lacks_module": "The tests ran in {interpreter}, which has no module {lacks_module:code}. "
    "Install it there, or name another with `--python`.",
    "lacks_option": "The tests ran in {interpreter}, which has no pytest plugin that takes {lacks_option:code}. "
    "Install it there, or name another with `--python`.",
    "loaded_instead": "They loaded {loaded_instead:code}: make them import the project's file, or set `source_roots`.",
    "nearest": "Did you mean {nearest:code}?",
}
"""Where a cause has one of these facts, the first gives more exact advice than its code does."""


class Explanation(NamedTuple):
    cause: str
    fix: str


def explain(cause: Cause, has_spec: bool = True) -> Explanation:
    """The two sentences. Without a spec, as under `prove` and `discover`, the advice names flags and not keys."""
    words = _WORDS[cause.code]
    facts = {"suite": "`suite`" if has_spec else "`--suite`", **cause.facts}
    general = words.fix if has_spec or words.fix_without_spec is None else words.fix_without_spec
    fix = next((advice for fact, advice in _ADVICE_FOR_FACT.items() if facts.get(fact)), general)
    return Explanation(_filled(words.cause, facts), _filled(fix, facts))


class _Formatter(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        if format_spec == "tests":
            return f"{code(value[0])} and {len(value) - 1} more" if len(value) > 2 else " and ".join(map(code, value))
        return code(value) if format_spec == "code" else format(value, format_spec)


def _filled(template: str, facts: dict[str, Any]) -> str:
    def optional(part: re.Match[str]) -> str:
        return part[1] if all(map(facts.get, re.findall(r"\{(\w+)", part[1]))) else ""

    return _Formatter().vformat(re.sub(r"\[\[(.*?)]]", optional, template), (), facts)
