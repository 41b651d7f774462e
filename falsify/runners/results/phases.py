"""Telling from a failure's text whether it happened in the test's own body, for the runners that show that."""

import re

_HOOK = re.compile(
    r"""^failed\ on\ (?P<pytest>setup|teardown)\ with
    | ^(?:failureType:\ ')?(?P<node>hookFailed|cancelledByParent)\b
    | from\ function\ `(?P<bats>setup|teardown)(?:_file|_suite)?'
    | ^\s+File\ ".*",\ line\ \d+,\ in\ (?:async)?(?P<unittest>[sS]etUp|[tT]earDown)(?:Class|Module)?$
    | thrown\ in\ (?P<googletest>SetUp|TearDown|the\ test\ fixture's\ (?:con|de)structor)
    | ^\s+at\ .*\.(?P<junit>setUp|tearDown|RunBefores\.invokeMethod|RunAfters\.invokeMethod)\(""",
    re.MULTILINE | re.VERBOSE,
)
_TEARDOWN = re.compile("teardown|destructor|afters", re.IGNORECASE)
# A failure's text in the words of node, bats or pytest, each of which would have named a hook. unittest names none, but
# begins each traceback with the method that it called.
_SHOWS_HOOKS = re.compile(
    r"\btestCodeFailure\b|\btestTimeoutFailure\b|in test file |^E   |^Traceback \(most.*\n\s+File .*, in test", re.M
)


def phase_of(text: str) -> str | None:
    """`setup`, `call` or `teardown`, or None if the text is in no dialect that would tell."""
    if hook := _HOOK.search(text):
        return "teardown" if _TEARDOWN.search(hook[hook.lastgroup or 0]) else "setup"
    return "call" if _SHOWS_HOOKS.search(text) else None
